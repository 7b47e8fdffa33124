"""A check that walks files passes when there are none, unless it asserts that it found some."""

import itertools
import re
from collections.abc import Iterator, Sequence

from ._shell import Call, calls, has_pipe, unquoted

_FOUND_SOME = re.compile(
    r"""(?:(?<!! )-n\s+"\$(?:\w+|\{\w+\}|\(.*?\))"|-gt\s+\d+|-(?:ge|eq)\s+[1-9]\d*"""
    r"""|^[^!]*\|\s*grep\s+-q\s+['"]?\.['"]?)"""
    r"\s*\]*\s*(?:$|&&(?!\s*(?:exit|false))(?![^|]*;\s*(?!do|then|fi|else|\})\S)|\|\|[^|&]*exit 1)"
)
_WALKS_IN_CODE = re.compile(r"\bos\.walk\(|\br?glob\(|\biterdir\(|\blistdir\(|\breaddirSync\(")
_SEARCHERS = ("grep", "egrep", "fgrep", "rg", "ag")
_FIND_ACTIONS = ("-exec", "-execdir", "-print", "-print0", "-printf", "-quit", "-delete", "-ls")
_VALUED = re.compile(r"-[A-Za-z]*[efmABCgt]|--(?:include|exclude|exclude-dir|glob|type|regexp)")
_CHOOSES_FILES = re.compile(r"-[gt]$|--(?:include|exclude|glob|type)")


def guard_for(command: str, *, reads_output: bool) -> str | None:
    """Return what must go before the command: "" if nothing, or None if no guard can be made."""
    parts = calls(command)
    is_fed = any(part.program in ("xargs", "for", "while") for part in parts)
    listings = list(dict.fromkeys(found for part in parts for found in _listings(part, is_fed)))
    if not (listings or _WALKS_IN_CODE.search(command) or "xargs" in (p.program for p in parts)):
        return ""
    if _FOUND_SOME.search(command) or _fails_on_nothing(command, parts, reads_output):
        return ""
    # The guard runs first, so it can't depend on a folder or a variable that the command sets.
    if not listings or "$" in "".join(listings) or any(part.program == "cd" for part in parts):
        return None
    tests = " && ".join(f'[ -n "$({listing} | head -n 1)" ]' for listing in listings)
    # Where output is matched, a complaint might hold the needle; silence fails as well.
    complaint = "exit 1" if reads_output else "{ echo 'found no files to check'; exit 1; }"
    return f"{tests} || {complaint}; "


def _fails_on_nothing(command: str, parts: Sequence[Call], reads_output: bool) -> bool:
    """A lone search for something fails when there is nothing to search."""
    if len(parts) > 1 or has_pipe(command) or command.startswith("!"):
        return False
    (part,) = parts
    if any(re.fullmatch(r"-[A-Za-z]*L[A-Za-z]*", word) for word in part.words):
        return False
    is_search = part.program in (*_SEARCHERS, "ls", "cat") or part.words[:2] == ["git", "grep"]
    return is_search or (reads_output and part.program in ("find", "git"))


def _listings(call: Call, is_fed: bool) -> Iterator[str]:
    """Yield commands that print the files that `call` walks."""
    arguments = call.written[1:]
    if call.program == "find":
        if is_fed or {"-exec", "-execdir"} & set(arguments):
            tests = itertools.takewhile(lambda word: word not in _FIND_ACTIONS, arguments)
            yield " ".join(["find", *tests])
        else:  # it may be meant to match nothing, but its folders must have files
            folders = itertools.takewhile(lambda word: word[0] not in "-!\\", arguments)
            yield " ".join(["find", *folders, "-type f"])
    elif call.words[:2] == ["git", "ls-files"]:
        yield " ".join(word for word in call.written if word != "-z") if is_fed else "git ls-files"
    elif call.words[:2] == ["git", "grep"]:
        yield " ".join(["git ls-files", *_searched(arguments[1:])])
    elif call.program == "rg":
        yield " ".join(["rg --files", *_searched(arguments)])
    elif call.program == "ag" or (call.program in _SEARCHERS and _is_recursive(call)):
        yield " ".join(["grep -rc ''", *_searched(arguments)])
    elif call.program in (*_SEARCHERS, "for", "cat", "ls", "awk", "sed", "wc"):
        yield from (f"ls -d {word}" for word in arguments if "*" in unquoted(word))


def _is_recursive(call: Call) -> bool:
    return any(re.fullmatch(r"-[A-Za-z]*[rR][A-Za-z]*|--recursive", word) for word in call.words)


def _searched(arguments: Sequence[str]) -> list[str]:
    """Return a search's paths, after the options that choose among files."""
    options, operands, has_pattern = [], [], False
    words = iter(arguments)
    for word in words:
        if not word.startswith("-"):
            operands.append(word)
            continue
        value = [next(words, "")] if _VALUED.fullmatch(word) else []
        has_pattern |= bool(re.fullmatch(r"-[A-Za-z]*[ef]|--regexp.*", word))
        if _CHOOSES_FILES.match(word):
            options += [word, *value]
    return [*options, *(operands[0 if has_pattern else 1 :] or ["."])]
