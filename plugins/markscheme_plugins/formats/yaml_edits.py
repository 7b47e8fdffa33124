"""Changing keys of a YAML text and leaving the rest. It is too slow to import for `parts`."""

from .structured._edit_yaml import edit_yaml, new_yaml
from .structured._edits import REMOVE, Keys

__all__ = ["REMOVE", "Keys", "edit_yaml", "new_yaml"]
