"""Measuring whole processes against each other."""

import contextlib
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
MARKSCHEME = Path(sys.executable).with_name("markscheme")


@dataclass
class Ratio:
    work: str
    value: float
    target: float | None
    unit: str = "×"
    more_is_better: bool = False

    @property
    def missed(self):
        if self.target is None:
            return False
        return self.value < self.target if self.more_is_better else self.value > self.target


def table_suite(cases):
    """Exact cases, which pass if the prompt is shouted back."""
    rows = "".join(f"| c{n} | case number {n} | CASE NUMBER {n} | Exact |\n" for n in range(cases))
    head = "---\ndescription: Speed\n---\n| ID | Prompt | Expected | Type |\n|---|---|---|---|\n"
    return head + rows


def once(command):
    began = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _pid, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - began
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} exited with {process.returncode}")
    memory = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"wall": wall, "cpu": usage.ru_utime + usage.ru_stime, "memory": memory}


def in_turns(command, baseline, rounds):
    """Pairs of measurements, after one to warm up."""
    return [(once(command), once(baseline)) for _ in range(rounds + 1)][1:]


def median_ratio(pairs, key):
    return statistics.median(a[key] / b[key] for a, b in pairs)


def ratios(command, baseline, rounds):
    pairs = in_turns(command, baseline, rounds)
    return {key: median_ratio(pairs, key) for key in pairs[0][0]}


@contextlib.contextmanager
def mock_server(latency):
    command = [sys.executable, HERE / "mock_openai.py", str(latency)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()
