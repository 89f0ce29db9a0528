"""A selection in terms of definitions, and the selections that the server makes in a long file."""

from collections.abc import Sequence

from local_coding_slm.edits.mandate import Mandate
from local_coding_slm.languages.document import Document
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


def _code_lines(document: Document, part: Part) -> Lines:
    return Lines(document.line_at(part.head), document.line_at(part.end - 1))


def _is_inside(document: Document, part: Part, selection: Sequence[Lines]) -> bool:
    first, last = _code_lines(document, part)
    return any(each.first <= first and last <= each.last for each in selection)
