"""What the checker says of some fixes: which findings should not be there, and who is likely to blame."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from slm_console.fix.drafts import Draft, Fix, Origin, Revision
from slm_console.running.reports.checkers.checker import Diagnostic


@dataclass(frozen=True)
class Objection:
    subject: Hashable
    """The same in each run that shows it."""
    reason: str
    suspects: Sequence[Fix]
    is_certain: bool = False
    finding: Diagnostic | None = None


class Suspects:
    def __init__(self, fixes: Iterable[Fix]) -> None:
        self._by_word: dict[str, list[Fix]] = {}
        for fix in fixes:
            stem = fix.path.rpartition("/")[2].partition(".")[0]
            for word in {stem, *fix.unit.split(".")} - {""}:
                self._by_word.setdefault(word, []).append(fix)

    def named_in(self, text: str) -> list[Fix]:
        """Those of which the text has the most: their file's name, their class's and their own."""
        words = {word for each in re.findall(r"[\w-]+", text) for word in (each, each.removeprefix("test_"))}
        counts = Counter(fix for word in sorted(words) for fix in self._by_word.get(word, ()))
        most = max(counts.values(), default=0)
        return [fix for fix, count in counts.items() if count == most]


def unexpected(
    before: Iterable[Diagnostic],
    after: Iterable[Diagnostic],
    fixes: Sequence[Fix],
    drafts: Mapping[str, Draft],
    revisions: Mapping[str, Revision],
) -> Iterator[Objection]:
    """A finding is expected if its unit had one of its kind that no fix was for."""

    def unit_of(path: str, line: int) -> tuple[str, str]:
        return path, drafts[path].unit_at(line) if path in drafts else ""

    targets = {finding for fix in fixes for finding in fix.findings}
    staying = [finding for finding in before if finding not in targets]
    expected = Counter((*unit_of(each.path, each.line), each.kind) for each in staying)
    unmoved = {(each.path, each.line, each.kind) for each in staying}
    aimed_at = {(each.path, each.line, each.kind): fix for fix in fixes for each in fix.findings}
    in_unit: dict[tuple[str, str], list[Fix]] = {}
    for fix in fixes:
        in_unit.setdefault((fix.path, fix.unit), []).append(fix)
    suspects = Suspects(fixes)
    placed = [
        (each, revisions[each.path].origin_of(each.line) if each.path in revisions else Origin(each.line))
        for each in after
    ]
    for finding, origin in sorted(placed, key=lambda pair: (pair[0].path, pair[1].line, pair[0].kind) not in unmoved):
        place, unit = (finding.path, origin.line, finding.kind), unit_of(finding.path, origin.line)
        if expected[*unit, finding.kind] > 0:
            expected[*unit, finding.kind] -= 1
            continue
        own = [aimed_at[place]] if place in aimed_at else origin.fixes or in_unit.get(unit, ())
        stays = any(each.kind == finding.kind for fix in own for each in fix.findings)
        reason = "the finding stays" if stays else f"it brings a new finding: {finding.words}"
        line = drafts[finding.path].lines[origin.line - 1 : origin.line] if finding.path in drafts else []
        likely = own or suspects.named_in(" ".join([finding.message, finding.path, *line]))
        yield Objection(place, reason, likely, bool(origin.fixes) or len(own) == 1, finding)
