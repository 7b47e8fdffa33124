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


def once(command):
    began = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _pid, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - began
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} exited with {process.returncode}")
    return {"wall": wall, "cpu": usage.ru_utime + usage.ru_stime, "memory": usage.ru_maxrss}


def ratios(command, baseline, rounds):
    """The median ratio of each measure, over runs that take turns, after one to warm up."""
    pairs = [(once(command), once(baseline)) for _ in range(rounds + 1)][1:]
    return {key: statistics.median(a[key] / b[key] for a, b in pairs) for key in pairs[0][0]}


@contextlib.contextmanager
def mock_server(latency):
    command = [sys.executable, HERE / "mock_openai.py", str(latency)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()
