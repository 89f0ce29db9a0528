"""JUnit's XML, which Maven and Gradle write unasked, and pytest when its plugin cannot get in."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from junitparser import Attr, Error, JUnitXml, JUnitXmlError, Skipped, TestCase

from slm_console.running.reports.result import Outcome, Result

_REPORTS = {
    "pom.xml": ("target/surefire-reports", "target/failsafe-reports"),
    "build.gradle": ("build/test-results/test",),
    "build.gradle.kts": ("build/test-results/test",),
}
_NO_MODULES = {"node_modules", "target", "build", "src", "site-packages"}
_DEEPEST_MODULE = 4
# Some file systems keep times in whole seconds.
_SAME_MOMENT = 1


class _PytestCase(TestCase):
    file = Attr()


def build_folders(root: Path) -> Iterator[Path]:
    """Where the builds in a project leave their reports."""
    for folder, inner, names in os.walk(root):
        is_deep = len(Path(folder).relative_to(root).parts) >= _DEEPEST_MODULE
        inner[:] = [name for name in inner if not (is_deep or name in _NO_MODULES or name.startswith("."))]
        yield from {Path(folder, reports) for name in names for reports in _REPORTS.get(name, ())}


def built_results(folder: Path, since: float) -> Iterator[Result]:
    for path in sorted(folder.glob("TEST-*.xml")):
        if path.lstat().st_mtime >= since - _SAME_MOMENT:
            for case in _cases(path) or ():
                package, _, classes = (case.classname or "").rpartition(".")
                outer, *inner = classes.split("$")
                name, variant = re.split(r"(?=[(\[{])|$", case.name or "", maxsplit=1)
                place = "/".join(filter(None, ["*", *package.split("."), outer]))
                # A fault in a class's set-up has the class's name, or none.
                titles = () if name in ("", case.classname, "initializationError") else (outer, *inner, name)
                yield _result(case, place, titles, variant)


def pytest_results(path: Path) -> list[Result] | None:
    if (cases := _cases(path)) is None:
        return None
    results = []
    for case in cases:
        file = str(_PytestCase.fromelem(case).file or "")  # type: ignore[no-untyped-call]
        name, bracket, row = (case.name or "").partition("[")
        classes = (case.classname or "").rpartition(Path(file).stem)[2].split(".")[1:]
        results.append(_result(case, file, (*classes, name) if case.classname else (), bracket + row))
    return results


def _cases(path: Path) -> list[TestCase] | None:
    with suppress(OSError, SyntaxError, JUnitXmlError):
        if path.is_file() and not path.is_symlink():
            return [case for suite in JUnitXml.fromfile(str(path)) for case in suite]
    return None


def _result(case: TestCase, place: str, titles: tuple[str, ...], variant: str) -> Result:
    if not case.result:
        return Result(place, titles, "passed", variant)
    first = case.result[0]
    message, detail = first.message or first.type or "", first.text or ""
    # pytest calls every exception in a test a failure.
    is_other_error = place.endswith(".py") and not re.match(r"assert|Assert|Failed", message)
    outcome: Outcome = "broke" if isinstance(first, Error) or is_other_error else "failed"
    return Result(place, titles, "skipped" if isinstance(first, Skipped) else outcome, variant, 0, message, detail)
