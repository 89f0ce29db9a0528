"""Real code without its doc comments, or without the annotations of its signatures."""

import ast

from local_coding_slm.languages.document import Document, parsed
from local_coding_slm.languages.imports import bindings_of
from local_coding_slm.languages.parser import Token, parse, span_of
from local_coding_slm.languages.rewriting import Swap, swapped
from local_coding_slm.languages.table import PYTHON


def doc_comments(document: Document) -> dict[str, list[Token]]:
    """For each function and type, and for a Python module. Found apart from the kind's own search, which it checks."""
    found: dict[str, list[Token]] = {}
    if document.language is PYTHON:
        first = [part for part in document.parts[:1] if part.kind == "docstring"]
        found["(module)"] = [token for part in first for token in document.between(part.start, part.end)]
    for part in document.definitions:
        is_go_type = document.text.startswith("type ", part.head) and document.language.name == "Go"
        if part.kind == "value" and not is_go_type:
            continue
        if document.language is PYTHON and part.body:
            opening = [token for token in document.between(*part.body) if token.role not in ("block", "comment")][:1]
            tokens = [token for token in opening if token.role == "docstring"]
        else:
            tokens = [token for token in document.between(part.start, part.code_start) if token.role == "comment"]
        found.setdefault(part.name, []).extend(tokens)
    return found


def without_doc_comments(document: Document) -> str:
    text, swaps = document.text, []
    for token in (token for tokens in doc_comments(document).values() for token in tokens):
        before, after = document.between(0, token.start)[-1:], document.between(token.end, token.end + 1)[:1]
        is_whole_body = [each.text for each in (*before, *after)] == ["⇥", "⇤"]
        end = text.find("\n", token.end) + 1 or len(text)
        swaps.append(
            Swap(token.start, token.end, "pass") if is_whole_body else Swap(document.line_start(token.start), end, "")
        )
    return swapped(text, swaps).lstrip("\n")


def without_annotations(document: Document) -> str:
    """Of Python. The imports that only they used go too, since those would give the answer away."""
    swaps = []
    for function in parse(PYTHON, document.text).find_all(kind="function_definition"):
        if (parameters := function.field("parameters")) is None:
            continue
        for parameter in parameters.named_children():
            if written := parameter.field("type"):
                name, value = parameter.named_children()[0], parameter.field("value")
                end, joint = (span_of(value)[0], "=") if value else (span_of(written)[1], "")
                swaps.append(Swap(span_of(name)[1], end, joint))
        if returned := function.field("return_type"):
            swaps.append(Swap(span_of(parameters)[1], span_of(returned)[1], ""))
    bare = parsed(PYTHON, swapped(document.text, swaps))
    idle, swaps = document.used_names - bare.used_names, []
    for part in bare.parts:
        if part.kind == "import" and any(binding.name in idle for binding in bindings_of(bare, part)):
            statement = ast.parse(bare.text[part.code_start : part.end]).body[0]
            assert isinstance(statement, ast.Import | ast.ImportFrom)
            statement.names = [each for each in statement.names if (each.asname or each.name.split(".")[0]) not in idle]
            swaps.append(Swap(part.code_start, part.end + 1, f"{ast.unparse(statement)}\n" if statement.names else ""))
    return swapped(bare.text, swaps)
