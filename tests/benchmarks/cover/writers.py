"""The tools that write tests. Each leaves its tests in the project's tests/ folder and returns what they cost."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from local_coding_slm.launcher import product_command
from slm_console.running.runner import open_runner
from tests.benchmarks.cover.material import environment
from tests.benchmarks.cover.meter import metering

IN_SANDBOX = Path(__file__).with_name("in-sandbox")
EXCHANGES = "exchanges.jsonl"
PORT = 18099
SEARCH_SECONDS = 60
REQUEST_SECONDS = 1800
OLD_TASK = "Write pytest tests that cover every branch of this module."


@dataclass(frozen=True)
class Setting:
    folder: Path
    url: str
    model: str
    slots: int
    minutes: float
    asks: bool = True

    @classmethod
    def of(cls, given):
        return cls(given.folder, given.url, given.model, given.slots, given.budget, not given.no_model)

    def for_product(self, url, home):
        return {
            "SLM_BACKEND": "openai",
            "OLLAMA_BASE_URL": url,
            "OLLAMA_FAST_MODEL": self.model,
            "OLLAMA_STRONG_MODEL": self.model,
            "OLLAMA_ALLOW_UNOFFICIAL_TAGS": "1",
            "SLM_HOST_SLOTS": str(self.slots),
            "SLM_FAST_TIMEOUT": str(REQUEST_SECONDS),
            "SLM_MODE": "local-only" if self.asks else "premium-only",
            "SLM_WARM_UP": "0",
            "SLM_HOME": str(home),
        }


def add_host_options(parser):
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--url", default="http://127.0.0.1:8080", help="an OpenAI-style host")
    parser.add_argument("--model", default="granite")
    parser.add_argument("--slots", type=int, default=4)
    parser.add_argument("--no-model", action="store_true", help="have `cover` search, and ask nothing")
    parser.add_argument("--budget", type=float, default=60, metavar="MINUTES")
    parser.add_argument("--no-score", action="store_true", help="only write tests, which frees the host sooner")
    parser.add_argument("--rescore", action="store_true", help="score the kept tests again, and write none")


def on_path(*folders):
    return {"PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]])}


def run_cover(setting, project, paths):
    """`cover` puts what it runs in a sandbox itself."""
    command = [*product_command(), "cover", *paths, "--json", "--budget", str(setting.minutes)]
    began = time.monotonic()
    with metering(setting.url, project.with_name(EXCHANGES)) as meter:
        settings = setting.for_product(f"http://127.0.0.1:{meter.server_address[1]}", project.with_name("home"))
        variables = {**os.environ, **settings, **on_path(environment(setting.folder, "project"))}
        done = subprocess.run(command, cwd=project, env=variables, stdout=subprocess.PIPE, text=True, check=False)
    return {"seconds": time.monotonic() - began, **meter.counts, "receipt": json.loads(done.stdout)}


def cover(setting, project, modules):
    return run_cover(setting, project, [module.path for module in modules])


def _keep(runner, project, run):
    shutil.copytree(
        runner.in_copy(project / "tests"),
        project / "tests",
        ignore=shutil.ignore_patterns("__pycache__"),
        dirs_exist_ok=True,
    )
    with project.with_name("output.txt").open("a") as log:
        log.write(run.output)


def with_model(setting, project, script, variables, seconds, *, needs_an_answer=True):
    """In bubblewrap with no network. The product's runner offers all the network or none, and these need the host."""
    began = time.monotonic()
    with (
        tempfile.TemporaryDirectory() as temp,
        metering(setting.url, project.with_name(EXCHANGES), Path(temp, "model")) as meter,
    ):
        hidden = [word for path in ("/tmp", "/run", Path.home()) for word in ("--tmpfs", path)]
        shown = [word for path in (sys.base_prefix, setting.folder, IN_SANDBOX) for word in ("--ro-bind", path, path)]
        box = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", *hidden, *shown, "--unshare-all"]
        box += ["--bind", temp, temp, "--bind", project, project, "--die-with-parent", "--cap-drop", "ALL"]
        relay = ["python", IN_SANDBOX / "with_model.py", Path(temp, "model"), str(PORT), "bash", "-c", script]
        given = {"HOME": temp, "TMPDIR": temp, "LANG": "C.UTF-8", **variables(Path(temp))}
        with project.with_name("output.txt").open("w") as log, suppress(subprocess.TimeoutExpired):
            subprocess.run([*box, *relay], cwd=project, env=given, stdout=log, stderr=log, timeout=seconds, check=False)
    if needs_an_answer and not meter.counts:
        raise SystemExit(f"The model gave no answer, so there is nothing to score. See {log.name}.")
    for unfinished in project.glob("tests/tmp_test_*"):
        unfinished.unlink()
    return {"seconds": time.monotonic() - began, **meter.counts}


def old_release(setting, project, modules):
    """It has no budget, so it is interrupted, and then saves the files that are done."""
    batch = ["batch", OLD_TASK, *(module.path for module in modules), "--target", "tests/test_{stem}.py", "--json"]
    script = f"""timeout -s INT {setting.minutes}m local-coding-slm {shlex.join(batch)}
        id=$(local-coding-slm patches | grep -o -m 1 -E '\\bc[0-9a-f]{{11}}\\b')
        local-coding-slm verify "$id" --run 'pytest -q {{file}}'"""
    programs = on_path(environment(setting.folder, "project"), environment(setting.folder, "old-release"))

    def variables(temp):
        return setting.for_product(f"http://127.0.0.1:{PORT}", temp / "home") | programs

    return with_model(setting, project, script, variables, 60 * setting.minutes + REQUEST_SECONDS)


def coverup(setting, project, modules):
    """It writes each test as it is accepted, so it can be ended when its time is up."""
    command = ["python", str(IN_SANDBOX / "start_coverup.py"), setting.model, *(module.path for module in modules)]
    package = f"src/{modules[0].name.partition('.')[0]}"
    command += ["--package-dir", package, "--tests-dir", "tests", "--max-concurrency", str(setting.slots)]
    variables = {
        "OPENAI_API_BASE": f"http://127.0.0.1:{PORT}/v1",
        "OPENAI_API_KEY": "none",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "REQUEST_TIMEOUT": str(REQUEST_SECONDS),
        "PYTHONPATH": "src",
        **on_path(environment(setting.folder, "coverup")),
    }
    script = shlex.join([*command, "--log-file", "tests/coverup.log"])
    return with_model(setting, project, script, lambda temp: variables, 60 * setting.minutes)


def pynguin(setting, project, modules):
    """Its search is bounded by the clock, so the CPU time that it got is kept too."""
    variables = {"PYNGUIN_DANGER_AWARE": "1", "PYTHONHASHSEED": "0", "TIMEFORMAT": "\ncpu %U %S"}
    variables |= on_path(environment(setting.folder, "pynguin"))
    cost = {"seconds": 0.0, "cpu_seconds": 0.0, "failed": []}
    with open_runner(project) as runner:
        for module in modules:
            search = f"--module-name {module.name} --maximum-search-time {SEARCH_SECONDS} --seed 1"
            run = runner.run(f"time pynguin --project-path src --output-path tests {search}", env=variables)
            _keep(runner, project, run)
            cost["seconds"] += run.seconds
            if run.status is not None:
                cost["cpu_seconds"] += sum(map(float, run.output.split()[-2:]))
            if not run.passed:
                cost["failed"].append(module.name)
    return cost


def search_alone(setting, project, modules):
    return cover(replace(setting, asks=False), project, modules)


WRITERS = {
    "cover": cover,
    "cover-no-model": search_alone,
    "193d1fc": old_release,
    "coverup": coverup,
    "pynguin": pynguin,
}
