"""The worked example in a question. A small model follows one far better than it follows a rule's description."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from slm_console.fix.drafts import Fix
from slm_console.fix.placing import shifted
from slm_console.fix.spots import Spot
from slm_console.running.reports.checkers import eslint, ruff

_MOST_KEPT, _LONGEST = 12, 10


class Example(NamedTuple):
    problem: str
    wrong: str
    right: str
    fence: str = ""
    """Empty for the language of the question."""


_PLAIN = Example(
    "Use `is not None` to compare with None",
    "if name != None:\n    greet(name)",
    "if name is not None:\n    greet(name)",
    "python",
)


class Examples:
    """The best is a fix of the same kind that this job has kept; the next best, one from the rule's own page."""

    def __init__(self) -> None:
        self._kept: dict[str, list[Example]] = {}

    def learn(self, spot: Spot, fix: Fix) -> None:
        first, last = (spot.excerpt.numbers[line - 1] for line in spot.asked)
        kinds, lines = {finding.kind for finding in spot.findings}, spot.draft.lines
        is_inside = all(first - 1 <= hunk.start <= hunk.end <= last for hunk in fix.hunks)
        if len(kinds) == 1 and is_inside and last - first < _LONGEST and not spot.wants_types:
            right = lines[first - 1 : last]
            for hunk in sorted(fix.hunks, reverse=True):
                right[hunk.start - first + 1 : hunk.end - first + 1] = hunk.lines
            finding, kept = spot.findings[0], self._kept.setdefault(kinds.pop(), [])
            wrong, mended = _flush(spot, lines[first - 1 : last]), "\n".join([*fix.imports, _flush(spot, right)])
            kept += [Example(finding.message * (not finding.is_match), wrong, mended)] * (len(kept) < _MOST_KEPT)

    def nearest(self, spot: Spot, asked: str) -> Example:
        first = spot.findings[0]
        if kept := self._kept.get(first.kind):
            return max(kept, key=lambda each: (SequenceMatcher(None, each.wrong, asked).ratio(), each))
        find = ruff.worked_example if spot.path.endswith((".py", ".pyi")) else eslint.EXAMPLES.get
        written = None if first.unsafe_edits else find(first.code)
        return Example(f"{first.message} {first.advice}".strip(), *written) if written else _PLAIN


def _flush(spot: Spot, lines: Sequence[str]) -> str:
    return "\n".join(shifted(spot.document.language if spot.document else None, lines, ""))
