"""A project's JavaScript and TypeScript tests, and what they cover."""

import json
import os
import shutil
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from local_coding_slm.calls.inputs import Source
from local_coding_slm.jobs.plan import target_of
from local_coding_slm.languages.document import document_of
from local_coding_slm.languages.script_probes import Probed, probed
from local_coding_slm.languages.table import SCRIPTS, is_test_file, language_of
from local_coding_slm.workspace.expansion import expand
from slm_console.cover.language import Coverage, Project, Unusable
from slm_console.cover.scripts.layout import Layout
from slm_console.cover.scripts.package import package_at, package_folder, quoted
from slm_console.cover.scripts.recording import last_words, with_counter
from slm_console.cover.scripts.subject import ScriptSubject

_MOST_LISTED = 100_000
# Each probe is written down once in a process, as it is first hit, since no runner tells a module that it is ending.
_TO_A_FILE = """const seen = (__slm.seen ??= new Set());
  if (!seen.has(number)) seen.add(number), process.getBuiltinModule("fs").appendFileSync(%s, `%d ${number}\\n`);
  return arguments.length > 1 && arguments[1];"""
_NODE_IS_NEW_ENOUGH = 'node -e "process.exit(process.getBuiltinModule ? 0 : 1)"'


class ScriptSuite:
    def __init__(self, project: Project, sources: Sequence[Source]) -> None:
        self._project, self._workspace = project, project.workspace
        self._probed: dict[str, Probed] = {}
        self._layouts: dict[Path, Layout] = {}
        self._obstacles: dict[str, str] = {}
        self._reached: dict[str, set[int]] = {}
        self._served_by: dict[str, Layout] = {}
        if shutil.which("node") is None:
            raise Unusable("JavaScript's tests need Node.js, and `node` is not on the PATH. Install it first.")
        for source in sources:
            try:
                self._served_by[source.path] = self._layout_of(source.path)
                self._probed[source.path] = _probed(source)
            except Unusable as reason:
                self._obstacles[source.path] = str(reason)
        if not self._probed:
            raise Unusable(next(iter(self._obstacles.values())))

    def measure(self, files: Mapping[str, str]) -> Mapping[str, Coverage]:
        paths = list(self._probed)
        reached: dict[str, set[int]] = {path: set() for path in paths}
        with self._project.runners.borrowed() as runner:
            if not self._reached and not runner.run(_NODE_IS_NEW_ENOUGH).passed:
                raise Unusable("cover needs Node.js 20.16, 22.3 or later. Put a newer `node` first on the PATH.")
            (hits := runner.temp / "hits").write_bytes(b"")
            counting = {
                path: with_counter(self._probed[path], _TO_A_FILE % (json.dumps(str(hits)), index))
                for index, path in enumerate(paths)
            }
            given = {self._real(path): text.encode() for path, text in {**counting, **files}.items()}
            run = runner.run(self.check(list(files)), files=given)
            if run.status is None or run.stopped_at:
                raise Unusable(f"The project's tests {run.ending}: {last_words(run)} Name a quicker check in --run.")
            for index, _, number in (line.partition(" ") for line in hits.read_text(errors="replace").splitlines()):
                if index.isdecimal() and number.isdecimal() and int(index) < len(paths):
                    reached[paths[int(index)]].add(int(number))
        self._reached = self._reached or reached
        return {path: _coverage(self._probed[path], reached[path]) for path in paths}

    def subject(self, source: Source, coverage: Coverage | None) -> ScriptSubject:
        if source.path in self._obstacles:
            raise Unusable(self._obstacles[source.path])
        layout, template = self._served_by[source.path], self._project.target
        target = target_of(self._workspace, source.path, template) if template else ""
        subject = ScriptSubject(
            self._project, layout, source, self._probed[source.path], self._reached[source.path], target
        )
        self._served_by[subject.test_path] = layout
        return subject

    def check(self, test_paths: Sequence[str]) -> str:
        if self._project.command and "{file}" not in self._project.command:
            return self._project.command
        commands = []
        for folder, layout in self._layouts.items():
            command = layout.package.command(
                [self._real(path) for path in test_paths if self._served_by[path] is layout]
            )
            below = os.path.relpath(folder, self._workspace.root)
            commands.append(command if below == "." else f"(cd {quoted([below])} && {command})")
        return "; ".join(commands)

    def _real(self, path: str) -> Path:
        return Path(self._workspace.locate(path).real)

    def _layout_of(self, path: str) -> Layout:
        root = next(
            folder for folder in reversed(self._workspace.folders.values()) if self._real(path).is_relative_to(folder)
        )
        if (folder := package_folder(self._real(path), root)) not in self._layouts:
            home = "" if folder == self._workspace.root else self._workspace.locate(str(folder)).name
            tests = [test for test in self._tests if package_folder(self._real(test), root) == folder]
            self._layouts[folder] = Layout(self._workspace, package_at(folder, self._project.command), home, tests)
        return self._layouts[folder]

    @cached_property
    def _tests(self) -> list[str]:
        scripts = (path for path in expand(self._workspace, ["."], _MOST_LISTED) if language_of(path) in SCRIPTS)
        # Those that are named as tests come first, ahead of a test folder's fixtures.
        return sorted(filter(is_test_file, scripts), key=lambda path: not is_test_file(Path(path).name))


def _probed(source: Source) -> Probed:
    if (document := document_of(source.path, source.text)) is None:
        raise Unusable("It is minified. Name the source that it was built from.")
    if document.faults:
        raise Unusable(f"Line {document.line_at(document.faults[0])} cannot be parsed. Mend it, and run this again.")
    return probed(document.language, source.path, source.text)


def _coverage(file: Probed, reached: set[int]) -> Coverage:
    lines: dict[int, bool] = {}
    branches: dict[int, tuple[int, int]] = {}
    for number, probe in enumerate(file.probes):
        if probe.kind == "statement":
            lines[probe.line] = lines.get(probe.line, False) or number in reached
        elif probe.kind == "branch":
            taken, ways = branches.get(probe.line, (0, 0))
            branches[probe.line] = taken + (number in reached), ways + 1
    return Coverage(lines, branches)
