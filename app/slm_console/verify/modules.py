"""Whether each changed Python module that could be imported still can be. A check may never import it."""

import json
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from local_coding_slm.launcher import shell_line
from slm_console.display import some_of
from slm_console.running.reports.result import Python
from slm_console.verify.comparison import Fault
from slm_console.verify.trials import Trials
from slm_console.verify.versions import Flaw, Versions

_PROGRAM = Path(__file__).parent.parent / "running" / "reports" / "in-check" / "slm_imports.py"
_NOT_MODULES = ("__main__.py", "setup.py")


class ImportCheck:
    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        self._done: dict[object, dict[str, str]] = {}

    def faults(self, versions: Versions, python: Python | None, unshown: list[str]) -> list[Fault]:
        paths = [
            path
            for path, version in versions.items()
            if path.endswith(".py") and None not in (version.text, version.earlier) and not version.is_test
            if not path.endswith(_NOT_MODULES)
        ]
        if not (failing := self._errors(versions, paths, python)):
            return []
        earlier = {path: versions[path].change.renamed_from or path for path in failing}
        before = self._errors({}, list(earlier.values()), python)
        if never := [path for path in failing if earlier[path] in before]:
            reason = before[earlier[never[0]]]
            unshown.append(f"It was not shown that {some_of(never, 3)} can be imported, before or after: {reason}.")
        return [
            Fault(Flaw("error", f"it can no longer be imported: {error}", error), path)
            for path, error in failing.items()
            if path not in never
        ]

    def _errors(self, versions: Versions, paths: Sequence[str], python: Python | None) -> dict[str, str]:
        contents = self._trials.contents(versions)
        key = (tuple(paths), *((path, data) for path, data in contents.items() if path.endswith(".py")))
        if paths and key not in self._done:
            self._trials.tell("Importing the changed modules")
            self._done[key] = self._run(versions, paths, python or Python(self._interpreter(), ()))
        return self._done.get(key, {})

    def _run(self, versions: Versions, paths: Sequence[str], python: Python) -> dict[str, str]:
        trials, runner = self._trials, self._trials.runner
        files = {str(runner.seen_as(trials.check.real(path))): path for path in paths}
        program, order = runner.temp / _PROGRAM.name, runner.temp / "slm-imports.json"
        for each in (program, order):
            each.unlink(missing_ok=True)
        shutil.copyfile(_PROGRAM, program)
        # Importing a script runs it, which only a closed sandbox makes harmless.
        order.write_text(json.dumps([list(files), python.path, runner.is_closed]), encoding="utf-8")
        run = runner.run(
            shell_line([python.executable, str(program), str(order)]),
            files=trials.files(trials.contents(versions)),
            cwd=trials.check.cwd,
            timeout=trials.check.timeout,
        )
        try:
            errors = TypeAdapter(list[str]).validate_json(run.output.strip().rpartition("\n")[2])
            return {path: error for path, error in zip(paths, errors, strict=True) if error}
        except (ValidationError, ValueError):
            return dict.fromkeys(paths, f"Python {run.ending}")

    def _interpreter(self) -> str:
        """Where no test runner has named one."""
        check, inner = self._trials.check, "Scripts/python.exe" if os.name == "nt" else "bin/python"
        own = [folder / name / inner for folder in (check.cwd, check.workspace.root) for name in (".venv", "venv")]
        found = [str(self._trials.runner.seen_as(path)) for path in own if path.exists()]
        return next(iter(found), None) or shutil.which("python") or shutil.which("python3") or sys.executable
