"""Turning a story into regression cases for `markscheme net`."""

from ._deriving import derive
from ._enabling import enable
from ._values import Derivation, DerivedCase, Dropped, Enabling, Pending, Requirement

__all__ = [
    "Derivation",
    "DerivedCase",
    "Dropped",
    "Enabling",
    "Pending",
    "Requirement",
    "derive",
    "enable",
]
