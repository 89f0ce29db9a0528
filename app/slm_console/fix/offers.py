"""The fixes that a checker offers itself, and calls safe. They cost no request."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from local_coding_slm.calls.inputs import plain
from local_coding_slm.jobs.kinds.excerpt import Excerpt
from local_coding_slm.languages.rewriting import Swap, swapped
from slm_console.fix.drafts import Draft, Fix
from slm_console.running.reports.checkers.checker import Diagnostic


def offered_fixes(draft: Draft, findings: Iterable[Diagnostic]) -> Iterator[Fix]:
    """One for each unit."""
    by_unit: dict[str, list[Diagnostic]] = {}
    for finding in findings:
        by_unit.setdefault(draft.unit_at(finding.line), []).append(finding)
    for unit, own in by_unit.items():
        edits = [edit for finding in own for edit in finding.edits]
        first, last = min(edit.start[0] for edit in edits), min(max(edit.end[0] for edit in edits), len(draft.lines))
        excerpt = Excerpt(draft.lines, range(min(first, last) or 1, last + 1))
        text, taken = with_edits(excerpt.text, own, min(first, last) or 1)
        if hunks := tuple(excerpt.hunks(text)):
            yield Fix(draft.path, unit, taken, hunks)


def with_edits(text: str, findings: Sequence[Diagnostic], first_line: int = 1) -> tuple[str, list[Diagnostic]]:
    """Also gives the findings whose edits are in. One that overlaps an earlier one is left for the next pass."""
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]

    def offset(line: int, column: int) -> int:
        return min(starts[min(line - first_line, len(starts) - 1)] + column - 1, len(text))

    swaps: dict[Swap, None] = {}
    taken = []
    for finding in findings:
        own = [Swap(offset(*edit.start), offset(*edit.end), plain(edit.text)) for edit in finding.edits]
        if not any(new != old and new.start <= old.end and old.start <= new.end for new in own for old in swaps):
            swaps |= dict.fromkeys(own)
            taken.append(finding)
    return swapped(text, swaps), taken
