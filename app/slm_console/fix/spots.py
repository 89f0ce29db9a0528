"""What one request is about: as few lines as can fix a finding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from local_coding_slm.jobs.job import Unit
from local_coding_slm.jobs.kinds.excerpt import Excerpt, frame_of, lines_of
from local_coding_slm.languages.annotations import ANNOTATED
from local_coding_slm.languages.document import Document, document_of, parsed
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.statements import statement_at
from local_coding_slm.workspace.selectors import Lines
from slm_console.fix.drafts import Draft, parts_at
from slm_console.running.reports.checkers.checker import Diagnostic
from slm_console.running.reports.checkers.table import WANT_TYPES

# A small model that copies more lines than these changes some on the way.
_LONGEST_STATEMENT, _LONGEST_FUNCTION, _SHORT_FUNCTION = 20, 30, 12
MOST_LINES = 60
_NEARBY, _SHORT_STATEMENT = 3, 5


@dataclass(frozen=True, eq=False)
class Spot(Unit):
    draft: Draft
    findings: Sequence[Diagnostic]
    attempt: int
    excerpt: Excerpt
    """Its definition, as a file of its own."""
    asked: Lines
    """In the excerpt."""
    wants_types: bool = False

    @property
    def document(self) -> Document | None:
        return document_of(self.path, self.excerpt.text) if self._is_parsed else None

    @cached_property
    def marked(self) -> set[int]:
        """The excerpt's lines that have a finding."""
        lines = {line for finding in self.findings for line in finding.lines}
        return {at for at, number in enumerate(self.excerpt.numbers, 1) if number in lines}

    @property
    def part(self) -> Part | None:
        """In the excerpt."""
        return next(reversed(parts_at(document, self.asked.first)), None) if (document := self.document) else None

    @property
    def is_too_long(self) -> bool:
        return len(self.asked.numbers) > MOST_LINES and not self.wants_types

    @property
    def _is_parsed(self) -> bool:
        return self.draft.document is not None


def spots_in(draft: Draft, name: str, findings: Sequence[Diagnostic], attempt: int) -> Iterator[Spot]:
    """Of one unit. Statements are asked for one by one, and after a failure with more of their function."""
    document = draft.document
    by_excerpt: dict[tuple[int, ...], list[Diagnostic]] = {}
    for finding in sorted(findings, key=lambda finding: finding.line):
        by_excerpt.setdefault(_excerpt_lines(draft, document, finding), []).append(finding)
    for numbers, own in by_excerpt.items():
        excerpt = Excerpt(draft.lines, numbers)
        inner = document and parsed(document.language, excerpt.text)
        spots = [
            Spot(draft.path, name, draft, [each], attempt, excerpt, _lines_for(excerpt, inner, each, attempt))
            for each in own
        ]
        is_annotated = inner is not None and inner.language in ANNOTATED
        signatures = [spot for spot in spots if is_annotated and spot.findings[0].code in WANT_TYPES]
        yield from (replace(spot, wants_types=True) for spot in _joined(_on_their_heads(signatures, inner)))
        spots = _joined([spot for spot in spots if spot not in signatures])
        if inner and spots and (part := spots[0].part) and part.kind == "function":
            whole = Lines(inner.line_at(part.code_start), inner.lines_of(part)[1])
            most = _LONGEST_FUNCTION if attempt % 3 == 2 else _SHORT_FUNCTION * (len(spots) > 1 and not attempt % 3)
            if _length(inner, whole) <= most:
                spots = _joined([replace(spot, asked=_around(spot.asked, whole)) for spot in spots])
            elif attempt:
                spots = _joined([replace(spot, asked=_widened(inner, spot.asked, whole)) for spot in spots])
        yield from spots


def _widened(document: Document, asked: Lines, function: Lines) -> Lines:
    """With the statement above or around it, as often as that stays short. A fix may have to replace them too."""
    for _ in range(_NEARBY):
        above = statement_at(document, asked.first - 1, asked.first - 1) if asked.first > function.first else None
        if (
            above is None
            or above[0] <= function.first
            or (outer := statement_at(document, above[0], asked.last)) is None
        ):
            break
        is_sibling = above[2] < asked.first and _indent(document, above[0]) == _indent(document, asked.first)
        wider = _around(asked, Lines(above[0], above[2]) if is_sibling else Lines(outer[0], outer[2]))
        if wider.first <= function.first or _length(document, wider) > _SHORT_FUNCTION:
            break
        asked = wider
    return asked


def _indent(document: Document, line: int) -> int:
    text = lines_of(document.text)[line - 1]
    return len(text) - len(text.lstrip())


def _excerpt_lines(draft: Draft, document: Document | None, finding: Diagnostic) -> tuple[int, ...]:
    end = len(draft.lines)
    first, last = min(finding.line, end), min(finding.lines[-1], end)
    if document is None:
        return tuple(range(max(1, first - _NEARBY), min(end, last + _NEARBY) + 1))
    parts = parts_at(document, first)
    for part in (*parts[-1:], *parts_at(document, last)[max(0, len(parts) - 1) :][:1]):
        first, last = min(first, document.lines_of(part)[0]), max(last, document.lines_of(part)[1])
    return tuple(sorted({*frame_of(document, parts[:-1]), *range(first, last + 1)}))


def _lines_for(excerpt: Excerpt, document: Document | None, finding: Diagnostic, attempt: int) -> Lines:
    own = excerpt.within(Lines(*(min(line, excerpt.numbers[-1]) for line in (finding.line, finding.lines[-1]))))
    if document is None or (found := statement_at(document, *own)) is None:
        return own
    if rows := {*finding.reach} & {*excerpt.numbers}:
        reach = excerpt.within(Lines(min(rows), max(rows)))
        own = _around(own, reach) if _length(document, own) <= _LONGEST_FUNCTION else reach
    first, head, last = found
    if own.first < first or own.last > last:
        ends = [statement_at(document, line, line) or found for line in own]
        wide = Lines(min(first, ends[0][0]), max(last, ends[1][2]))
        return wide if _length(document, wide) <= _LONGEST_STATEMENT else Lines(first, last)
    part = parts_at(document, first)[-1:]
    is_function = bool(part) and part[0].kind == "function" and document.line_at(part[0].head) >= first
    most = _LONGEST_FUNCTION if is_function else _LONGEST_STATEMENT
    # The head of a loop or a condition is enough for what a search finds in it, and often for a checker's finding.
    if own.last <= head and not is_function and (finding.is_match or not attempt):
        most = 0 if finding.is_match else _SHORT_STATEMENT
    if _length(document, Lines(first, last)) <= most:
        return Lines(first, last)
    is_in_a_short_head = own.last <= head < min(last, first + _LONGEST_STATEMENT)
    return Lines(first, head) if is_in_a_short_head else own


def _on_their_heads(spots: Sequence[Spot], document: Document | None) -> Iterator[Spot]:
    for spot in spots:
        found = document and statement_at(document, min(spot.marked), min(spot.marked))
        yield replace(spot, asked=Lines(found[0], found[0]) if found else spot.asked)


def _joined(spots: "Iterator[Spot] | Sequence[Spot]") -> list[Spot]:
    """Those that share a line become one."""
    joined: list[Spot] = []
    for spot in sorted(spots, key=lambda spot: spot.asked):
        if joined and spot.asked.first <= (last := joined[-1]).asked.last:
            joined[-1] = replace(last, asked=_around(last.asked, spot.asked), findings=[*last.findings, *spot.findings])
        else:
            joined.append(spot)
    return joined


def _around(one: Lines, other: Lines) -> Lines:
    return Lines(min(one.first, other.first), max(one.last, other.last))


def _length(document: Document, lines: Lines) -> int:
    """In lines of code."""
    tokens = (token for token in document.tokens if token.role in ("name", "code", "string"))
    return len({line for token in tokens if (line := document.line_at(token.start)) in lines.numbers})
