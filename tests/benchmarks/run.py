"""Runs each `bench_NAME.py` here, or those named, and prints its ratios beside their targets."""

import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path

from measure import HERE


def main():
    known = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    missed = False
    for name in arguments.names or known:
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as home:
            os.environ["MARKSCHEME_HOME"] = home
            benchmark = importlib.import_module(f"bench_{name}")
            for ratio in benchmark.run(Path(folder), arguments.rounds):
                over = ratio.target is not None and ratio.value > ratio.target
                target = "" if ratio.target is None else f"target {ratio.target:g}{ratio.unit}"
                figure = f"{ratio.value:6.2f}{ratio.unit}"
                print(f"{ratio.work:<62}{figure}  {target}{'  MISSED' * over}", flush=True)
                missed |= over
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
