"""The command net: `select` the cases of `docs/evals`, then `list_cases` or `run` them."""

from ._report import Report
from ._run import run
from ._select import Selection, list_cases, select

__all__ = ["Report", "Selection", "list_cases", "run", "select"]
