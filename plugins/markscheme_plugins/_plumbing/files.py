"""Reading and replacing the text files that users keep, with their marks and line ends."""

import codecs
import os
import re
import shutil
from pathlib import Path

import markscheme as ms
from markscheme.messages import _

# Not str.splitlines, which also breaks at form feeds and other characters that a case may hold.
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_LINE_END = re.compile(r"\r\n?|\n")


def read_text(path: Path, kernel: ms.Kernel) -> str:
    """Return a file's text without its byte-order mark, and with its line ends as they are.

    Raises `INVALID_ARGUMENT` with one problem, which names the file.
    """
    most, line = kernel.config.limits.file_bytes, None
    try:
        if path.stat().st_size > most:
            message = _("The file is larger than {most:,} bytes.").format(most=most)
            hint = _("Split it, or raise limits.file_bytes.")
        elif not path.is_file():  # a pipe or a device may never end
            message, hint = _("This is not a regular file."), ""
        else:
            return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        message, hint = _("The file is not UTF-8 text."), _("Save it as UTF-8.")
        line = error.object.count(b"\n", 0, error.start) + 1
    except OSError as error:
        message, hint = _("The file can't be read: {reason}.").format(reason=error.strerror), ""
    file = kernel.relative(path)
    problem = ms.Problem(message, hint, file=file, line=line)
    summary = _("{file} can't be read.").format(file=file)
    raise ms.MarkschemeError(ms.INVALID_ARGUMENT, summary, [problem])


def byte_order_mark(path: Path) -> str:
    """Return the mark that `read_text` leaves out, if the file has one."""
    with path.open("rb") as file:
        return "\ufeff" if file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8 else ""


def line_end_of(text: str, start: int = 0) -> str:
    """Return the first line end from `start`, which is the one that new lines should get."""
    return found[0] if (found := _LINE_END.search(text, start)) else "\n"


def split_lines(text: str) -> list[str]:
    """Return the lines, each with its line end."""
    return _LINE.findall(text)


def write_text(path: Path, text: str) -> None:
    """Replace a file with UTF-8 text in one step, or raise `INVALID_ARGUMENT` and leave it be.

    The file keeps its mode, a symbolic link is followed, and missing folders are made.
    """
    target = Path(os.path.realpath(path))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _replace(target, text.encode())
    except (OSError, UnicodeEncodeError) as error:
        reason = getattr(error, "strerror", None) or error
        message = _("{file} can't be written: {reason}.").format(file=path, reason=reason)
        raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message) from None


def _replace(target: Path, content: bytes) -> None:
    # Not tempfile's: a new file should get the mode that the user's umask gives it.
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
