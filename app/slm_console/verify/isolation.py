"""Telling the files that pass the check from those that break it, in few runs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice

from slm_console.verify.failures import mentions
from slm_console.verify.running import Run
from slm_console.verify.trials import Attempt, Trials
from slm_console.verify.versions import Versions

Unit = tuple[str, ...]
"""Paths that stand or fall together: one file, or the new and the old name of one."""

_MOST_RETRIES = 16


@dataclass
class Sorting:
    good: Versions = field(default_factory=dict)
    bad: dict[Unit, Attempt] = field(default_factory=dict)


def units_of(versions: Versions) -> list[Unit]:
    """The code before the tests, which need it."""
    moved = {version.change.renamed_from for version in versions.values()}
    units = [(path, *filter(None, [each.change.renamed_from])) for path, each in versions.items() if path not in moved]
    return sorted(units, key=lambda unit: versions[unit[0]].is_test)


def is_blamed(run: Run, path: str) -> bool:
    name = path.rpartition("/")[2]
    if run.failures:
        return any(failure.is_in(path) or mentions(failure.report, name) for failure in run.failures)
    return mentions(run.output, name)


class Isolation:
    def __init__(self, trials: Trials, versions: Versions) -> None:
        self._trials, self._versions = trials, versions
        self._units = units_of(versions)
        self._is_all_tests = all(version.is_test for version in versions.values())
        self.sorting = Sorting()

    def sort(self, suspects: Collection[Unit] = ()) -> Sorting:
        if self._trials.check.is_per_file:
            self._sort_one_by_one()
            # It may only have suffered from a file that is out by now.
            self._admit([unit for unit in self.sorting.bad if not self._is_all_tests and self._passes_alone(unit)])
        else:
            self._admit(self._set_aside_the_blamed(suspects))
            self._retry_together()
            # It may only have lacked a file that is in by now.
            for unit in [] if self._is_all_tests else list(self.sorting.bad):
                self.try_adding([unit])
        return self.sorting

    def try_adding(self, units: Sequence[Unit], versions: Versions | None = None) -> bool:
        wanted = self.sorting.good | {path: (versions or self._versions)[path] for unit in units for path in unit}
        attempt = self._with_each_file(wanted) if self._trials.check.is_per_file else self._trials.attempt(wanted)
        if attempt.is_sound:
            self.sorting.good = attempt.versions
            self.sorting.bad = {unit: failed for unit, failed in self.sorting.bad.items() if unit not in units}
        elif len(units) == 1 and not versions:
            self.sorting.bad[units[0]] = attempt
        return attempt.is_sound

    def _set_aside_the_blamed(self, suspects: Collection[Unit]) -> list[Unit]:
        """Leaves out what the output names until the rest passes. Returns what is still to be tried."""
        rest = list(self._units)
        certain: dict[Unit, Attempt] = {}
        while not self.try_adding(rest):
            attempt = self._trials.attempt({path: self._versions[path] for unit in rest for path in unit})
            blamed = [unit for unit in rest if is_blamed(attempt.run, unit[0])] or [u for u in rest if u in suspects]
            if not blamed:
                return self._units
            # With no code changed, a test file's own failure is its own fault.
            own = [unit for unit in blamed if any(failure.is_in(unit[0]) for failure in attempt.run.failures)]
            certain |= dict.fromkeys(own if self._is_all_tests else (), attempt)
            rest = [unit for unit in rest if unit not in blamed]
        self.sorting.bad |= certain
        return [unit for unit in self._units if unit not in rest and unit not in certain]

    def _admit(self, units: Sequence[Unit]) -> None:
        if units and not self.try_adding(units) and len(units) > 1:
            self._admit(units[: len(units) // 2])
            self._admit(units[len(units) // 2 :])

    def _retry_together(self) -> None:
        """Files that need each other fail apart, as a renamed function and its callers do."""
        bad = list(self.sorting.bad)
        if len(bad) <= _MOST_RETRIES and not self._is_all_tests:
            largest_first = (group for size in range(len(bad) - 1, 1, -1) for group in combinations(bad, size))
            any(map(self.try_adding, islice(largest_first, _MOST_RETRIES)))

    def _sort_one_by_one(self) -> None:
        while True:
            versions = {p: self._versions[p] for unit in self._units if unit not in self.sorting.bad for p in unit}
            failed = {}
            for unit in units_of(versions):
                if _is_checked(versions, unit[0]):
                    attempt = self._trials.attempt(versions, unit[0])
                    if attempt.run.passed:
                        versions = attempt.versions
                    else:
                        failed[unit] = attempt
            if not failed:
                self.sorting.good = versions
                return
            self.sorting.bad |= failed

    def _passes_alone(self, unit: Unit) -> bool:
        versions = self.sorting.good | {path: self._versions[path] for path in unit}
        return self._trials.attempt(versions, unit[0]).run.passed

    def _with_each_file(self, versions: Versions) -> Attempt:
        attempt = Attempt(versions, Run(0, "", 0))
        for path in reversed(versions):
            if _is_checked(versions, path):
                attempt = self._trials.attempt(attempt.versions, path)
                if not attempt.run.passed:
                    return Attempt(attempt.versions, attempt.run, is_per_file=True)
        return attempt


def _is_checked(versions: Versions, path: str) -> bool:
    return versions[path].text is not None and not versions[path].is_spent
