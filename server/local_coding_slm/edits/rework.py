"""Where a draft has changed a file. Only the file's own outline is used, since the draft may not parse."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from local_coding_slm.edits.draft import Draft
from local_coding_slm.edits.limits.lines import moved_with
from local_coding_slm.edits.selection import parts_touched
from local_coding_slm.languages.document import document_of
from local_coding_slm.languages.syntax import new_syntax_error
from local_coding_slm.patches.alignment import Opcode, line_opcodes
from local_coding_slm.workspace.selectors import Lines, joined


def reworked_lines(path: str, base: str, text: str) -> tuple[Lines, ...]:
    """In `text`: the definitions that it changes or adds, or else its changed lines with those beside them."""
    lines: list[Lines] = []
    for owners, hunks in _changes(path, base, text):
        lines += moved_with(owners, base, text)
        margin = not owners
        lines += [Lines(start + 1 - margin, end + margin) for *_, start, end in hunks]
    count = text.removesuffix("\n").count("\n") + 1
    return joined(Lines(max(first, 1), min(last, count)) for first, last in lines if first <= last)


def added_definitions(path: str, base: str, text: str) -> list[Lines]:
    old, new = document_of(path, base), document_of(path, text)
    if not (old and new) or new.faults:
        return []
    known = {part.name for part in old.definitions}
    return [Lines(*new.lines_of(part)) for part in new.definitions if part.name not in known]


def without_broken_changes(draft: Draft, bases: Mapping[str, str]) -> Draft:
    for path, text in draft.files.items():
        base = bases.get(draft.renamed.get(path, path), "")
        if text and new_syntax_error(path, base, text):
            said = f"What an earlier answer wrote in {path} that did not parse is dropped."
            files = {**draft.files, path: _sound_part(path, base, text)}
            draft = replace(draft, files=files, kept=(*draft.kept, said))
    return draft


def _sound_part(path: str, base: str, text: str) -> str:
    lines, written = base.split("\n"), text.split("\n")
    # From the end, so that the numbers of the earlier lines hold.
    for _, hunks in reversed(_changes(path, base, text)):
        tried = list(lines)
        for _, old_start, old_end, start, end in reversed(hunks):
            tried[old_start:old_end] = written[start:end]
        lines = lines if new_syntax_error(path, base, "\n".join(tried)) else tried
    return "\n".join(lines)


def _changes(path: str, base: str, text: str) -> list[tuple[Sequence[Lines], list[Opcode]]]:
    """The hunks of one definition belong together, like an opening brace and its closing one."""
    document = document_of(path, base)

    def owners(hunk: Opcode) -> tuple[Sequence[Lines], Opcode | None]:
        _, start, end, _, _ = hunk
        parts = parts_touched(document, [Lines(min(start + 1, end), end)]) if document else []
        return ([Lines(*document.lines_of(part)) for part in parts], None) if document and parts else ([], hunk)

    hunks = [hunk for hunk in line_opcodes(base.split("\n"), text.split("\n")) if hunk[0] != "equal"]
    return [(lines, list(group)) for (lines, _), group in groupby(hunks, owners)]
