"""Unquoted values, which are text or JSON's other types according to where they stand."""

import dataclasses
import functools
import inspect
import math
import re
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from ..._plumbing.spelt_json import Spelling, as_text
from .._yaml import plain_value

# YAML 1.2's core schema, less what JSON can't hold (.inf) and numbers with leading zeros (007).
_WORDS = {"~": None, "Null": None, "NULL": None}
_WORDS_OF_TRUTH = {"True": True, "TRUE": True, "False": False, "FALSE": False}
_INTEGER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,999})|0o[0-7]{1,999}|0x[0-9a-fA-F]{1,999}")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|(?:0|[1-9][0-9]*)(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")


def unquoted(text: str) -> Any:
    """A number, boolean or null that would be written back another way keeps its spelling."""
    value = plain_value(text)
    return Spelling(text) if value is text and _meaning(text) is not text else value


def _meaning(text: str) -> Any:
    if text in _WORDS or text in _WORDS_OF_TRUTH:
        return _WORDS_OF_TRUTH.get(text)
    if _INTEGER.fullmatch(text):
        return int(text, 0)
    return float(text) if _FLOAT.fullmatch(text) and math.isfinite(float(text)) else text


def as_type(value: Any, kind: Any = Any) -> Any:
    """Return plain JSON data, with text as written wherever `kind` takes text."""
    kinds = members(kind)
    if isinstance(value, dict):
        inner = next((k for k in kinds if is_mapping(k)), None)
        fields = next(filter(None, map(fields_of, kinds)), {})
        default = item_kind(inner, -1)
        return {key: as_type(item, fields.get(key, default)) for key, item in value.items()}
    listed = next((k for k in kinds if is_list(k)), None)
    if isinstance(value, list):
        return [as_type(item, item_kind(listed, 0)) for item in value]
    if listed and len(kinds) == 1:  # one value stands for a list of one
        return as_type(value, item_kind(listed, 0))
    if str in kinds and value is not None:
        exact = not isinstance(value, str) and any(k in kinds for k in (int, float, bool))
        return value if exact else as_text(value)
    return _meaning(str(value)) if isinstance(value, Spelling) else value


def members(kind: Any) -> tuple[Any, ...]:
    """Return the types that a union allows, without None."""
    if typing.get_origin(kind) in (types.UnionType, typing.Union):
        return tuple(member for member in typing.get_args(kind) if member is not types.NoneType)
    return (kind,)


def is_mapping(kind: Any) -> bool:
    return (typing.get_origin(kind) or kind) in (dict, Mapping)


def is_list(kind: Any) -> bool:
    origin = typing.get_origin(kind) or kind
    return origin in (list, tuple, set, frozenset, Sequence)


def item_kind(kind: Any, place: int) -> Any:
    return (typing.get_args(kind) or (Any,))[place]


def has_fields(kind: Any) -> bool:
    return isinstance(kind, type) and (attrs.has(kind) or dataclasses.is_dataclass(kind))


def fields_of(kind: Any) -> Mapping[str, Any]:
    """Return the type of each option of an attrs class or a dataclass."""
    return _fields(kind) if has_fields(kind) else {}


@functools.lru_cache(maxsize=256)
def _fields(kind: Any) -> dict[str, Any]:
    try:
        hints = typing.get_type_hints(kind)
    except (NameError, TypeError):  # a plugin's annotation names what exists only for mypy
        hints = {}
    return {name: hints.get(name, Any) for name in inspect.signature(kind).parameters}
