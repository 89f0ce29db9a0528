"""What `fix` came to."""

from collections import Counter
from dataclasses import asdict, dataclass, field

from local_coding_slm.jobs.job import State, tally
from slm_console.delegation.receipt import short, within_limit
from slm_console.display import one_line, some_of

OUTSIDE = "It is outside the paths given."
_LONGEST_MESSAGE, _MOST_NOTES = 160, 6


@dataclass(frozen=True)
class Left:
    path: str
    line: int
    """With the patch in."""
    message: str
    reason: str


@dataclass
class FixReceipt:
    job_id: str
    before: int
    sandbox: str
    units: dict[State, int] = field(default_factory=lambda: tally(()))
    files: list[str] = field(default_factory=list)
    left: list[Left] = field(default_factory=list)
    applied: bool = False
    is_stuck: bool = False
    """Whether the patch was to be applied, and could not be."""
    notes: list[str] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        return 1 if self.is_stuck else 0 if not self.units["failed"] else 3 if self.files else 1

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.job_id if self.files else None,
            "before": self.before,
            "after": len(self.left),
            "files": self.files,
            "units": self.units,
            "left": [asdict(each) for each in self.left],
            "applied": self.applied,
            "sandbox": self.sandbox,
            "notes": self.notes,
        }

    def lines(self) -> list[str]:
        own = [each for each in self.left if each.reason != OUTSIDE]
        lines = [self._opening(), *map(short, self.notes[:_MOST_NOTES])]
        if outside := Counter(each.path for each in self.left if each.reason == OUTSIDE):
            lines.append(short(f"Outside the paths given, and left: {outside.total()} in {some_of(list(outside), 3)}"))
        if own:
            reason, count = Counter(each.reason for each in own).most_common(1)[0]
            lines.append(short(f"Left, with line numbers after the patch. Of {count}, the reason is: {reason}"))
        last = ""
        for each in own:
            lines += [short(each.path)] * (each.path != last)
            lines.append(f"  {each.line}: {one_line(each.message)[:_LONGEST_MESSAGE]}")
            last = each.path
        return within_limit(lines, f"`jobs {self.job_id} --json` lists them all.")

    def _opening(self) -> str:
        if not self.before:
            return "The checker finds nothing."
        counted = f"{self.before} finding{'s' * (self.before != 1)}"
        if not self.files:
            return f"None of {counted} was fixed."
        step = f"`undo {self.job_id}` takes that back." if self.applied else f"`apply {self.job_id}` writes the patch."
        return short(f"Fixed {self.before - len(self.left)} of {counted}, in {some_of(self.files, 3)}. {step}")
