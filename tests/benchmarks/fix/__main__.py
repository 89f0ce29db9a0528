"""`fix` beside the batch of the release before it, on real libraries and a real model.

    python -m tests.benchmarks.fix FOLDER --url http://127.0.0.1:8080 --model NAME [--run fix|193d1fc...]

ruff first makes the fixes that it can. The older release gets one batch a file, with the file's findings as its task,
and then `verify`; it has the time that `fix` took. Each result and diff is kept in FOLDER. Linux only.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import time
import tomllib
from collections import Counter
from pathlib import Path

from local_coding_slm.launcher import product_command
from local_coding_slm.workspace.root import Workspace
from slm_console.running.reports.checkers.checking import Checking
from slm_console.running.reports.recording import Recording
from slm_console.running.runner import open_runner
from tests.benchmarks.cover.material import OLD_RELEASE, environment, source_of, unpack
from tests.benchmarks.cover.meter import metering
from tests.benchmarks.cover.writers import EXCHANGES, PORT, Setting, add_host_options, on_path, with_model

SETS = tomllib.loads(Path(__file__).with_name("sets.toml").read_text())
MIGRATION = "Replace os.path.join(a, b) with str(Path(a, b)), from pathlib."
ESLINT = "eslint@10.17.0"
COLUMNS = ["fix", OLD_RELEASE]


def check_of(work):
    return f"{SETS['rules'][work['checker']]} {work['paths']}"


def fetched(folder, work):
    if "needs" not in work:
        return source_of(folder, work["release"])
    if not (place := folder / "sources" / work["release"]).exists():
        archive = subprocess.check_output(["npm", "pack", "-s", work["release"]], cwd=folder, text=True).strip()
        unpack((folder / archive).read_bytes(), place)
        install(place, work["needs"].split())
        (place / "node_modules").rename(place / "package/node_modules")
    return place / "package"


def install(place, packages):
    subprocess.run(["npm", "install", "-s", "--no-save", "--prefix", place, *packages], check=True)


def state_of(project, work):
    """The findings, and how many cases of each test pass."""
    workspace = Workspace(project)
    with open_runner(project) as runner:
        checked = Checking(check_of(work), runner, workspace, project, 600).run({})
        assert not checked.failure, checked.output
        run, report = Recording(runner, workspace).run(
            work["run"] or "true", files={}, cwd=project, env={}, timeout=600
        )
    # The names of a test's cases may change with the hash seed.
    passing = Counter((each.place, each.titles) for each in report.results if each.outcome == "passed")
    return checked.findings, passing or Counter(["the command"] * (run.passed and not report.results))


def with_fix(setting, project, work, findings, seconds):
    task = MIGRATION * (work["checker"] == "migration")
    command = ["fix", *work["paths"].split(), "--check", check_of(work), "--run", work["run"], "--task", task]
    began = time.monotonic()
    with metering(setting.url, project.with_name(EXCHANGES)) as meter:
        settings = setting.for_product(f"http://127.0.0.1:{meter.server_address[1]}", project.with_name("home"))
        done = subprocess.run(
            [*product_command(), *command, "--json"], cwd=project, env=os.environ | settings, stdout=-1
        )
    return {"seconds": time.monotonic() - began, **meter.counts, "receipt": json.loads(done.stdout)}


def with_old_batch(setting, project, work, findings, seconds):
    batches = []
    for path in sorted({each.path for each in findings}, key=lambda path: (project / path).stat().st_size):
        listed = "\n".join(f"line {each.line}: {each.words}" for each in findings if each.path == path)
        task = MIGRATION if work["checker"] == "migration" else f"Fix these findings:\n{listed}"
        batches.append(f"""id=$(local-coding-slm batch {shlex.join([task, path])} --json | tee /dev/stderr |
            python -c 'import json, sys; print(json.load(sys.stdin)["id"])')
            flock "$TMPDIR/turn" local-coding-slm verify "$id" --run {shlex.quote(work["run"] or "true")}""")
    queues = ("\n".join(batches[start :: setting.slots]) for start in range(min(setting.slots, len(batches))))
    script = "".join(f"(\n{queue}\n) &\n" for queue in queues) + "wait"
    programs = on_path(environment(setting.folder, "old-release"))

    def variables(temp):
        return setting.for_product(f"http://127.0.0.1:{PORT}", temp / "home") | programs

    # It may refuse a file as too large, or not finish writing one out in the time.
    return with_model(setting, project, script, variables, seconds, needs_an_answer=False)


def measure(given, work, column):
    place = given.folder / f"fix-{given.set}" / work["release"] / column
    shutil.rmtree(place, ignore_errors=True)
    before = shutil.copytree(fetched(given.folder, work), place / "before", symlinks=True)
    if work["checker"] == "ruff":
        subprocess.run([*shlex.split(check_of(work)), "-q", "--no-cache", "--fix-only"], cwd=before, check=True)
    project = shutil.copytree(before, place / "project", symlinks=True)
    findings, passing = state_of(project, work)
    assert passing, f"The tests of {work['release']} fail as they are."
    seconds = None if column == "fix" else json.loads((place.with_name("fix") / "result.json").read_text())["seconds"]
    cost = (with_fix if column == "fix" else with_old_batch)(Setting.of(given), project, work, findings, seconds)
    left, still_passing = state_of(project, work)
    broken = (passing - still_passing).total()
    counts = {"findings": len(findings), "fixed": len(findings) - len(left), "broken": broken}
    (place / "result.json").write_text(json.dumps(counts | cost))
    with (place / "changes.diff").open("w") as diff:
        subprocess.run(["diff", "-ru", "-x", "__pycache__", "-x", ".*", "before", "project"], cwd=place, stdout=diff)


def print_table(given):
    totals = {}
    for work in SETS[given.set]:
        for result in sorted((given.folder / f"fix-{given.set}" / work["release"]).glob("*/result.json"), reverse=True):
            counts = {name: value for name, value in json.loads(result.read_text()).items() if name != "receipt"}
            totals.setdefault((work["checker"], result.parent.name), Counter()).update(counts)
    print("| checker | tool | fixed | tests broken | answer tokens | prompt tokens | seconds |")
    for (checker, column), each in totals.items():
        fixed = f"{each['fixed']} of {each['findings']} ({each['fixed'] / each['findings']:.0%})"
        costs = (f"{each[name]:.0f}" for name in ("broken", "answer_tokens", "prompt_tokens", "seconds"))
        print("|", " | ".join([checker, column, fixed, *costs]), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_host_options(parser)
    parser.add_argument("--set", choices=["tuning", "held-out"], default="held-out")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="checkers or releases")
    parser.add_argument("--run", nargs="*", choices=COLUMNS, default=COLUMNS, help="with no name, print what is kept")
    given = parser.parse_args()
    if not (tools := given.folder / "eslint").exists():
        install(tools, [ESLINT])
    os.environ.update(on_path(environment(given.folder, "project"), tools / "node_modules/.bin"))
    for column in given.run:
        for work in SETS[given.set]:
            if not given.only or {work["checker"], work["release"]} & set(given.only):
                measure(given, work, column)
    print_table(given)


if __name__ == "__main__":
    main()
