"""`cover` beside the release before it, CoverUp, Pynguin and the libraries' own tests, on a real model.

    python -m tests.benchmarks.cover FOLDER --url http://127.0.0.1:8080 --model NAME [--run COLUMN...]

Each column's tests and result are kept in FOLDER, so the runs can be spread over time. Linux only, with uv.
"""

import argparse
import json
import shutil
from dataclasses import replace
from pathlib import Path

from tests.benchmarks.cover.material import SERVICES, SETS, build_project, modules_of
from tests.benchmarks.cover.scoring import duplicates, own_suites, score, soundness
from tests.benchmarks.cover.table import gaps, table
from tests.benchmarks.cover.writers import WRITERS, Setting, add_host_options

OWN = "own"
GIVEN = "given"
# Pynguin marks a call that raises as an expected failure. Such a test is no pass, but it does reach lines.
WITH_XFAIL = "pynguin-with-xfail"
AGAIN = "cover-again"
COLUMNS = ["cover", "cover-no-model", AGAIN, "193d1fc", "coverup", "pynguin", WITH_XFAIL, OWN]


def arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_host_options(parser)
    parser.add_argument("--set", choices=[*SETS, SERVICES.name], default="held-out")
    parser.add_argument("--only", nargs="+", metavar="MODULE", help="a part of the set")
    parser.add_argument("--run", nargs="*", choices=COLUMNS, default=COLUMNS, help="with no name, print what is kept")
    parser.add_argument("--score-tests", type=Path, metavar="FOLDER", help="score these tests alone")
    return parser.parse_args()


def read(path):
    return json.loads(path.read_text())


def write_tests(given, column, modules):
    place = given.folder / given.set / column
    shutil.rmtree(place, ignore_errors=True)
    project, minutes, cost = build_project(given.folder, modules, place / "project"), given.budget, {}
    if column == "coverup" and (covers := place.with_name("cover") / "cost.json").exists():
        minutes = read(covers)["seconds"] / 60
    if column == AGAIN:
        shutil.copytree(place.with_name("cover") / "project" / "tests", project / "tests", dirs_exist_ok=True)
    if write := WRITERS.get("cover" if column == AGAIN else column):
        cost = write(replace(Setting.of(given), minutes=minutes), project, modules)
    elif column != OWN:
        tests = given.score_tests or place.with_name("pynguin") / "project" / "tests"
        shutil.copytree(tests, project / "tests", dirs_exist_ok=True)
    (place / "cost.json").write_text(json.dumps(cost))


def score_column(given, column, modules):
    place = given.folder / given.set / column
    project, sources = place / "project", [module.path for module in modules]
    suites = own_suites(given.folder, project, modules) if column == OWN else [{"paths": ["tests"], "sources": sources}]
    result = score(given.folder, project, suites, ("passed", "xfailed") if column == WITH_XFAIL else ("passed",))
    if column in WRITERS and result["tests"]:
        result |= soundness(given.folder, project)
    if column in ("cover", AGAIN):
        result["duplicates"] = duplicates(project)
    (place / "result.json").write_text(json.dumps(read(place / "cost.json") | result))


def main():
    given = arguments()
    modules = [module for module in modules_of(given.set) if not given.only or module.name in given.only]
    columns = [GIVEN] if given.score_tests else given.run
    for column in columns:
        if not given.rescore:
            write_tests(given, column, modules)
        if not given.no_score:
            score_column(given, column, modules)
    if given.no_score:
        return
    kept = {column: given.folder / given.set / column / "result.json" for column in [*COLUMNS, GIVEN]}
    results = {column: read(path) for column, path in kept.items() if path.exists()}
    print(table(results))
    if len(columns) == 1 and given.set != "held-out":
        print(*gaps(results[columns[0]]), *results[columns[0]].get("complaints", ()), sep="\n")


if __name__ == "__main__":
    main()
