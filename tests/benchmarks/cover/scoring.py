"""Scores a project's Python tests, in the sandbox."""

import ast
import json
import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from slm_console.cover.python.bugs import guiding_bugs
from slm_console.running.runner import open_runner
from tests.benchmarks.cover.material import environment, source_of
from tests.benchmarks.cover.writers import IN_SANDBOX, on_path

BUGS_A_MODULE = 20
ZONES = ["Pacific/Kiritimati", "America/St_Johns", "Asia/Kathmandu", "Pacific/Pago_Pago", "Europe/Lisbon"]
SHUFFLES = 10


def score(folder, project, suites, counted=("passed",)):
    """`suites` are pytest's paths and the sources that they are for. A test counts if it ends as `counted`."""
    order = {"suites": suites, "counted": counted, "bugs": BUGS_A_MODULE}
    variables = {"PYTHONHASHSEED": "0", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": ""}
    with open_runner(project) as runner:
        run = runner.run(
            f"python {IN_SANDBOX / 'score_python.py'} order.json score.json",
            files={project / "order.json": json.dumps(order).encode()},
            env=variables | on_path(environment(folder, "scorer")),
            timeout=3600,
        )
        if not run.passed:
            raise SystemExit(f"The scorer {run.ending}:\n{run.output}")
        scores = json.loads(runner.in_copy(project / "score.json").read_text())
    modules = {path: module for suite in scores for path, module in suite["modules"].items()}
    for path, module in modules.items():
        _mark_overlap(path, (project / path).read_text(), module["bugs"])
    kept = [name for suite in scores for name in suite["kept"]]
    return {
        "modules": modules,
        "tests": len(kept),
        "left_out": sum(suite["left_out"] for suite in scores),
        "test_lines": lines_in(project / path for path in {name.partition("::")[0] for name in kept}),
    }


def _mark_overlap(path, text, bugs):
    """Says of each bug whether `cover` plants the very same one to choose its tests by."""
    guiding = guiding_bugs(path, text)
    for bug in bugs:
        wanted = ast.dump(ast.parse(bug.pop("text")))
        near = (each.planted_in(text) for each in guiding if abs(each.line - bug["line"]) < 2)
        bug["known_to_cover"] = any(_tree_of(planted) == wanted for planted in near)


def _tree_of(text):
    with suppress(SyntaxError):
        return ast.dump(ast.parse(text))


def duplicates(project):
    """Tests with the same statements and, for a table, the same row."""
    seen = Counter()
    for path in project.glob("tests/**/*.py"):
        for test in ast.walk(ast.parse(path.read_text())):
            if isinstance(test, ast.FunctionDef | ast.AsyncFunctionDef) and test.name.startswith("test"):
                tables = [mark.args[1] for mark in test.decorator_list if "parametrize" in ast.unparse(mark)]
                rows = [ast.unparse(row) for table in tables for row in table.elts]
                seen.update((path, *map(ast.unparse, test.body), row) for row in rows or [""])
    return seen.total() - len(seen)


def lines_in(paths):
    return sum(bool(line.strip()) for path in paths for line in path.read_text().splitlines())


def own_suites(folder, project, modules):
    """Puts each library's own tests into the project, in a folder of their own."""
    suites = []
    for module in modules:
        source = source_of(folder, module.release)
        tests = next(parent for parent in Path(module.own_tests[0]).parents if parent.name == "tests")
        # Tests that ship inside the package import it by relative names.
        place = Path("src") if tests.is_relative_to(module.package) else Path("own", source.name)
        broken = shutil.ignore_patterns(*module.broken)
        shutil.copytree(source / tests, project / place / tests, ignore=broken, dirs_exist_ok=True)
        suites.append({"paths": [str(place / path) for path in module.own_tests], "sources": [module.path]})
    return suites


def soundness(folder, project, command="pytest -q -p no:cacheprovider --random-order --random-order-bucket=global"):
    """Runs the tests in another folder, in random orders, zones and hash seeds, and under ruff and mypy."""
    programs = on_path(environment(folder, "scorer"), environment(folder, "project"))
    with tempfile.TemporaryDirectory() as other:
        moved = Path(shutil.copytree(project, Path(other) / "another folder", symlinks=True))
        with open_runner(moved) as runner:
            shuffled = [
                runner.run(
                    f"{command} --random-order-seed={turn}",
                    env={"TZ": ZONES[turn % len(ZONES)], "PYTHONHASHSEED": str(turn + 1), **programs},
                )
                for turn in range(SHUFFLES)
            ]
            ruff, mypy = (runner.run(f"{checker} tests", env=programs) for checker in ("ruff check", "mypy"))
    return {
        "shuffled": [sum(run.passed for run in shuffled), SHUFFLES],
        "ruff": ruff.passed,
        "mypy": mypy.passed,
        "complaints": [run.output[-3000:] for run in (*shuffled, ruff, mypy) if not run.passed][-3:],
    }
