"""The fixes that cost no request: those that a checker offers and calls safe, and dropping an unused import."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from local_coding_slm.calls.inputs import plain
from local_coding_slm.jobs.kinds.excerpt import Excerpt
from local_coding_slm.languages.cases import without_orphaned_imports
from local_coding_slm.languages.imports import imported_names
from local_coding_slm.languages.rewriting import Swap, swapped
from local_coding_slm.languages.table import PYTHON
from slm_console.fix.drafts import Draft, Fix
from slm_console.running.reports.checkers.checker import Diagnostic
from slm_console.running.reports.checkers.table import CAUSED_ELSEWHERE


def offered_fixes(draft: Draft, findings: Iterable[Diagnostic]) -> Iterator[Fix]:
    """One for each unit."""
    by_unit: dict[str, list[Diagnostic]] = {}
    for finding in (each for each in findings if each.edits):
        by_unit.setdefault(draft.unit_at(finding.line), []).append(finding)
    for unit, own in by_unit.items():
        edits = [edit for finding in own for edit in finding.edits]
        first, last = min(edit.start[0] for edit in edits), min(max(edit.end[0] for edit in edits), len(draft.lines))
        excerpt = Excerpt(draft.lines, range(min(first, last) or 1, last + 1))
        text, taken = with_edits(excerpt.text, own, min(first, last) or 1)
        if hunks := tuple(excerpt.hunks(text)):
            yield Fix(draft.path, unit, taken, hunks)


def unused_imports(draft: Draft, findings: Iterable[Diagnostic]) -> Iterator[Fix]:
    """A finding about an imported name that nothing uses goes with that name. A package imports for others.

    A module that the checker cannot find may be imported for what it does, so that finding removes nothing.
    """
    if (document := draft.document) is None or document.language is not PYTHON or draft.path.endswith("__init__.py"):
        return
    unused = imported_names(document) - document.used_names
    lines = {
        line for part in document.imports for line in range(document.lines_of(part)[0], document.lines_of(part)[1] + 1)
    }
    named = {
        finding: names
        for finding in findings
        if finding.line in lines and not (finding.edits or finding.is_match or finding.code in CAUSED_ELSEWHERE)
        if (names := {*re.findall(r"[`'\"][\w.]*?(\w+)[`'\"]", finding.message)[:1]} & unused)
    }
    if named:
        used_before = "\n".join([draft.text, *set().union(*named.values())])
        whole = Excerpt(draft.lines, range(1, len(draft.lines) + 1))
        if hunks := tuple(whole.hunks(without_orphaned_imports(draft.path, used_before, draft.text))):
            yield Fix(draft.path, draft.unit_at(next(iter(named)).line), list(named), hunks)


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
