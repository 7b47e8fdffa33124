"""Reading the names of tests out of source files."""

import ast
import re
import warnings
from collections.abc import Callable, Iterator

import attrs

_COMMENTS = re.compile(r"^[ \t]*(?://[^\n]*|/\*.*?(?:\*/|\Z))", re.MULTILINE | re.DOTALL)
_SCRIPT = re.compile(
    r"(?<![\w.])(describe|suite|it|test)(?:\.(?:only|concurrent|sequential))*"
    r"(?:\.each\s*(?:`[^`]{0,2000}`|\((?:[^()]|\([^()]{0,200}\)){0,2000}\)))?"
    r"""\s*\(\s*(["'`])((?:\\.|(?!\2)[^\\\n]){1,300})\2"""
)
_GO = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)
_RUST = re.compile(
    r"\bmod\s+(?P<module>\w+)\s*\{"
    r"|#\[(?:\w+::)?(?:test|rstest|test_case)\b[^\]]{0,300}\]\s*(?:#\[[^\]]{0,300}\]\s*)*"
    r"(?:pub\s+)?(?:async\s+)?fn\s+(?P<name>\w+)"
)
_SWIFT = re.compile(
    r"\b(?:class|struct|actor|extension)\s+(?P<type>[A-Z]\w*)"
    r'|@Test\b(?:\(\s*"(?P<shown>(?:\\.|[^"\\\n])*)")?.{0,1000}?\bfunc\s+(?P<marked>\w+)'
    r"|\bfunc\s+(?P<named>test\w*)\s*\(\s*\)",
    re.DOTALL,
)


@attrs.frozen
class ProjectTest:
    """`groups` are the classes, modules or `describe` blocks around it, outermost first."""

    file: str
    name: str
    groups: tuple[str, ...] = ()
    display_name: str = ""

    def __str__(self) -> str:
        return "::".join([self.file, *self.groups, self.name])


Reader = Callable[[str, str], Iterator[ProjectTest]]


def reader_for(path: str) -> Reader | None:
    """Return what reads this file's tests from its path and text, if it may hold any."""
    return next((reader for pattern, reader in _READERS if pattern.search(path)), None)


def _python(file: str, text: str) -> Iterator[ProjectTest]:
    def inside(body: list[ast.stmt], groups: tuple[str, ...]) -> Iterator[ProjectTest]:
        for node in body:
            if isinstance(node, ast.ClassDef):
                yield from inside(node.body, (*groups, node.name))
            elif isinstance(node, ast.If):
                yield from inside(node.body + node.orelse, groups)
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and (
                node.name.startswith("test")
            ):
                yield ProjectTest(file, node.name, groups)

    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):  # it may be for a newer Python than ours
        names = re.findall(r"^[ \t]*(?:async )?def (test\w*)", text, re.MULTILINE)
        yield from (ProjectTest(file, name) for name in names)
    else:
        yield from inside(module.body, ())


def _script(file: str, text: str) -> Iterator[ProjectTest]:
    text = _COMMENTS.sub("", text)
    # Indentation stands in for the nesting, which only a parser would know.
    around: list[tuple[int, str]] = []
    for found in _SCRIPT.finditer(text):
        column = found.start() - text.rfind("\n", 0, found.start())
        around = [group for group in around if group[0] < column]
        name = re.sub(r"\\(.)", r"\1", found[3])
        if found[1] in ("describe", "suite"):
            around.append((column, name))
        else:
            yield ProjectTest(file, name, tuple(group for _, group in around))


def _go(file: str, text: str) -> Iterator[ProjectTest]:
    names = _GO.findall(_COMMENTS.sub("", text))
    return (ProjectTest(file, name) for name in names if name != "TestMain")


def _rust(file: str, text: str) -> Iterator[ProjectTest]:
    groups: tuple[str, ...] = ()
    for found in _RUST.finditer(_COMMENTS.sub("", text)):
        if found["module"]:
            groups = (found["module"],)
        else:
            yield ProjectTest(file, found["name"], groups)


def _swift(file: str, text: str) -> Iterator[ProjectTest]:
    # The outermost type: a helper declared inside it holds no tests.
    groups: tuple[str, ...] = ()
    text = _COMMENTS.sub("", text)
    for found in _SWIFT.finditer(text):
        if not found["type"]:
            yield ProjectTest(file, found["marked"] or found["named"], groups, found["shown"] or "")
        elif not groups or not text[text.rfind("\n", 0, found.start()) + 1].isspace():
            groups = (found["type"],)


_READERS: list[tuple[re.Pattern[str], Reader]] = [
    (re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$"), _python),
    (re.compile(r"(?:[.-](?:test|spec)|(?:^|/)(?:__tests__|tests?)/.*)\.[cm]?[jt]sx?$"), _script),
    (re.compile(r"_test\.go$"), _go),
    (re.compile(r"\.rs$"), _rust),
    (re.compile(r"Test.*\.swift$"), _swift),
]
