"""Taking a command line apart, far enough to see which programs it runs. Nothing is run."""

import re
import shlex
from collections.abc import Iterator, Sequence

import attrs

_QUOTED = r"""'[^']*+'|"(?:\\.|[^"\\])*+"|\\."""
_PIECE = re.compile(
    rf"(?P<comment>#.*)|(?P<redirect>[\d&]?[<>]+&?(?!\()\s*(?:{_QUOTED}|[^\s'\"\\;&|()<>`])*+)"
    rf"|(?P<word>(?:{_QUOTED}|[^\s'\"\\;&|()<>`])++)|(?P<operator>[;&|()`<>])|(?P<unclosed>\S)"
)
_SUBSTITUTION = re.compile(r'"[^"]*?\$\((.*)\)')
_OPENERS = frozenset({"!", "{", "if", "then", "else", "elif", "do", "time"})


@attrs.frozen
class Call:
    """One program and its arguments, `written` with their quotes and as the `words` it gets."""

    written: Sequence[str]
    words: Sequence[str]

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2]


def calls(command: str) -> list[Call]:
    """Raises `ValueError` if a quote is left open."""
    return [Call(call, ["".join(shlex.split(word)) for word in call]) for call in _calls(command)]


def has_pipe(command: str) -> bool:
    return bool(re.search(r"(?<!\|)\|(?!\|)", unquoted(command)))


def unquoted(text: str) -> str:
    """Return what the shell itself reads in `text`."""
    return re.sub(_QUOTED, "", text)


def skeleton(command: str) -> str:
    """Return the command at its own length, with all but its outermost syntax blanked out."""
    inert = rf"{_QUOTED}|`[^`]*`|\$\{{[^}}]*\}}|\{{\}}|[<>]&|&>|(?<=\|)&"
    bare = re.sub(inert, _blank, command)
    bare = re.sub(r"(?<!\S)#.*", lambda comment: " " * len(comment[0]), bare)
    while (outer := re.sub(r"[$<]\((?:[^()]|\([^()]*\))*+\)", _blank, bare)) != bare:
        bare = outer
    return bare


def _blank(found: re.Match[str]) -> str:
    return "_" * len(found[0])


def _calls(command: str) -> Iterator[list[str]]:
    call: list[str] = []
    for piece in _PIECE.finditer(command):
        if piece["unclosed"]:
            raise ValueError(command)
        if word := piece["word"]:
            if inner := _SUBSTITUTION.search(word):
                yield from _calls(inner[1])
            if call or not (word in _OPENERS or re.match(r"\w+=", word)):
                call.append(word)
        elif piece["operator"] and call:
            yield call
            call = []
    if call:
        yield call
