"""Suites, agents and skills as plain documents, for callers who may not run code here."""

from ._guard import READ_ONLY, guard_agent, guard_run, guard_suite, may_name_model

__all__ = ["READ_ONLY", "guard_agent", "guard_run", "guard_suite", "may_name_model"]
