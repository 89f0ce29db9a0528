"""Running a checker. Its silence counts as clean only if it ended as a checker does."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from local_coding_slm.errors import SlmError
from local_coding_slm.workspace.root import Workspace
from slm_console.running.reports.checkers.checker import Diagnostic, Printed
from slm_console.running.reports.checkers.plain import read_findings
from slm_console.running.reports.checkers.table import CHECKERS, CheckCommand, read_commands
from slm_console.running.reports.checkers.tsc import TSC
from slm_console.running.runner import Run, Runner

_MOST_BYTES, _MOST_SHOWN, _LONGEST_MESSAGE = 128 << 20, 20_000, 1000
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_ENDED_FROM_OUTSIDE = (126, 127, 134, 137, 139, 143, 9009)


@dataclass(frozen=True)
class Checked:
    findings: tuple[Diagnostic, ...]
    failure: str
    """How the command ended, if its findings are not to be trusted."""
    output: str
    denied: str
    """What it wanted of the sandbox, and the flag that allows it."""
    rewritten: tuple[str, ...]
    """The files that it changed in its copy, other than by compiling."""


class Checking:
    def __init__(self, command: str, runner: Runner, workspace: Workspace, cwd: Path, timeout: float) -> None:
        self._steps = [_Step(each, runner, workspace, cwd, timeout) for each in read_commands(command)]
        self.workspace = workspace
        self._real = cache(lambda path: workspace.locate(path).real)

    def run(self, contents: Mapping[str, bytes | None], env: Mapping[str, str] = {}) -> Checked:
        files = {self._real(path): data for path, data in contents.items()}
        findings: list[Diagnostic] = []
        rewritten: list[str] = []
        for step in self._steps:
            if (checked := step.run(files, env)).failure:
                return checked
            findings += checked.findings
            rewritten += checked.rewritten
        return replace(checked, findings=tuple(findings), rewritten=tuple(rewritten))


class _Step:
    def __init__(self, command: CheckCommand, runner: Runner, workspace: Workspace, cwd: Path, timeout: float) -> None:
        self.command = command
        self._runner, self._workspace, self._cwd, self._timeout = runner, workspace, cwd, timeout
        self._name = cache(self._name_of)

    def run(self, files: Mapping[Path, bytes | None], env: Mapping[str, str]) -> Checked:
        """The output goes to files, since a run keeps only the ends of its own, and mixes the two streams."""
        streams = [self._runner.temp / f"slm-check.{name}" for name in ("out", "err")]
        for stream in streams:
            stream.unlink(missing_ok=True)
        inner = self.command.script if os.name == "nt" else f"\n{self.command.script}\n"
        variables = {"NO_COLOR": "1", "SLM_CHECK_OUT": str(streams[0]), "SLM_CHECK_ERR": str(streams[1]), **env}
        for checker in () if self.command.is_filtered else CHECKERS:
            variables |= checker.variables
        targets = (
            '>"%SLM_CHECK_OUT%" 2>"%SLM_CHECK_ERR%"' if os.name == "nt" else '>"$SLM_CHECK_OUT" 2>"$SLM_CHECK_ERR"'
        )
        run = self._runner.run(
            f"({inner}) {targets}",
            files=files,
            cwd=self._cwd,
            env=variables,
            timeout=self._timeout,
            limit=lambda _: "limit of 128 MiB of output" * (sum(map(_size, streams)) > _MOST_BYTES),
        )
        output = "\n".join("" if run.stopped_at else _text(stream) for stream in streams)
        findings = tuple(self._read(Printed.of(output)))
        shown = self._runner.mask(f"{run.output}{output}"[-_MOST_SHOWN:]).strip()
        changed = () if TSC in self.command.checkers else run.changed
        rewritten = tuple(filter(None, (self._name(str(self._runner.seen_as(path))) for path in changed)))
        return Checked(findings, self._failure(run, findings, shown), shown, self._runner.denial(shown), rewritten)

    def _read(self, printed: Printed) -> Iterator[Diagnostic]:
        """Any checker may speak, since make or npm hides which. A line that names no file of the project is chatter."""
        named, places = self.command.checkers, set()
        readers = [each.read for each in CHECKERS if each in named or not each.is_search]
        for read in dict.fromkeys([*readers, read_findings]):
            own = set()
            for found in read(printed):
                name = self._name(found.path)
                if (name or (printed.values and read is not read_findings)) and (name, found.line) not in places:
                    own.add((name, found.line))
                    message, advice = (
                        self._runner.mask(each)[:_LONGEST_MESSAGE] for each in (found.message, found.advice)
                    )
                    yield replace(
                        found, path=name or found.path, line=max(1, found.line), message=message, advice=advice
                    )
            places |= own

    def _failure(self, run: Run, findings: tuple[Diagnostic, ...], output: str) -> str:
        last = self.command.last
        if run.status is None or run.status in _ENDED_FROM_OUTSIDE or (last and run.status not in last.statuses):
            return run.ending
        if findings:
            return ""
        if last and last.is_search:
            is_silent = not output or (run.passed and last.name == "ast-grep")
            return "" if is_silent else "printed no line of the form path:line:text"
        return "" if run.passed else f"{run.ending}, and printed no finding that can be read"

    def _name_of(self, printed: str) -> str:
        """In the workspace; empty for what is no file there."""
        for folder in (self._cwd / self.command.folder, self._cwd, self._workspace.root):
            with suppress(SlmError, OSError, ValueError):
                seen = Path(os.path.normpath(self._runner.seen_as(folder) / printed.strip()))
                if (real := self._runner.original(seen)).is_file() or self._runner.in_copy(real).is_file():
                    return self._workspace.locate(str(real)).name
        return ""


def _size(stream: Path) -> int:
    return stream.lstat().st_size if os.path.lexists(stream) else 0


def _text(stream: Path) -> str:
    """The check can write to this folder, so a link there is not followed."""
    is_plain = stream.is_file() and not stream.is_symlink()
    return _COLOUR.sub("", stream.read_text("utf-8", "replace")) if is_plain else ""
