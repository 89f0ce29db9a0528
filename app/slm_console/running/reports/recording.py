"""Running a command so that its test runners write down their results.

The command is the user's own, and may reach its runner through make, npm or a pipe. So the programs of `in-check`
get in through the environment. Each process writes lines of JSON to a file of its own.

Options that stop at the first failure are turned off, so that a test that was red before hides no other. pytest, Go
and cargo also exit with 0 over a failing test, which the report has, so that the rest of `pytest && mypy .` runs.
"""

import json
import os
import platform
import shlex
import shutil
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from local_coding_slm.errors import SlmError
from local_coding_slm.workspace.root import Workspace
from slm_console.running.reports.junit import build_folders, built_results, pytest_results
from slm_console.running.reports.result import Outcome, Python, Report, Result
from slm_console.running.runner import Run, Runner

_PROGRAMS = Path(__file__).with_name("in-check")
_LONGEST_LINE = 100_000
_RUST_SYSTEMS = ("UNKNOWN_LINUX_GNU", "UNKNOWN_LINUX_MUSL", "APPLE_DARWIN", "PC_WINDOWS_MSVC", "PC_WINDOWS_GNU")


class _Line(BaseModel):
    runner: str
    outcome: Outcome | Literal["running", "waiting"] | None = None
    path: str = ""
    titles: tuple[str, ...] = ()
    variant: str = ""
    line: int = 0
    message: str = ""
    detail: str = ""
    python: Python | None = None


class Recording:
    def __init__(self, runner: Runner, workspace: Workspace) -> None:
        self.runner, self._workspace = runner, workspace
        self._programs, self._results = runner.temp / "slm-programs", runner.temp / "slm-results"
        self._built = [folder for root in workspace.folders.values() for folder in build_folders(root)]
        self._place = cache(self._place_of)

    def run(
        self, script: str, *, files: Mapping[Path, bytes | None], cwd: Path, env: Mapping[str, str], timeout: float
    ) -> tuple[Run, Report]:
        variables = self._prepare(script, {**self.runner.environ, **env})
        began = time.time()
        run = self.runner.run(script, files=files, cwd=cwd, env={**env, **variables}, timeout=timeout)
        lines = list(self._lines())
        results, runners = list(self._results_of(lines, run)), {line.runner for line in lines}
        if "pytest" not in runners and (found := pytest_results(self._results / "pytest.xml")) is not None:
            runners.add("junitxml")
            results += [self._masked(result, self._pytest_place(result.place, cwd)) for result in found]
        if built := [result for folder in self._built for result in built_results(self.runner.in_copy(folder), began)]:
            runners.add("junit")
            results += [self._masked(result, result.place) for result in built]
        python = next((line.python for line in lines if line.python), None)
        return run, Report(frozenset(runners), tuple(results), python)

    def _prepare(self, script: str, environ: Mapping[str, str]) -> dict[str, str]:
        """Afresh for each run, since the last one could write here."""
        for folder in (self._programs, self._results):
            if folder.is_symlink() or folder.is_file():
                folder.unlink()
            shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(_PROGRAMS, self._programs, ignore=shutil.ignore_patterns("__pycache__"))
        self._results.mkdir()

        def before(name: str, value: object, separator: str = " ") -> dict[str, str]:
            return {name: separator.join(filter(None, [str(value), environ.get(name)]))}

        preload = f"--require {json.dumps(str(self._programs / 'preload.cjs'), ensure_ascii=False)}"
        variables = {"SLM_RESULTS": str(self._results), "PYTEST_CURRENT_TEST": ""}
        variables |= before("PYTHONPATH", self._programs, os.pathsep) | before("NODE_OPTIONS", preload)
        if "no:junitxml" not in script:
            # For a command that sets its own PYTHONPATH. Otherwise sitecustomize.py takes this out again.
            spare = shlex.join([f"--junitxml={self._results / 'pytest.xml'}", "-o", "junit_family=xunit1"])
            variables |= {"SLM_SPARE_REPORT": spare} | before("PYTEST_ADDOPTS", spare)
        if os.name != "nt" and (node := shutil.which("node", path=environ.get("PATH"))):
            # Many scripts for Jest set their own NODE_OPTIONS.
            self._script("bin/node", f'NODE_OPTIONS={shlex.quote(preload)}" $NODE_OPTIONS" exec {shlex.quote(node)}')
            variables |= before("PATH", self._programs / "bin", os.pathsep)
        if " " not in str(self._programs):
            variables |= before("GOFLAGS", f"-exec={self._wrapper('slm_go')}")
            machine = {"AMD64": "X86_64", "ARM64": "AARCH64"}.get(name := platform.machine().upper(), name)
            cargo = str(self._wrapper("slm_cargo"))
            variables |= {f"CARGO_TARGET_{machine}_{system}_RUNNER": cargo for system in _RUST_SYSTEMS}
        return variables

    def _wrapper(self, program: str) -> Path:
        words = [os.path.realpath(sys.executable), "-ESB", str(self._programs / f"{program}.py")]
        if os.name != "nt":
            return self._script(program, f"exec {shlex.join(words)}")
        (path := self._programs / f"{program}.bat").write_text(f'@"{words[0]}" -ESB "{words[2]}" %*\n')
        return path

    def _script(self, name: str, command: str) -> Path:
        (path := self._programs / name).parent.mkdir(exist_ok=True)
        path.write_text(f'#!/bin/sh\n{command} "$@"\n', encoding="utf-8")
        path.chmod(0o700)
        return path

    def _lines(self) -> Iterator[_Line]:
        for path in sorted(self._results.glob("*.jsonl")):
            if path.is_file() and not path.is_symlink():
                with path.open("rb") as stream:
                    while line := stream.readline(_LONGEST_LINE):
                        with suppress(ValidationError):
                            yield _Line.model_validate_json(line)

    def _results_of(self, lines: list[_Line], run: Run) -> Iterator[Result]:
        unfinished: dict[object, _Line] = {}
        for line in lines:
            key = (line.path, line.titles, line.variant)
            unfinished.pop(key, None)
            if line.outcome == "running":
                unfinished[key] = line
            elif line.outcome not in (None, "waiting"):
                result = Result("", line.titles, line.outcome, line.variant, line.line, line.message, line.detail)
                yield self._masked(result, self._place(line.path))
        said = "the run ended in the middle of it" if run.status is not None else f"it {run.ending}"
        for line in unfinished.values():
            yield Result(self._place(line.path), line.titles, "broke", line.variant, line.line, said)

    def _masked(self, result: Result, place: str) -> Result:
        mask = self.runner.mask
        titles, variant = tuple(map(mask, result.titles)), mask(result.variant)
        return Result(place, titles, result.outcome, variant, result.line, mask(result.message), mask(result.detail))

    def _place_of(self, seen: str) -> str:
        with suppress(SlmError, OSError, ValueError):
            if seen:
                return self._workspace.locate(str(self.runner.original(Path(seen)))).name + "/" * seen.endswith("/")
        return ""

    def _pytest_place(self, name: str, cwd: Path) -> str:
        """Its names start at its own root folder, which is the one with its settings."""
        folder = next((each for each in (cwd, *cwd.parents) if self._has(each / name)), cwd)
        return self._place(str(self.runner.seen_as(folder / name)))

    def _has(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._workspace.folders.values())) and self.runner.in_copy(path).exists()
