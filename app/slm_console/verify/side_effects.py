"""What new tests did to the copy, and so would do to the project each time that its tests are run."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from slm_console.display import some_of
from slm_console.running.reports.result import is_built_from
from slm_console.verify.comparison import Fault
from slm_console.verify.trials import Step, Trials
from slm_console.verify.versions import Flaw, Versions


def side_effects(trials: Trials, step: Step, versions: Versions, unshown: list[str]) -> list[Fault]:
    after = trials.of(versions, step)
    changed, created = _names(trials, after.run.changed), _names(trials, after.run.created)
    if rewritten := sorted(changed & versions.keys()):
        unshown.append(f"The check rewrote {some_of(rewritten, 3)} in its copy; the project has the patch's own text.")
    code = {path: version for path, version in versions.items() if not version.is_test}
    if len(code) == len(versions) or not (created or changed - versions.keys()):
        return []
    usual = trials.of(code, step).run
    unusual = changed - _names(trials, usual.changed) - (versions.keys() - code.keys())
    if harmed := sorted(name for name in unusual if not _is_built(name, versions)):
        return [Fault(Flaw("error", f"a new test changes or deletes {some_of(harmed, 3)}"), is_final=True)]
    if left := sorted(created - _names(trials, usual.created)):
        again = trials.of(versions, replace(step, is_twice=True))
        known = {result.key for result in after.report.failures}
        if again.run.status != after.run.status or any(each.key not in known for each in again.report.failures):
            flaw = Flaw("error", f"a new test leaves {some_of(left, 3)} behind, and the next run then fails")
            return [Fault(flaw, is_final=True)]
    return []


def _is_built(name: str, versions: Versions) -> bool:
    """The compiler writes these because the tests' text is new, and not because they ran."""
    return name.endswith(".tsbuildinfo") or any(is_built_from(name, path) for path in versions)


def _names(trials: Trials, paths: Iterable[Path]) -> set[str]:
    """Less those of tools, such as .coverage."""
    folders = trials.check.workspace.folders.items()
    names = {
        prefix + path.relative_to(root).as_posix()
        for path in paths
        for prefix, root in folders
        if path.is_relative_to(root)
    }
    return {name for name in names if name.endswith(".env") or "/." not in f"/{name}"}
