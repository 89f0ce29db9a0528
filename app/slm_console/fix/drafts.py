"""A file with the fixes that are kept so far, and what further fixes make of it."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from local_coding_slm.calls.inputs import Source
from local_coding_slm.edits.limits.type_imports import import_swaps
from local_coding_slm.edits.splicing.imports import with_added_imports
from local_coding_slm.jobs.kinds.excerpt import Hunk, lines_of
from local_coding_slm.languages.cases import without_orphaned_imports
from local_coding_slm.languages.document import Document, document_of, parsed
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.rewriting import swapped
from local_coding_slm.languages.table import PYTHON
from local_coding_slm.patches.alignment import line_opcodes
from local_coding_slm.patches.building import make_change
from local_coding_slm.patches.diffs import in_style_of
from local_coding_slm.patches.patch import Change
from slm_console.running.reports.checkers.checker import Diagnostic


@dataclass(frozen=True, eq=False)
class Fix:
    path: str
    unit: str
    findings: Sequence[Diagnostic]
    """Those that must go."""
    hunks: tuple[Hunk, ...]
    imports: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Draft:
    source: Source
    text: str

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def document(self) -> Document | None:
        """Not kept, since a job holds thousands of files."""
        return document_of(self.path, self.text)

    @cached_property
    def lines(self) -> list[str]:
        return lines_of(self.text)

    @cached_property
    def change(self) -> Change:
        exact = self.source.exact
        after = exact if self.text == self.source.text else in_style_of(exact, self.text)
        return make_change(self.path, exact, after, encoding=self.source.encoding)

    def unit_at(self, line: int) -> str:
        """The name of the function or type; empty outside any."""
        return self._units[line - 1] if 0 < line <= len(self._units) else ""

    @cached_property
    def _units(self) -> list[str]:
        names = [""] * len(self.lines)
        if document := self.document:
            for part in document.definitions:
                first, last = document.lines_of(part)
                if part.kind != "value" or not part.scope:
                    names[first - 1 : last] = [part.name] * (last - first + 1)
        return names


class Origin(NamedTuple):
    line: int
    """In the draft that was revised."""
    fixes: Sequence[Fix] = ()
    """Those that wrote it."""


class Revision(NamedTuple):
    draft: Draft
    origins: Sequence[Origin]

    def origin_of(self, line: int) -> Origin:
        return self.origins[min(line, len(self.origins)) - 1] if self.origins else Origin(line)

    def then(self, text: str) -> "Revision":
        """After a change that is no single fix's own."""
        if text == self.draft.text:
            return self
        draft, origins = Draft(self.draft.source, text), []
        for _, at, old_end, start, end in line_opcodes(self.draft.lines, draft.lines):
            origins += [self.origin_of(max(1, min(at + step + 1, old_end))) for step in range(end - start)]
        return Revision(draft, origins)


def revised(draft: Draft, fixes: Sequence[Fix]) -> Revision:
    writers: dict[Hunk, list[Fix]] = {}
    for fix in fixes:
        for hunk in fix.hunks:
            writers.setdefault(hunk, []).append(fix)
    lines: list[str] = []
    origins: list[Origin] = []
    at, end = 0, len(draft.lines)
    for hunk in [*sorted(writers, key=lambda hunk: hunk[:2]), Hunk(end, end, ())]:
        lines += [*draft.lines[at : hunk.start], *hunk.lines]
        origins += [Origin(number + 1) for number in range(at, hunk.start)]
        origins += [Origin(hunk.start + (hunk.end > hunk.start), writers.get(hunk, ()))] * len(hunk.lines)
        at = max(at, hunk.end)
    text = "".join(f"{line}\n" for line in lines)
    imports = list(dict.fromkeys(line for fix in fixes for line in fix.imports))
    return Revision(Draft(draft.source, text), origins).then(_with_imports(draft, text, imports))


def without_overlaps(fixes: Iterable[Fix]) -> Iterator[Fix]:
    """Of two that change one line differently, the later waits for the next round."""
    taken: dict[tuple[str, int], Hunk] = {}
    for fix in fixes:
        claims = {(fix.path, line): hunk for hunk in fix.hunks for line in range(hunk.start, hunk.end)}
        if all(taken.get(place, hunk) == hunk for place, hunk in claims.items()):
            taken |= claims
            yield fix


def parts_at(document: Document, line: int) -> list[Part]:
    """The types that hold a line, and then the smallest part that does."""
    found: list[Part] = []
    parts: Sequence[Part] = document.parts
    while at := bisect_right(parts, line, key=lambda part: document.line_at(part.start)):
        if document.lines_of(part := parts[at - 1])[1] < line:
            break
        found.append(part)
        has_room = part.members and document.line_at(part.members[0].start) > document.line_at(part.head)
        parts = part.members if part.kind == "type" and has_room else ()
    return found


def _with_imports(old: Draft, text: str, imports: Sequence[str]) -> str:
    # A package's own module imports for others.
    if not old.path.endswith("__init__.py"):
        text = without_orphaned_imports(old.path, old.text, text)
    if not imports or (document := document_of(old.path, text)) is None or not document.parts:
        return text
    if document.language is PYTHON:
        return swapped(text, import_swaps(document, imports))
    offered = parsed(document.language, "\n".join(imports))
    return with_added_imports(document, offered, offered.imports)
