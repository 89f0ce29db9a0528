"""One record for each test that a run reached."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from local_coding_slm.languages.cases import Case

Outcome = Literal["passed", "skipped", "failed", "broke"]
"""`failed` is by an assertion, and `broke` in any other way. A test that is expected to fail counts as skipped."""


@dataclass(frozen=True)
class Result:
    place: str
    """A file's name in the workspace; `folder/` for a Go package; `*/a/B` for a class; or empty, if it is not known."""
    titles: tuple[str, ...]
    """Those of its classes or suites, then its own. Empty for a file as a whole, as when it does not load."""
    outcome: Outcome
    variant: str = ""
    """Which row of a table, or which subtest."""
    line: int = 0
    message: str = ""
    detail: str = ""

    @property
    def key(self) -> tuple[str, tuple[str, ...], str]:
        return self.place, self.titles, self.variant

    @property
    def name(self) -> str:
        return "::".join(filter(None, [self.place.removeprefix("*/"), " > ".join(self.titles) or self.variant]))

    @property
    def is_failure(self) -> bool:
        return self.outcome in ("failed", "broke")

    def is_in(self, path: str) -> bool:
        if self.place.endswith("/"):
            return path.endswith("_test.go") and self.place == f"{posixpath.dirname(path) or '.'}/"
        if self.place.startswith("*/"):
            return f"/{posixpath.splitext(path)[0]}".endswith(self.place[1:])
        return self.place == path or is_built_from(self.place, path)

    def case_in(self, path: str, cases: Sequence[Case]) -> Case | None:
        """Titles alone do not do for a table of tests, and lines alone do not for code that was transpiled."""
        if not (self.titles and self.is_in(path)):
            return None
        said = _words(self.titles)
        named = [case for case in cases if said[-len(case.titles) :] == _words(case.titles)]
        placed = [case for case in cases if self.line in case.lines and self.place == path]
        # Of two with one name, the later hides the earlier.
        exact = [case for case in reversed(named) if len(case.titles) == len(said)]
        if is_built_from(self.place, path):
            # A title that the code computes.
            placed = [case for case in cases if _fits(case.titles[-1], self.titles[-1])]
        longest_first = sorted(named, key=lambda case: -len(case.titles))
        return next(iter([*(case for case in placed if case in named), *exact, *placed, *longest_first]), None)


@dataclass(frozen=True)
class Python:
    """The interpreter that ran the tests."""

    executable: str
    path: tuple[str, ...]


@dataclass(frozen=True)
class Report:
    runners: frozenset[str] = frozenset()
    """Those that ran, even if they found no test. Empty when the command gave no report."""
    results: tuple[Result, ...] = ()
    python: Python | None = None

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.is_failure]


def is_built_from(built: str, source: str) -> bool:
    """As tsc writes `src/a/b.ts` to `dist/a/b.js`, to `dist/src/a/b.js` or beside it, with its map and its types."""
    if not (stem := re.fullmatch(r"(?:[^/]+/)?(.+)\.[cm]?tsx?", source)):
        return False
    return bool(re.search(rf"(^|/){re.escape(stem[1])}\.([cm]?js|d\.[cm]?ts)(\.map)?$", built))


def _fits(template: str, title: str) -> bool:
    pieces = re.split(r"\$\{.*?\}|%\w", template)
    return len(pieces) > 1 and all(word in title for piece in pieces for word in re.findall(r"\w+", piece))


def _words(titles: Sequence[str]) -> list[list[str]]:
    return [re.findall(r"\w+", title) or [title] for title in titles]
