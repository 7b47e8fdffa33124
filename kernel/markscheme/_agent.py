"""What is under test."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from ._data import TRANSIENT, fingerprint, many


@attrs.frozen
class Skill:
    """Instructions that several agents and suites share."""

    name: str
    text: str
    description: str = attrs.field(default="", kw_only=True)
    path: Path | None = attrs.field(default=None, kw_only=True, eq=False)


@attrs.frozen
class Agent:
    """An agent, whole: its runner needs no other file.

    `options` are the runner's. `timeout_seconds` bounds the agent's own time in an attempt and
    `max_model_calls` its calls, in place of the configured limits. An agent with a `problem` is
    never started, and its results are errors. `function` is set when it is a live Python object.
    """

    name: str
    instructions: str = attrs.field(default="", kw_only=True)
    description: str = attrs.field(default="", kw_only=True)
    model: str | None = attrs.field(default=None, kw_only=True)
    runner: str = attrs.field(default="session", kw_only=True)
    options: Mapping[str, Any] = attrs.field(factory=dict, kw_only=True)
    skills: Sequence[Skill] = many(kw_only=True)
    timeout_seconds: float | None = attrs.field(default=None, kw_only=True)
    max_model_calls: int | None = attrs.field(default=None, kw_only=True)
    problem: str = attrs.field(default="", kw_only=True)
    path: Path | None = attrs.field(default=None, kw_only=True, eq=False)
    lines: Mapping[str, int] = attrs.field(factory=dict, kw_only=True, eq=False)
    function: Callable[..., Any] | None = attrs.field(
        default=None, kw_only=True, metadata=TRANSIENT
    )

    @property
    def fingerprint(self) -> str:
        """A hash of what decides the agent's behaviour. Its name and description don't."""
        skills = [(skill.name, skill.text) for skill in self.skills]
        limits = (self.timeout_seconds, self.max_model_calls)
        return fingerprint(self.instructions, self.model, self.runner, self.options, skills, limits)
