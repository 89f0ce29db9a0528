"""Some lines of a file as a file of their own, so that an answer costs the same to read however long the file is."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from local_coding_slm.languages.document import Document
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.table import PYTHON
from local_coding_slm.patches.alignment import line_opcodes
from local_coding_slm.workspace.selectors import Lines


class Hunk(NamedTuple):
    """These lines take the place of `lines[start:end]` in the whole file."""

    start: int
    end: int
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Excerpt:
    whole: Sequence[str]
    numbers: Sequence[int]
    """Of its lines in the whole, in order and from 1."""

    @cached_property
    def text(self) -> str:
        return "".join(f"{self.whole[number - 1]}\n" for number in self.numbers)

    def within(self, lines: Lines) -> Lines:
        return Lines(self.numbers.index(lines.first) + 1, self.numbers.index(lines.last) + 1)

    def hunks(self, new: str) -> Iterator[Hunk]:
        """What turns this excerpt into `new`, a line at a time where lines are replaced."""
        after = lines_of(new)
        for tag, at, old_end, start, end in line_opcodes(lines_of(self.text), after):
            if tag == "insert":
                place = self._place(at, after[start:end])
                yield Hunk(place, place, tuple(after[start:end]))
            elif tag != "equal":
                for step, number in enumerate(self.numbers[at:old_end]):
                    last = end if at + step + 1 == old_end else min(start + step + 1, end)
                    yield Hunk(number - 1, number, tuple(after[start + step : last]))

    def _place(self, at: int, added: Sequence[str]) -> int:
        """Between two lines that are apart in the whole, what comes after a blank one belongs to the line below."""
        before = self.numbers[at - 1] if at else 0
        leads = at < len(self.numbers) and added[-1].strip() and not (before and self.whole[before - 1].strip())
        return self.numbers[at] - 1 if leads else before


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def frame_of(document: Document, around: Iterable[Part]) -> Iterator[int]:
    """The lines that open and close these types, without which their members would not parse."""
    for part in around:
        opening = part.body[0] if part.body and document.text[part.body[0]] == "{" else None
        first_inside = document.line_at(opening) + 1 if opening else document.line_at(part.members[0].start)
        yield from range(document.line_at(part.code_start), first_inside)
        if document.language is not PYTHON:
            yield document.line_at(part.end - 1)


def with_blank_lines(whole: Sequence[str], numbers: Iterable[int]) -> list[int]:
    """Each line brings the blank ones that follow it, but for the last."""
    kept = set(numbers)
    for number in sorted(kept)[:-1]:
        while number < len(whole) and number + 1 not in kept and not whole[number].strip():
            kept.add(number := number + 1)
    return sorted(kept)


def applied(whole: Sequence[str], hunks: Iterable[Hunk], imports_end: int) -> str | None:
    """None if two of them change one line. What several add alike is added once."""
    lines: list[str] = []
    at, imported = 0, set[str]()
    for hunk in sorted(dict.fromkeys(hunks), key=lambda hunk: hunk[:2]):
        if hunk.start < at:
            return None
        among_imports = hunk.start == hunk.end <= imports_end
        lines += [*whole[at : hunk.start], *(line for line in hunk.lines if not (among_imports and line in imported))]
        imported.update(filter(str.strip, hunk.lines) if among_imports else ())
        at = hunk.end
    return "".join(f"{line}\n" for line in [*lines, *whole[at:]])
