"""A small retrieval agent: it ranks the handbook's pages, and quotes the best sentence."""

import re
from pathlib import Path

import markscheme as ms

HANDBOOK = Path(__file__).with_name("handbook")


def words(text: str) -> set[str]:
    return {word.rstrip("s") for word in re.findall(r"\w{4,}", text.lower())}


def search(query: str) -> list[ms.Source]:
    pages = [ms.Source(p.stem, p.read_text("utf-8").strip()) for p in sorted(HANDBOOK.glob("*.md"))]
    return sorted(pages, key=lambda page: -len(words(query) & words(page.text)))[:2]


def answer(prompt: str) -> ms.Answer:
    pages = search(prompt)
    # Your agent would give the pages to a model here.
    sentences = re.split(r"(?<=\.) ", pages[0].text)
    text = max(sentences, key=lambda sentence: len(words(prompt) & words(sentence)))
    call = ms.ToolCall("search", {"query": prompt}, result=", ".join(page.id for page in pages))
    return ms.Answer(text, sources=pages, tool_calls=[call])
