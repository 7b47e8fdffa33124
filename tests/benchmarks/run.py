"""Runs each `bench_NAME.py` here, or those named, and prints its ratios beside their targets."""

import argparse
import importlib
import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path

from measure import HERE

ON_REQUEST = {"peer"}


def run_one(name, rounds):
    """Run one benchmark, and exit 1 if it misses a target."""
    missed = False
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as home:
        os.environ["MARKSCHEME_HOME"] = home
        for ratio in importlib.import_module(f"bench_{name}").run(Path(folder), rounds):
            target = "" if ratio.target is None else f"target {ratio.target:g}{ratio.unit}"
            figure = f"{ratio.value:6.2f}{ratio.unit}"
            print(f"{ratio.work:<62}{figure}  {target}{'  MISSED' * ratio.missed}", flush=True)
            missed |= ratio.missed
    sys.exit(missed)


def main():
    known = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    # Installed packages come with their bytecode, so a checkout must be allowed its own.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    failed = False
    for name in arguments.names or [name for name in known if name not in ON_REQUEST]:
        # A process each: on Linux a command's peak memory starts at that of whoever started it.
        began, spawning = time.monotonic(), multiprocessing.get_context("spawn")
        process = spawning.Process(target=run_one, args=(name, arguments.rounds))
        process.start()
        process.join()
        failed |= process.exitcode != 0
        print(f"({name} took {time.monotonic() - began:.0f} s)\n", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
