"""Recording unittest's results, under its own runner and under those built on it, such as Django's."""

from __future__ import annotations

import inspect
import os
import sys
import traceback
from typing import Any
from unittest.case import SkipTest, TestCase
from unittest.result import TestResult

from slm_results import describe, record, record_python

_runs: list[TestResult] = []


def _note(test: Any, outcome: str, message: str = "", detail: str = "") -> None:
    case = getattr(test, "test_case", test)
    variant = test.id()[len(case.id()) :]
    if not isinstance(case, TestCase) or type(case).__module__.startswith(("unittest.", "doctest")):
        # A module that does not load, a class's set-up, or a doctest.
        record("unittest", message, detail, variant=test.id(), outcome=outcome)
        return
    path = getattr(sys.modules.get(type(case).__module__), "__file__", "") or ""
    code = getattr(inspect.unwrap(getattr(type(case), case._testMethodName, len)), "__code__", None)
    line = code.co_firstlineno if code and os.path.basename(code.co_filename) == os.path.basename(path) else 0
    titles = [*type(case).__qualname__.split("."), case._testMethodName]
    place = {"path": path and os.path.abspath(path), "titles": titles, "variant": variant, "line": line}
    record("unittest", message, detail, outcome=outcome, **place)


def _note_error(test: Any, error: Any) -> None:
    if error:
        said = describe(error[1]).strip().split("\n")
        outcome = "failed" if isinstance(error[1], AssertionError) else "broke"
        # A module that does not load has its whole traceback for a message.
        message = said[-1] if isinstance(error[1], ImportError) else said[0]
        _note(test, outcome, message, "".join(traceback.format_exception(*error)))


def _after(method: str, note: Any) -> None:
    original = getattr(TestResult, method)

    def recording(result: TestResult, *arguments: Any) -> None:
        original(result, *arguments)
        # A test may run tests of its own, and expect them to fail.
        if method == "startTestRun" and not _runs:
            _runs.append(result)
        if _runs and result is _runs[0]:
            note(*arguments)
            if method == "stopTestRun":
                _runs.clear()

    setattr(TestResult, method, recording)


def _refuse_what_is_never_awaited() -> None:
    original = TestCase._callTestMethod  # type: ignore[attr-defined]

    def call(case: TestCase, method: Any) -> None:
        checks = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
        if any(check(method) for check in checks):
            raise SkipTest("a plain TestCase never runs the body of an async test or a generator")
        original(case, method)

    TestCase._callTestMethod = call  # type: ignore[attr-defined]


_refuse_what_is_never_awaited()
_after("startTestRun", lambda: None)
_after("stopTestRun", lambda: record_python("unittest"))
_after("startTest", lambda test: _note(test, "running"))
_after("stopTest", lambda test: _note(test, "waiting"))
_after("addSuccess", lambda test: _note(test, "passed"))
_after("addFailure", _note_error)
_after("addError", _note_error)
_after("addSubTest", lambda _, subtest, error: _note_error(subtest, error))
_after("addSkip", lambda test, reason: _note(test, "skipped", f"it is skipped: {reason}"))
_after("addExpectedFailure", lambda test, _: _note(test, "skipped", "it is expected to fail"))
_after("addUnexpectedSuccess", lambda test: _note(test, "broke", "it is expected to fail, and passed"))
