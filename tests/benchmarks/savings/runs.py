"""One job, done once by the real Claude Code in a fresh project and a fresh home."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path

from local_coding_slm import PRODUCT
from local_coding_slm.launcher import product_command
from tests.benchmarks.savings import prices
from tests.benchmarks.savings.jobs import ROOT
from tests.support.isolated_client import HOST_PORT, PATIENT, client_environment, run_isolated

_SECONDS = 1800


@dataclass(frozen=True)
class Run:
    price: float
    turns: int
    first_request: float
    estimate: int | None
    """What `stats` says was saved."""


def run(job, *, delegating):
    """Alone, the product is not connected at all."""
    with tempfile.TemporaryDirectory() as folder:
        home, project = Path(folder, "home"), Path(folder, "project")
        home.mkdir()
        for path, text in job.files.items():
            (project / path).parent.mkdir(parents=True, exist_ok=True)
            (project / path).write_text(text)
        subprocess.run(["git", "init", "-q", project], check=True)
        env = client_environment(home) | PATIENT | {"BASH_DEFAULT_TIMEOUT_MS": f"{_SECONDS}000"}
        # On a slow machine too, one wait must do.
        env["SLM_REPLY_WITHIN"] = str(_SECONDS)
        env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
        env["OLLAMA_BASE_URL"] = f"http://127.0.0.1:{HOST_PORT}"

        def product(*arguments):
            command = [*product_command(), *arguments]
            return subprocess.run(command, cwd=project, env=env, capture_output=True, check=True)

        if delegating:
            product("connect", "claude", "--yes")
        turns = json.loads(json.dumps(job.delegated if delegating else job.alone).replace(ROOT, str(project)))
        allowed = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash", "Read", f"mcp__{PRODUCT}"]
        function, argument = job.local_model
        outcome = run_isolated(
            ["claude", "-p", job.prompt, *allowed],
            cwd=project,
            env=env,
            turns=turns,
            answer=[f"tests.benchmarks.savings.local_model:{function}", argument],
            seconds=_SECONDS,
        )
        if keep := os.environ.get("SLM_KEEP_REQUESTS"):
            Path(keep).write_text(json.dumps(outcome.requests, indent=1))
        _check_done(job, turns, project, outcome)
        if delegating and job.units_left is not None:
            [record] = json.loads(product("jobs", "--json").stdout)
            if record["units"]["failed"] != job.units_left:
                sys.exit(f"{job.units_left} units were to be left, but: {record['units']}\n{outcome.tool_results[1]}")
        estimate = json.loads(product("stats", "--json").stdout)["total"]["savings"]["net"] if delegating else None
    requests = outcome.requests
    return Run(prices.price(requests), len(requests), prices.first_request_tokens(requests), estimate)


def _check_done(job, turns, project, outcome):
    wrong = [path for path, text in job.result.items() if _unwrapped(project / path) != "".join(text.split())]
    shown = "\n".join(outcome.tool_results)
    if wrong or any(text not in shown for text in job.evidence) or len(outcome.requests) <= len(turns):
        pairs = ((job.result[path], (project / path).read_text()) for path in wrong if (project / path).exists())
        diff = "\n".join(line for pair in pairs for line in unified_diff(*map(str.splitlines, pair), n=1))
        sys.exit(f"The job was not done, so it has no price: {wrong}\n{diff[:2000]}\n{shown[-3000:]}\n{outcome.stderr}")


def _unwrapped(path):
    return "".join(path.read_text().split()) if path.exists() else None
