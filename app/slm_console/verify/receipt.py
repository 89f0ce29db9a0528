"""What a check came to. An agent pays for each line, so the words are few and the JSON has everything."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from slm_console.display import some_of
from slm_console.verify.versions import Cause

_MOST_ITEMS = 10
_MOST_DIFF_LINES = 60
_MOST_UNSEEN = 6
_DROPPED: dict[Cause, str] = {
    "assertion": "Dropped tests whose assertion fails, which may show a real bug:",
    "error": "Dropped tests that break:",
    "idle": "Dropped tests that show nothing:",
}


@dataclass(frozen=True)
class DroppedTest:
    path: str
    test: str
    message: str
    assertion: bool
    cause: Cause


@dataclass(frozen=True)
class Tests:
    new_passed: int = 0
    new_dropped: int = 0
    old_passed: int = 0
    failing_before: int = 0

    def __str__(self) -> str:
        counts = [f"{count} {age}" for count, age in [(self.new_passed, "new"), (self.old_passed, "old")] if count]
        return f" Tests that passed: {', '.join(counts)}." if counts else ""


@dataclass(frozen=True)
class Unseen:
    path: str
    line: int
    bug: str


@dataclass(frozen=True)
class Score:
    """Of one test file."""

    path: str
    planted: int = 0
    caught: int = 0
    unseen: tuple[Unseen, ...] = ()
    unproved: str = ""
    """Why nothing was planted."""

    def __str__(self) -> str:
        if self.unproved:
            return f"{self.path}: nothing was proved, because {self.unproved}"
        places: dict[str, dict[str, None]] = {}
        for bug in self.unseen:
            places.setdefault(bug.path, {})[str(bug.line)] = None
        unseen = "; ".join(f"{path}:{some_of(list(lines), _MOST_UNSEEN)}" for path, lines in places.items())
        return f"{self.path}: {self.caught} of {self.planted}" + f", unseen at {unseen}" * bool(unseen)


@dataclass
class Receipt:
    id: str
    kept: list[str] = field(default_factory=list)
    reverted: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Never written, because they have changed since the proposal."""
    reasons: dict[str, str] = field(default_factory=dict)
    """For each file that is not kept."""
    repairs: dict[str, str] = field(default_factory=dict)
    """The diff of each repair that is kept."""
    dropped: list[DroppedTest] = field(default_factory=list)
    untyped: dict[str, str] = field(default_factory=dict)
    """The functions whose new annotations were taken out, each with what the checker said."""
    failed_before: bool = False
    has_old_findings: bool = False
    """Whether the check is a checker that still fails, for nothing that the patch did."""
    verdict: str = ""
    """Why nothing could be told, if so."""
    output: list[str] = field(default_factory=list)
    output_is_earlier: bool = False
    """Whether it is from the run without the patch."""
    sandbox: str = ""
    tests: Tests = Tests()
    set_aside: list[str] = field(default_factory=list)
    """The tests that failed before the patch, and still do."""
    not_shown: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    scores: list[Score] | None = None
    runs: int = 0
    texts: dict[str, str] = field(default_factory=dict)
    """Of the kept files, for a caller that goes on from them. The JSON has none."""

    @property
    def repaired(self) -> list[str]:
        return list(self.repairs)

    @property
    def exit_code(self) -> int:
        return 1 if not self.kept else 3 if self.reverted or self.left_out or self.dropped or self.untyped else 0

    def as_json(self) -> dict[str, object]:
        fields = asdict(self) | {"repaired": self.repaired, "output": "\n".join(self.output)}
        del fields["texts"]
        return fields | (self._totals() if self.scores is not None else {})

    def lines(self) -> list[str]:
        total = len(self.kept) + len(self.reverted) + len(self.left_out)
        share = f"{len(self.kept)} of {total} files" if total > 1 else "1 file"
        opening = "The checker finds nothing new." if self.has_old_findings else "The check passes."
        passed = f"{opening} Kept {share}: {some_of(self.kept, 3)}.{self.tests}"
        lines = [passed if self.kept else self.verdict or "Nothing was kept.", *self.notes]
        lines += [f"Set aside, since they failed before too: {some_of(self.set_aside, 5)}"] * bool(self.set_aside)
        lines += self.not_shown
        lines += [f"Removed definitions: {', '.join(self.removed)}"] * bool(self.removed)
        lines += _section("Left out:", self._with_reasons(self.left_out))
        lines += _section("Taken back:", [] if self.verdict else self._with_reasons(self.reverted))
        lines += _section("Signatures left as they were:", [f"{name}: {said}" for name, said in self.untyped.items()])
        for cause, heading in _DROPPED.items():
            tests = [test for test in self.dropped if test.cause == cause]
            lines += _section(heading, [f"{test.path}::{test.test}: {test.message}" for test in tests])
        printed = "Without the patch, the check printed:" if self.output_is_earlier else "The check printed:"
        lines += [printed, *(f"  {line}" for line in self.output)] * bool(self.output)
        if diff := "".join(self.repairs.values()).splitlines():
            rest = f"… and {len(diff) - _MOST_DIFF_LINES} more lines of repairs, which your own diff will show."
            lines += [f"Repaired by the model, so review it: {some_of(self.repaired)}", *diff[:_MOST_DIFF_LINES]]
            lines += [rest] * (len(diff) > _MOST_DIFF_LINES)
        return lines + self._proof_lines()

    def _proof_lines(self) -> list[str]:
        if self.scores is None or not self.kept:
            return []
        if not self.scores:
            return ["Nothing was proved, because no new test is in."]
        totals = self._totals()
        heading = "The new tests caught {caught} of {planted} planted bugs:".format(**totals)
        weakest_first = sorted(self.scores, key=lambda score: score.caught / (score.planted or 1))
        return _section(heading if totals["planted"] else "No bug was planted:", list(map(str, weakest_first)), 20)

    def _totals(self) -> dict[str, int]:
        return {name: sum(getattr(score, name) for score in self.scores or ()) for name in ("planted", "caught")}

    def _with_reasons(self, paths: Sequence[str]) -> list[str]:
        by_reason: dict[str, list[str]] = {}
        for path in paths:
            by_reason.setdefault(self.reasons[path], []).append(path)
        return [f"{some_of(names, 30)}: {reason}" for reason, names in by_reason.items()]


def _section(heading: str, items: Sequence[str], most: int = _MOST_ITEMS) -> list[str]:
    more = [f"- and {len(items) - most} more"] * (len(items) > most)
    return [heading, *(f"- {item}" for item in items[:most]), *more] if items else []
