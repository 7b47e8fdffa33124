"""Any sequence of commands, against a model that shares no code with the gate."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

import markscheme as ms
from markscheme_plugins.releases import _store
from support.releases import Project
from support.workspace import Workspace

KNOWLEDGE = st.sampled_from(["a b c d", "a", "a b", "b c d"])
SUITES = st.tuples(st.sampled_from(["abcd", "ab", "cd"]), st.booleans())
PICKS = st.integers(0, 11)


class Machine(RuleBasedStateMachine):
    def __init__(self, folder):
        super().__init__()
        self.project = Project(Workspace(Path(tempfile.mkdtemp(dir=folder))))
        self.versions, self.scores, self.earlier = [], {}, []
        self.current, self.traffic, self.required, self.suite = None, {}, None, None

    @initialize(suite=SUITES, first=st.lists(KNOWLEDGE, min_size=3, max_size=3, unique=True))
    def start(self, suite, first):
        self.edit_suite(suite)
        for known in first:
            self.add(known, current=not self.versions)
        self.change_gate(True)

    @rule(known=KNOWLEDGE, current=st.booleans())
    def add(self, known, current):
        versions = list(dict.fromkeys([*self.versions, known]))
        number = versions.index(known) + 1
        self.project.write_agent(known)
        if self.attempt([number] * current, self.project.add_version, "support", current=current):
            self.versions = versions
            if current:
                self.make_current(number)

    @rule(suite=SUITES)
    def edit_suite(self, suite):
        self.suite = words, no_regression = suite
        self.project.write_suite(words, {"no_regression_vs_current": no_regression})

    @rule(pick=PICKS, whole=st.sampled_from([True, True, True, False]))
    def run(self, pick, whole):
        self.project.run(self.number(pick), cases=None if whole else [self.suite[0][0]])
        if whole:
            self.note_score(self.number(pick))

    @rule(pick=PICKS)
    def use(self, pick):
        if self.attempt([number := self.number(pick)], self.project.use, f"support@{number}"):
            self.make_current(number)

    @rule(pick=PICKS)
    def promote(self, pick):
        number = self.number(pick)
        evaluates = self.required is not None and number != self.current
        if evaluates and self.note_score(number) >= 0.5 and self.suite[1]:
            self.note_score(self.current)
        if self.attempt([number], self.project.promote, f"support@{number}"):
            self.make_current(number)

    @rule(pick=PICKS, weight=st.integers(1, 99))
    def split(self, pick, weight):
        weights = {self.number(pick): weight, self.number(pick + 1): 100 - weight}
        if self.attempt(weights, self.project.split, "support", weights):
            self.traffic = weights

    @rule(required=st.sampled_from([True, True, True, False, None]))
    def change_gate(self, required):
        self.required = required
        if required is None:
            self.project.remove_gate("support")
        else:
            self.project.set_gate("support", "quiz", required=required)

    @rule()
    def rollback(self):
        if self.traffic or self.earlier:
            self.project.rollback("support")
            self.current = self.current if self.traffic else self.earlier.pop()
            self.traffic = {}
        else:
            with pytest.raises(ms.MarkschemeError, match="nothing left"):
                self.project.rollback("support")

    @invariant()
    def what_is_released_is_what_the_model_admitted(self):
        state = self.project.state("support")
        assert (state.current, state.traffic) == (self.current, self.traffic)

    def attempt(self, numbers, command, *args, **options):
        deserved = all(map(self.deserves, numbers))
        try:
            command(*args, **options)
        except ms.MarkschemeError as error:
            assert error.code == ms.EVAL_GATE_FAILED and not deserved, error
            return False
        assert deserved, "admitted without a valid pass"
        return True

    def deserves(self, number):
        if not self.required or number == self.current:
            return True
        bar = self.scores.get((self.current, self.suite), 2) if self.suite[1] else 0
        return self.scores.get((number, self.suite), 0) >= max(0.5, bar)

    def note_score(self, number):
        known, words = self.versions[number - 1].split(), self.suite[0]
        self.scores[number, self.suite] = sum(word in known for word in words) / len(words)
        return self.scores[number, self.suite]

    def make_current(self, number):
        if self.current not in (None, number):
            self.earlier.append(self.current)
        self.current, self.traffic = number, {}

    def number(self, pick):
        return pick % len(self.versions) + 1


def explore(folder, examples):
    quick = settings(
        max_examples=examples,
        stateful_step_count=25,
        phases=[Phase.generate],
        report_multiple_bugs=False,
    )
    run_state_machine_as_test(lambda: Machine(folder), settings=quick)


def test_a_required_gate_admits_nothing_without_a_valid_pass(tmp_path):
    explore(tmp_path, 15)


def test_the_machine_catches_a_gate_that_takes_void_verdicts(tmp_path, monkeypatch):
    newest = _store.Store.verdict
    monkeypatch.setattr(_store.Store, "verdict", lambda *args: newest(*args[:3]))
    with pytest.raises(AssertionError, match="admitted without a valid pass"):
        explore(tmp_path, 100)
