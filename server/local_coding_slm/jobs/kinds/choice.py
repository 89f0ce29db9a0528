"""Which kind takes each file of a batch."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from local_coding_slm.jobs.files import Assembled, FileKind, JobFile, Terms
from local_coding_slm.jobs.job import Candidate, Outcome, Prompt, Reply, Unit, Verdict
from local_coding_slm.jobs.kinds.annotations import Annotations
from local_coding_slm.jobs.kinds.comments import Comments
from local_coding_slm.jobs.kinds.rewrite import Rewrite
from local_coding_slm.jobs.kinds.tests import Tests
from local_coding_slm.languages.annotations import ANNOTATED


class KindByFile:
    """A kind that hands each file to the one that serves it."""

    def __init__(self, terms: Terms) -> None:
        self._only, self._rewrite, self._tests = terms.only, Rewrite(terms), Tests(terms)
        # A script with no definition still has comments, which a rewrite under `only` can change.
        self._in_place: dict[str | None, list[FileKind[Any]]] = {
            "comments": [Comments(terms), *[self._rewrite] * (not terms.narrows)],
            "annotations": [Annotations(terms)],
        }
        self._unlimited = [Rewrite(replace(terms, only=None))] if terms.is_implied and not terms.missing else []
        self._chosen: dict[str, FileKind[Any]] = {}

    def _kinds_for(self, file: JobFile) -> list[FileKind[Any]]:
        """The first that finds a unit in the file takes it."""
        document = file.document if self._unlimited else None
        if self._unlimited and not (document and (self._only == "comments" or document.language in ANNOTATED)):
            return [*self._unlimited]
        if self._only in self._in_place and file.target == file.source.path:
            return self._in_place[self._only]
        if self._only in (None, "additions") and Tests.serves(file.source.path, file.target):
            return [self._tests, self._rewrite]
        return [self._rewrite]

    def units(self, file: JobFile) -> Mapping[Unit, Verdict | None]:
        for kind in self._kinds_for(file):
            if units := kind.units(file):
                self._chosen[file.source.path] = kind
                return units
        return {}

    def groups(self, units: Sequence[Unit], window: int, attempt: int) -> Iterable[Sequence[Unit]]:
        return self._chosen[units[0].path].groups(units, window, attempt)

    def prompt(self, group: Sequence[Unit], window: int, earlier: Sequence[Outcome]) -> Prompt:
        return self._chosen[group[0].path].prompt(group, window, earlier)

    def read(self, group: Sequence[Unit], reply: Reply) -> Sequence[Verdict]:
        return self._chosen[group[0].path].read(group, reply)

    def assemble(self, file: JobFile, good: Sequence[tuple[Unit, Candidate]]) -> Assembled:
        return self._chosen[file.source.path].assemble(file, good)
