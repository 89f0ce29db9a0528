"""Which records catch which planted bug, and the search for a case that catches one that they all miss."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Generic, TypeVar

from .corpus import COSTS, Corpus, Specimen, plainness
from .execution import Executor
from .messages import Arc, Case, PlantedBug, Record
from .observing import digest
from .planting import Planter
from .restraint import EATS_MEMORY, HANGS
from .targets import Target
from .varying import plainest, substitutions
from .vocabulary import Words

T = TypeVar("T")
_RECORDS_A_BUG, _CASES_A_BUG, _VARIATIONS_A_BUG, _MOST_MODULE_BUGS = 6, 24, 30, 40


class _ByLine(Generic[T]):
    def __init__(self, first_lines: dict[int, int]) -> None:
        self._first_lines = first_lines
        self._found: dict[int, list[T]] = {}

    def add(self, item: T, arcs: Iterable[Arc], first: bool = False) -> None:
        for line in {self._first_lines.get(end, end) for _, end in arcs}:
            found = self._found.setdefault(line, [])
            found.insert(0 if first else len(found), item)

    def at(self, lines: list[int]) -> list[T]:
        found = (self._found.get(self._first_lines.get(line, line), ()) for line in lines)
        return list({id(item): item for items in found for item in items}.values())


class Hunt:
    def __init__(self, executor: Executor, corpus: Corpus, text: str) -> None:
        self._executor, self._targets, self._corpus, self._text = executor, executor.targets, corpus, text
        self._varied: dict[int, Callable[[], list[Specimen]]] = {}
        """The bugs of one line share their variations."""

    def run(self, bugs: list[PlantedBug]) -> None:
        planter = Planter(self._executor, self._text)
        records, specimens = _ByLine[Record](self._corpus.first_lines), _ByLine[Specimen](self._corpus.first_lines)
        for record in sorted(self._corpus.records.values(), key=lambda each: each.cost):
            records.add(record, record.arcs)
        for record in sorted(self._corpus.records.values(), key=lambda each: each.cost):
            records.add(record, record.setup_arcs)
        for kept in self._corpus.kept.values():
            for specimen in sorted(kept, key=lambda each: each.oddness):
                specimens.add(specimen, specimen.trial.arcs | specimen.trial.setup_arcs)
        outside = [bug for bug in bugs if not planter.is_in_a_body(bug)]
        for bug in [*filter(planter.is_in_a_body, bugs), *outside[:: 1 + len(outside) // _MOST_MODULE_BUGS]]:
            self._executor.pulse.context = f"bug {bug.number}"
            lines = [bug.line] if planter.is_in_a_body(bug) else self._lines_that_meet(bug)
            if not (near := records.at(lines)):
                continue
            with suppress(Exception):
                is_caught = self._is_caught(
                    planter, bug, near[: _RECORDS_A_BUG * (1 if planter.is_in_a_body(bug) else 6)]
                )
                if not is_caught and (catcher := self._catcher(planter, bug, specimens.at(lines))):
                    records.add(catcher, catcher.arcs, first=True)

    def _lines_that_meet(self, bug: PlantedBug) -> list[int]:
        """Of a default value, its function's; of a constant, those that name it."""
        if target := self._targets.by_line.get(bug.line):
            return list(target.lines)
        return self._targets.users_of(bug.line)

    def _is_caught(self, planter: Planter, bug: PlantedBug, records: list[Record]) -> bool:
        catchers = []
        with planter.planted(bug):
            for record in records:
                failing, trial = self._corpus.observer.failing(record)
                catchers += [record] * bool(failing)
                if trial.fault in (HANGS, EATS_MEMORY):
                    break
        for record in catchers:
            record.catches.append(bug.number)
        return bool(catchers)

    def _catcher(self, planter: Planter, bug: PlantedBug, specimens: list[Specimen]) -> Record | None:
        """Looks for a case that comes out differently with the bug."""
        public = [each for each in specimens if each.trial.target and not each.trial.target.is_private]
        # A bug in what an object remembers shows only in a later call, so each function gets its turn.
        turns: Counter[Target | None] = Counter()
        ranked: list[tuple[float, int, Specimen]] = []
        for each in public or specimens:
            turns[each.trial.target] += 1
            ranked.append((turns[each.trial.target] / 10 + each.oddness, len(ranked), each))
        parents = [each for _, _, each in sorted(ranked)[:_CASES_A_BUG]]
        if bug.line not in self._varied:
            self._varied = {bug.line: cache(lambda: self._variations(parents, bug))}
        sources: list[Callable[[], list[Specimen]]] = [lambda: parents, self._varied[bug.line]]
        for source in sources if parents else ():
            plainest_first = sorted(source(), key=plainness)
            candidates = [(each, digest(each.trial)) for each in plainest_first]
            with planter.planted(bug):
                differing = list(islice((each for each, usual in candidates if self._differs(each, usual)), 3))
            for each in differing:
                base = each.trial.base
                if planter.is_in_a_body(bug):
                    base = plainest(base, lambda case: self._tells_apart(planter, bug, case), 12)
                is_new = base not in self._corpus.records
                record = self._corpus.record(base, each.oddness + COSTS["search"])
                if record and self._is_caught(planter, bug, [record]):
                    return record
                if record and is_new:
                    record.cost += 1
        return None

    def _variations(self, parents: list[Specimen], bug: PlantedBug) -> list[Specimen]:
        owner = self._targets.by_line.get(bug.line)
        gaps = [(owner, (self._corpus.first_lines.get(bug.line, bug.line), 0))] if owner else []
        found = []
        words = self._corpus.inventor.vocabulary.by_line(owner).get(gaps[0][1][0], Words()) if owner else Words()
        if not owner:
            words.add(self._corpus.inventor.vocabulary.constants_on(self._targets.tree, bug.line))
        swept = (substitutions(each.trial.base, words, self._corpus.random, joins=True) for each in parents[:2])
        cases = [(case, parents[0].oddness) for each in swept for case in islice(each, _VARIATIONS_A_BUG)]
        for _ in range(_VARIATIONS_A_BUG):
            parent = self._corpus.random.choice(parents)
            draft = self._corpus.draft(parent.trial.target or self._targets.all[0], gaps)
            if (case := self._corpus.new_case(draft, [], [parent])) and draft.oddness < parent.oddness + 1:
                cases.append((case, draft.oddness))
        for case, oddness in cases:
            if (trial := self._executor.run(case)).fault in (HANGS, EATS_MEMORY):
                break
            if not trial.fault and not self._corpus.is_disputed(trial) and self._corpus.fitness.fits(trial):
                found.append(Specimen(trial, oddness))
        return found

    def _differs(self, specimen: Specimen, usual: str) -> bool:
        trial = self._executor.run(specimen.trial.base)
        return bool(trial.fault) or digest(trial) != usual

    def _tells_apart(self, planter: Planter, bug: PlantedBug, case: Case) -> bool:
        if (usual := self._executor.run(case)).fault or self._corpus.is_disputed(usual):
            return False
        expected = digest(usual)
        with planter.planted(bug):
            return self._differs(Specimen(usual, 0), expected)
