"""What `cover` came to."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field

from local_coding_slm.jobs.job import State
from slm_console.cover.language import Coverage, Suspect
from slm_console.delegation.receipt import short, within_limit
from slm_console.display import some_of

_MOST_FILES, _MOST_ITEMS = 20, 5
_THE_REST = "`jobs ID --json` has the rest."


@dataclass(frozen=True)
class Share:
    lines: float
    branches: float

    @classmethod
    def of(cls, files: Iterable[Coverage]) -> "Share":
        files = list(files)
        lines = [ran for file in files for ran in file.lines.values()]
        branches = [counts for file in files for counts in file.branches.values()]
        ways = sum(ways for _, ways in branches)
        return cls(sum(lines) / len(lines) if lines else 1, sum(taken for taken, _ in branches) / ways if ways else 1)


@dataclass(frozen=True)
class Failure:
    path: str
    name: str
    """Empty for a file whose functions are not known."""
    reason: str


@dataclass
class CoverReceipt:
    id: str = ""
    """Empty if no patch was made."""
    before: dict[str, Coverage] = field(default_factory=dict)
    after: dict[str, Coverage] = field(default_factory=dict)
    tests: int = 0
    files: list[str] = field(default_factory=list)
    done: int = 0
    failed: list[Failure] = field(default_factory=list)
    suspects: list[Suspect] = field(default_factory=list)
    applied: bool = False
    sandbox: str = ""
    notes: list[str] = field(default_factory=list)
    proof: tuple[int, int] | None = None
    """Bugs planted, and caught."""

    @property
    def units(self) -> dict[State, int]:
        """A function with nothing uncovered is no unit."""
        return {"done": self.done, "not_needed": 0, "failed": len(self.failed)}

    @property
    def exit_code(self) -> int:
        return 0 if not self.failed else 3 if self.files else 1

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.id or None,
            **_shares(self.before.values(), self.after.values()),
            "tests": self.tests,
            "files": self.files,
            "units": self.units,
            "suspects": [asdict(suspect) for suspect in self.suspects],
            **(dict(zip(("planted", "caught"), self.proof, strict=True)) if self.proof else {}),
            "sources": {path: _shares([self.before[path]], [self.after[path]]) for path in self.before},
            "failed": [asdict(failure) for failure in self.failed],
            "applied": self.applied,
            "sandbox": self.sandbox,
            "notes": self.notes,
        }

    def lines(self) -> list[str]:
        lines = [*self._opening(), *self._table()]
        if self.proof:
            lines.append(f"The new tests caught {self.proof[1]} of {self.proof[0]} planted bugs.")
        rest = [
            *map(short, self.notes[:_MOST_ITEMS]),
            *_section("Suspects, which may be bugs:", list(map(_suspicion, self.suspects))),
            *self._left(),
        ]
        return within_limit([*lines, *rest], _THE_REST)

    def _left(self) -> Iterator[str]:
        """All of them, since an agent that is to do them would otherwise spend a turn on the list."""
        reasons: dict[str, dict[str, list[str]]] = {}
        for failure in self.failed:
            reasons.setdefault(failure.reason, {}).setdefault(failure.path, []).extend(filter(None, [failure.name]))
        for reason, paths in reasons.items():
            yield short(f"No new test: {reason}")
            yield from (short(f"- {path} {some_of(names)}") for path, names in paths.items())

    def _opening(self) -> list[str]:
        if not self.files:
            return ["No test was added." if self.failed else "Nothing is uncovered, so no test was added."]
        what = f"{self.tests} passing test{'s' * (self.tests != 1)} for {self.done} function{'s' * (self.done != 1)}"
        step = f"`undo {self.id}` takes them back." if self.applied else f"`apply {self.id}` writes them."
        pinned = f"They pin what the code does today, bugs included. {step}"
        return [short(f"{'Added' if self.applied else 'Saved'} {what}: {some_of(self.files, 3)}"), pinned]

    def _table(self) -> list[str]:
        if not self.before:
            return []
        paths = sorted(self.before, key=lambda path: self.before[path] == self.after[path])
        rows = [_row(path[-50:], [self.before[path]], [self.after[path]]) for path in paths[:_MOST_FILES]]
        rows += [(f"and {len(paths) - _MOST_FILES} more", "", "")] * (len(paths) > _MOST_FILES)
        rows += [_row("all", self.before.values(), self.after.values())] * (len(paths) > 1)
        width = max(len(row[0]) for row in rows)
        return [f"{a:<{width}}  {b:<12}  {c}".rstrip() for a, b, c in [("", "lines", "branches"), *rows]]


def _shares(before: Iterable[Coverage], after: Iterable[Coverage]) -> Mapping[str, object]:
    shares = {"before": Share.of(before), "after": Share.of(after)}
    return {when: {name: round(part, 4) for name, part in asdict(share).items()} for when, share in shares.items()}


def _row(name: str, before: Iterable[Coverage], after: Iterable[Coverage]) -> tuple[str, str, str]:
    old, new = Share.of(before), Share.of(after)
    return name, _change(old.lines, new.lines), _change(old.branches, new.branches)


def _change(old: float, new: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{int(old * 100 + 1e-9):>3}% -> {int(new * 100 + 1e-9)}%"


def _suspicion(suspect: Suspect) -> str:
    whose = "the model expected" if suspect.by == "model" else "not pinned, since its documentation says"
    return f"{suspect.path}: {suspect.call[:70]} gives {suspect.actual[:40]}; {whose} {suspect.expected[:40]}"


def _section(heading: str, items: Sequence[str]) -> list[str]:
    more = [f"- and {len(items) - _MOST_ITEMS} more. {_THE_REST}"] * (len(items) > _MOST_ITEMS)
    return [heading, *(f"- {short(item)}" for item in items[:_MOST_ITEMS]), *more] if items else []
