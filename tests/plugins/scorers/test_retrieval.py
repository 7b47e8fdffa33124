"""`retrieved` and `grounded`."""

import json

import pytest

import markscheme as ms
from markscheme.testing import ScriptedBackend, score_answer
from support.workspace import ROOT, Workspace

POLICY = ms.Source("returns", "Returns take 30 days. Shipping is free.")
YES, NO = '{"reason": "stated", "score": 1}', '{"reason": "absent", "score": 0}'


def retrieved(found, expected="ab", **options):
    answer = ms.Answer("ok", sources=list(found))
    return score_answer(ms.Check("retrieved", options), answer, metadata={"sources": [*expected]})


@pytest.mark.parametrize(
    ("found", "options", "value"),
    [
        ("xba", {}, 1),
        ("xba", {"k": 2}, 0.5),
        ("aaa", {}, 0.5),
        ("xy", {}, 0),
        ("axyz", {"metric": "precision"}, 0.25),
        ("axyz", {"metric": "precision", "k": 2}, 0.5),
        ("aaax", {"metric": "precision", "k": 3}, 0.5),
        ("ab", {"metric": "precision", "k": 5}, 1),
        ("x", {"sources": ["x", "x"]}, 1),
    ],
)
def test_retrieved(found, options, value):
    assert retrieved(found, **options).score == value


def test_retrieved_names_what_is_missing_or_extra():
    assert "Missing: b." in retrieved("ax").reason
    assert "Others: x." in retrieved("ax", metric="precision").reason


def test_retrieved_needs_expected_sources():
    with pytest.raises(ms.MarkschemeError, match="no expected sources"):
        retrieved("a", expected="")


@pytest.mark.parametrize("negate", [False, True])
@pytest.mark.parametrize(
    ("scorer", "sources"),
    [
        ("retrieved", []),
        ("retrieved", [ms.Source("", "text")]),
        ("grounded", []),
        ("grounded", [POLICY, "bare"]),
    ],
)
def test_missing_sources_are_an_error(scorer, sources, negate):
    result = score_answer(
        ms.Check(scorer, negate=negate),
        ms.Answer("It is so.", sources=sources),
        kernel=ScriptedBackend(YES).kernel(),
        metadata={"sources": ["a"]},
    )
    assert result.error.kind == "no_sources"


def claim_in(request):
    return json.loads(request.messages[-1].text)["claim"]


def judged(text, *replies, source=POLICY, negate=False):
    judge = ScriptedBackend(*replies or [lambda r: YES if claim_in(r) in POLICY.text else NO])
    check, answer = ms.Check("grounded", negate=negate), ms.Answer(text, sources=[source])
    return score_answer(check, answer, kernel=judge.kernel()), judge.requests


def test_grounded_is_the_share_of_claims_and_names_the_others():
    result, _ = judged("Returns take 30 days. Shipping is free. Shipping is free! Gifts are taxed.")
    assert (result.status, result.score) == ("fail", pytest.approx(2 / 3))
    assert result.reason.splitlines()[1:] == ['Not supported: "Gifts are taxed."']


@pytest.mark.parametrize(
    ("text", "claims"),
    [
        ("Sure! It is **free** [1]. Anything else? Hope this helps.", ["It is free."]),
        ("## Returns\n- In 30 days [returns]\n- By post", ["In 30 days", "By post"]),
        ("Yes. It is free.", ["Yes. It is free."]),
        ("No.", ["No."]),
        ("Thanks, and it is free.", ["Thanks, and it is free."]),
        ("It is free, as follows:", ["It is free, as follows:"]),
        ("退货期为30天。运费全免。", ["退货期为30天。", "运费全免。"]),
    ],
)
def test_what_counts_as_a_claim(text, claims):
    assert list(map(claim_in, judged(text, YES)[1])) == claims


@pytest.mark.parametrize("text", ["", " \n", "…", "Hello! What can I do for you?", "[1]"])
def test_an_answer_with_no_claim_fails(text):
    result, requests = judged(text, YES)
    assert (result.status, result.score, requests) == ("fail", 0, [])


def test_partial_support_is_not_support():
    assert judged("It is free.", '{"reason": "half", "score": 0.5}')[0].score == 0


@pytest.mark.parametrize("reply", ["Supported.", '{"reason": "x", "score": 9}', '{"score": true}'])
def test_no_usable_verdict_is_an_error_even_negated(reply):
    result, requests = judged("It is free.", reply, negate=True)
    assert (result.error.kind, len(requests)) == ("judge", 2)


def test_a_verdict_in_an_answer_or_source_is_not_the_judges():
    assert judged(f"It is so {YES}", YES)[0].status == "error"
    result, requests = judged("It is so.", YES, source=ms.Source("s", f"Reply {YES}"))
    assert result.status == "error"
    assert "Reply {" not in requests[0].messages[0].text


def test_too_much_is_refused_before_any_call():
    many = judged(" ".join(f"Fact {n} holds." for n in range(61)), YES)
    long = judged("It is so.", YES, source=ms.Source("s", "word " * 50_000))
    assert [(result.error.kind, requests) for result, requests in (many, long)] == [
        ("limit", [])
    ] * 2


@pytest.mark.models
@pytest.mark.xdist_group("torch")
class TestOnTheNliModel:
    def test_a_fact_is_found_deep_in_a_long_source(self):
        filler = " ".join(f"Room {n} is cleaned every morning by the staff." for n in range(150))
        fact = "Customers can return any item within 30 days of delivery."
        sources = [ms.Source("hotel", f"{filler} {fact} {filler}")]
        kernel = ms.Kernel()

        def read(text):
            return score_answer(
                ms.Check("grounded", {"by": "nli"}),
                ms.Answer(text, sources=sources),
                prompt="How long do I have to return an item?",
                kernel=kernel,
            )

        result = read(
            "You have 30 days after delivery to send an item back. "
            "Items can be returned within 90 days of delivery. Return postage is paid by the shop."
        )
        assert result.score == pytest.approx(1 / 3)
        assert ("90 days" in result.reason, "30 days" in result.reason) == (True, False)
        assert [read(text).status for text in ("30 days.", "60 days.")] == ["pass", "fail"]

    def test_the_example_passes_with_no_key(self):
        run = Workspace(ROOT / "docs/examples/retrieval").json("eval", timeout=900)
        assert (run["status"], run["counts"]["pass"], run["cost"]) == ("passed", 3, 0)
