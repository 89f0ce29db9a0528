"""The search: from seeds, through variations, to records that cover new branches or catch planted bugs.

Its effort is counted in cases and never in seconds, so the same code gives the same tests on any machine.
"""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from itertools import islice

from .corpus import Corpus, plainness
from .execution import Executor, Trial
from .hunting import Hunt
from .inventing import Draft
from .messages import Arc, Findings, Origin, Request
from .outside import entrances
from .restraint import EATS_MEMORY, HANGS
from .seeds import Seeder, documented, scripted
from .syntax import is_private
from .targets import Target, parameters_of
from .varying import substitutions
from .vocabulary import Words

_LEAST_TRIES, _TRIES_A_GAP, _MOST_PATIENCE, _MOST_TRIES = 15, 40, 400, 2000
_TRIES_AN_ENTRANCE, _FEWEST_FOR_OUTSIDE = 10, 3
_TRIES_A_SWEEP, _MOST_OF_A_SWEEP, _MOST_COSTLY_FAULTS = 25, 150, 3


class Search:
    def __init__(self, executor: Executor, request: Request) -> None:
        self._executor, self._request, self._targets = executor, request, executor.targets
        self._corpus, self._seeder = Corpus(executor, request), Seeder(executor)
        self._swept: set[object] = set()

    def run(self) -> Findings:
        request = self._request
        for record in request.records:
            self._corpus.keep(trial := self._corpus.learnt(record.base), max(0, record.cost - 2))
            self._corpus.fitness.trust(trial)
        seeded = self._seed()
        targets = [
            each for each in self._targets.all if not request.focus or each in seeded or each.name == request.focus
        ]
        targets.sort(key=lambda each: (is_private(each.name), not each.is_constructor))
        for is_last in (False, True):
            for target in targets:
                if is_last or not target.is_private:
                    self._search(target)
        for target in [] if request.focus else self._entered_from_outside():
            self._search(target)
        self._corpus.settle_types(set(targets))
        Hunt(self._executor, self._corpus, request.text).run(request.bugs)
        obstacles = {name: _likeliest(faults) for name, faults in self._corpus.faults.items()}
        return Findings(
            records=list(self._corpus.records.values()), disputes=self._seeder.disputes, obstacles=obstacles
        )

    def _seed(self) -> set[Target | None]:
        scripts = [] if self._request.focus else [(steps, "documentation") for steps in documented(self._targets.tree)]
        scripts += [(scripted(script.text), script.origin) for script in self._request.scripts]
        trials: list[tuple[Trial, Origin]] = []
        for number, (steps, origin) in enumerate(scripts):
            self._executor.pulse.context = f"script {number}"
            trials += [(trial, origin) for trial in self._seeder.trials(steps, origin)]  # type: ignore[arg-type,misc]
        self._executor.pulse.context = ""
        self._corpus.disputed += [each for each in self._seeder.disputes if each.origin == "documentation"]
        for trial, origin in trials:
            if trial.target:
                self._corpus.fitness.trust(trial)
                self._corpus.consider(trial, Draft(trial.target, Words()), origin)
            elif not trial.fault:
                self._corpus.composer.learn(trial)
            elif self._request.focus:
                self._corpus.faults.setdefault(self._request.focus, Counter())[trial.fault] += 1
        return {trial.target for trial, _ in trials}

    def _entered_from_outside(self) -> list[Target]:
        """Where an argument cannot be made up, such as a parser's tokens, the package's own functions may make it."""
        corpus, entered = self._corpus, {}
        lacking = [each for each in self._targets.all if len(corpus.wanted.get(each, ())) >= _FEWEST_FOR_OUTSIDE]
        self._executor.pulse.context = "the package's functions"
        for spelt, function in entrances(self._executor.names) if lacking else ():
            for _ in range(_TRIES_AN_ENTRANCE):
                draft = corpus.draft(corpus.random.choice(lacking), [])
                with suppress(Exception):
                    call = f"{spelt}({corpus.inventor.arguments(parameters_of(function), None, draft, 3)})"
                    if (trial := self._executor.run((*draft.setup, call))).fault in (HANGS, EATS_MEMORY):
                        break
                    if trial.target and not trial.fault and self._gaps(trial.target):
                        corpus.consider(trial, Draft(trial.target, draft.words, oddness=0.2), "search")
                        entered[trial.target] = True
        return list(entered)

    def _gaps(self, target: Target) -> list[tuple[Target, Arc]]:
        """In it, and in the private functions that are reached through it."""
        within = [each for each in target.reach if each is target or (is_private(each.name) and not target.is_private)]
        return [(each, arc) for each in within for arc in sorted(self._corpus.wanted.get(each, ()))]

    def _search(self, target: Target) -> None:
        if target.node.name.startswith("__") and not target.node.name.endswith("__"):
            return
        self._executor.pulse.context = target.name
        faults, idle = self._corpus.faults.setdefault(target.name, Counter()), 0
        gaps = self._gaps(target)
        if not gaps and (self._corpus.kept.get(target) or target.is_private or not self._has_bugs(target)):
            return
        for number in range(_MOST_TRIES):
            if gaps and number % _TRIES_A_SWEEP == _TRIES_A_SWEEP - 1 and self._sweep(target, gaps):
                idle, gaps = 0, self._gaps(target)
            patience = min(_LEAST_TRIES + _TRIES_A_GAP * len(gaps), _MOST_PATIENCE)
            if idle > patience or faults[HANGS] + faults[EATS_MEMORY] >= _MOST_COSTLY_FAULTS + len(
                self._corpus.kept.get(target, ())
            ):
                break
            idle, draft = idle + 1, self._corpus.draft(target, gaps)
            if (case := self._corpus.new_case(draft, gaps)) and self._corpus.consider(
                self._executor.run(case), draft, "search"
            ):
                idle, gaps = 0, self._gaps(target)

    def _sweep(self, target: Target, gaps: list[tuple[Target, Arc]]) -> bool:
        """Tries the constants of each untaken branch in the plainest case that gets to it, and once all the others."""
        vocabulary, found = self._corpus.inventor.vocabulary, False
        cases = sorted([*self._corpus.kept.get(target, ()), *self._corpus.near.get(target, ())], key=plainness)
        is_richer = vocabulary.learn_patterns(target, self._executor.patterns)
        sweeps = [
            (each, vocabulary.of(target), False) for each in cases[: 2 * (is_richer or target not in self._swept)]
        ]
        self._swept |= {target} if cases else set()
        for owner, (line, end) in gaps:
            parents = (
                each for each in cases if any(self._corpus.first_lines.get(b, b) == line for _, b in each.trial.arcs)
            )
            for parent in islice(parents, 2 * bool(end)):
                if (line, parent.trial.base) not in self._swept and (words := vocabulary.by_line(owner).get(line)):
                    self._swept.add((line, parent.trial.base))
                    sweeps.append((parent, words, True))
        for parent, words, joins in sweeps:
            for case in islice(
                substitutions(parent.trial.base, words, self._corpus.random, joins=joins), _MOST_OF_A_SWEEP
            ):
                if self._corpus.is_new(case):
                    trial = self._executor.run(case)
                    found |= self._corpus.consider(trial, Draft(target, words, oddness=parent.oddness + 0.02), "search")
                    if trial.fault in (HANGS, EATS_MEMORY):
                        break
        return found

    def _has_bugs(self, target: Target) -> bool:
        return any(bug.line in target.lines for bug in self._request.bugs)


def _likeliest(faults: Counter[str]) -> str:
    """What stopped a call says more than the errors of calls that were only guesses."""
    return max(
        faults, key=lambda fault: (not fault.startswith(("raises", "gives", "needs")), faults[fault]), default=""
    )
