import json
from pathlib import Path

import pytest

import markscheme as ms
from markscheme.testing import score_answer

pytestmark = [pytest.mark.models, pytest.mark.xdist_group("torch")]

DATA = Path(__file__).parents[3] / "data" / "contrast-pairs.jsonl"
PAIRS = [json.loads(line) for line in DATA.read_text(encoding="utf-8").splitlines()]
PROMPTS = {
    "How long do I have to send a jacket back?",
    "Which languages does the app support?",
    "Why does ice float?",
    "In which year did the company go public?",
    "How long does a refund take?",
    "Who pays the closing costs?",
    "How tall is Mount Everest?",
    "Will I be charged during the trial?",
    "When is the tax filing deadline?",
}
SAMPLE = [pair for pair in PAIRS if pair["prompt"] in PROMPTS]
FILLER = " ".join(
    f"The {thing} is cleaned every morning, and the staff are glad to show you around it."
    for thing in ("lobby", "garden", "library", "terrace", "gym", "cellar", "studio", "kitchen")
)


@pytest.fixture(scope="module")
def kernel():
    import torch

    # torch's threads wait on each other for long when other tests share the cores.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield ms.Kernel()
    torch.set_num_threads(threads)


def run(kernel, pairs, **options):
    cases = [
        ms.Case(p["id"], p["prompt"], expected=p["expected"], checks=[ms.Check("meaning")])
        for p in pairs
    ]
    answers = iter(pair["answer"] for pair in pairs)

    async def agent(prompt):
        return next(answers)

    found = kernel.run(ms.Suite("pairs", cases), agents=[agent], **options)
    return {result.case: result for result in found.results}


@pytest.fixture(scope="module")
def results(kernel):
    return run(kernel, SAMPLE, concurrency=32)


@pytest.mark.parametrize("pair", SAMPLE, ids=lambda pair: pair["id"])
def test_contrast_pairs(results, pair):
    result = results[pair["id"]]
    assert result.answer == pair["answer"]
    assert result.status == ("pass" if pair["label"] else "fail")


def test_a_score_does_not_depend_on_its_batch(kernel, results):
    for case, alone in run(kernel, SAMPLE[::9], concurrency=1).items():
        assert alone.score == pytest.approx(results[case].score, abs=0.005)


@pytest.mark.parametrize(
    ("answer", "status", "reason"),
    [
        (f"{FILLER} The pool is heated. {FILLER} Towels are free.", "pass", "states"),
        (f"The pool is heated. {FILLER}", "fail", '"towels are free"'),
        (
            f"The pool is heated and towels are free. {FILLER} The pool is not heated.",
            "fail",
            'contradicts the expected one: "The pool is not heated."',
        ),
    ],
    ids=["spread out", "a part left out", "contradicted at the end"],
)
def test_a_long_answer_is_read_to_its_end(kernel, answer, status, reason):
    expected = "The pool is heated and towels are free."
    result = score_answer(
        "meaning", answer, expected=expected, prompt="And the pool?", kernel=kernel
    )
    assert result.status == status
    assert reason in result.scores[0].reason


def test_each_window_of_a_long_expected_answer_counts(kernel):
    opening = FILLER.partition(" The cellar")[0]
    expected = f"{opening} Breakfast is included."
    result = score_answer("meaning", opening, expected=expected, kernel=kernel)
    assert result.status == "fail"
    assert "Breakfast is included" in result.reason


def test_a_document_in_the_prompt_is_not_the_answer(kernel):
    prompt = "Notes: the shop closes on Sundays. Parking is free. When is the shop closed?"
    texts = {"expected": "The shop closes on Sundays.", "prompt": prompt, "kernel": kernel}
    assert score_answer("meaning", "It is a lovely shop.", **texts).status == "fail"
    assert score_answer("meaning", "On Sundays.", **texts).status == "pass"


def tiny_model(folder, labels, window=64):
    """Save a model that always picks its last label."""
    import torch
    from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "oslo"]
    vocabulary = {word: number for number, word in enumerate(words)}
    BertTokenizer(vocab=vocabulary, model_max_length=window).save_pretrained(folder)
    sizes = {"hidden_size": 4, "intermediate_size": 4, "num_attention_heads": 1}
    config = BertConfig(
        vocab_size=6, num_hidden_layers=1, id2label=dict(enumerate(labels)), **sizes
    )
    model = BertForSequenceClassification(config)
    model.classifier.bias.data = torch.tensor([0.0] * (len(labels) - 1) + [9.0])
    model.save_pretrained(folder)
    return ms.Kernel(config={"meaning": {"model": str(folder)}})


@pytest.mark.parametrize(
    ("labels", "status"),
    [
        (["CONTRADICTION", "NEUTRAL", "ENTAILMENT"], "pass"),
        (["entailment", "neutral", "contradiction"], "fail"),
    ],
)
def test_the_order_of_the_labels_comes_from_the_model(tmp_path, labels, status):
    kernel = tiny_model(tmp_path, labels)
    assert score_answer("meaning", "In Oslo", expected="Oslo", kernel=kernel).status == status


def test_a_model_for_another_task_is_refused(tmp_path):
    pair = {"id": "a", "prompt": "Where?", "expected": "Oslo", "answer": "Oslo"}
    with pytest.raises(ms.MarkschemeError, match="no NLI model"):
        run(tiny_model(tmp_path, ["negative", "positive"]), [pair])


def test_a_passage_too_long_for_the_model_is_an_error_for_its_case_alone(tmp_path):
    kernel = tiny_model(tmp_path, ["contradiction", "entailment"], window=24)
    short = {"id": "short", "prompt": "Where?", "expected": "Oslo", "answer": "In Oslo"}
    found = run(kernel, [{**short, "id": "long", "answer": "Oslo " * 40}, short])
    assert found["long"].error.kind == "context_length"
    assert found["short"].status == "pass"


def test_a_model_is_loaded_once_for_a_kernel_whatever_the_options(tmp_path):
    kernel = tiny_model(tmp_path, ["contradiction", "entailment"])
    texts = {"answer": "In Oslo", "expected": "Oslo", "kernel": kernel}
    assert score_answer("meaning", **texts).status == "pass"
    (tmp_path / "config.json").unlink()
    named = ms.Check("meaning", options={"model": str(tmp_path)})
    assert score_answer(named, **texts).status == "pass"
