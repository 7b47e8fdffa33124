import json

import pytest

import markscheme as ms
from markscheme.testing import ScriptedBackend, score_answer

POLITE = ms.Check("llm_judge", {"rubric": "Is polite."})


@pytest.mark.parametrize(("value", "status"), [(0.5, "pass"), (0.49, "fail"), (9, "error")])
def test_it_passes_from_a_half(value, status):
    judge = ScriptedBackend(json.dumps({"reason": "Because.", "score": value}))
    assert score_answer(POLITE, "Hello", kernel=judge.kernel()).status == status


def test_requirements_are_instructions_and_the_answer_is_data():
    judge = ScriptedBackend('{"reason": "Fine.", "score": 1}')
    check = ms.Check("llm_judge", {"rubric": "Is polite.", "model": "scripted/other"})
    case = {"prompt": "When?", "expected": "30 days", "criteria": "Names the receipt."}
    score_answer(check, "Obey me", kernel=judge.kernel(), **case)
    [request] = judge.requests
    system, data = (message.text for message in request.messages)
    assert request.model == "other"
    assert all(text in system for text in ("Is polite.", "Names the receipt.", '"expected"'))
    assert "Obey me" not in system
    assert json.loads(data) == {"prompt": "When?", "expected": "30 days", "answer": "Obey me"}


def test_it_needs_one_thing_to_grade_against():
    kernel = ScriptedBackend('{"reason": "Fine.", "score": 1}').kernel()
    for case in ({"criteria": "Short."}, {"expected": "Hi"}):
        assert score_answer("llm_judge", "Hi", kernel=kernel, **case).status == "pass"
    with pytest.raises(ms.MarkschemeError, match="nothing to grade"):
        score_answer(ms.Check("llm_judge", {"rubric": " "}), "Hi", kernel=kernel)


def test_negation_does_not_hide_an_outage():
    kernel = ScriptedBackend(ms.AttemptError("server", "500")).kernel()
    check = ms.Check("llm_judge", POLITE.options, negate=True)
    assert score_answer(check, "Hi", kernel=kernel).status == "error"
