"""A file's statements, at any depth."""

import re
from typing import TYPE_CHECKING

from local_coding_slm.languages.document import Document
from local_coding_slm.languages.parser import parse, span_of, walk

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_HOLDS_STATEMENTS = re.compile(r"(block|body|statement_list|declaration_list|compound_statement)$")
_LEAVES_THE_BLOCK = re.compile(r"(return|raise|throw)_statement")


def statement_at(document: Document, first: int, last: int) -> tuple[int, int, int] | None:
    """Of the smallest statement that holds these lines: its first line, the last of its head, and its last."""
    node = root = parse(document.language, document.text)
    found = None
    while inner := [each for each in node.named_children() if _holds(document, each, first, last)]:
        inner.sort(key=lambda each: each.kind().endswith("comment"))
        is_statement = node is root or (_HOLDS_STATEMENTS.search(node.kind()) and node.kind() != "enum_body")
        # A block that begins on its statement's own line is a part of that statement.
        if is_statement and not document.text[document.line_start(at := span_of(inner[0])[0]) : at].strip():
            found = inner[0]
        node = inner[0]
    if found is None:
        return None
    start, end = _lines(document, found)
    blocks = (each for each in walk(found) if _HOLDS_STATEMENTS.search(each.kind()))
    opening = next((len(document.text[: span_of(each)[0] + 1].rstrip("{")[:-1].rstrip()) for each in blocks), None)
    return start, end if opening is None else max(start, document.line_at(opening - 1)), end


def unreachable_statements(document: Document) -> int:
    """Those that follow a return or a raise in their block."""
    endings = (each for each in walk(parse(document.language, document.text)) if _LEAVES_THE_BLOCK.match(each.kind()))
    later = (each for ending in endings for each in ending.next_all() if each.is_named())
    return sum(not re.search("comment$|function_declaration|^else", each.kind()) for each in later)


def declared_variables(document: Document) -> list[str]:
    """In JavaScript and TypeScript, with the parameters, once for each declaration of a plain name."""
    declaring = {"variable_declarator": "name", "required_parameter": "pattern", "for_in_statement": "left"}
    names: list[SgNode | None] = []
    for node in walk(parse(document.language, document.text)):
        if node.kind() == "formal_parameters":
            names += node.named_children()
        elif node.kind() in declaring and (node.kind() != "for_in_statement" or node.field("kind")):
            names.append(node.field(declaring[node.kind()]))
    return [each.text() for each in names if each and each.kind() == "identifier"]


def _lines(document: Document, node: "SgNode") -> tuple[int, int]:
    start = span_of(node)[0]
    return document.line_at(start), document.line_at(start + max(0, len(node.text().rstrip()) - 1))


def _holds(document: Document, node: "SgNode", first: int, last: int) -> bool:
    start, end = _lines(document, node)
    return start <= first and last <= end
