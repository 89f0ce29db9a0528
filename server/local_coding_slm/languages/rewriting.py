"""Changing a text by spans, and moving code to another indentation."""

from collections.abc import Iterable
from typing import NamedTuple

from local_coding_slm.languages.document import Document
from local_coding_slm.languages.table import PYTHON


class Swap(NamedTuple):
    start: int
    end: int
    text: str


def swapped(text: str, swaps: Iterable[Swap]) -> str:
    """Insertions at one place keep their order. Where spans overlap, each character goes once."""
    pieces, at = [], 0
    for swap in sorted(swaps, key=lambda swap: swap[:2]):
        pieces += [text[at : swap.start], swap.text]
        at = max(at, swap.end)
    return "".join(pieces) + text[at:]


def reindented(document: Document, start: int, end: int, indent: str, *, present: str | None = None) -> str:
    """That span for a place whose first line has `indent`. The inside of a string stays as it is."""
    present = document.indent_at(start) if present is None else present
    if present == indent:
        return document.text[start:end]
    fixed = lines_inside_strings(document, start, end)
    first, *rest = document.text[start:end].split("\n")
    moved = [
        line if number in fixed or not line.strip() else indent + line.removeprefix(present)
        for number, line in enumerate(rest, document.line_at(start) + 1)
    ]
    return "\n".join([first, *moved])


def lines_inside_strings(document: Document, start: int, end: int) -> set[int]:
    strings = [token for token in document.between(start, end) if token.role == "string" and "\n" in token.text]
    if document.language is PYTHON:
        # Adjacent strings are one token, and the breaks between them are layout.
        strings = [token for token in strings if any(mark in token.text for mark in ('"""', "'''", "\\\n"))]
    return {
        line for each in strings for line in range(document.line_at(each.start) + 1, document.line_at(each.end) + 1)
    }


def removal(document: Document, start: int, end: int) -> Swap:
    """Of a span with its lines, and the blank lines on one side of it."""
    text = document.text
    before, after = len(text[:start].rstrip()), len(text) - len(text[end:].lstrip())
    if "\n" not in text[end:after] and after < len(text):
        return Swap(start, after, "")
    wider_below = text.count("\n", end, after) < text.count("\n", before, start)
    opens = before == 0 or text[before - 1] in "{:"
    closes = after == len(text) or text[after] == "}" or len(document.indent_at(after)) < len(document.indent_at(start))
    if (opens or wider_below) and not closes:
        return Swap(start, after, "")
    return Swap(before, end, "")
