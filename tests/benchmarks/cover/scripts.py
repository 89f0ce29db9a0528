"""`cover` on JavaScript and TypeScript modules from npm, scored by Istanbul.

python -m tests.benchmarks.cover.scripts FOLDER --url http://127.0.0.1:8080 --model NAME
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from slm_console.running.runner import open_runner
from tests.benchmarks.cover.material import unpack
from tests.benchmarks.cover.scoring import SHUFFLES, ZONES
from tests.benchmarks.cover.writers import IN_SANDBOX, Setting, add_host_options, on_path, run_cover

# Chosen before `cover` had run on them.
SETS = {
    "tuning": [
        ("bytes@3.1.2", "index.js", "jest"),
        ("@tanstack/table-core@8.20.5", "src/sortingFns.ts", "vitest"),
        ("pretty-bytes@6.1.1", "index.js", "node --test"),
        ("eventemitter3@5.0.1", "index.js", "node --test"),
    ],
    "held-out": [
        ("cookie@0.7.2", "index.js", "jest"),
        ("semver@7.6.3", "classes/semver.js", "jest"),
        ("@tanstack/query-core@5.59.0", "src/utils.ts", "vitest"),
        ("reselect@5.1.1", "src/lruMemoize.ts", "vitest"),
        ("quick-lru@7.0.0", "index.js", "node --test"),
        ("content-type@1.0.5", "index.js", "node --test"),
    ],
}
TOOLS = "node@22.23.3 jest@30.5.2 vitest@5.1.2 typescript@5.9.3 @types/node@22.15.3 istanbul-lib-instrument@6.0.3"
RUNS = {"jest": "jest --randomize", "vitest": "vitest run --globals --sequence.shuffle", "node --test": "node --test"}
TYPE_SETTINGS = {"strict": True, "noEmit": True, "skipLibCheck": True, "target": "es2022", "module": "preserve"}


def build_project(folder, release, runner, project):
    """The package without its tests, its builds and its own tools. node_modules is in a folder above."""
    if not (source := folder / "sources" / release.replace("/", "-")).exists():
        name = subprocess.run(["npm", "pack", "-s", release], cwd=folder, check=True, capture_output=True, text=True)
        unpack((folder / name.stdout.strip()).read_bytes(), source)
    left_out = shutil.ignore_patterns("__tests__", "test", "tests", "build", "dist", "*.md")
    shutil.copytree(source / "package", project, ignore=left_out)
    kind = "module" if runner == "vitest" else json.loads((project / "package.json").read_text()).get("type")
    (project / "package.json").write_text(json.dumps({"type": kind or "commonjs", "scripts": {"test": runner}}))
    if runner == "vitest":
        (project / "tsconfig.json").write_text(json.dumps({"compilerOptions": TYPE_SETTINGS, "include": ["src"]}))
    return project


def scored(project, path, runner_name, tests):
    counts, passed = {"s": Counter(), "b": Counter()}, 0
    with tempfile.TemporaryDirectory(dir=project.parent) as other:
        moved = Path(shutil.copytree(project, Path(other) / "another folder"))
        with open_runner(moved) as runner:
            counted = runner.run(f"node {IN_SANDBOX / 'instrument.cjs'} {path} && {RUNS[runner_name]}")
            for line in runner.in_copy(moved / "counts.jsonl").read_text().splitlines():
                file = json.loads(line)
                counts["s"].update(file["s"])
                counts["b"].update({(at, way): n for at, ways in file["b"].items() for way, n in enumerate(ways)})
            for turn in range(SHUFFLES if tests else 0):
                passed += runner.run(RUNS[runner_name], env={"TZ": ZONES[turn % len(ZONES)]}).passed
            typed = runner.run("tsc").output if runner_name == "vitest" else ""
    statements, branches = ([sum(map(bool, counts[kind].values())), len(counts[kind])] for kind in "sb")
    errors = sum(line.startswith(tuple(tests)) for line in typed.splitlines())
    return {"statements": statements, "branches": branches, "runs": passed * counted.passed, "type_errors": errors}


def table(results):
    costs = "tests | requests | answer tokens | minutes"
    yield f"| module | runner | statements | branches | {costs} | runs that pass | type errors |"
    yield "|---" * 10 + "|"
    sums = Counter()
    for name, result in results.items():
        shares = [
            f"{covered / total:.0%} ({covered} of {total})"
            for covered, total in (result["statements"], result["branches"])
        ]
        cost = [
            result["receipt"]["tests"],
            result.get("requests", 0),
            result.get("answer_tokens", 0),
            f"{result['seconds'] / 60:.1f}",
        ]
        cells = [name, result["runner"], *shares, *cost, f"{result['runs']} of {SHUFFLES}", result["type_errors"]]
        yield f"| {' | '.join(map(str, cells))} |"
        sums.update(covered=result["branches"][0], total=result["branches"][1])
    yield f"\nBranches: {sums['covered'] / sums['total']:.0%} ({sums['covered']} of {sums['total']})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_host_options(parser)
    parser.add_argument("--set", choices=SETS, default="held-out")
    parser.add_argument("--only", nargs="*", metavar="RELEASE", help="with no name, print what is kept")
    given = parser.parse_args()
    folder, results = given.folder / "scripts", {}
    if not (folder / "node_modules").exists():
        subprocess.run(["npm", "install", "-s", "--prefix", folder, *TOOLS.split()], check=True)
    os.environ.update(on_path(folder / "node_modules" / ".bin"), NODE_PATH=str(folder / "node_modules"))
    for release, path, runner in SETS[given.set]:
        place = folder / given.set / release.replace("/", "-")
        if given.only is None or release in given.only:
            if not given.rescore:
                shutil.rmtree(place, ignore_errors=True)
                project = build_project(folder, release, runner, place / "project")
                (place / "cost.json").write_text(json.dumps(run_cover(Setting.of(given), project, [path])))
            if not given.no_score:
                cost = json.loads((place / "cost.json").read_text())
                score = scored(place / "project", path, runner, cost["receipt"]["files"])
                (place / "result.json").write_text(json.dumps({"runner": runner, **cost, **score}))
        if (place / "result.json").exists():
            results[f"{release} `{path}`"] = json.loads((place / "result.json").read_text())
    if results:
        print(*table(results), sep="\n")


if __name__ == "__main__":
    main()
