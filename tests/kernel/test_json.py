import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import markscheme as ms

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('<think>maybe {"score":1}</think>{"score":0}', [{"score": 0}]),
        ('<think>cut off {"score":1}', []),
        ('{"reason":"lists a, b, ] only"}', [{"reason": "lists a, b, ] only"}]),
        ('{"reason":"<think>x</think>"}', [{"reason": "<think>x</think>"}]),
        ('Here:\n```json\n{"a": [1]}\n```\nand [2]', [{"a": [1]}, [2]]),
        ('a {brace} first, then {"a": 1}', [{"a": 1}]),
        ('{"outer": {"score": 1}, "rea', []),
        ('{"reason": "it said {} and', []),
        ('{result: {"status": "ok"}, note: "}"} and [1]', [[1]]),
        ('{"score": NaN}', []),
        ('{"a": 1,}', []),
        ("Looks right to me.", []),
        (" 42 ", [42]),
        ("[" * 200_000, []),
        ("{ " * 200_000, []),
    ],
    ids=lambda value: str(value)[:30],
)
def test_find_json(text, found):
    assert ms.find_json(text) == found


@given(VALUES)
def test_any_json_comes_back_unchanged_alone_or_in_prose(value):
    assert ms.find_json(json.dumps(value)) == [value]
    assert ms.find_json(f"Sure! {json.dumps([value], indent=1)} Done.") == [[value]]
