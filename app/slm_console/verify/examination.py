"""Whether a choice of the patch's files passes: each condition in turn, the cheapest first."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from local_coding_slm.languages.cases import Case
from slm_console.running.reports.result import Python
from slm_console.verify.checker_verdict import CheckerVerdict
from slm_console.verify.command import FILE, suite_command, takes_several
from slm_console.verify.comparison import Comparison, Fault
from slm_console.verify.modules import ImportCheck
from slm_console.verify.side_effects import side_effects
from slm_console.verify.trials import Step, Trial, Trials
from slm_console.verify.versions import Flaw, Version, Versions, live
from slm_console.verify.wrecking import Wrecker

# Windows takes 8,191 characters in a command.
_FILES_AT_ONCE = 50 if os.name == "nt" else 1000


@dataclass
class Seen:
    """What the runs on one choice of files showed."""

    old_passed: set[object] = field(default_factory=set)
    set_aside: set[str] = field(default_factory=set)
    runners: set[str] = field(default_factory=set)
    python: Python | None = None
    has_old_findings: bool = False
    unshown: list[str] = field(default_factory=list)
    """A sentence for each thing that they could not show."""


@dataclass(frozen=True)
class Attempt:
    versions: Versions
    """Less the new tests that were dropped."""
    faults: Sequence[Fault]
    seen: Seen


class Examiner:
    def __init__(self, trials: Trials, removed: Sequence[str]) -> None:
        self.trials, self._check, self._removed = trials, trials.check, removed
        self._imports, self.checker = ImportCheck(trials), CheckerVerdict(trials)

    def attempt(self, versions: Versions, newest: Collection[str] = ()) -> Attempt:
        """Tries again for as long as that shows a new test to drop. With {file}, `newest` are checked first."""
        while True:
            seen = Seen()
            faults = self._faults(live(versions), newest, seen) if live(versions) else []
            flawed: dict[str, dict[Case, Flaw]] = {}
            for fault in faults:
                if fault.case:
                    flawed.setdefault(fault.path, {}).setdefault(fault.case, fault.flaw)
            trimmed = versions | {path: versions[path].without(cases) for path, cases in flawed.items()}
            if all(trimmed[path].text == versions[path].text for path in flawed):
                return Attempt(versions, faults, seen)
            if certain := [fault for fault in faults if fault.path and not fault.case]:
                return Attempt(trimmed, certain, seen)
            versions = trimmed

    def _faults(self, versions: Versions, newest: Collection[str], seen: Seen) -> list[Fault]:
        if self._check.is_per_file:
            files = [path for path, version in versions.items() if version.text is not None]
            faults = self._of_each([path for path in files if path in newest], versions, seen)
            faults = faults or self._of_each([path for path in files if path not in newest], versions, seen)
            faults = faults or self._of_the_suite(versions, seen)
        else:
            self.trials.of({}, step := Step(self._check.command))
            faults = self._of_step(step, list(versions.values()), versions, seen)
        if (
            not faults
            and seen.runners
            and not seen.old_passed
            and not any(each.brings_tests for each in versions.values())
        ):
            step = Step(self._check.command, tuple(versions)[:1] if self._check.is_per_file else ())
            if not (before := self.trials.of({}, step)).run.passed:
                return [Fault(Flaw("error", "the check found no tests"), earlier=before)]
            seen.unshown.append("The check ran no test.")
        return faults or self._imports.faults(versions, seen.python, seen.unshown)

    def _of_step(self, step: Step, due: Sequence[Version], versions: Versions, seen: Seen) -> list[Fault]:
        after = self.trials.of(versions, step)
        comparison = self._comparison(step, after, versions)
        tests = [version for version in due if version.brings_tests]
        has_past = bool(after.report.runners) and any(version.earlier is not None for version in due)
        if silencers := list(self.checker.silencers(step, due, has_tests=bool(after.report.runners))):
            return silencers
        if faults := comparison.faults(tests, has_past=has_past or not step.paths):
            is_untold = not after.report.runners and all(fault.earlier for fault in faults)
            new = self.checker.new_findings(step, versions, seen.unshown) if is_untold else None
            seen.has_old_findings |= new == []
            return faults if new is None else new
        _note(seen, after, comparison)
        unreported = [version for version in due if version.is_script or not comparison.has_report_on(version)]
        faults = list(Wrecker(self.trials, step, versions).faults(unreported, seen.unshown))
        return faults or side_effects(self.trials, step, versions, seen.unshown)

    def _of_each(self, paths: Sequence[str], versions: Versions, seen: Seen) -> list[Fault]:
        faults: list[Fault] = []
        alone = list(paths)
        for group in self._groups(paths, versions):
            found = self._of_step(Step(self._check.command, group), [versions[path] for path in group], versions, seen)
            if all(fault.path for fault in found):
                faults += found
                alone = [path for path in alone if path not in group]
        for path in alone:
            step, is_new = Step(self._check.command, (path,)), versions[path].earlier is None
            for fault in self._of_step(step, [versions[path]], versions, seen):
                is_its_own = (
                    is_new and fault.earlier and not _fails_anyway(fault.earlier, self.trials.of(versions, step))
                )
                faults.append(replace(fault, path=fault.path or path, earlier=None if is_its_own else fault.earlier))
        return faults

    def _groups(self, paths: Sequence[str], versions: Versions) -> Iterator[tuple[str, ...]]:
        """A test runner takes many files in one run, and its report shows that it did.

        They go in backwards, so that a file which needs an earlier one fails either here or in the whole suite.
        """
        tests = sorted((path for path in paths if versions[path].is_test and versions[path].cases), reverse=True)
        for start in range(0, len(tests) if takes_several(self._check.command) else 0, _FILES_AT_ONCE):
            group = tuple(tests[start : start + _FILES_AT_ONCE])
            if len(group) > 1:
                places = {
                    each.place for each in self.trials.of(versions, Step(self._check.command, group)).report.results
                }
                # `python {file}` runs the first, and takes the others for its arguments.
                if places & set(group[1:]):
                    yield group

    def _of_the_suite(self, versions: Versions, seen: Seen) -> list[Fault]:
        if not seen.runners:
            return []
        if (command := suite_command(self._check.command, seen.runners)) is None:
            seen.unshown.append(f"The whole suite was not run, since this check cannot do without {FILE}.")
            return []
        old = tuple(self._python_tests) if FILE in command else ()
        new = [path for path, each in versions.items() if each.promises_tests and path.endswith(".py")]
        kept = [path for path in old if path not in versions or versions[path].text is not None]
        step = Step(command, tuple(sorted({*kept, *new}))) if FILE in command else Step(command)
        before, after = self.trials.of({}, Step(command, old)), self.trials.of(versions, step)
        comparison = Comparison(lambda: before, after, versions, self._removed)
        if not (faults := comparison.faults(())):
            _note(seen, after, comparison)
            if unseen := [path for path, each in versions.items() if each.new_cases and not comparison.saw(each)]:
                seen.unshown.append(f"The whole suite does not run {unseen[0]}; only naming the file does.")
            return side_effects(self.trials, step, versions, seen.unshown)
        if all(fault.earlier for fault in faults):
            seen.unshown.append(f"The whole suite {before.ending} before the patch too, so it showed nothing.")
            return []
        return [replace(f, flaw=replace(f.flaw, message=f"in the whole suite, {f.flaw.message}")) for f in faults]

    def _comparison(self, step: Step, after: Trial, versions: Versions) -> Comparison:
        earlier = tuple(versions[path].change.renamed_from or path for path in step.paths)
        return Comparison(lambda: self.trials.of({}, replace(step, paths=earlier)), after, versions, self._removed)

    @cached_property
    def _python_tests(self) -> list[str]:
        found = []
        for folder, inner, names in os.walk(self._check.cwd):
            inner[:] = [] if "pyvenv.cfg" in names else [name for name in inner if name.isidentifier()]
            named = [name for name in names if name.startswith("test") and name.endswith(".py")]
            found += [self._check.workspace.locate(f"{folder}/{name}").name for name in named]
        return sorted(path for path in found if self.trials.originals.get(path, b"") is not None)


def _fails_anyway(empty: Trial, written: Trial) -> bool:
    """A new file has no earlier state. The check is to blame only if it fails on an empty one in the very same way."""
    texts = {re.sub(r"[\d.]+", "", trial.run.output) for trial in (empty, written)}
    return empty.run.status == written.run.status and (empty.run.status is None or (len(texts) == 1 and texts != {""}))


def _note(seen: Seen, trial: Trial, comparison: Comparison) -> None:
    seen.old_passed |= comparison.old_passed
    seen.set_aside |= comparison.set_aside
    seen.runners |= trial.report.runners
    seen.python = seen.python or trial.report.python
    if not trial.run.passed and comparison.set_aside:
        seen.unshown.append(f"The check still {trial.run.ending} over those, so a later step of it may not have run.")
