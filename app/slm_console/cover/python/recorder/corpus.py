"""The cases that a search has met, and the records that it has made of them."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from random import Random

from .composing import Composer
from .execution import Executor, Trial
from .fitness import Fitness
from .inventing import Draft, Inventor
from .messages import Arc, Case, Dispute, Origin, Record, Request
from .observing import Observer
from .restraint import EATS_MEMORY, HANGS
from .slots import guesses_in
from .syntax import is_private
from .targets import Target
from .varying import Varier, plainest
from .vocabulary import Words

COSTS: dict[Origin, float] = {"documentation": 0, "project": 0.2, "model": 0.1, "search": 0.5}
_MOST_KEPT = 80


@dataclass
class Specimen:
    trial: Trial
    oddness: float


class Corpus:
    def __init__(self, executor: Executor, request: Request) -> None:
        self._executor, self._targets = executor, executor.targets
        self.random = random = Random(len(request.records))
        self.inventor = Inventor(executor, random)
        self.composer = Composer(executor, self.inventor, random)
        self.varier = Varier(executor, self.inventor, self.composer, random)
        self.observer, self.fitness = Observer(executor), Fitness()
        self.first_lines = {int(line): first for line, first in request.first_lines.items()}
        self.wanted: dict[Target, set[Arc]] = {}
        for arc in request.wanted:
            if target := self._targets.by_line.get(arc[0]):
                self.wanted.setdefault(target, set()).add(arc)
        self.kept: dict[Target, list[Specimen]] = {}
        """Cases that work, by the function that they test."""
        self.near: dict[Target, list[Specimen]] = {}
        """Cases that make no test, but got somewhere."""
        self.records: dict[Case, Record] = {}
        self.faults: dict[str, Counter[str]] = {}
        self.disputed: list[Dispute] = list(request.disputed)
        self._is_asked = bool(request.focus)
        """The model's calls go on from a set-up that the search made up."""
        self._recorded: set[Arc] = {arc for record in request.records for arc in record.arcs}
        self._approached: set[Arc] = set()
        self._paths: Counter[int] = Counter()
        self._tried: set[int] = set()

    def is_new(self, case: Case) -> bool:
        is_new = hash(case) not in self._tried
        self._tried.add(hash(case))
        return is_new

    def draft(self, target: Target, gaps: list[tuple[Target, Arc]]) -> Draft:
        words = self.inventor.vocabulary.of(target)
        if gaps and self.random.random() < 0.4:
            owner, (line, _) = self.random.choice(gaps)
            near = self.inventor.vocabulary.by_line(owner).get(line, Words())
            words = Words(**{name: getattr(near, name) or values for name, values in vars(words).items()})
        return Draft(target, words)

    def new_case(self, draft: Draft, gaps: list[tuple[Target, Arc]], parents: list[Specimen] | None = None) -> Case:
        random = self.random
        if parents is None:
            kept, near = self.kept.get(draft.target, []), self.near.get(draft.target, [])
            parents = near if near and random.random() < (0.2 if kept else 0.6) else kept
            if gaps and random.random() < 0.6:
                line = random.choice(gaps)[1][0]
                parents = [each for each in parents if any(end == line for _, end in each.trial.arcs)] or parents
            parents = parents if random.random() < 0.8 else []
        try:
            if parents:
                parent = min(random.choice(parents), random.choice(parents), key=lambda each: each.oddness)
                draft.oddness = parent.oddness + 0.05
                case = self.varier.varied(parent.trial, draft)
            else:
                case = self.composer.first_call(draft)
            case = tuple(map(_normal, case))
        except Exception:
            return ()
        return case if self.is_new(case) else ()

    def consider(self, trial: Trial, draft: Draft, origin: Origin) -> bool:
        """Whether it covered something new."""
        for _ in range(3):
            with suppress(Exception):
                step = Draft(draft.target, draft.words)
                if not trial.fault and (longer := self.composer.next_step(trial, step)):
                    trial = self._executor.run(tuple(map(_normal, longer)))
                    continue
            break
        if trial.fault or self.is_disputed(trial):
            fault = trial.fault or "takes the path of an example that its documentation contradicts"
            if not (trial.arcs or fault.startswith(("raises", "gives", HANGS, EATS_MEMORY))) and trial.setup_arcs:
                fault = f"needs a set-up that {fault}"
            self.faults.setdefault(draft.target.name, Counter())[fault] += 1
            if not trial.arcs <= self._approached and fault not in (HANGS, EATS_MEMORY):
                self._approached |= trial.arcs
                self.near.setdefault(draft.target, []).append(Specimen(trial, draft.oddness))
            return False
        new = trial.arcs - self._recorded
        if not (new or origin != "search"):
            self._keep_if_different(trial, draft)
            return False
        base = trial.base if origin != "search" else plainest(trial.base, lambda case: self._reaches(case, new))
        if not self.record(base, draft.oddness + COSTS[origin]):
            self.faults.setdefault(draft.target.name, Counter())["gives nothing that can be checked"] += 1
            return False
        self.keep(self.learnt(base, teaches=draft.oddness < 1), draft.oddness)
        return bool(new)

    def _keep_if_different(self, trial: Trial, draft: Draft) -> None:
        """A case on a known path may still be the one that a reader would choose, or that catches a bug."""
        kept = self.kept.get(trial.target, []) if trial.target else []
        alike = [each for each in kept if each.oddness <= draft.oddness + 0.3 and each.trial.types <= trial.types]
        is_plainer = not trial.arcs <= {arc for each in alike for arc in each.trial.arcs}
        path = hash(frozenset(trial.arcs))
        if len(kept) < _MOST_KEPT * (1 + is_plainer) and (is_plainer or self._paths[path] < 2):
            self._paths[path] += 1
            self.keep(trial, draft.oddness)

    def _reaches(self, case: Case, arcs: set[Arc]) -> bool:
        trial = self._executor.run(case)
        return not trial.fault and arcs <= trial.arcs and not self.is_disputed(trial)

    def is_disputed(self, trial: Trial) -> bool:
        return any(trial.arcs == set(each.arcs) for each in self.disputed)

    def learnt(self, case: Case, teaches: bool = True) -> Trial:
        trial = self._executor.run(case)
        if teaches and not trial.fault and trial.error is None:
            self.composer.learn(trial)
            self._executor.on_call = self.inventor.learn_arguments
            self._executor.run(trial.case)
            self._executor.on_call = None
        return trial

    def keep(self, trial: Trial, oddness: float) -> None:
        if trial.target and not trial.fault:
            self._approached |= trial.arcs
            self.kept.setdefault(trial.target, []).append(Specimen(trial, oddness))

    def record(self, base: Case, cost: float) -> Record | None:
        if base not in self.records:
            if (record := self.observer.record(base, 1 + cost + sum(map(len, base)) / 150)) is None:
                return None
            record.cost += 4 * is_private(record.target.rpartition(".")[2])
            record.guesses = guesses_in(base, self._executor) if self._is_asked or cost >= COSTS["search"] else {}
            self.records[base] = record
            self._recorded.update(record.arcs)
            for start, end in record.arcs:
                start, end = (self.first_lines.get(line, line) for line in (start, end))
                for line, goal in ((start, (start, end)), (end, (end, 0))):
                    self.wanted.get(self._targets.by_line.get(line), set()).discard(goal)  # type: ignore[arg-type]
        return self.records[base]

    def settle_types(self, searched: Container[Target]) -> None:
        """Drops the cases that work only by accident, and records the plainest that are left of each function."""
        self._executor.pulse.context = ""
        self.fitness.settle((each.trial, each.oddness) for kept in self.kept.values() for each in kept)
        for target, kept in self.kept.items():
            for each in kept:
                if not self.fitness.fits(each.trial):
                    self.records.pop(each.trial.base, None)
            kept[:] = [each for each in kept if self.fitness.fits(each.trial)]
            shown: set[Arc] = set()
            for each in sorted(kept, key=plainness) if target in searched else ():
                if new := each.trial.arcs - shown:
                    base = each.trial.base
                    base = base if base in self.records else plainest(base, partial(self._reaches, arcs=new), 15)
                    record = self.record(base, each.oddness + COSTS["search"])
                    shown.update(record.arcs if record else ())


def plainness(specimen: Specimen) -> float:
    return specimen.oddness + sum(map(len, specimen.trial.base)) / 100 + bool(specimen.trial.fault)


def _normal(statement: str) -> str:
    return ast.unparse(ast.parse(statement))
