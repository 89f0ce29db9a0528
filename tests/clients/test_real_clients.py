"""The real Claude Code, Codex and Copilot CLI. SLM_TEST_CLIENTS names the folder that .ci/install-clients filled."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from local_coding_slm import PRODUCT
from local_coding_slm.config.settings import save_user_settings
from local_coding_slm.launcher import product_command, shell_line
from local_coding_slm.mcp_server.catalogue import TOOLS
from local_coding_slm.mcp_server.routing import ROUTING_RULE
from slm_console.clients.catalog import client_named
from slm_console.clients.connection import plan_connection, write_edit
from tests.support.isolated_client import AGENT, HOST_PORT, PATIENT, client_environment, run_isolated
from tests.support.scripted_agent import APPLY, texts_in

pytestmark = pytest.mark.long
CODEX_PROVIDER = f'model_providers.scripted={{name="scripted",base_url="{AGENT}/v1",wire_api="responses"}}'
COMMANDS = {
    "claude": ["claude", "-p", "go", "--allowedTools", f"mcp__{PRODUCT}"],
    "codex": ["codex", "exec", "-c", "model_provider=scripted", "-c", CODEX_PROVIDER, "-m", "scripted", "go"],
    "copilot-cli": ["copilot", "-p", "go", "--allow-tool", PRODUCT],
}
JOURNAL_NAMES = {"claude": "claude-code", "codex": "codex-mcp-client", "copilot-cli": "copilot-cli"}
EXPLAIN = ("local_explain", {"task": "Explain x = 1."})
RENAME = ("local_refactor", {"task": "Rename add to total.", "files": [{"path": "sums.py"}], "save": True})

# Clients give up on `server/discover` after 10 s at most, and send `initialize` behind it.
SLOW_START_SECONDS = 12


@pytest.fixture
def run(home, project):
    """Runs a command as a desktop would: with none of this test's settings in its environment."""
    desktop = client_environment(home)
    subprocess.run(["git", "init", "-q", project], check=True)
    save_user_settings({"OLLAMA_BASE_URL": f"http://127.0.0.1:{HOST_PORT}"})

    def run(command, env=None, **plan):
        return run_isolated(command, cwd=project, env=desktop | (env or {}), **plan)

    return run


def connect(cli, *arguments, **options):
    done = cli("connect", *arguments, "--yes", **options)
    assert done.returncode == 0, done.stderr


def trust(home, project):
    """What Claude Code notes when the user trusts a folder."""
    path = home / ".claude.json"
    settings = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps({**settings, "projects": {str(project): {"hasTrustDialogAccepted": True}}}))


def connect_a_slow_installation(client, project, monkeypatch):
    launcher = project.parent / "slow-start"
    launcher.write_text(f'#!/bin/sh\nsleep {SLOW_START_SECONDS}\nexec {shell_line(product_command())} "$@"\n')
    launcher.chmod(0o755)
    monkeypatch.setattr("slm_console.clients.entries.product_command", lambda: [str(launcher)])
    config = plan_connection(client_named(client), "user", project).config
    assert str(launcher) in config.diff
    write_edit(config)


@pytest.mark.parametrize("client", COMMANDS)
def test_a_client_waits_for_a_slow_start_and_its_call_is_journalled(client, run, project, journal, monkeypatch):
    connect_a_slow_installation(client, project, monkeypatch)

    outcome = run(COMMANDS[client], turns=[[EXPLAIN]], answer="It binds x.")

    assert any("It binds x." in text for text in outcome.tool_results), outcome
    calls = [(call.client, call.tool, call.status, call.origin) for call in journal.latest(10)]
    assert calls == [(JOURNAL_NAMES[client], "local_explain", "ok", "agent")]


def test_codex_forwards_the_users_folders_to_a_project_entry(cli, run, home, project, slm_home, journal):
    connect(cli, "codex", "--scope", "project")
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(f'[projects."{project}"]\ntrust_level = "trusted"\n')
    path = f"{Path(os.environ['SLM_TEST_CLIENTS']).absolute()}/node_modules/.bin:{os.environ['PATH']}"
    shell = {"SLM_HOME": str(slm_home), "SLM_ENV_FILE": os.devnull, "PATH": path}

    outcome = run(COMMANDS["codex"], shell, turns=[[EXPLAIN]])

    assert [(call.client, call.status) for call in journal.latest(10)] == [("codex-mcp-client", "ok")], outcome


@pytest.mark.parametrize(
    ("client", "model"),
    # Codex hides a server's tools only from models that it knows: the first calls tools, the second writes code.
    [
        ("claude", None),
        ("codex", "gpt-5.5"),
        ("codex", "gpt-6.2-sol"),
        ("copilot-cli", None),
    ],
)
def test_the_first_request_has_the_tools_and_the_rule_and_a_call_is_journalled(client, model, cli, run, journal):
    connect(cli, client)
    # The scripted agent cannot speak as these models do.
    turns = [] if model else [[EXPLAIN]]

    outcome = run([word if word != "scripted" else model for word in COMMANDS[client]], PATIENT, turns=turns)

    assert [(call.client, call.status) for call in journal.latest(10)] == [(JOURNAL_NAMES[client], "ok")] * len(turns)
    first = outcome.requests[0]
    loaded = [tool for tool in first.get("tools", []) if not tool.get("defer_loading")]
    shown = "\n".join(texts_in(first | {"tools": loaded}))
    assert [name for name, tool in TOOLS.items() if tool.description not in shown] == []
    assert f"server is connected:\n\n{ROUTING_RULE.strip()}" in shown
    assert shown.count(ROUTING_RULE.splitlines()[0]) == 1


@pytest.mark.parametrize(("client", "file"), [("claude", "AGENTS.md"), ("codex", "AGENTS.override.md")])
def test_the_projects_own_instructions_arrive_beside_the_rule(client, file, cli, run, project):
    (project / file).write_text("Indent with zebras.\n")
    connect(cli, client, "--scope", "project")

    shown = "\n".join(texts_in(run(COMMANDS[client]).requests[0]))

    assert "Indent with zebras." in shown and "Delegating to the local model" in shown


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_with_the_permissions_a_delegation_runs_unasked_and_verify_does_not(client, cli, run, project, journal):
    connect(cli, client, "--allow")
    (project / "sums.py").write_text("def add(a, b):\n    return a + b\n")
    renamed = "def total(a, b):\n    return a + b\n"
    verify = ("shell", "{product} verify {id} --run true{options}")
    # Claude Code's own default can approve a command by asking a model, which the script cannot play.
    command = ["claude", "-p", "go", "--permission-mode", "default"] if client == "claude" else COMMANDS[client]

    outcome = run(command, turns=[[RENAME], [verify], [APPLY]], answer=f"sums.py\n```python\n{renamed}```")

    said = str(outcome.tool_results)
    assert (project / "sums.py").read_text() == renamed and "Applied: sums.py" in said and "Kept 1" not in said, said
    assert [call.verdict for call in journal.latest(10)] == ["accepted"]


def test_the_real_claude_mcp_list_decides_a9(cli, run, home, project, slm_home):
    def a9():
        outcome = run(
            [*product_command(), "check", "A9", "--json", "--home", str(slm_home)], {"SLM_ENV_FILE": os.devnull}
        )
        (result,) = json.loads(outcome.stdout)
        return result["status"], result["evidence"]

    status, evidence = a9()
    assert (status, "does not list" in evidence) == ("pending", True)

    connect(cli, "claude")
    status, evidence = a9()
    assert (status, "not trusted" in evidence) == ("pending", True)

    trust(home, project)
    status, evidence = a9()
    assert (status, "Connected" in evidence) == ("pass", True)

    config = home / ".claude.json"
    config.write_text(config.read_text().replace(product_command()[0], "/bin/false"))
    status, evidence = a9()
    assert (status, "Failed to connect" in evidence) == ("fail", True)
