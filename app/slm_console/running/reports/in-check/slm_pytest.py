"""The plugin for pytest. Under xdist, each worker records the tests that it runs.

PYTEST_DONT_REWRITE: it has no assertion, and would be rewritten at every run.
"""

from __future__ import annotations

import gc
import os
from collections.abc import Generator
from typing import Any

import pytest
from slm_results import describe, record, record_python

# A process that a test starts may not be able to import this.
os.environ["PYTEST_PLUGINS"] = os.environ.get("PYTEST_PLUGINS", "").partition(",")[2]
# pytest ends with several full collections, which need not search its own modules. The project's come later.
gc.freeze()

_WORST_FIRST = ("failed", "broke", "skipped", "passed")


def pytest_configure(config: Any) -> None:
    # A test that failed before the patch must not keep the others from running.
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True
    config.pluginmanager.register(_Recorder(), "slm-recorder")


class _Recorder:
    def __init__(self) -> None:
        self._error: BaseException | None = None
        self._phases: list[tuple[str, str, str]] | None = None
        self._failures = 0

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        path = _path_of(collector)
        is_file = isinstance(collector, pytest.File)
        if is_file:
            record("pytest", path=path, outcome="running")
        report = (yield).get_result()
        if report.failed:
            errors = [line[1:].strip() for line in report.longreprtext.split("\n") if line.startswith("E ")]
            record("pytest", (errors or [report.longreprtext])[-1], report.longreprtext, path=path, outcome="broke")
        elif is_file:
            record("pytest", "it is skipped", path=path, outcome="skipped" if report.skipped else "waiting")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        name, bracket, row = item.name.partition("[")
        classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
        file, line, _ = item.location
        is_its_own = line is not None and os.path.basename(file) == os.path.basename(_path_of(item))
        test = {"path": _path_of(item), "titles": [*classes, name], "variant": bracket + row}
        test["line"] = line + 1 if is_its_own else 0
        record("pytest", "", "", outcome="running", **test)
        self._phases = []
        yield
        phases, self._phases = self._phases, None
        if phases:
            outcome, message, detail = min(phases, key=lambda phase: _WORST_FIRST.index(phase[0]))
            record("pytest", message, detail, outcome=outcome, **test)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        yield
        self._error = call.excinfo.value if call.excinfo else None

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._failures += report.failed
        if self._phases is None:
            return
        if report.failed:
            error = self._error
            is_assertion = report.when == "call" and isinstance(error, (AssertionError, pytest.fail.Exception))
            said = (str(error) if is_assertion else describe(error)) if error else ""
            outcome = "failed" if is_assertion else "broke"
            self._phases.append((outcome, said or report.longreprtext[-200:], report.longreprtext))
        elif hasattr(report, "wasxfail"):
            self._phases.append(("skipped", "it is expected to fail", ""))
        elif report.skipped:
            self._phases.append(("skipped", f"it is skipped: {self._error or ''}".rstrip(": "), ""))
        elif report.passed and report.when == "call":
            self._phases.append(("passed", "", ""))

    def pytest_collectreport(self, report: Any) -> None:
        self._failures += report.failed

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        if exitstatus in (0, 1, 5):
            record_python("pytest")
        # The records judge the tests, so what follows in the command still runs. A bound on coverage counts apart.
        if session.exitstatus == 1 and 0 < session.testsfailed <= self._failures:
            session.exitstatus = 0


def _path_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)
