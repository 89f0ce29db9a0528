"""Scores tests with coverage.py and with mutmut's bugs. It shares no code with `cover`.

Arguments: the order (JSON) and the file for the result. It changes the project, so it runs on a copy.
"""

import ast
import contextlib
import importlib.util
import json
import os
import random
import resource
import signal
import sys
import tempfile
import time
from pathlib import Path

import coverage
import mutmut
import pytest

WALL_SECONDS = 300
MEMORY = 4 << 30


class Watcher:
    """A pytest plugin that runs the chosen tests and notes how each ends."""

    def __init__(self, chosen, on_test=lambda name: None):
        self.chosen, self.on_test, self.ends = chosen, on_test, {}

    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if self.chosen is None or item.nodeid in self.chosen]

    def pytest_runtest_logstart(self, nodeid):
        self.on_test(nodeid)

    def pytest_runtest_logreport(self, report):
        if not report.passed:
            self.ends[report.nodeid] = "xfailed" if hasattr(report, "wasxfail") else report.outcome
        elif report.when == "call":
            self.ends[report.nodeid] = "passed"


def run_pytest(paths, watcher, *flags):
    quiet = ["-q", "--tb=no", "--assert=plain", "-p", "no:cacheprovider", "--rootdir=."]
    return int(pytest.main([*quiet, *flags, *paths], plugins=[watcher]))


def forked(work, cpu_seconds=120):
    """What `work` returns in a process of its own, or None if it hangs or dies."""
    with tempfile.TemporaryFile("w+") as result:
        if (child := os.fork()) == 0:
            with contextlib.suppress(BaseException):
                os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
                resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
                resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
                signal.alarm(WALL_SECONDS)
                json.dump(work(), result)
                result.flush()
            os._exit(0)
        os.waitpid(child, 0)
        result.seek(0)
        return json.loads(result.read() or "null")


def ends_of(paths):
    watcher = Watcher(None)
    run_pytest(paths, watcher, "--continue-on-collection-errors")
    return watcher.ends


def files_of(tests):
    return sorted({name.partition("::")[0] for name in tests})


def measured(tests, sources):
    meter = coverage.Coverage(data_file=None, branch=True, include=sources, config_file=False)
    meter.start()
    if tests:
        run_pytest(files_of(tests), Watcher(set(tests), meter.switch_context))
    meter.stop()
    with tempfile.NamedTemporaryFile() as report:
        meter.json_report(sources, outfile=report.name, show_contexts=True)
        return {"files": json.load(report)["files"], "cpu": time.process_time()}


def planted_bugs(path, count):
    """The same sample for every set of tests: bugs in the bodies of functions, each with its function's lines."""
    source = Path(path).read_text()
    functions = [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)]
    places = mutmut.list_mutations(mutmut.Context(source=source, filename=path))
    random.Random(path).shuffle(places)
    for place in places:
        line = place.line_number + 1
        around = [range(f.body[0].lineno, f.end_lineno + 1) for f in functions]
        if count and (spans := [span for span in around if line in span]):
            text, _ = mutmut.mutate(mutmut.Context(source=source, filename=path, mutation_id=place))
            with contextlib.suppress(SyntaxError):
                ast.parse(text)
                count -= 1
                yield line, max(spans, key=len), text


def put(path, text):
    Path(path).write_text(text)
    Path(importlib.util.cache_from_source(path)).unlink(missing_ok=True)


def is_caught(path, text, tests, cpu_seconds):
    if not tests:
        return False
    source = Path(path).read_text()
    put(path, text)
    status = forked(lambda: run_pytest(files_of(tests), Watcher(set(tests)), "-x"), cpu_seconds)
    put(path, source)
    return status != 0


def score_module(path, report, cpu_seconds, count):
    contexts = {int(line): set(names) for line, names in report["contexts"].items()}
    reaching = set().union(*contexts.values()) - {""}
    if is_caught(path, Path(path).read_text(), reaching, cpu_seconds):
        raise SystemExit(f"The tests of {path} fail with no bug planted.")
    bugs = []
    for line, span, text in planted_bugs(path, count):
        tests = set().union(*(contexts.get(number, ()) for number in span))
        # What runs on import can reach any test.
        caught = is_caught(path, text, reaching if "" in tests else tests, cpu_seconds)
        bugs.append({"line": line, "now": text.splitlines()[line - 1].strip(), "text": text, "caught": caught})
    summary = report["summary"]
    return {
        "lines": [summary["covered_lines"], summary["num_statements"]],
        "branches": [summary["covered_branches"], summary["num_branches"]],
        "missing_lines": report["missing_lines"],
        "missing_branches": report["missing_branches"],
        "tests": sorted(reaching),
        "bugs": bugs,
    }


def score_suite(suite, order):
    ends = forked(lambda: ends_of(suite["paths"])) or {}
    tests = [name for name, end in ends.items() if end in order["counted"]]
    measure = forked(lambda: measured(tests, suite["sources"]))
    cpu_seconds = int(3 * measure["cpu"]) + 2
    modules = {
        path: score_module(path, measure["files"][path], cpu_seconds, order["bugs"]) for path in suite["sources"]
    }
    return {"kept": tests, "left_out": len(ends) - len(tests), "modules": modules}


if __name__ == "__main__":
    order = json.loads(Path(sys.argv[1]).read_text())
    Path(sys.argv[2]).write_text(json.dumps([score_suite(suite, order) for suite in order["suites"]]))
