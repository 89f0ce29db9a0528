"""The plugin, in the real Claude Code with a fresh home."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from local_coding_slm import PRODUCT
from local_coding_slm.mcp_server.routing import ROUTING_RULE
from tests.support.covering import write_project
from tests.support.isolated_client import HOST_PORT, PATIENT, client_environment, in_new_network, run_isolated
from tests.support.requirements import unavailable
from tests.support.scripted_agent import texts_in

pytestmark = pytest.mark.long
CHECKOUT = Path(__file__).parents[2]
SERVER = f"mcp__plugin_{PRODUCT}_slm"


def test_it_installs_gives_the_rule_once_and_covers_a_module_in_three_turns(tmp_path, project):
    if not (uv := shutil.which("uv")):
        unavailable("the plugin needs uv")
    home, source = tmp_path / "home", tmp_path / "source"
    for name in (".claude-plugin", "skills", "app", "server"):
        shutil.copytree(CHECKOUT / name, source / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, source)
    write_project(project, {"signs.py": "def sign(n: int):\n    return -1 if n < 0 else 1\n"})
    home.mkdir()
    env = client_environment(home) | PATIENT | {"OLLAMA_BASE_URL": f"http://127.0.0.1:{HOST_PORT}"}
    env |= {"PATH": f"{Path(uv).parent}:{env['PATH']}", "MCP_TIMEOUT": "120000"}
    for words in (["validate", "--strict", source], ["marketplace", "add", source], ["install", PRODUCT]):
        subprocess.run(in_new_network("claude", "plugin", *words), env=env, cwd=project, check=True)
    # The first start installs the dependencies. The client has no network here, and later starts must need none.
    venv = home / f".claude/plugins/data/{PRODUCT}-{PRODUCT}/venv"
    first_start = [
        uv,
        "sync",
        "-q",
        "--no-dev",
        "--no-compile-bytecode",
        "--python",
        sys.executable,
        "--project",
        source,
    ]
    subprocess.run(first_start, env=os.environ | {"UV_PROJECT_ENVIRONMENT": str(venv)}, check=True)
    cover = f"{venv}/bin/{PRODUCT} cover signs.py --run '{sys.executable} -m pytest' --detach"

    outcome = run_isolated(
        ["claude", "-p", "go", "--allowedTools", "Bash", SERVER],
        cwd=project,
        env=env,
        turns=[[("shell", cover)], [(f"{SERVER}__local_result", {"id": "{job}"})]],
    )

    shown = "\n".join(texts_in(outcome.requests[-1]))
    assert shown.count(ROUTING_RULE.splitlines()[0]) == 1 and f"`{venv}/bin/{PRODUCT}`" in shown
    assert f"{PRODUCT}:delegate" in shown
    assert "0% -> 100%" in outcome.tool_results[-1] and len(outcome.requests) == 3, outcome.tool_results
    assert "def test_" in (project / "tests/test_signs.py").read_text()
