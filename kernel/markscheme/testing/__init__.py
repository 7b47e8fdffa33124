"""Helpers for testing plugins."""

from ._score import score_answer
from ._scripted import ScriptedBackend

__all__ = ["ScriptedBackend", "score_answer"]
