"""The units of a rewrite: a file's smallest parts, its paragraphs, or the lines that are selected."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from local_coding_slm.jobs.files import JobFile
from local_coding_slm.jobs.job import Unit
from local_coding_slm.jobs.kinds.excerpt import lines_of
from local_coding_slm.languages.document import Document
from local_coding_slm.languages.outline import Part
from local_coding_slm.workspace.selectors import Lines

_PARAGRAPH_LINES = 12


@dataclass(frozen=True, eq=False)
class EditedFile:
    job: JobFile

    @cached_property
    def lines(self) -> list[str]:
        """Of the target."""
        return lines_of(self.job.existing.text if self.job.existing else "")

    @cached_property
    def header(self) -> list[int]:
        document = self.job.document
        parts = [part for part in document.parts if part.kind in ("import", "package")] if document else []
        return [number for part in parts if document for number in Lines(*document.lines_of(part)).numbers]

    @cached_property
    def _signatures(self) -> dict[str, str]:
        parts = self.job.document.definitions if self.job.document else []
        return {part.short_name: part.name + part.parameters for part in parts}

    def about(self, group: Sequence["Piece"]) -> str:
        """What the model should know of the lines that it is not shown."""
        words = dict.fromkeys(word for unit in group for word in re.findall(r"[\w$]+", unit.text))
        own = {unit.name.rpartition(".")[2] for unit in group}
        used = [self._signatures[word] for word in words if word in self._signatures and word not in own]
        return f"That is a part of {self.job.target}." + f" It also defines: {', '.join(used[:20])}." * bool(used)


@dataclass(frozen=True, eq=False)
class Piece(Unit):
    file: EditedFile
    lines: Lines | None = None
    """None for the whole file."""
    around: tuple[Part, ...] | None = ()
    """The types that hold it; None for selected lines that cut a definition, and so cannot be read alone."""
    stands_alone: bool = True
    """An import or a loose line seldom makes sense without the code that uses it."""

    @property
    def text(self) -> str:
        return "\n".join(self.file.lines[self.lines.first - 1 : self.lines.last]) if self.lines else ""


def pieces_of(file: EditedFile) -> Iterator[Piece]:
    """The file's smallest parts, or its paragraphs, as far as they are selected."""
    source, document = file.job.source, file.job.document
    leaves = list(_leaves(file, document, document.parts, ()) if document and document.parts else _paragraphs(file))
    taken: set[str] = set()
    for chosen in source.selection or [Lines(1, len(file.lines))]:
        touched = [
            each
            for each in leaves
            if each.lines and each.lines.first <= chosen.last and chosen.first <= each.lines.last
        ]
        if any(number not in chosen.numbers for each in touched for number in each.lines or ()):
            touched = [Piece(source.path, "", file, chosen, None, stands_alone=False)]
        for piece in touched:
            name = piece.name if piece.name and piece.name not in taken else "lines {}-{}".format(*piece.lines or ())
            taken.add(name)
            yield replace(piece, name=name)


def _leaves(file: EditedFile, document: Document, parts: Sequence[Part], around: tuple[Part, ...]) -> Iterator[Piece]:
    path, last = file.job.target, 0
    for part in parts:
        first, end = document.lines_of(part)
        has_methods = part.kind == "type" and any(member.kind == "function" for member in part.members)
        if has_methods and first < (inside := document.line_at(part.members[0].start)):
            yield Piece(path, part.name, file, Lines(first, inside - 1), (*around, part), stands_alone=False)
            yield from _leaves(file, document, part.members, (*around, part))
        elif end > last:
            yield Piece(
                path, part.name, file, Lines(max(first, last + 1), end), around, part.kind in ("function", "type")
            )
        last = end


def _paragraphs(file: EditedFile) -> Iterator[Piece]:
    for has_text, run in itertools.groupby(range(1, len(file.lines) + 1), lambda at: bool(file.lines[at - 1].strip())):
        numbers = list(run) * has_text
        for first in numbers[::_PARAGRAPH_LINES]:
            yield Piece(file.job.target, "", file, Lines(first, min(first + _PARAGRAPH_LINES - 1, numbers[-1])))
