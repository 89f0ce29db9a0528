"""What a check finds, and what an operator says instead."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from local_coding_slm.errors import SlmError
from slm_console.display import date_time

Status = Literal["pass", "skip", "warn", "pending", "fail"]
Basis = Literal["observed", "operator"]

_BEST_FIRST: tuple[Status, ...] = ("pass", "skip", "warn", "pending", "fail")
GLYPHS: dict[Status, str] = {"pass": "✓", "skip": "–", "warn": "▲", "pending": "○", "fail": "✗"}


@dataclass(frozen=True)
class Finding:
    status: Status
    evidence: str
    next: str = ""
    basis: Basis = "observed"

    @classmethod
    def of_error(cls, error: SlmError) -> "Finding":
        return cls("fail", error.message, error.next_step)


@dataclass(frozen=True)
class Result:
    id: str
    status: Status
    evidence: str
    next: str
    basis: Basis
    at: float
    host: str
    repo: str | None = None
    """For the checks that look at a repository."""
    route: str | None = None
    """Which machine the host's name stood for. Without one, the result holds for any."""


@dataclass(frozen=True)
class Record:
    """The operator's word on what the product cannot see."""

    passed: bool
    note: str
    at: float
    route: str | None = None

    def finding(self) -> Finding:
        status: Status = "pass" if self.passed else "fail"
        evidence = f"The operator recorded {status} on {date_time(self.at)}: {self.note}"
        return Finding(status, evidence, "" if self.passed else "Mend it, then record the result again.", "operator")


def combined(parts: Iterable[Finding]) -> Finding:
    """The worst part decides. Every part keeps its line, the worst first."""
    ordered = sorted(parts, key=lambda part: _BEST_FIRST.index(part.status), reverse=True)
    status = ordered[0].status
    return Finding(
        status,
        "\n".join(f"{GLYPHS[part.status]} {part.evidence}" for part in ordered),
        "\n".join(dict.fromkeys(part.next for part in ordered if part.next)),
        "operator" if any(part.basis == "operator" and part.status == status for part in ordered) else "observed",
    )
