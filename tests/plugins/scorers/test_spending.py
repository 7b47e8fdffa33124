import time

import pytest

import markscheme as ms
from markscheme.testing import score_answer


@pytest.mark.parametrize(("limit", "status"), [(600, "pass"), (0.01, "fail")])
def test_latency_is_the_agents_own_time(limit, status):
    def slow(prompt):
        time.sleep(0.05)
        return ms.Answer("hi", duration=0.0)

    case = ms.Case("a", "hi", checks=[ms.Check("max_latency", {"limit": limit})])
    (result,) = ms.Kernel().run(ms.Suite("s", [case]), agents=[slow]).results
    assert result.status == status


@pytest.mark.parametrize(("cost", "status"), [(0, "pass"), (0.1 + 0.2, "pass"), (0.30001, "fail")])
def test_a_cost_may_reach_the_limit(cost, status):
    result = score_answer(ms.Check("max_cost", {"limit": 0.3}), ms.Answer("hi", cost=cost))
    assert result.status == status
    assert result.reason.endswith("the limit is $0.3.")


@pytest.mark.parametrize("negate", [False, True])
def test_an_unknown_cost_is_an_error_that_says_what_to_do(negate):
    result = score_answer(ms.Check("max_cost", {"limit": 1}, negate=negate), "hi")
    assert result.error.kind == "cost_unknown"
    assert "[prices]" in result.reason


@pytest.mark.parametrize("scorer", ["max_latency", "max_cost"])
@pytest.mark.parametrize("options", [{}, {"limit": -1}, {"limit": "inf"}, {"seconds": 2}])
def test_a_missing_or_endless_limit_is_a_problem(scorer, options):
    with pytest.raises(ms.MarkschemeError, match="limit"):
        score_answer(ms.Check(scorer, options), "hi")
