"""A selection in terms of definitions, and the selections that the server makes in a long file."""

import itertools
from collections.abc import Iterator, Sequence

from local_coding_slm.calls.budget import estimate_tokens
from local_coding_slm.edits.mandate import Mandate
from local_coding_slm.languages.document import Document, document_of
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.parser import REMARKS
from local_coding_slm.workspace.selectors import Lines, joined


def parts_touched(document: Document, selection: Sequence[Lines], parts: Sequence[Part] | None = None) -> list[Part]:
    """The outermost parts that lie inside the selection, and the innermost ones that it cuts."""
    touched = []
    for part in document.parts if parts is None else parts:
        first, last = _code_lines(document, part)
        if any(each.first <= last and first <= each.last for each in selection):
            inner = [] if _is_inside(document, part, selection) else parts_touched(document, selection, part.members)
            touched += inner or [part]
    return touched


def is_whole_definitions(document: Document, selection: Sequence[Lines]) -> bool:
    parts = parts_touched(document, selection)
    if not parts or not all(_is_inside(document, part, selection) for part in parts):
        return False
    covered = {line for part in parts for line in Lines(*document.lines_of(part)).numbers}
    selected = {line for each in selection for line in each.numbers} - covered
    code = (token for token in document.tokens if token.role not in (*REMARKS, "block"))
    return not selected or not any(document.line_at(token.start) in selected for token in code)


def named_definitions(document: Document, mandate: Mandate, *, with_users: bool = False) -> tuple[Lines, ...]:
    """Those that the task names. Their users have to follow if they are renamed, moved or removed."""
    named = [part for part in document.definitions if mandate.names(part)]
    named = [part for part in named if not any(other is not part and part.holds(other) for other in named)]
    if names := {part.short_name for part in named if with_users}:
        leaves = [part for part in document.all_parts if part.kind != "import" and not part.members]
        named += [part for part in leaves if names & document.names(part.start, part.end)]
    return joined(Lines(*document.lines_of(part)) for part in named)


def in_pieces(path: str, text: str, tokens: int) -> list[tuple[Lines, ...]]:
    """Selections of at most about that many tokens that cover the file, cut between its definitions."""
    lines = text.removesuffix("\n").split("\n")
    costs = [estimate_tokens(f"{line}\n") for line in lines]
    document = document_of(path, text)
    if document and document.parts:
        units = list(_units(document, document.parts, costs, tokens))
    else:
        starts = [1, *(at + 1 for at in range(1, len(lines)) if not lines[at - 1].strip()), len(lines) + 1]
        units = [Lines(first, following - 1) for first, following in itertools.pairwise(starts)]
        units = [piece for unit in units for piece in _cut(unit, costs, tokens)]
    pieces: list[list[Lines]] = [[]]
    size = 0
    for unit in units:
        cost = sum(costs[unit.first - 1 : unit.last])
        if pieces[-1] and size + cost > tokens:
            pieces, size = [*pieces, []], 0
        pieces[-1].append(unit)
        size += cost
    return [joined(piece) for piece in pieces]


def _units(document: Document, parts: Sequence[Part], costs: list[int], tokens: int) -> Iterator[Lines]:
    for part in parts:
        lines = Lines(*document.lines_of(part))
        if part.kind == "type" and part.members and sum(costs[lines.first - 1 : lines.last]) > tokens:
            yield from _units(document, part.members, costs, tokens)
        else:
            yield lines


def _cut(unit: Lines, costs: list[int], tokens: int) -> list[Lines]:
    return [unit] if sum(costs[unit.first - 1 : unit.last]) <= tokens else [Lines(at, at) for at in unit.numbers]


def _code_lines(document: Document, part: Part) -> Lines:
    return Lines(document.line_at(part.head), document.line_at(part.end - 1))


def _is_inside(document: Document, part: Part, selection: Sequence[Lines]) -> bool:
    first, last = _code_lines(document, part)
    return any(each.first <= first and last <= each.last for each in selection)
