"""Where a Markdown file's front matter is. Whoever reads it and whoever writes it must agree."""

import re
from collections.abc import Sequence

# Not str.splitlines, which also breaks at form feeds and other characters that a case may hold.
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def split_lines(text: str) -> list[str]:
    """Return the lines, each with its line end."""
    return _LINE.findall(text)


def find_fences(lines: Sequence[str]) -> tuple[int | None, int | None]:
    """Return the indexes of the lines that open and close the front matter, None where absent."""
    start = next((index for index, line in enumerate(lines) if line.strip()), None)
    if start is None or lines[start].strip() != "---":
        return None, None
    closing = (i for i in range(start + 1, len(lines)) if lines[i].rstrip() in ("---", "..."))
    return start, next(closing, None)
