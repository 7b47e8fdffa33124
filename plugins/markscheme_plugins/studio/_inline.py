"""The page's own files, in forms that one HTML file can hold."""

import base64
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

_STATIC = Path(__file__).with_name("static")
_IMPORTED = re.compile(r'(?<= from ")\.\.?/[^"]+(?=";$)', re.MULTILINE)


def import_map(entry: str) -> dict[str, dict[str, str]]:
    """Map a module, and all that it imports, from its path to a `data:` URL."""
    urls: dict[str, str] = {}
    waiting = [entry]
    while waiting:
        if (name := waiting.pop()) not in urls:
            code, imported = _with_bare_imports(name)
            urls[name] = _url("text/javascript", code)
            waiting += imported
    return {"imports": urls}


def styles(names: Iterable[str]) -> str:
    return "".join(_read(f"style/{name}.css") for name in names)


def picture(name: str) -> str:
    return _url("image/svg+xml", _read(name))


def _with_bare_imports(name: str) -> tuple[str, list[str]]:
    """Nothing is relative to a `data:` URL, so each import becomes a name in the map."""

    def resolved(relative: re.Match[str]) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(name), relative[0]))

    code = _read(name)
    return _IMPORTED.sub(resolved, code), list(map(resolved, _IMPORTED.finditer(code)))


def _read(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")


def _url(kind: str, text: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(text.encode()).decode()}"
