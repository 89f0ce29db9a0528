"""A file as the model sees it: whole, or a selection with the file's imports and outline."""

from collections.abc import Iterator, Sequence

from local_coding_slm.edits.prompts import shown_file
from local_coding_slm.edits.selection import is_whole_definitions, parts_touched
from local_coding_slm.languages.document import Document, document_of
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.table import PYTHON
from local_coding_slm.workspace.selectors import Lines, excerpt

_IMPORT_CHARACTERS = 1500
_OUTLINE_CHARACTERS = 1200


def view_of(path: str, text: str, selection: Sequence[Lines]) -> str:
    if not selection:
        return shown_file(path, text)
    document = document_of(path, text)
    touched = parts_touched(document, selection) if document else []
    about = []
    if document and is_whole_definitions(document, selection):
        header = [part for part in _header(document, touched) if part not in touched]
        opening = "".join(f"{document.source(part)}\n" for part in header) + "\n" * bool(header)
        shown = [shown_file(path, opening + "\n\n".join(_skeleton(document, document.parts, touched)))]
        about.append(f"That is a part of {path}.")
    else:
        shown = [shown_file(path, excerpt(text, lines)) for lines in selection]
        about.append(f"That is {', '.join(f'lines {first}-{last}' for first, last in selection)} of {path}.")
        if document and (header := _header(document, touched)):
            about.append(f"It has: {'; '.join(' '.join(document.source(part).split()) for part in header)}.")
    if document and (others := _outline(document, touched)):
        about.append(f"It also defines: {others}.")
    return "\n\n".join([*shown, " ".join(about)])


def _header(document: Document, touched: Sequence[Part]) -> list[Part]:
    header = [part for part in document.parts if part.kind in ("import", "package")]
    if sum(part.end - part.start for part in header) <= _IMPORT_CHARACTERS:
        return header
    used = _used_by(document, touched)
    return [part for part in header if part.kind == "package" or used & document.names(part.start, part.end)]


def _skeleton(document: Document, parts: Sequence[Part], touched: Sequence[Part]) -> Iterator[str]:
    """The selected parts, inside the first and last lines of their types."""
    for part in parts:
        indent = document.indent_at(part.start)
        if part in touched:
            yield indent + document.source(part)
        elif inner := list(_skeleton(document, part.members, touched)):
            if part.kind != "type" or part.body is None:
                yield from inner
                continue
            braced = document.text[part.body[0]] == "{"
            opening = document.text[part.head : min(part.body[0] + braced, part.members[0].start)].rstrip()
            closing = "" if document.language is PYTHON else "\n" + document.source(part).rpartition("\n")[2]
            yield f"{indent}{opening}\n" + "\n\n".join(inner) + closing


def _outline(document: Document, touched: Sequence[Part]) -> str:
    """What the selection uses comes first, as the end may be cut off."""
    used = _used_by(document, touched)
    others = [part for part in document.definitions if not any(each.holds(part) for each in touched)]
    others.sort(key=lambda part: part.short_name not in used)
    entries = (
        part.name + (part.parameters if part.kind == "function" and part.short_name in used else "") for part in others
    )
    text = ", ".join(dict.fromkeys(entries))
    return text if len(text) <= _OUTLINE_CHARACTERS else f"{text[:_OUTLINE_CHARACTERS].rpartition(', ')[0]} and more"


def _used_by(document: Document, parts: Sequence[Part]) -> set[str]:
    return {name for part in parts for name in document.names(part.start, part.end)}
