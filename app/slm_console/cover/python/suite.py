"""A project's Python tests: how they run, and what they cover."""

import os
import posixpath
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import TypeAdapter

from local_coding_slm.calls.inputs import Source
from slm_console.cover.language import Coverage, Project, Unusable
from slm_console.cover.python.branches import Branches
from slm_console.cover.python.checkers import Checkers
from slm_console.cover.python.layout import Layout
from slm_console.cover.python.own_calls import OwnCalls
from slm_console.cover.python.recorder.messages import Arc
from slm_console.cover.python.recording import Interpreter, last_words
from slm_console.cover.python.subject import PythonSubject, Setting
from slm_console.running.reports.recording import Recording
from slm_console.running.runner import Runner
from slm_console.running.watching import Watch

_HERE = Path(__file__).parent
_SUITE_SECONDS = 1800
_ARCS = TypeAdapter(dict[str, list[Arc]])
# It shows that the runner looks in the tests' folder, and what is on the path there.
_PROBE = "import unittest\n\n\nclass TestProbe(unittest.TestCase):\n    def test_probe(self):\n        pass\n"


class PythonSuite:
    def __init__(self, project: Project, sources: Sequence[Source]) -> None:
        if os.name == "nt":
            raise Unusable("`cover` for Python needs Linux or macOS. On Windows, run it in WSL.")
        self._project, self._layout = project, Layout(project)
        self._branches: dict[str, Branches] = {}
        self._unparsed: dict[str, Unusable] = {}
        for source in sources:
            try:
                self._branches[source.path] = Branches(source.text)
            except Unusable as reason:
                self._unparsed[source.path] = reason
        self._reached: dict[str, set[Arc]] = {}
        self._setting: Setting | None = None

    def measure(self, files: Mapping[str, str]) -> Mapping[str, Coverage]:
        layout = self._layout
        probe = {} if files else {posixpath.join(layout.folder, "test_slm_probe_test.py"): _PROBE}
        contents = {layout.root / path: text.encode() for path, text in {**files, **probe}.items()}
        with self._project.runners.borrowed() as runner:
            watch = self._watch(runner)
            variables = dict(watch.variables)
            if "--cov" in layout.settings + layout.command:
                # pytest-cov would take the tracer's place.
                variables["PYTEST_ADDOPTS"] = f"{runner.environ.get('PYTEST_ADDOPTS', '')} --no-cov"
            run, report = Recording(runner, self._project.workspace).run(
                layout.command, files=contents, cwd=layout.root, env=variables, timeout=_SUITE_SECONDS
            )
            if report.python is None or run.status is None:
                what = run.ending if not run.passed else "ran neither pytest nor unittest"
                raise Unusable(
                    f"`{layout.command}` {what}. {run.denied or last_words(run.output)} Give another with --run."
                )
            arcs = self._arcs_in(watch)
            interpreter = Interpreter.of(report.python, runner, layout.root)
        reached = {path: branches.reached(arcs.get(path, ())) for path, branches in self._branches.items()}
        if self._setting is None:
            self._reached, uses_pytest = reached, "unittest" not in report.runners or "pytest" in report.runners
            checkers = Checkers(layout, self._project.runners)
            self._setting = Setting(layout, self._project.runners, interpreter, OwnCalls(layout), checkers, uses_pytest)
        return {path: branches.coverage(reached[path]) for path, branches in self._branches.items()}

    def subject(self, source: Source, coverage: Coverage | None) -> PythonSubject:
        if source.path in self._unparsed or self._setting is None:
            raise self._unparsed[source.path]
        return PythonSubject(self._setting, source, self._branches[source.path], self._reached[source.path])

    def check(self, test_paths: Sequence[str]) -> str:
        return self._layout.command

    def _watch(self, runner: Runner) -> Watch:
        sources = {path: self._project.workspace.locate(path).real for path in self._branches}
        return Watch(runner, sources, _HERE / "in-check" / "arcs.py", slm_tracing=_HERE / "recorder" / "tracing.py")

    def _arcs_in(self, watch: Watch) -> dict[str, list[Arc]]:
        arcs: dict[str, list[Arc]] = {}
        for path, more in (each for notes in watch.notes(_ARCS) for each in notes.items()):
            arcs.setdefault(path, []).extend(more)
        return arcs
