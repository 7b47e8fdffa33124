"""The `### EVAL` blocks of `docs/evals/*.md`.

This offers no parser to the kernel. A block holds a shell command, and only `net` may run those.
"""

from ._block import Block, BlockFile
from ._reader import read_blocks

__all__ = ["Block", "BlockFile", "read_blocks"]
