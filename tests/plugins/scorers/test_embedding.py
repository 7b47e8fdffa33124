import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import markscheme as ms
from markscheme.testing import score_answer

SENTENCES = " ".join(f"Clause {n} of the policy covers parcel number {n * 7}." for n in range(40))
PREAMBLES = {
    "sentences": SENTENCES,
    "one sentence": SENTENCES.replace(".", ""),
    "repeated": "thank you for waiting " * 90,
    "holds both endings": f"refund approved\nrefund denied\n{SENTENCES}",
}


class Vectors:
    def __init__(self, vector_of):
        self.vector_of, self.requests = vector_of, []

    async def embed(self, request):
        self.requests.append(request)
        return ms.EmbedReply([self.vector_of(text) for text in request.texts])

    @ms.hookimpl
    def markscheme_backends(self):
        return {"vectors": lambda: self}

    def score(self, expected, answer, check="embedding"):
        kernel = ms.Kernel(plugins=[self], config={"models": {"embedding": "vectors/v"}})
        return score_answer(check, answer, expected=expected, kernel=kernel)

    @property
    def texts(self):
        return [text for request in self.requests for text in request.texts]


@pytest.fixture(scope="module")
def minilm():
    model = "local/sentence-transformers/all-MiniLM-L6-v2"
    kernel = ms.Kernel(config={"models": {"embedding": model}})
    return lambda expected, answer: score_answer(
        "embedding", answer, expected=expected, kernel=kernel
    )


@pytest.mark.parametrize(
    ("vector", "score", "status"),
    [([9, 0], 1, "pass"), ([4, 3], 0.8, "pass"), ([3, 4], 0.6, "fail"), ([-1, 0], 0, "fail")],
)
def test_short_texts_get_their_cosine(vector, score, status):
    result = Vectors({"a": [2, 0], "b": vector}.get).score("a", "b")
    assert (result.score, result.status) == (score, status)


@pytest.mark.parametrize("vector", [[0, 0], [math.nan, 1], [math.inf, 1], [1], []])
@pytest.mark.parametrize("negate", [False, True])
def test_a_bad_vector_is_an_error(vector, negate):
    check = ms.Check("embedding", negate=negate)
    result = Vectors({"a": [1, 0], "b": vector}.get).score("a", "b", check)
    assert (result.status, result.error.kind) == ("error", "protocol")


def test_an_empty_answer_needs_no_call():
    model = Vectors(None)
    assert (model.score("a", " \n").score, model.requests) == (0, [])


def test_a_check_can_name_its_model():
    model = Vectors(lambda text: [1])
    model.score("a", "b", ms.Check("embedding", {"model": "vectors/other"}))
    assert [request.model for request in model.requests] == ["other"]


def test_without_a_model_the_suite_cannot_run():
    suite = ms.Suite("s", [ms.Case("a", "hi", expected="hi", checks=[ms.Check("embedding")])])
    with pytest.raises(ms.MarkschemeError, match=r"models\.embedding") as caught:
        ms.Kernel().run(suite, agents=[lambda prompt: prompt])
    assert caught.value.code == ms.EVAL_NOT_RUNNABLE


@pytest.mark.parametrize("stop", ["", "。"])
def test_a_difference_is_found_in_text_without_spaces(stop):
    preamble = "".join(chr(0x4E00 + n) + stop * (n % 20 == 19) for n in range(900))
    model = Vectors(lambda text: [text.count("准"), text.count("绝"), len(text) / 100])
    assert model.score(preamble + "退款批准", preamble + "退款拒绝").score < 0.1
    assert max(map(len, model.texts)) <= 4


@given(st.lists(st.sampled_from(["word ", "。", ". ", "\n", "字", "x" * 700, "🙂"]), min_size=1))
def test_no_part_of_a_long_answer_is_dropped(parts):
    answer = "y" * 600 + "".join(parts) + " z"
    model = Vectors(lambda text: [1])
    assert model.score("q", answer).status == "pass"
    assert all(text.strip() and len(text.encode()) <= 500 for text in model.texts)
    assert set("".join(model.texts)) >= set("".join(answer.split()))


def test_too_many_passages_are_refused_before_any_call():
    model = Vectors(None)
    result = model.score("a", " ".join(f"Line {n}." for n in range(2500)))
    assert (result.error.kind, model.requests) == ("limit", [])


@pytest.mark.models
@pytest.mark.xdist_group("torch")
def test_a_paraphrase_passes_and_another_subject_fails(minilm):
    expected = "You can return items within 30 days."
    assert minilm(expected, "Items may be returned within 30 days.").status == "pass"
    assert minilm(expected, "Our office is in Lisbon.").score < 0.3


@pytest.mark.models
@pytest.mark.xdist_group("torch")
@pytest.mark.parametrize("preamble", PREAMBLES.values(), ids=PREAMBLES)
def test_a_shared_preamble_hides_no_difference(minilm, preamble):
    alone = minilm("refund approved", "refund denied").score
    result = minilm(f"{preamble} refund approved", f"{preamble} refund denied")
    assert result.score == pytest.approx(alone, abs=0.1)
    assert "refund denied" in result.reason


@pytest.mark.models
@pytest.mark.xdist_group("torch")
def test_long_texts_pass_only_with_nothing_added_or_left_out(minilm):
    expected = f"{SENTENCES} You can return items within 30 days."
    assert minilm(expected, expected.replace(". ", ".\r\n")).score == 1
    assert minilm(expected, f"{SENTENCES} Items may be returned within 30 days.").status == "pass"
    assert minilm(expected, SENTENCES).status == "fail"
    assert minilm(expected, f"{expected} Your account is closed.").status == "fail"
