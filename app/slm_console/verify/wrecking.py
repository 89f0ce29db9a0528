"""Where a check gives no report: a test ran if the check fails once that test is made to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from local_coding_slm.languages.cases import Case
from local_coding_slm.languages.wrecking import MARK, with_failing
from slm_console.verify.comparison import Fault, bent
from slm_console.verify.inspection import bent_tests
from slm_console.verify.trials import Step, Trial, Trials
from slm_console.verify.versions import Flaw, Version, Versions

_MOST_SINGLE_TESTS = 30
_NEVER = Flaw("idle", "the check never ran it, or passes even when it fails")


@dataclass(frozen=True)
class Wrecker:
    trials: Trials
    step: Step
    versions: Versions
    """With which the step passes."""

    def faults(self, due: Sequence[Version], unshown: list[str]) -> Iterator[Fault]:
        for version in due:
            if (cases := bent_tests(version)) and self._is_noticed({version.path: cases}):
                yield bent(version.path, cases[0])
        if not (due := [version for version in due if version.brings_tests]):
            return
        is_any_run = self._is_noticed({version.path: version.new_cases for version in due})
        one_by_one = sum(len(each.new_cases) for each in self.versions.values()) <= _MOST_SINGLE_TESTS
        if not one_by_one:
            unshown.append("Each new file of tests was seen to run, but not each test in it.")
        for version in due:
            cases, whole = version.new_cases, Fault(_NEVER, version.path, is_final=True)
            for group in [[case] for case in cases] if one_by_one and cases else [cases]:
                if not (is_any_run and self._is_noticed({version.path: group})):
                    yield from [replace(whole, case=case) for case in group] or [whole]

    def _is_noticed(self, wrecked: Mapping[str, Sequence[Case]]) -> bool:
        if not self._fails(armed := self._with(wrecked, is_armed=True)):
            return False
        # A linter or a formatter objects to the harmless form too.
        return MARK in armed.run.output or not self._fails(self._with(wrecked, is_armed=False))

    def _with(self, wrecked: Mapping[str, Sequence[Case]], *, is_armed: bool) -> Trial:
        contents = {}
        for path, cases in wrecked.items():
            version = self.versions[path]
            contents[path] = version.cut_to(with_failing(path, version.plain, cases, is_armed=is_armed), {}).data
        return self.trials.of(self.versions, self.step, contents)

    def _fails(self, trial: Trial) -> bool:
        sound = self.trials.of(self.versions, self.step)
        return len(trial.report.failures) > len(sound.report.failures) or trial.run.status != sound.run.status
