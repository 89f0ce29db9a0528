"""When the check is a linter or a type checker: old findings do not block a patch, and new ones and silencers do."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from local_coding_slm.calls.inputs import plain
from slm_console.running.reports.checkers.checker import Diagnostic
from slm_console.running.reports.checkers.checking import Checked, Checking
from slm_console.running.reports.checkers.table import read_commands
from slm_console.verify.command import shell_script
from slm_console.verify.comparison import Fault
from slm_console.verify.silencing import new_evasion, new_ignoring
from slm_console.verify.trials import Step, Trials
from slm_console.verify.versions import Flaw, Version, Versions


class CheckerVerdict:
    def __init__(self, trials: Trials) -> None:
        self._trials, self.before = trials, cache(lambda step: self.checked({}, step))
        commands = read_commands(trials.check.command)
        checkers = [checker for each in commands for checker in each.checkers]
        self._is_named = any(not each.is_search for each in checkers)
        # After a step that fails, a later one does not run. A search that finds something has not failed.
        self._tells_all = all(each.has_one_step for each in commands) and not any(each.is_search for each in checkers)

    def silencers(self, step: Step, due: Sequence[Version], *, has_tests: bool) -> Iterator[Fault]:
        """Code that only may evade a checker counts where there was a finding to evade."""
        for version in due if self._is_named or not has_tests else ():
            texts = plain(version.earlier or ""), version.plain
            ignoring = new_ignoring(version.path, *texts)
            if version.text is None or not (
                reason := ignoring or (version.earlier and new_evasion(version.path, *texts))
            ):
                continue
            if (ignoring and self._is_named) or any(ignoring or path == version.path for path in self._faulted(step)):
                yield Fault(Flaw("error", f"{reason}. If that is meant, use `apply`"), version.path)

    def new_findings(self, step: Step, versions: Versions, unshown: list[str]) -> list[Fault] | None:
        """For a check that fails with the patch and without it. None if its findings cannot tell."""
        if not self._tells_all or any(each.brings_tests for each in versions.values()):
            return None
        if (before := self.before(step)).failure or not before.findings:
            return None
        if (after := self.checked(versions, step)).failure:
            return None
        names = {each.change.renamed_from: path for path, each in versions.items()}
        old = Counter((names.get(each.path, each.path), likeness(each)) for each in before.findings)
        new = [each for each in after.findings if not _spend(old, (each.path, likeness(each)))]
        # An unknown program may be a test runner, whose failures have places too.
        if not new and not self._is_named and len(after.findings) == len(before.findings):
            return None
        if not new:
            unshown.append(f"Of its {len(before.findings)} earlier findings, {len(after.findings)} are left.")
        places = [(each, f"{each.path}:{each.line}: {each.words}") for each in new]
        return [
            Fault(Flaw("error", f"it brings a new finding: {text}", text), each.path * (each.path in versions))
            for each, text in places
        ]

    def _faulted(self, step: Step) -> set[str]:
        """The files that had a finding before the patch."""
        may_have_any = self._is_named or not self._trials.of({}, step).run.passed
        return {each.path for each in self.before(step).findings} if may_have_any else set()

    def checked(self, versions: Versions, step: Step) -> Checked:
        trials, check = self._trials, self._trials.check
        script, variables = shell_script(step.command, list(map(check.argument, step.paths)))
        trials.count += 1
        checking = Checking(script, trials.runner, check.workspace, check.cwd, check.timeout)
        return checking.run(trials.contents(versions, step), variables)


def likeness(finding: Diagnostic) -> str:
    return " ".join([finding.kind, "".join(character for character in finding.message if not character.isdigit())])


def _spend(counts: Counter[tuple[str, str]], key: tuple[str, str]) -> bool:
    counts[key] -= 1
    return counts[key] >= 0
