"""Which kind a batch is."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from local_coding_slm.jobs.files import Assembled, FileKind, JobFile, Terms
from local_coding_slm.jobs.job import Candidate, Outcome, Prompt, Reply, Unit, Verdict
from local_coding_slm.jobs.kinds.rewrite import Rewrite
from local_coding_slm.jobs.kinds.tests import TestedUnit, Tests


def kind_for(terms: Terms, target: str | None) -> FileKind[Any]:
    """`target` is one of the files to write, or None where each file is edited."""
    if target and terms.only in (None, "additions"):
        return _TestsOrRewrite(Tests(terms), Rewrite(terms))
    return Rewrite(terms)


@dataclass(frozen=True)
class _TestsOrRewrite:
    """A folder may hold files of several languages, and a target need not be a test file."""

    tests: FileKind[Any]
    rewrite: FileKind[Any]

    def units(self, file: JobFile) -> Mapping[Any, Verdict | None]:
        units = self.tests.units(file) if Tests.serves(file.source.path, file.target) else {}
        return units or self.rewrite.units(file)

    def groups(self, units: Sequence[Any], window: int, attempt: int) -> Iterable[Sequence[Any]]:
        return self._of(units[0]).groups(units, window, attempt)

    def prompt(self, group: Sequence[Any], window: int, earlier: Sequence[Outcome]) -> Prompt:
        return self._of(group[0]).prompt(group, window, earlier)

    def read(self, group: Sequence[Any], reply: Reply) -> Sequence[Verdict]:
        return self._of(group[0]).read(group, reply)

    def assemble(self, file: JobFile, good: Sequence[tuple[Any, Candidate]]) -> Assembled:
        return self._of(good[0][0]).assemble(file, good)

    def _of(self, unit: Unit) -> FileKind[Any]:
        return self.tests if isinstance(unit, TestedUnit) else self.rewrite
