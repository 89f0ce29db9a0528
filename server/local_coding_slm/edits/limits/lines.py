"""The limits that lines decide: `only: additions`, and a selection."""

from collections.abc import Sequence

from local_coding_slm.edits.limits.limited import Limited, counterparts
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.languages.document import document_of
from local_coding_slm.patches.alignment import line_opcodes
from local_coding_slm.workspace.selectors import Lines


def only_additions(old: str, new: str) -> Limited:
    before, after = _lines(old), _lines(new)
    lines, left_out = [], 0
    for tag, old_start, old_end, start, end in line_opcodes(before, after):
        kept, written = before[old_start:old_end], after[start:end]
        if tag != "replace":
            lines += kept or written
            left_out += sum(map(bool, map(str.strip, kept))) if tag == "delete" else 0
            continue
        places = counterparts([line.strip() for line in kept], [line.strip() for line in written])
        left_out += sum(map(bool, map(str.strip, kept)))
        # What took the place of an old line is a change, not an addition; so is all that cannot be told from one.
        if all(at in places or not line.strip() for at, line in enumerate(kept)):
            taken = 0
            for at, line in enumerate(kept):
                lines += [*written[taken : places.get(at, taken)], line]
                taken = places.get(at, taken - 1) + 1
            lines += written[taken:]
        else:
            lines += kept
    return Limited("".join(f"{line}\n" for line in lines), left_out)


def only_in_selection(path: str, old: str, new: str, selection: Sequence[Lines]) -> Limited:
    """Outside it, imports and whole definitions can be added."""
    before, after = _lines(old), _lines(new)
    free, imports = _addable_lines(path, old, new)
    lines, left_out = [], 0
    for tag, old_start, old_end, start, end in _hunks(before, after):
        inside = any(first - 1 <= old_start and old_end <= last for first, last in selection)
        touches = any(first - 1 < old_end and old_start < last for first, last in selection)
        addable = all(at + 1 in free or not after[at].strip() for at in range(start, end))
        widens = tag == "replace" and all(at + 1 in imports for at in range(old_start, old_end))
        if tag == "equal" or inside or (addable and (tag == "insert" or widens)):
            lines += after[start:end]
        elif touches and any(before[at].strip() for at in _outside(selection, old_start, old_end)):
            raise Unusable(f"one change to {path} runs from the selected lines into others")
        elif touches:
            lines += after[start:end]
        else:
            lines += before[old_start:old_end]
            left_out += 1
    return Limited("".join(f"{line}\n" for line in lines), left_out)


def moved_with(selection: Sequence[Lines], old: str, new: str) -> tuple[Lines, ...]:
    """The selection's lines in the new text."""
    opcodes = line_opcodes(_lines(old), _lines(new))

    def moved(line: int, *, is_end: bool) -> int:
        for tag, old_start, old_end, start, end in opcodes:
            if old_start < line <= old_end:
                return line - old_start + start if tag == "equal" else end if is_end else start + 1
        return line

    return tuple(Lines(moved(first, is_end=False), moved(last, is_end=True)) for first, last in selection)


def _hunks(before: list[str], after: list[str]) -> list[tuple[str, int, int, int, int]]:
    """Lines that were replaced one for one count singly."""
    hunks: list[tuple[str, int, int, int, int]] = []
    for tag, old_start, old_end, start, end in line_opcodes(before, after):
        if tag == "replace" and old_end - old_start == end - start:
            hunks += [(tag, old_start + n, old_start + n + 1, start + n, start + n + 1) for n in range(end - start)]
        else:
            hunks.append((tag, old_start, old_end, start, end))
    return hunks


def _outside(selection: Sequence[Lines], start: int, end: int) -> list[int]:
    return [at for at in range(start, end) if not any(first <= at + 1 <= last for first, last in selection)]


def _addable_lines(path: str, old: str, new: str) -> tuple[set[int], set[int]]:
    """The new text's lines of imports and of new definitions; and the old text's lines of imports."""
    before, after = document_of(path, old), document_of(path, new)
    if not (before and after):
        return set(), set()
    known = {part.name for part in before.definitions}
    fresh = [part for part in after.definitions if part.name not in known]
    # A diff may begin an added definition at the closing lines of the one above it.
    closers = {at for at, line in enumerate(_lines(new), 1) if not any(map(str.isalnum, line)) or line.strip() == "end"}
    free = {at for part in (*after.imports, *fresh) for at in Lines(*after.lines_of(part)).numbers}
    imports = {at for part in before.imports for at in Lines(*before.lines_of(part)).numbers}
    return free | (closers if fresh else set()), imports


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []
