"""What one run with the patch shows, beside the same run without it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from local_coding_slm.languages.cases import Case
from slm_console.running.reports.result import Result
from slm_console.verify.inspection import bent_tests
from slm_console.verify.trials import Trial
from slm_console.verify.versions import Flaw, Version, Versions

# Made to exit with 0 over a failing test, so another exit code is another failure.
_EXIT_APART = {"pytest", "go", "cargo"}


@dataclass(frozen=True)
class Fault:
    flaw: Flaw
    path: str = ""
    """The patch's file that is at fault, if that is certain."""
    case: Case | None = None
    """The new test that is."""
    earlier: Trial | None = None
    """The run without the patch, if that fails as well, so that nothing can be told."""
    is_final: bool = False
    """Whether no repair should be tried."""
    subject: object = None
    """The old test that it is about, by a key that is the same in each run."""


class Comparison:
    def __init__(self, before: Callable[[], Trial], after: Trial, versions: Versions, removed: Sequence[str]) -> None:
        self._run_before, self._after, self._versions, self._removed = before, after, versions, removed
        self._new_names = {each.change.renamed_from: path for path, each in versions.items()}
        self._of_case: dict[tuple[str, Case], list[Result]] = {}
        self._others: list[tuple[Result, Version | None]] = []
        self._in_place: dict[str, list[Version]] = {}
        self._reported: set[str] = set()
        for result in after.report.results:
            owners = self._owners(result)
            self._reported.update(each.path for each in owners)
            pairs = [(each, case) for each in owners if (case := result.case_in(each.path, each.cases))]
            if pairs and pairs[0][1] not in pairs[0][0].old_cases:
                self._of_case.setdefault((pairs[0][0].path, pairs[0][1]), []).append(result)
            else:
                self._others.append((result, owners[0] if owners and not result.place.endswith("/") else None))

    @cached_property
    def _before(self) -> Trial:
        return self._run_before()

    @cached_property
    def _earlier(self) -> list[Result]:
        """A runner may object to the empty stand-in for a new file."""
        new = {path for path, each in self._versions.items() if each.earlier is None}
        return [result for result in self._before.report.results if result.place not in new]

    @property
    def old_passed(self) -> set[object]:
        old = [result for result, version in self._others if not (version and version.earlier is None)]
        return {result.key for result in old if result.outcome == "passed"}

    @property
    def set_aside(self) -> set[str]:
        """Once there is no fault, these are the tests that failed before, and still do."""
        return {result.name for result, _ in self._others if result.is_failure}

    def has_report_on(self, version: Version) -> bool:
        """If not, another step of the check may still run it."""
        return version.path in self._reported

    def saw(self, version: Version) -> bool:
        return any((version.path, case) in self._of_case for case in version.new_cases)

    def faults(self, due: Sequence[Version], *, has_past: bool = True) -> list[Fault]:
        """`due` are the files whose new tests this run must show. A failure can cut a run short, so it comes first."""
        return (
            list(self._failures())
            or list(self._bad_ending(due))
            or [fault for version in due if self.has_report_on(version) for fault in self._never_ran(version)]
            or (list(self._lost()) if has_past else [])
        )

    def _owners(self, result: Result) -> list[Version]:
        if version := self._versions.get(result.place):
            return [version]
        if result.place not in self._in_place:
            self._in_place[result.place] = [each for path, each in self._versions.items() if result.is_in(path)]
        return self._in_place[result.place]

    def _failures(self) -> Iterator[Fault]:
        for (path, case), results in self._of_case.items():
            if failed := [result for result in results if result.is_failure]:
                yield Fault(_flaw(min(failed, key=lambda result: result.outcome != "failed")), path, case)
        for result, version in self._others:
            if result.is_failure and ((version and version.earlier is None) or result.key not in self._failing_before):
                is_its_own = version and version.is_test and (version.earlier is None or not result.titles)
                flaw = _flaw(result, "" if is_its_own and not result.titles else f"{result.name} fails: ")
                yield Fault(flaw, version.path if version and is_its_own else "", subject=result.key)

    @cached_property
    def _failing_before(self) -> set[object]:
        failures = [result for result in self._earlier if result.is_failure]
        return {(self._new_names.get(each.place, each.place), each.titles, each.variant) for each in failures}

    def _bad_ending(self, due: Sequence[Version]) -> Iterator[Fault]:
        after, run = self._after, self._after.run
        has_passed_one = any(result.outcome == "passed" for result in after.report.results)
        # Where new tests are due, that none of them ran is the better reason.
        if (run.passed and (has_passed_one or due or not after.report.failures)) or self._is_idle(after):
            return
        before = self._before
        if run.passed and any(result.outcome == "passed" for result in self._earlier):
            return
        is_for_old_failures = self.set_aside and has_passed_one and after.report.runners - _EXIT_APART
        if is_for_old_failures and run.status is not None and run.status == before.run.status:
            return
        flaw = Flaw("error", f"the check {after.ending}", run.output)
        only_stand_ins = before.report.results and not self._earlier
        failed_for_its_tests = before.report.failures and before.report.runners - _EXIT_APART and not self.set_aside
        was_sound = before.run.passed or before.found_no_tests or only_stand_ins or failed_for_its_tests
        if run.passed or not was_sound or (after.found_no_tests and before.found_no_tests and not due):
            yield Fault(flaw, earlier=before)
        else:
            yield from list(self._that_do_not_build(run.output)) or [Fault(flaw)]

    def _is_idle(self, trial: Trial) -> bool:
        """pytest and unittest say by exit code 5 that they found no test."""
        return trial.found_no_tests and trial.run.status == 5

    def _that_do_not_build(self, output: str) -> Iterator[Fault]:
        """A compiler gives no report, but names the line. One test that does not build should not cost the file."""
        output = re.sub(r"(?m)^warning\b.*\n(.+\n)*", "", output)
        for path, version in self._versions.items():
            name = re.escape(path.rpartition("/")[2])
            for found in re.finditer(rf"(?<![\w.-]){name}[:(]\[?(\d+)[:,]\d+.*", output) if version.new_cases else ():
                for case in [case for case in version.new_cases if int(found[1]) in case.lines]:
                    around = output[max(0, found.start() - 300) : found.end() + 500]
                    yield Fault(Flaw("error", f"the check objects to it: {found[0]}", around), path, case)

    def _never_ran(self, version: Version) -> Iterator[Fault]:
        unseen = [case for case in version.new_cases if (version.path, case) not in self._of_case]
        # Gradle reports a test under its display name.
        unnamed = [each for each, owner in self._others if owner is version and each.place.startswith("*/")]
        if version.earlier is None and sum(each.outcome == "passed" for each in unnamed) >= len(unseen):
            unseen = []
        for case in version.new_cases:
            results = self._of_case.get((version.path, case), [])
            if skipped := next((result for result in results if result.outcome == "skipped"), None):
                yield Fault(Flaw("idle", skipped.message or "it is skipped"), version.path, case)
            elif case in unseen:
                yield Fault(Flaw("idle", "the check never ran it"), version.path, case)

    def _lost(self) -> Iterator[Fault]:
        """The tests that passed before, and now do not run, or expect something else."""
        passed = [result for result in self._earlier if result.outcome == "passed" and result.titles]
        left = Counter((each.place, each.titles[-1:]) for each, _ in self._others if each.outcome == "passed")
        removed = {
            (name.partition("::")[0], re.sub(r"^it ", "", re.split(r"::|\.", name)[-1])) for name in self._removed
        }
        for result in passed:
            place = self._new_names.get(result.place, result.place)
            left[place, result.titles[-1:]] -= 1
            is_meant = any(title in result.titles and result.is_in(path) for path, title in removed)
            if left[place, result.titles[-1:]] < 0 and not is_meant and not self._has_moved(result):
                flaw = Flaw("error", f"{result.name} passed before, and no longer runs")
                yield Fault(flaw, place if place in self._versions else "", is_final=True, subject=result.key)
        for path, version in self._versions.items():
            for case in bent_tests(version):
                was = version.old_cases[case]
                if any(each.case_in(version.change.renamed_from or path, [was]) for each in passed):
                    yield bent(path, case)

    def _has_moved(self, result: Result) -> bool:
        """To another file of the patch, where it counts as new and so must pass."""
        was = [case for each in self._owners(result) if (case := result.case_in(each.path, each.earlier_cases))]
        new = [case for each in self._versions.values() if each.path != result.place for case in each.new_cases]
        return any(case.code == each.code for case in was for each in new)


def bent(path: str, case: Case) -> Fault:
    message = f"it changes what {case.name} expects, which passed. If that is meant, use `apply`"
    return Fault(Flaw("error", message), path, is_final=True)


def _flaw(result: Result, about: str = "") -> Flaw:
    message = about + " ".join(result.message.split())
    return Flaw("assertion" if result.outcome == "failed" else "error", message, f"{message}\n{result.detail}")
