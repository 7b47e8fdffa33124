"""2,000 cases against a server that fails in every way. Its own ledger says what should be."""

import json
import random
import re
from collections import Counter, defaultdict

import pytest

from support.server import HANG, RESET, Reply, completion

CASES = 2000
USD_A_TOKEN = 1e-6
# Each with how often it is drawn, of 1,000.
RETRIED = {
    "429": 40,
    "500": 30,
    "reset": 25,
    "stall": 5,
    "cut_off": 25,
    "not_json": 15,
    "error_in_200": 15,
    "no_choices": 15,
    "only_reasoning": 15,
}
DRAWS = {
    "agent": {**RETRIED, "length": 15, "wrong": 80, "right": 720},
    "judge": {**RETRIED, "length": 15, "no_verdict": 30, "out_of_range": 30, "verdict": 740},
}
USABLE = ("right", "wrong", "verdict")
BILLED = (*USABLE, "length", "no_verdict", "out_of_range", "no_choices", "only_reasoning")


class Storm:
    """What a call gets depends on its case, role and try alone, and so not on timing."""

    def __init__(self):
        self.ledger = defaultdict(list)  # by case and role: each reply's kind and billed tokens
        self.repeats = 0

    def __call__(self, request):
        text, role = request.body.decode(), request.json["model"]
        case = int(re.search(r"question (\d+)", text)[1])
        entries = self.ledger[case, role]
        if entries and entries[-1][0] in USABLE:  # a busy client's timeout: it never saw that one
            self.repeats += 1
        else:
            dice, draws = random.Random(f"{case} {role} {len(entries)}"), DRAWS[role]
            (kind,) = dice.choices(list(draws), list(draws.values()))
            entries.append((kind, dice.randint(10, 999) if kind in BILLED else 0))
        kind, tokens = entries[-1]
        # A faulty reply holds what would pass, were it taken.
        good = f"answer {case}" if role == "agent" else '{"reason": "ok", "score": 1}'
        if kind == "wrong":
            good = "mistake"
        elif kind == "verdict" and "mistake" in text:
            good = '{"reason": "no", "score": 0}'
        return reply(kind, good, {"prompt_tokens": tokens - 5, "completion_tokens": 5})

    def outcome(self, case):
        last = [entries[-1][0] for entries in self.calls(case)]
        if not all(kind in USABLE for kind in last):
            return "error"
        return "pass" if last[0] == "right" else "fail"

    def calls(self, case):
        return [self.ledger[case, role] for role in DRAWS if (case, role) in self.ledger]

    def cost(self, case):
        return sum(tokens for entries in self.calls(case) for _, tokens in entries) * USD_A_TOKEN


def reply(kind, text, usage):
    body = completion(text, usage=usage)
    whole = json.dumps(body).encode()
    promise = {"Content-Length": str(len(whole) + 9), "Connection": "close"}
    return {
        "429": Reply({"error": {"message": "Slow down"}}, 429, {"retry-after-ms": "10"}),
        "500": Reply(completion(text), 500),
        "reset": RESET,
        "stall": HANG,
        "cut_off": Reply(whole, headers=promise),
        "not_json": Reply(whole[:-20]),
        "error_in_200": {**completion(text), "usage": None, "error": {"code": 502}},
        "no_choices": {**body, "choices": []},
        "only_reasoning": completion(f"<think>{text}</think>", usage=usage),
        "length": completion(text.rstrip("}"), finish="length", usage=usage),
        "no_verdict": completion("Looks right to me.", usage=usage),
        "out_of_range": completion('{"reason": "ok", "score": 9}', usage=usage),
    }.get(kind, body)


def test_every_case_ends_once_none_passes_wrongly_and_the_cost_adds_up(workspace, server, home):
    prices = "".join(f'[prices."lab/{role}"]\ninput = 1\noutput = 1\n' for role in DRAWS)
    workspace.write(
        "markscheme.toml",
        'limits.retries = 1\nmodels = {default = "lab/agent", judge = "lab/judge"}\n'
        f'backends.lab = {{kind = "openai", base_url = "{server.url}", timeout_seconds = 3}}\n'
        + prices,
    )
    rows = (f"c{n},question {n},answer {n},{'exact' if n % 2 else 'judge'}" for n in range(CASES))
    workspace.write(".agents/evals/storm.csv", "\n".join(["id,prompt,expected,type", *rows]))
    server.script(storm := Storm())

    done = workspace.cli("eval", "--json", "-j", 32)

    run, every_case = json.loads(done.stdout), [f"c{n}" for n in range(CASES)]
    assert (done.returncode, run["status"]) == (1, "failed")
    assert [result["case"] for result in run["results"]] == every_case
    (log,) = home.rglob("*.jsonl")
    first, *scored, last = map(json.loads, log.read_text().splitlines())
    assert (first["event"], last["event"]) == ("run_started", "run_finished")
    assert sorted(line["result"]["case"] for line in scored) == sorted(every_case)

    outcomes = [storm.outcome(n) for n in range(CASES)]
    assert [result["status"] for result in run["results"]] == outcomes
    assert +Counter(run["counts"]) == Counter(outcomes)
    assert min(Counter(outcomes)[status] for status in ("pass", "fail", "error")) > 50
    costs = [storm.cost(n) for n in range(CASES)]
    assert [result["cost"] for result in run["results"]] == pytest.approx(costs)
    assert run["cost"] == pytest.approx(sum(costs))

    served = {(role, kind) for (_, role), entries in storm.ledger.items() for kind, _ in entries}
    assert served == {(role, kind) for role, draws in DRAWS.items() for kind in draws}
    assert not [key for key, (e, *more) in storm.ledger.items() if e[0] in RETRIED and not more]
    assert storm.repeats < CASES / 100
