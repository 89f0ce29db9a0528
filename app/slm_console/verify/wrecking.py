"""Where a check gives no report: a test ran if the check fails once that test is made to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from local_coding_slm.languages.cases import Case
from local_coding_slm.languages.wrecking import MARK, with_failing
from slm_console.verify.comparison import Fault
from slm_console.verify.trials import Step, Trials
from slm_console.verify.versions import Flaw, Version, Versions

_MOST_SINGLE_TESTS = 30
_NEVER = Flaw("idle", "the check never ran it, or passes even when it fails")


def never_run(
    trials: Trials, step: Step, due: Sequence[Version], versions: Versions, unshown: list[str]
) -> list[Fault]:
    sound = trials.of(versions, step)

    def is_noticed(wrecked: Mapping[str, Sequence[Case]]) -> bool:
        def fails(is_armed: bool) -> tuple[bool, str]:
            texts = {p: with_failing(p, versions[p].plain, cases, is_armed=is_armed) for p, cases in wrecked.items()}
            trial = trials.of(versions, step, {path: versions[path].cut_to(texts[path], {}).data for path in texts})
            is_worse = len(trial.report.failures) > len(sound.report.failures)
            return is_worse or trial.run.status != sound.run.status, trial.run.output

        has_failed, output = fails(True)
        # A linter or a formatter objects to the harmless form too.
        return has_failed and (MARK in output or not fails(False)[0])

    if not due:
        return []
    is_any_run = is_noticed({version.path: version.new_cases for version in due})
    one_by_one = sum(len(each.new_cases) for each in versions.values()) <= _MOST_SINGLE_TESTS
    faults = []
    for version in due:
        cases = version.new_cases
        for group in [[case] for case in cases] if one_by_one and cases else [cases]:
            if not (is_any_run and is_noticed({version.path: group})):
                whole = Fault(_NEVER, version.path, is_final=True)
                faults += [replace(whole, case=case) for case in group] or [whole]
    if not one_by_one:
        unshown.append("The check gives no report on single tests. Each new file was seen to run, but not each test.")
    return faults
