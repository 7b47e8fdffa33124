import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import attrs
import pytest

import markscheme as ms


@attrs.frozen
class Options:
    text: str = ""
    flag: bool = False
    count: int | None = None
    names: Sequence[str] = ()
    either: int | str = 0
    mode: Literal["fast", "slow"] = "fast"
    anything: Any = None


@pytest.mark.parametrize(
    ("data", "wanted"),
    [
        ({"text": "007", "count": "007"}, Options(text="007", count=7)),
        ({"text": 30, "count": None}, Options(text="30")),
        ({"flag": "false"}, Options(flag=False)),
        ({"flag": "Yes"}, Options(flag=True)),
        ({"names": "one"}, Options(names=("one",))),
        ({"either": "7"}, Options(either="7")),
        ({"mode": "SLOW"}, Options(mode="slow")),
        ({"anything": {"a": [True]}}, Options(anything={"a": [True]})),
    ],
)
def test_text_is_read_by_the_fields_type(data, wanted):
    assert ms.from_data(data, Options) == wanted


def test_every_problem_comes_at_once_with_its_field():
    data = {"text": ["a"], "flag": "maybe", "count": True, "names": [{}], "mdoe": "slow"}
    with pytest.raises(ms.MarkschemeError) as refusal:
        ms.from_data(data, Options, path="x")
    fields = {problem.field for problem in refusal.value.problems}
    assert fields == {"x.text", "x.flag", "x.count", "x.names.0", "x.mdoe"}


def test_whatever_an_agent_puts_in_metadata_can_be_recorded():
    answer = ms.Answer("a", metadata={"path": Path("p"), 1: {2}, "bytes": b"x", "other": Ellipsis})
    assert json.loads(json.dumps(ms.to_data(answer)))["metadata"] == {
        "path": "p",
        "1": [2],
        "bytes": "b'x'",
        "other": "Ellipsis",
    }
