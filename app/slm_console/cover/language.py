"""What `cover` needs from a language. Every method may block, and is called in a thread."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from local_coding_slm.calls.inputs import Source
from local_coding_slm.jobs.job import Prompt, Reply, Unit
from local_coding_slm.workspace.root import Workspace
from slm_console.cover.runners import Runners

PINNED = "These tests record what the code does today, bugs included."
"""Each file says so above its new tests."""


class Unusable(Exception):
    """Why a file, or all of a language's files, can get no tests, and the next step. It stops nothing else."""


@dataclass(frozen=True)
class Project:
    workspace: Workspace
    runners: Runners
    command: str = ""
    """From --run. Empty if the language is to find the runner itself."""
    target: str = ""
    """From --target, with {stem} and the like still in it."""


@dataclass(frozen=True)
class Coverage:
    """Of one file."""

    lines: Mapping[int, bool] = field(default_factory=dict)
    """Each line that can run, and whether it did."""
    branches: Mapping[int, tuple[int, int]] = field(default_factory=dict)
    """For each line that branches: how many of its ways were taken, and how many it has."""

    def gaps(self, lines: Iterable[int]) -> int:
        """How many lines and branches among these are uncovered."""
        missed = 0
        for line in lines:
            taken, ways = self.branches.get(line, (0, 0))
            missed += ways - taken + (not self.lines.get(line, True))
        return missed


@dataclass(frozen=True, eq=False)
class Function(Unit):
    lines: range


@dataclass(frozen=True)
class Suspect:
    path: str
    call: str
    expected: str
    actual: str
    by: str
    """Whose expectation it is: "model", or "documentation", whose case is not pinned."""


@dataclass(frozen=True)
class Written:
    text: str
    """The whole test file, with line feeds alone. Empty if there is nothing to add."""
    tests: int
    """How many the runner will count as new."""


class Subject(Protocol):
    """One source file. `explore` comes first and `write` last. `take` is never called twice at once."""

    @property
    def functions(self) -> Sequence[Function]:
        """Those with something uncovered."""

    @property
    def test_path(self) -> str: ...

    @property
    def suspects(self) -> Sequence[Suspect]: ...

    def explore(self) -> None:
        """All that needs no model. Raises Unusable, as for a module that cannot be imported."""

    def prompt(self, function: Function, attempt: int) -> Prompt | None:
        """None if the model can add nothing, as when all is covered by now. The first attempt is 0."""

    def take(self, function: Function, reply: Reply) -> None:
        """Reads the calls, records and varies them, and keeps those that add something."""

    def values_prompt(self) -> Prompt | None:
        """For lifelike values in place of those that the search made up. None if there are none."""

    def take_values(self, reply: Reply) -> None: ...

    def obstacle(self, function: Function) -> str:
        """Why it has no new test. Asked only if it has none."""

    def write(self, existing: str | None) -> Written:
        """Drops what is unstable or fails the project's linter. `existing` is the test file's text. Raises Unusable."""


class Suite(Protocol):
    """A project's tests in one language. Made as `Suite(project, sources)`, which raises Unusable without a runner."""

    def measure(self, files: Mapping[str, str]) -> Mapping[str, Coverage]:
        """Of the sources, by the whole suite with these test files in. A source that cannot be read is left out."""

    def subject(self, source: Source, coverage: Coverage | None) -> Subject:
        """Raises Unusable."""

    def check(self, test_paths: Sequence[str]) -> str:
        """The command that runs the whole suite, these files included."""
