"""What `cover` and the recorder tell each other, as JSON."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Arc = tuple[int, int]
"""From one line to the next that ran. A function's entry and exit are the negative of its first line."""
Case = tuple[str, ...]
"""Statements. The last is what is tested, and the others set it up."""
Origin = Literal["documentation", "model", "project", "search"]
RESULT, PATCHER = "result", "monkeypatch"


@dataclass(frozen=True)
class Check:
    kind: Literal["equals", "is", "near", "instance", "called", "raises", "says", "prints", "warns"]
    actual: str
    """An expression. For `called` it is the whole assertion, and the kinds after that have none."""
    expected: str = ""
    inside: bool = False
    """Whether it holds within the `with` statement that is tested, and not after it."""


@dataclass
class Record:
    target: str
    case: Case
    checks: list[Check]
    arcs: list[Arc]
    cost: float
    """How much less a reader would like it than the plainest test, which costs 1."""
    base: Case = ()
    """The case before its result was awaited or listed."""
    setup_arcs: list[Arc] = field(default_factory=list)
    catches: list[int] = field(default_factory=list)
    """The numbers of the planted bugs."""
    guesses: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The names whose values the search made up, each with what takes it and the name of its type, if known."""
    replaces: Case = ()
    """After polishing: the base that it had before."""


@dataclass
class Script:
    text: str
    origin: Origin


@dataclass
class PlantedBug:
    number: int
    line: int
    start: int
    end: int
    replacement: str


@dataclass
class Request:
    path: str
    module: str
    text: str
    import_root: str
    """Put on the path only if the module cannot be imported without it."""
    fixtures: dict[str, list[str]] = field(default_factory=dict)
    """By the file that defines them."""
    imports: dict[str, str] = field(default_factory=dict)
    """The statement that gives each name, as earlier runs settled it."""
    records: list[Record] = field(default_factory=list)
    search_path: list[str] = field(default_factory=list)
    scripts: list[Script] = field(default_factory=list)
    focus: str = ""
    """The function that the scripts were written for. Empty for the first search, which takes all."""
    wanted: list[Arc] = field(default_factory=list)
    """The branches that no test takes, and each line that none runs as (line, 0)."""
    first_lines: dict[str, int] = field(default_factory=dict)
    """Of the statements that have several."""
    bugs: list[PlantedBug] = field(default_factory=list)
    disputed: list[Dispute] = field(default_factory=list)
    checks_types: bool = False
    is_pytest: bool = False
    polishes: bool = False
    """Whether the records are to be polished, and nothing is searched for."""
    values: dict[str, str] = field(default_factory=dict)
    """A lifelike literal for each name."""


@dataclass
class Dispute:
    call: str
    expected: str
    actual: str
    origin: Origin
    arcs: list[Arc]


@dataclass
class Findings:
    unimportable: str = ""
    needs_root: bool = False
    records: list[Record] = field(default_factory=list)
    imports: dict[str, str] = field(default_factory=dict)
    disputes: list[Dispute] = field(default_factory=list)
    obstacles: dict[str, str] = field(default_factory=dict)
    """What went wrong with the calls of each function."""
    fixtures: dict[str, str] = field(default_factory=dict)
    """The type of each that can be used."""
    failing: list[tuple[int, int]] = field(default_factory=list)
    """Of a replay: a record's number and a check's, which is -1 for all of them."""
