"""Helpers for testing plugins."""

from ._backend_checks import check_backend
from ._runner_checks import check_runner
from ._score import score_answer
from ._scripted import ScriptedBackend

__all__ = ["ScriptedBackend", "check_backend", "check_runner", "score_answer"]
