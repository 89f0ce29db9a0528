"""The chosen records as a person would have written them: with no idle step, and with lifelike values for guesses."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import suppress

from .execution import Executor
from .messages import Case, Record, Request
from .observing import Observer
from .planting import Planter
from .restraint import EATS_MEMORY, HANGS
from .slots import Slot, slots_in
from .syntax import names_in

_TRIES = 30


class Polisher:
    """A change is kept if the record takes the same path, and all the records together still show what they did."""

    def __init__(self, executor: Executor, request: Request) -> None:
        self._executor, self._request, self._observer = executor, request, Observer(executor)
        self._planter, self._bugs = Planter(executor, request.text), {bug.number: bug for bug in request.bugs}
        self._shown = Counter(goal for record in request.records for goal in _goals(record))

    def run(self) -> list[Record]:
        records = []
        for record in self._request.records:
            self._executor.pulse.context = f"polishing {record.base}"
            self._shown.subtract(_goals(record))
            records.append(better := self._polished(record))
            better.replaces, better.cost = record.base, min(better.cost, record.cost)
            self._shown.update(_goals(better))
        self._credit(records)
        return records

    def _credit(self, records: list[Record]) -> None:
        """The search notes only the first few that catch a bug, so some records are not needed after all."""
        reaching: dict[int, list[Record]] = {}
        for record in sorted(records, key=lambda each: each.cost):
            for line in {end for _, end in (*record.arcs, *record.setup_arcs)}:
                reaching.setdefault(line, []).append(record)
        for bug in filter(self._planter.is_in_a_body, self._request.bugs):
            self._executor.pulse.context = f"bug {bug.number}"
            with suppress(Exception), self._planter.planted(bug):
                for record in [each for each in reaching.get(bug.line, ()) if bug.number not in each.catches][:_TRIES]:
                    failing, trial = self._observer.failing(record)
                    if trial.fault in (HANGS, EATS_MEMORY):
                        break
                    record.catches += [bug.number] * bool(failing)

    def _polished(self, record: Record) -> Record:
        options, tried = self._options(record), {record.base}
        for _ in range(_TRIES):
            if (case := next((each for each in options if each not in tried), None)) is None:
                break
            tried.add(case)
            if better := self._as_good(case, record):
                better.guesses = record.guesses
                record, options = better, self._options(better)
        return record

    def _options(self, record: Record) -> Iterator[Case]:
        case, scope = record.base, self._executor.run(record.base).scope
        for at in reversed(range(len(case) - 1)):
            place, is_told, _ = case[at].partition(".return_value = ")
            # A fake that is told nothing gives a true value too, but no reader would guess it.
            with suppress(Exception):
                is_heard = is_told and eval(place, scope).called
                is_needed = any(names_in(case[at])[1] & names_in(later)[0] for later in case[at + 1 :])
                if not (is_heard or is_needed):
                    yield (*case[:at], *case[at + 1 :])
        values = self._request.values
        slots = list(slots_in(case, self._executor))
        for slot in reversed([each for each in slots if each.name in record.guesses and each.name in values]):
            if slot.text not in values.values():
                # The same constant elsewhere may be the same thing, such as a key that was stored.
                alike = [each for each in slots if each.text == slot.text]
                for changed in ([each for each in alike if each.name == slot.name], alike, [slot]):
                    yield _filled(case, changed, values[slot.name])

    def _as_good(self, case: Case, record: Record) -> Record | None:
        trial = self._executor.run(case)
        if trial.fault or trial.arcs != set(record.arcs) or not (other := self._observer.record(case, record.cost)):
            return None
        if other.target != record.target or not {each.kind for each in record.checks} <= {e.kind for e in other.checks}:
            return None
        for number in sorted(record.catches, key=self._shown.__getitem__):
            if self._catches(other, number):
                other.catches.append(number)
            elif not self._shown[number]:
                return None
        return other if all(self._shown[goal] for goal in _goals(record) - _goals(other)) else None

    def _catches(self, record: Record, number: int) -> bool:
        bug = self._bugs[number]
        # A bug outside any function loads the module again, which takes long.
        if self._planter.is_in_a_body(bug) or not self._shown[number]:
            with suppress(Exception), self._planter.planted(bug):
                return bool(self._observer.failing(record)[0])
        return False


def _goals(record: Record) -> set[Hashable]:
    return {*record.arcs, *record.setup_arcs, *record.catches}


def _filled(case: Case, slots: list[Slot], value: str) -> Case:
    lines = [[line.encode() for line in statement.split("\n")] for statement in case]
    for slot in sorted(slots, key=lambda each: -each.node.col_offset):
        statement, node = lines[slot.statement], slot.node
        line = statement[node.lineno - 1]
        statement[node.lineno - 1] = line[: node.col_offset] + value.encode() + line[node.end_col_offset :]
    return tuple(b"\n".join(statement).decode() for statement in lines)
