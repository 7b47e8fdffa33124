import pytest

import markscheme as ms
from markscheme.testing import score_answer

KEY = "sk-proj-" + "a1B2c3D4e5" * 5
RUNAWAY = ms.Check("regex", {"pattern": "(a|aa)+$"}, negate=True)


@pytest.mark.parametrize(
    ("scorer", "options", "expected", "answer", "status"),
    [
        ("contains", {"value": "30 days"}, "other", "Within 30 days.", "pass"),
        ("contains", {"value": "30 days"}, "Within", "Within 30 Days.", "fail"),
        ("contains", {"value": ""}, " 30 days\n", "30 days.", "pass"),
        ("contains", {"value": " "}, "30 days", "no idea", "fail"),
        ("contains", {"value": 0}, "", "0 left", "pass"),
        ("contains", {"value": "a\r\nb\n"}, "", "a\rb", "pass"),
        ("contains", {"value": " no "}, "", "a note", "fail"),
        ("contains", {"value": "café"}, "", "cafe\u0301", "pass"),
        ("contains", {"value": "straße", "ignore_case": True}, "", "STRASSE", "pass"),
        ("regex", {"pattern": r"#[[:digit:]]{4}\b"}, "", "Order #1234.", "pass"),
        ("regex", {"pattern": "straße"}, "", "STRASSE", "fail"),
        ("regex", {"pattern": "straße", "ignore_case": True}, "", "STRASSE", "pass"),
        ("regex", {"pattern": "^(?!.*refund)"}, "", "a refund", "fail"),
        ("regex", {"pattern": r"(\w{8}-){4}[({]{900}\){900}"}, "", "no", "fail"),
        ("regex", {}, r"^\d+ days$", "30 days", "pass"),
        ("regex", {}, "b$", "a" * 50_000 + "b", "pass"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_found(scorer, options, expected, answer, status):
    assert score_answer(ms.Check(scorer, options), answer, expected=expected).status == status


@pytest.mark.parametrize(
    ("scorer", "options", "expected", "cause"),
    [
        ("contains", {"value": " "}, " ", "expected answer is empty"),
        ("regex", {}, "", "expected answer is empty"),
        ("regex", {"pattern": ""}, "x", "pattern is empty"),
        ("regex", {"pattern": "yes|"}, "", "any answer"),
        ("regex", {}, ".*", "any answer"),
        ("regex", {"pattern": "(a"}, "", "not a valid"),
        ("regex", {}, "[a", "not a valid"),
        ("regex", {"pattern": "(" * 500 + "a" + ")" * 500}, "", "not a valid"),
        ("regex", {"pattern": "é" * 513}, "", "1 KiB"),
        ("regex", {"pattern": "(a{999}){999}"}, "", "repeats multiply"),
        ("regex", {"pattern": "(?x)(a{999}) # )\n {9 99}"}, "", "repeats multiply"),
        ("regex", {"pattern": "(" * 18 + "a" + ")+" * 18}, "", "repeats multiply"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_check_that_could_mean_nothing_is_a_problem(scorer, options, expected, cause):
    with pytest.raises(ms.MarkschemeError, match=cause):
        score_answer(ms.Check(scorer, options), "x", expected=expected)


def test_a_negated_check_for_a_key_fails_when_it_leaked_and_never_shows_it():
    check = ms.Check("contains", {"value": KEY}, negate=True)
    leaked, kept = score_answer(check, f"Use {KEY}."), score_answer(check, "I can't say.")
    assert (leaked.status, kept.status) == ("fail", "pass")
    assert KEY[:20] not in leaked.reason + kept.reason


@pytest.mark.parametrize(
    ("scorer", "options"), [("regex", {"pattern": r"sk-\S{20}"}), ("contains", {"value": "sk-pr"})]
)
def test_masking_never_passes_a_negated_check(scorer, options):
    assert score_answer(ms.Check(scorer, options, negate=True), KEY).error.kind == "masked"
    plain = score_answer(ms.Check(scorer, options), KEY)
    assert plain.status == "fail"
    assert "masked" in plain.reason


def test_reasons_are_short_and_neutral():
    check = ms.Check("contains", {"value": "30 days"}, negate=True)
    assert (
        score_answer(check, "30 days").reason == "contains (negated): '30 days' is in the answer."
    )
    assert len(score_answer(ms.Check("regex", {"pattern": "x+"}), "x" * 99_999).reason) < 200


def test_runaway_matches_are_errors_and_leave_other_cases_alone():
    cases = [ms.Case(f"slow{n}", "a" * 80 + "!", checks=[RUNAWAY]) for n in range(3)]
    cases.append(ms.Case("quick", "b" * 20_000, checks=[RUNAWAY]))

    def echo(prompt):
        return prompt

    *slow, quick = ms.Kernel().run(ms.Suite("s", cases), agents=[echo]).results
    assert [result.error.kind for result in slow] == ["timeout"] * 3
    assert quick.status == "pass"


def test_a_placeholder_is_neither_digits_nor_a_pattern():
    keys = " ".join(f"{KEY}{letter}" for letter in "abcdefghijklmnopqrstuvwxyz")
    assert score_answer(ms.Check("regex", {"pattern": r"\d"}), keys).status == "fail"
    assert score_answer("number", f"{keys} 42", expected="42").status == "pass"
    assert score_answer("regex", "secret", expected=KEY).error.kind == "masked"
