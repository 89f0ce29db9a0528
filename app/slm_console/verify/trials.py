"""Running the check on a choice of the patch's files. No choice is run twice."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from local_coding_slm.patches.transaction import Contents
from local_coding_slm.workspace.root import Workspace
from slm_console.running.reports.recording import Recording
from slm_console.running.reports.result import Report
from slm_console.running.runner import Run, Runner
from slm_console.verify.command import FILE, as_argument, needs, shell_script
from slm_console.verify.versions import Versions, live


@dataclass(frozen=True)
class Step:
    """One way to call the check."""

    command: str
    paths: tuple[str, ...] = ()
    """Those that stand for {file}."""
    is_twice: bool = False


@dataclass(frozen=True)
class Trial:
    run: Run
    report: Report

    @property
    def found_no_tests(self) -> bool:
        return bool(self.report.runners) and not self.report.results and self.run.status is not None

    @property
    def ending(self) -> str:
        if self.run.passed and self.report.failures:
            return "passed no test"
        return "found no tests" if self.found_no_tests and self.run.status in (0, 5) else self.run.ending


@dataclass(frozen=True)
class Check:
    command: str
    workspace: Workspace
    cwd: Path
    timeout: float

    @property
    def is_per_file(self) -> bool:
        return FILE in self.command

    def real(self, path: str) -> Path:
        return self.workspace.locate(path).real

    def argument(self, path: str) -> str:
        return as_argument(self.real(path), self.cwd)


class Trials:
    def __init__(self, check: Check, runner: Runner, originals: Contents, tell: Callable[[str], None]) -> None:
        self.check, self.runner, self.originals, self.tell = check, runner, originals, tell
        self.count = 0
        self.denial = ""
        """What a run wanted of the sandbox, and the flag that allows it."""
        self._recording, self._timeout = Recording(runner, check.workspace), check.timeout
        self._done: dict[object, Trial] = {}
        self._needed = {path for path, data in originals.items() if data is None and self._is_needed(path)}

    def of(self, versions: Versions, step: Step, instead: Contents | None = None) -> Trial:
        """`instead` gives some files other contents for this run."""
        contents = self.contents(versions, step) | dict(instead or {})
        # One file's check may depend on any of the code, but not on other files of tests.
        others = {path for path, each in versions.items() if each.promises_tests} if len(step.paths) == 1 else set()
        seen = {path: data for path, data in contents.items() if path in step.paths or path not in others}
        key = (step, frozenset((path, data) for path, data in seen.items() if data is not None))
        if key not in self._done:
            named = f"Checking {step.paths[0]}" if len(step.paths) == 1 else ""
            self.tell(named or f"Checking with {len(live(versions))} of {len(self.originals)} files in")
            self._done[key] = self.run(contents, step, self._timeout)
            self._shorten_after(self._done[key])
        return self._done[key]

    def run(self, contents: Contents, step: Step, timeout: float) -> Trial:
        script, variables = shell_script(step.command, list(map(self.check.argument, step.paths)))
        if step.is_twice:
            script = f"({script}) & ({script})" if os.name == "nt" else f"(\n{script}\n)\n(\n{script}\n)"
        self.count += 1
        files, cwd = self.files(contents), self.check.cwd
        run, report = self._recording.run(script, files=files, cwd=cwd, env=variables, timeout=timeout)
        said = "\n".join(f"{result.message}\n{result.detail}" for result in report.failures[:100])
        self.denial = self.denial or run.denied or self.runner.denial(said)
        return Trial(run, report)

    def files(self, contents: Contents) -> Mapping[Path, bytes | None]:
        return {self.check.real(path): data for path, data in contents.items()}

    def contents(self, versions: Versions, step: Step | None = None) -> dict[str, bytes | None]:
        """A new file that the command names is left empty while it is out, so that the command can still start."""
        named: Sequence[str] = [*self._needed, *step.paths] if step else ()
        empty = {path: b"" for path in named if self.originals.get(path, b"") is None}
        return {**self.originals, **empty, **{path: version.data for path, version in live(versions).items()}}

    def _shorten_after(self, trial: Trial) -> None:
        """Each further run that hangs would otherwise cost the whole limit."""
        ended = [each.run.seconds for each in self._done.values() if each.run.status is not None]
        if trial.run.status is None and ended:
            self._timeout = min(self._timeout, round(60 + 10 * max(ended)))

    def _is_needed(self, path: str) -> bool:
        real = self.check.real(path)
        return needs(self.check.command, self.check.cwd, real, [each for each in real.parents if not each.exists()])
