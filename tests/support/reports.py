"""Runs for the report writers, and reading JUnit back."""

from xml.etree import ElementTree

import markscheme as ms
from support.plugins import Number, plugin

ODD_TEXT = "\x1b[31m \x00 ]]> <b a='1'>&amp; \" \ud800 \ufffe \uffff \r \x85 é 😀"


async def says(prompt):
    """Answers with the prompt, unless that names a way to break."""
    if prompt in ("down", "fatal"):
        raise ms.AttemptError("connection", "nobody is listening", fatal=prompt == "fatal")
    return prompt


def numbers(*prompts, name="s", scope="fail", **rule):
    """A suite whose cases score what their prompts say, and pass from 0.5."""
    checks = [ms.Check("number_said", threshold=0.5)]
    cases = [ms.Case(f"c{n}", p, checks=checks, scope=scope) for n, p in enumerate(prompts)]
    return ms.Suite(name, cases, pass_rule=ms.PassRule(**rule))


def run(suite, agents=(says,), **options):
    kernel = ms.Kernel(plugins=[plugin(scorers={"number_said": Number})])
    return kernel.run(suite, agents=agents, **options)


def read_junit(path):
    """Return each test's mark, or None, by suite and name. The counts must add up."""
    root = ElementTree.parse(path).getroot()
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for element in (root, *root):
        for attribute, tag in tags.items():
            assert int(element.get(attribute)) == len(element.findall(f".//{tag}"))
    tests = {(c.get("classname"), c.get("name")): c.find("*") for c in root.iter("testcase")}
    assert len(tests) == int(root.get("tests"))
    return tests


def junit_tags(path):
    return {
        f"{suite}/{name}": None if mark is None else mark.tag
        for (suite, name), mark in read_junit(path).items()
    }
