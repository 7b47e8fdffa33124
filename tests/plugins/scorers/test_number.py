import pytest
from hypothesis import given
from hypothesis import strategies as st

import markscheme as ms
from markscheme.testing import score_answer

PROMPT = "What is 17 + 25?"


def status(answer, expected="", **options):
    check = ms.Check("number", options)
    return score_answer(check, answer, expected=expected, prompt=PROMPT).status


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("It is $1,234.50.", "1234.5"),
        ("1.234,5 €", "1234.5"),
        ("1\u202f234,5", "1234.5"),
        ("1'234.5", "1234.5"),
        ("1,234", "1234"),
        ("1.234.567", "1234567"),
        ("12,34,567", "1234567"),
        ("0,5", "0.5"),
        ("0,500", "0.5"),
        (".5", "0.5"),
        ("−3", "-3"),
        ("-$12", "-12"),
        ("$-12", "-12"),
        ("- 3", "3"),
        ("1e3", "1000"),
        ("2.5E-3", "0.0025"),
        ("50%", "50"),
        ("5km", "5"),
        ("1.5 million", "1500000"),
        ("Order A12 costs 7.", "7"),
        ("共３０天", "30"),
        (str(0.1 + 0.2), "0.3"),
    ],
)
def test_spellings_are_read_alike_on_both_sides(written, plain):
    assert status(written, plain) == status(plain, written) == "pass"
    assert status(written, "99") == "fail"


@pytest.mark.parametrize(
    "answer",
    [
        "17 + 25 = 42.",
        "42, yes, 42.0",
        "<think>41?</think>42",
        "First 30, then 12.\n**Answer:** 42\nThat took 2 steps.",
        "30 and 12 make \\boxed{42}",
        "30 and 12\n#### 42",
        "and so on " * 1000 + "42",
    ],
    ids=lambda answer: answer[:30],
)
def test_working_does_not_hide_the_answers_number(answer):
    assert status(answer, "42") == "pass"


@pytest.mark.parametrize(
    "answer",
    [
        *("", "forty-two", "41 or 42", "42 or 41", "42-45", "41,42,43", "-42", "42½", "42 million"),
        *("42.0.1", "42e99999999", "The answer is 41 or 42", "Answer: 41\nAnswer: 42"),
        pytest.param("4" * 100_000, id="flood"),
    ],
)
def test_other_numbers_hedges_and_lists_fail(answer):
    assert status(answer, "42") == "fail"


def test_tolerance_is_exact_and_may_be_a_share():
    assert status("0.4", "0.3", tolerance=0.1) == "pass"
    assert status("0.4001", "0.3", tolerance="0,1") == "fail"
    assert status("-210", value=-200, tolerance="5%") == "pass"
    assert status("-210.1", value=-200, tolerance="5 %") == "fail"
    assert status("3-5", "4", tolerance=1) == "pass"
    assert status("0", "7", value=0) == "pass"
    assert status(str(10**20), value=10**20 + 1) == "fail"


@pytest.mark.parametrize(
    ("expected", "options", "cause"),
    [
        ("", {}, "empty"),
        ("many", {}, "no number"),
        ("3-5", {}, "one number"),
        ("1,23,4", {}, "one number"),
        ("1", {"value": True}, "value: There is no number"),
        ("1", {"tolerance": -1}, "below 0"),
        ("1", {"tolerance": float("inf")}, "tolerance: There is no number"),
    ],
)
def test_what_is_not_one_number_is_a_problem(expected, options, cause):
    with pytest.raises(ms.MarkschemeError, match=cause):
        status("1", expected, **options)


@given(st.decimals(-(10**9), 10**9, places=2))
def test_a_formatted_amount_equals_itself(amount):
    assert status(f"That is {amount:,} USD.", str(amount)) == "pass"
