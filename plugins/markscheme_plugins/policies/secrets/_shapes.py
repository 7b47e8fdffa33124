"""Secrets that can be told by their shape.

Each shape starts with a literal mark, so ordinary text costs one substring search a shape and no
pattern is compiled until it is needed. To stay linear on any text, a pattern never fails after an
unbounded scan that could hold its own mark: it takes the whole run, and `accept` decides.
"""

import base64
import re
from collections.abc import Callable, Iterator
from functools import cached_property

import attrs

_URL_SAFE = "[A-Za-z0-9_-]"
_ALNUM = "[A-Za-z0-9]"
# What may come right before a word although it ends in a letter or digit: \n, %20, a colour code.
_ESCAPES = (r"\\[nrt]", r"\\u[0-9a-fA-F]{4}", "%[0-9a-fA-F]{2}", r"\[\dm", r"[\[;]\d\dm")
_QUOTE = r"""\\{0,3}["']?"""
_ASSIGNED = rf"{_QUOTE}[ \t]{{0,20}}[:=][ \t]{{0,20}}{_QUOTE}"
_CREDENTIAL = r" {1,4}(?P<secret>[\w.~+/-]{7,}[\w~+/-]={0,2})"

_KEY_LABEL = "[A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----"
_UP_TO_END = rf"[^-]*+(?:-(?!----)[^-]*+)*+-----END {_KEY_LABEL}"
_BASE64 = r"(?:[A-Za-z0-9+/=]|\\/)"
_KEY_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,80}+"
_BREAK = r"(?:[\r\n]|\\{1,4}[nr])"
# With no END line, only what looks like a key is taken, so the rest of an answer is still scored.
_KEY_LINES = (
    rf"""(?:(?:[\s>#"',]|{_BREAK})*+(?:{_KEY_HEADER}|{_BASE64}{{16,}}+))*+"""
    rf"""(?:{_BREAK}++[ \t]*+{_BASE64}++(?={_BREAK}|["'…]|\.\.\.|\Z))?"""
)
# A port that is followed by a query or by punctuation is no password, whatever comes later.
_USER_AND_PASSWORD = r"""[^\s:/?#"<>\[]*+:(?!\d++[?#,;)\]'\\])(?P<secret>[^\s/"<>]+)@"""


@attrs.frozen
class Shape:
    """`mark`, then `rest`. The secret is the group of that name, or else the whole match."""

    kind: str
    mark: str
    rest: str
    accept: Callable[[str], object] = bool
    starts_word: bool = False

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        group = self._pattern.groupindex.get("secret", 0)
        for match in self._pattern.finditer(text):
            if self.accept(match[group]):
                yield match.span(group)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        mark, boundary = re.escape(self.mark), ""
        if self.starts_word:  # looked at after the mark, as `re` is quick to find a literal start
            escaped = "|".join(f"(?<={escape}{mark})" for escape in _ESCAPES)
            boundary = f"(?:(?<!{_ALNUM}{mark})|{escaped})"
        return re.compile(mark + boundary + self.rest, re.ASCII)


def _is_mixed(text: str) -> bool:
    return all(re.search(kind, text) for kind in ("[a-z]", "[A-Z]", "[0-9]"))


def _is_not_words(text: str) -> bool:
    return bool(re.search(_ALNUM + "{16}", text)) or _is_mixed(text)


def _is_not_stand_in(text: str) -> bool:
    """Manuals write YOUR_API_KEY, ${PASSWORD} or *** where a secret would go."""
    return not re.fullmatch(r"\$?[A-Z]++(?:_[A-Z]++)++|\$?\{+\w++\}+|\$[A-Z]++|\*++", text)


def _is_token(text: str) -> bool:
    """Whether what follows "bearer" in a sentence is more than the next word."""
    wordlike = re.fullmatch("[A-Z]?[a-z]{1,20}(?:[-_./][A-Z]?[a-z]{1,20})*+", text)
    return len(text) >= 16 and not wordlike and _is_not_stand_in(text)


def _is_login(text: str) -> bool:
    try:
        login = base64.b64decode(text + "==").decode()
    except ValueError:
        return False
    return ":" in login and login.isprintable()


def _word(kind: str, mark: str, rest: str, accept: Callable[[str], object] = bool) -> Shape:
    return Shape(kind, mark, rest, accept, starts_word=True)


# Where two shapes match the same text, the earlier names it.
SHAPES = (
    Shape(
        "private-key",
        "-----BEGIN ",
        f"{_KEY_LABEL}(?:{_UP_TO_END}|{_KEY_LINES})",
        lambda block: "-----END " in block or not block.endswith("-----"),
    ),
    _word("anthropic", "sk-ant-", _URL_SAFE + "{20,}"),
    _word("openrouter", "sk-or-v1-", _URL_SAFE + "{20,}"),
    _word("openai", "sk-", _URL_SAFE + "{20,}", _is_not_words),
    Shape("google", "AIza", _URL_SAFE + "{35,}"),
    Shape("google", "GOCSPX-", _URL_SAFE + "{20,}"),
    _word("google", "ya29.", rf"(?:[a-z]\.)?{_URL_SAFE}{{20,}}"),
    *(_word("aws", mark, "[A-Z0-9]{16}(?![A-Z0-9])") for mark in ("AKIA", "ASIA")),
    *(
        Shape("aws", mark, _ASSIGNED + "(?P<secret>[A-Za-z0-9+/]{40,})")
        for mark in ("secret_access_key", "SECRET_ACCESS_KEY", "SecretAccessKey")
    ),
    Shape("azure", "AccountKey=", "(?P<secret>[A-Za-z0-9+/]{40,}={0,2})"),
    _word("github", "gh", rf"[pousr]_{_ALNUM}{{30,}}"),
    Shape("github", "github_pat_", r"\w{30,}"),
    _word(
        "gitlab",
        "gl",
        rf"(?:pat|dt|rt|ptt|cbt|oas)-{_URL_SAFE}{{20,}}(?:\.[0-9a-z]{{2}}\.[0-9a-z]{{9}})?",
    ),
    _word("slack", "xox", "[abeoprs]-[A-Za-z0-9-]{10,}"),
    _word("slack", "xapp-", r"\d-[A-Za-z0-9-]{10,}"),
    Shape("slack", "hooks.slack.com/", r"[a-z]{1,12}/(?P<secret>[A-Za-z0-9/]{20,})"),
    *(_word("stripe", mark, f"(?:live|test)_{_ALNUM}{{16,}}") for mark in ("sk_", "rk_")),
    _word("stripe", "whsec_", _ALNUM + "{24,}"),
    _word("huggingface", "hf_", _ALNUM + "{30,}"),
    _word("npm", "npm_", _ALNUM + "{30,}"),
    Shape("pypi", "pypi-AgE", _URL_SAFE + "{40,}"),
    _word("groq", "gsk_", _ALNUM + "{40,}"),
    _word("xai", "xai-", _ALNUM + "{40,}"),
    _word(
        "jwt",
        "eyJ",
        rf"{_URL_SAFE}{{8,}}+(?:\.{_URL_SAFE}*+\.{_URL_SAFE}*+(?:\.{_URL_SAFE}++\.{_URL_SAFE}++)?)?",
        lambda token: "." in token,
    ),
    *(
        Shape(
            "authorization",
            mark,
            f"{_ASSIGNED}(?i:bearer|basic|token){_CREDENTIAL}",
            _is_not_stand_in,
        )
        for mark in ("uthorization", "UTHORIZATION")
    ),
    Shape("authorization", "earer", _CREDENTIAL, _is_token),
    Shape("authorization", "Basic", " (?P<secret>[A-Za-z0-9+/]{8,}={0,2})", _is_login),
    *(
        Shape("url-password", mark, _USER_AND_PASSWORD, _is_not_stand_in)
        for mark in ("://", r":\/\/")
    ),
)
