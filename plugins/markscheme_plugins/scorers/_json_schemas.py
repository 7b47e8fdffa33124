"""Checking JSON Schemas, and values against them, with nothing fetched and no pattern unbounded."""

import graphlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import jsonschema
import referencing
import referencing.exceptions
import referencing.jsonschema
from jsonschema import validators

from markscheme.messages import _, excerpt, nearest

from .._plumbing.patterns import Stopwatch, compile_pattern

Schema = dict[str, Any]

_DEFAULT = jsonschema.Draft202012Validator
_DRAFTS = (
    _DEFAULT,
    jsonschema.Draft201909Validator,
    jsonschema.Draft7Validator,
    jsonschema.Draft6Validator,
    jsonschema.Draft4Validator,
)
_ANY_DRAFTS_KEYWORDS = {keyword for draft in _DRAFTS for keyword in draft.VALIDATORS}
# Keywords that the library reads as part of another one.
_COMPANIONS = {"minContains", "maxContains", "exclusiveMinimum", "exclusiveMaximum"}
_REFERENCES = ("$ref", "$dynamicRef")
_ONLY_FOR = {
    "object": {
        *("properties", "required", "additionalProperties", "patternProperties", "propertyNames"),
        *("minProperties", "maxProperties", "unevaluatedProperties"),
        *("dependencies", "dependentRequired", "dependentSchemas"),
    },
    "array": {"items", "prefixItems", "contains", "minItems", "maxItems", "uniqueItems"},
    "string": {"pattern", "minLength", "maxLength"},
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
}
_ASKS_NOTHING: tuple[Any, ...] = ({}, [])


def check_schema(written: Mapping[str, Any]) -> None:
    """Raise `ValueError` for a schema that is invalid, incomplete, or that anything would fit."""
    draft = _draft(written)
    try:
        schema = json.loads(json.dumps(written, allow_nan=False))
        draft.check_schema(schema, format_checker=None)
    except jsonschema.SchemaError as error:
        message = _("The schema is not valid at {path}: {error}.")
        raise ValueError(
            message.format(path=error.json_path, error=excerpt(error.message))
        ) from None
    except (TypeError, ValueError, RecursionError):
        raise ValueError(_("The schema must be made of JSON values.")) from None
    for part in _parts(schema, draft):
        _check_keywords(part, draft)
        if "pattern" in part:
            compile_pattern(part["pattern"])
    # The references must also hold in the form that values are checked against.
    list(_parts(_bounded(schema, draft, set(), Stopwatch()), draft))
    if not any(_asks_something(key, value, draft) for key, value in schema.items()):
        raise ValueError(
            _("Any JSON would fit the schema. Add a keyword such as type or required.")
        )


def first_misfit(schema: Mapping[str, Any], values: list[Any]) -> jsonschema.ValidationError | None:
    """Return why the first value that doesn't fit doesn't."""
    draft, stopwatch = _draft(schema), Stopwatch()

    def pattern(validator: Any, source: str, value: Any, _schema: Any) -> Iterator[Any]:
        if isinstance(value, str) and not stopwatch.search(compile_pattern(source), value):
            yield jsonschema.ValidationError(f"{value!r} does not match {source!r}")

    timed = validators.extend(draft, {"pattern": pattern})  # type: ignore[no-untyped-call]
    bounded = _bounded(schema, draft, set(_keys(values)), stopwatch)
    # Without a registry of our own, the library fetches what a reference names.
    validator = timed(bounded, registry=referencing.Registry())
    checks = (draft(_implied_type(bounded, draft)), validator)
    errors = (error for value in values for check in checks for error in check.iter_errors(value))
    return next(errors, None)


def _implied_type(schema: Schema, draft: Any) -> Schema:
    """By the standard, `required` lets through all that is no object, which no check means."""
    keywords, seen = set[str](), set[int]()
    waiting = [(schema, _resolver(schema, draft))]
    while waiting:
        part, resolver = waiting.pop()
        if isinstance(part, dict) and id(part) not in seen:
            seen.add(id(part))
            keywords.update(part)
            waiting += [_follow(part[key], resolver) for key in _REFERENCES if key in part]
            for branch in _listed(part):
                resource = _specification(draft).create_resource(branch)
                if isinstance(branch, dict):
                    waiting.append((branch, resolver.in_subresource(resource)))
    types = [name for name, own in _ONLY_FOR.items() if own & keywords]
    return {"type": types} if types and not keywords & {"type", "enum", "const"} else {}


def _specification(draft: Any) -> Any:
    return referencing.jsonschema.specification_with(_address(draft))


def _resolver(schema: Schema, draft: Any) -> Any:
    return referencing.Registry().resolver_with_root(_specification(draft).create_resource(schema))


def _draft(schema: Mapping[str, Any]) -> Any:
    if "$schema" not in schema:
        return _DEFAULT
    named = str(schema["$schema"]).rstrip("#").partition("://")[2]
    for draft in _DRAFTS:
        if _address(draft).rstrip("#").partition("://")[2] == named:
            return draft
    message = _("$schema names no draft from 4 to 2020-12. Leave it out, or write {address}.")
    raise ValueError(message.format(address=_address(_DEFAULT)))


def _address(draft: Any) -> str:
    return str(draft.META_SCHEMA["$schema"])


def _parts(schema: Schema, draft: Any) -> Iterator[Schema]:
    """Yield the schema and each one that it holds or refers to."""
    specification = _specification(draft)
    waiting: list[tuple[Any, Any]] = [(schema, _resolver(schema, draft))]
    # For each part, those that it applies to the same value. A cycle of these would never end.
    in_place: dict[int, list[int]] = {}
    while waiting:
        part, resolver = waiting.pop()
        if not isinstance(part, dict) or id(part) in in_place:
            continue
        yield part
        for inner in specification.subresources_of(part):
            if isinstance(inner, dict):
                resource = specification.create_resource(inner)
                waiting.append((inner, resolver.in_subresource(resource)))
        targets = [_follow(part[key], resolver) for key in _REFERENCES if key in part]
        waiting += targets
        in_place[id(part)] = [id(target) for target, _resolver in targets] + _branches(part)
    try:
        graphlib.TopologicalSorter(in_place).prepare()
    except graphlib.CycleError:
        raise ValueError(_("The schema refers to itself without end. Check its $ref.")) from None


def _listed(part: Schema) -> list[Any]:
    return [branch for key in ("allOf", "anyOf", "oneOf") for branch in part.get(key, ())]


def _branches(part: Schema) -> list[int]:
    return list(map(id, (*_listed(part), *map(part.get, ("not", "if", "then", "else")))))


def _follow(reference: Any, resolver: Any) -> tuple[Any, Any]:
    try:
        target = resolver.lookup(str(reference))
        if isinstance(target.contents, dict | bool):
            return target.contents, target.resolver
    except (referencing.exceptions.Unresolvable, ValueError, TypeError):
        pass
    message = _(
        "The reference '{reference}' leads to no schema here, and references are never fetched. "
        "Put what it names under $defs."
    )
    raise ValueError(message.format(reference=excerpt(str(reference), 80)))


def _check_keywords(part: Schema, draft: Any) -> None:
    """The standard ignores unknown keywords, so a misspelt one would let everything through."""
    for key in sorted(part.keys() - draft.VALIDATORS.keys() - _COMPANIONS):
        if key in _ANY_DRAFTS_KEYWORDS:
            message = _("The schema's draft has no '{key}'. Name one that has it in $schema.")
            raise ValueError(message.format(key=key))
        if not key.startswith("x-") and (meant := nearest(key, draft.VALIDATORS, cutoff=0.85)):
            message = _("The schema has an unknown keyword '{key}'. Did you mean '{meant}'?")
            raise ValueError(message.format(key=key, meant=meant))


def _asks_something(key: str, value: Any, draft: Any) -> bool:
    if key in ("const", "enum", "not"):
        return True
    return key in draft.VALIDATORS and key != "format" and value not in _ASKS_NOTHING


class _KeyList(str):
    """A pattern that lists the keys which `source` matches. Messages show `source`."""

    source: str

    def __repr__(self) -> str:
        return repr(self.source)


def _bounded(written: Mapping[str, Any], draft: Any, keys: set[str], watch: Stopwatch) -> Schema:
    """Copy a schema so that no pattern in it reaches `re`, which nothing can interrupt.

    Several keywords pass `patternProperties` to `re`, so those are matched here, beforehand.
    """
    schema: Schema = json.loads(json.dumps(written))
    for part in list(_parts(schema, draft)):
        part.pop("$schema", None)  # it would switch back to the library's own `pattern`
        patterns = part.get("patternProperties", {})
        for place, source in enumerate(list(patterns)):
            pattern = compile_pattern(source)
            matched = [re.escape(key) for key in keys if watch.search(pattern, key)]
            listed = _KeyList(rf"(?#{place})\A(?:{'|'.join(['(?!)', *matched])})\Z")
            listed.source = source
            patterns[listed] = patterns.pop(source)
    return schema


def _keys(values: list[Any]) -> Iterator[str]:
    waiting = list(values)
    while waiting:
        if isinstance(value := waiting.pop(), dict):
            yield from value
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value
