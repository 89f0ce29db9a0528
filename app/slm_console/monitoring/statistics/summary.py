"""The journal's finished agent calls, added up: overall, over time, and by tier, tool, model and client."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal, NamedTuple

from local_coding_slm.guard.tags import full_tag
from local_coding_slm.journal.reader import Journal
from local_coding_slm.journal.usage import TALLIES, Usage
from local_coding_slm.patches.follow_up import look_at_patches
from slm_console.figures import percentile
from slm_console.monitoring.statistics import savings
from slm_console.monitoring.statistics.periods import Period, Span, span_of
from slm_console.monitoring.statistics.savings import Savings

Grouping = Literal["tier", "tool", "model", "client", "period"]
GROUPINGS: tuple[Grouping, ...] = ("tier", "tool", "model", "client", "period")
UNKNOWN = "N/A"


@dataclass(frozen=True)
class Scope:
    period: Period = "month"
    tool: str | None = None
    model: str | None = None
    """A tag, or fast or strong."""
    client: str | None = None


@dataclass(frozen=True)
class Totals:
    calls: int
    ok: int
    cancelled: int
    answered: int
    """Ended ok and, where a patch was asked for, with one that parses."""
    patches: int
    applied: int
    """Patches of which any file was applied, even if it was undone later."""
    kept: int
    """Patches of which any file is still in place."""
    files_judged: int
    """The files that a model was asked to write, less those of patches that may yet be applied."""
    files_kept: int
    accepted: int
    rewritten: int
    rejected: int
    no_verdict: int
    escalated: int
    success_rate: float | None
    """The answered calls, of those that were not cancelled."""
    kept_rate: float | None
    """The files kept, of those judged."""
    escalation_rate: float | None
    median_ms: float | None
    """Of the calls that ended ok, queue included."""
    p95_ms: float | None
    savings: Savings


@dataclass(frozen=True)
class Statistics:
    scope: Scope
    span: Span
    total: Totals
    by: dict[Grouping, dict[str, Totals]]
    """Periods are in order, with the empty ones; the other groups have the busiest first."""
    by_model_and_tool: dict[str, dict[str, Totals]]
    escalations: dict[str, int]
    errors: dict[str, int]
    advice: tuple[str, ...]
    """What to change, when the savings are negative."""
    method: str = savings.METHOD


class _Cell(NamedTuple):
    keys: dict[Grouping, str | None]
    tallies: list[int]
    latencies: list[int]


def summarize(journal: Journal, scope: Scope, now: float | None = None) -> Statistics:
    look_at_patches(journal)
    usage = Usage(journal, scope.tool, scope.model, scope.client)
    span = span_of(scope.period, time.time() if now is None else now, usage.oldest() if scope.period == "all" else None)
    rows = usage.cells(span.start, span.step, span.columns)
    spellings: dict[str, str] = {}
    cells = []
    for tier, tool, model, client, column, latencies, _, _, *tallies in rows:
        model = model and spellings.setdefault(full_tag(model), model)
        keys = dict(zip(GROUPINGS, (tier, tool, model, client, span.label(column)), strict=True))
        cells.append(_Cell(keys, tallies, list(map(int, _items(latencies)))))
    total = _totals(cells)
    by = {grouping: _totals_by(grouping, cells) for grouping in GROUPINGS}
    by["period"] = {label: by["period"].get(label) or _totals([]) for label in map(span.label, range(span.columns))}
    of_model = _grouped("model", cells)
    losses = usage.losses(span.start) if total.savings.net < 0 else []
    return Statistics(
        scope=scope,
        span=span,
        total=total,
        by=by,
        by_model_and_tool={model: _totals_by("tool", of_model[model]) for model in by["model"]},
        escalations=_counted(row[6] for row in rows),
        errors=_counted(row[7] for row in rows),
        advice=tuple(savings.advice(*loss) for loss in losses),
    )


def _totals(cells: Sequence[_Cell]) -> Totals:
    sums = list(map(sum, zip(*(cell.tallies for cell in cells), strict=True))) or [0] * len(TALLIES)
    count = dict(zip(TALLIES, sums, strict=True))
    saved = Savings.from_characters(*map(count.pop, ("not_read", "not_written", "written", "read")))
    latencies = sorted(chain.from_iterable(cell.latencies for cell in cells))
    return Totals(
        **count,
        success_rate=_rate(count["answered"], count["calls"] - count["cancelled"]),
        kept_rate=_rate(count["files_kept"], count["files_judged"]),
        escalation_rate=_rate(count["escalated"], count["calls"]),
        median_ms=percentile(latencies, 50),
        p95_ms=percentile(latencies, 95),
        savings=saved,
    )


def _rate(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _grouped(grouping: Grouping, cells: Iterable[_Cell]) -> dict[str, list[_Cell]]:
    groups = defaultdict(list)
    for cell in cells:
        groups[cell.keys[grouping] or UNKNOWN].append(cell)
    return groups


def _totals_by(grouping: Grouping, cells: Iterable[_Cell]) -> dict[str, Totals]:
    named = {name: _totals(members) for name, members in _grouped(grouping, cells).items()}
    return dict(sorted(named.items(), key=lambda group: (-group[1].calls, group[0])))


def _items(joined: str | None) -> list[str]:
    return joined.split(",") if joined else []


def _counted(joined: Iterable[str | None]) -> dict[str, int]:
    return dict(Counter(chain.from_iterable(map(_items, joined))).most_common())
