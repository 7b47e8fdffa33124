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
        *((f"$5{scale}", "5000000") for scale in ("M", "m", " M", "mn", "MM")),
        ("5M users", "5000000"),
        ("€2.5B", "2500000000"),
        ("$5K", "5000"),
        ("5m", "5"),
        ("$5 more", "5"),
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


SHIPPED = "It costs $1,234.50, shipped in 3 days"


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        (SHIPPED, "1234.50", "3"),
        (SHIPPED, "3 days", "1234.50 days"),
        ("1.234,50 € for 3 items", "1234.5 EUR", "€3"),
        ("Order 1001 is 5 dollars", "$5", "$1001"),
        ("Up 5% in 3 years", "5%", "5"),
        ("The total is 42 [1]", "42", "1"),
        ("The total is 42[^2][3, 4]【5†a】 [6](http://a/7)", "42", "2"),
        ("1. The total is 42", "42", "1"),
        ("**1.** Add them.\nStep 2: The total is 42", "42", "2"),
        ("42. That is the total.", "42", "1"),
        ("[42]", "42", "1"),
        ("The answer is [42]", "42", "1"),
    ],
)
def test_citations_markers_and_other_units_are_set_aside(answer, right, wrong):
    assert (status(answer, right), status(answer, wrong)) == ("pass", "fail")


def test_the_prompt_may_name_the_unit():
    def asked(expected):
        return score_answer("number", SHIPPED, expected=expected, prompt="How many days?").status

    assert (asked(3), asked(1234.5)) == ("pass", "fail")


@pytest.mark.parametrize("pick", [None, "first", "last", "any"])
@pytest.mark.parametrize("expected", ["42", "$42"])
@pytest.mark.parametrize(
    "answer",
    [
        *("$42 or 41", "41 or $42", "$42-45", "$41, $42, $43", "$42, or maybe 41 bucks"),
        *("1. 41\n2. 42\n3. 43", "It could be 42. It could be 41.", "Sorry, see [42]"),
        " ".join(f"Is it ${number}?" for number in range(39, 46)),
    ],
)
def test_guesses_never_pass(answer, expected, pick):
    assert status(answer, expected, pick=pick) == "fail"


def test_pick_chooses_and_a_miss_names_it():
    answer = "We had 7, sold 2 and now have 5."
    passing = {
        pick: [n for n in "7259" if status(answer, n, pick=pick) == "pass"]
        for pick in (None, "first", "last", "any")
    }
    assert passing == {None: [], "first": ["7"], "last": ["5"], "any": ["7", "2", "5"]}
    assert "set pick to" in score_answer("number", answer, expected="5").reason
    assert status("$42 was the price; now it is 45.", "$42") == "fail"


@pytest.mark.parametrize("pick", [None, "first", "last", "any"])
@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        (SHIPPED, "fail"),
        ("3 or 1234.5", "fail"),
        ("1234.5 at first.\nAnswer: 3", "fail"),
        ("It costs $5, shipped in 3 days", "pass"),
    ],
)
def test_a_negated_check_fails_if_the_number_is_there_at_all(answer, outcome, pick):
    check = ms.Check("number", {"pick": pick}, negate=True)
    assert score_answer(check, answer, expected="1234.50").status == outcome


def test_a_negated_check_cannot_pass_on_a_masked_answer():
    answer = "sk-proj-" + "a1B2c3D4e5" * 5
    assert score_answer(ms.Check("number", negate=True), answer, expected=1).error.kind == "masked"
