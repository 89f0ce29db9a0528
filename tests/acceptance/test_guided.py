import asyncio
import json
import sys

import psutil
import pytest

from local_coding_slm import PRODUCT
from local_coding_slm.config.settings import load_settings, save_user_settings
from local_coding_slm.mcp_server.routing import ROUTING_RULE
from slm_console.acceptance.guides import CLAUDE, CURSOR, VSCODE
from slm_console.acceptance.runner import kept_results
from slm_console.acceptance.stages import progress_of
from slm_console.clients.connection import plan_connection, write_edit
from slm_console.display import date_time
from tests.support.waiting import eventually, until


@pytest.fixture
def progress(project):
    return lambda: progress_of(CURSOR, load_settings(), project)


def reached(progress):
    return [stage.name for stage in progress.stages if stage.evidence]


async def test_a7_goes_stage_by_stage_and_says_why_the_next_does_not_come(
    check, progress, ollama, start_server, project, journal
):
    assert (reached(progress()), "connect cursor" in progress().likely_cause) == ([], True)

    write_edit(plan_connection(CURSOR.client, "user", project).config)
    assert (reached(progress()), "switched off" in progress().likely_cause) == (["configured"], True)

    server = start_server("cursor-vscode")
    until(lambda: "server started" in reached(progress()))
    assert "not asked for its tools" in progress().likely_cause

    server.request("tools/list")
    until(lambda: "tools listed" in reached(progress()))
    server.call("local_status")
    start_server("claude-code").call("local_explain", task="Explain x = 1.")
    result = await check("A7")
    assert (result.status, "routing rule" in result.next) == ("pending", True)

    call = journal.call(server.call("local_explain", task="Explain x = 1.").call_id)
    result = await check("A7")
    assert (result.status, result.basis) == ("pass", "observed")
    assert f"local_explain on {date_time(call.started_at)}" in result.evidence
    assert (await check("A8")).status == "pending"

    save_user_settings({"OLLAMA_BASE_URL": "http://127.0.0.1:9"})
    result = await check("A7")
    assert (result.status, "another host" in result.next) == ("pending", True)


async def test_the_journal_being_off_is_named_as_the_cause(check):
    save_user_settings({"SLM_LOG": "off"})
    assert "journal is off" in (await check("A8")).next


async def test_a8_takes_the_operators_word_until_a_later_call(check, vouch, ollama, start_server):
    vouch("A8", note="It ran.")
    result = await check("A8")
    assert (result.status, result.basis, "It ran." in result.evidence) == ("pass", "operator", True)

    vouch("A8", None)
    assert (await check("A8")).status == "pending"

    vouch("A8", False)
    assert (await check("A8")).status == "fail"

    start_server("Visual Studio Code - Insiders").call("local_explain", task="Explain x = 1.")
    result = await check("A8")
    assert (result.status, result.basis) == ("pass", "observed")


@pytest.fixture
def claude(tmp_path, monkeypatch):
    """Puts a program called `claude` first on the PATH. test_real_clients.py runs the real one."""

    def install(code):
        program = tmp_path / "claude"
        program.write_text(f"#!{sys.executable}\n{code}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    return install


@pytest.mark.parametrize(
    ("listed", "word", "status", "basis"),
    [
        ("local-coding-slm: /a - b/slm serve - ✔ Connected", None, "pass", "observed"),
        ("local-coding-slm: slm serve - ✔ Connected", True, "pass", "observed"),
        ("local-coding-slm: slm serve - ✔ Connected", False, "fail", "operator"),
        ("local-coding-slm: slm serve - ✘ Failed to connect", True, "fail", "observed"),
        ("local-coding-slm: slm serve - ⏸ Pending approval (run `claude`)", None, "pending", "observed"),
        ("local-coding-slm: slm serve - ⏸ Pending approval (run `claude`)", True, "pass", "operator"),
        ("not-local-coding-slm: x - ✔ Connected", None, "pending", "observed"),
    ],
)
async def test_a9_weighs_the_list_and_the_operators_word(listed, word, status, basis, check, vouch, claude):
    claude(f"print({listed!r})")
    vouch("A9", word)
    result = await check("A9")
    assert (result.status, result.basis) == (status, basis)


async def test_a9_is_skipped_without_claude(check):
    assert (await check("A9")).status == "skip"


async def test_cancelling_a9_ends_claude_and_keeps_no_result(check, claude, project):
    claude("import os, time\nos.symlink(str(os.getpid()), 'pid')\ntime.sleep(600)")
    running = asyncio.create_task(check("A9"))
    await eventually((project / "pid").is_symlink)

    running.cancel()
    await asyncio.wait([running])

    assert not psutil.pid_exists(int(str((project / "pid").readlink())))
    assert kept_results(project) == {}


async def test_a_call_that_never_reached_the_model_passes_nothing(check, start_server):
    assert start_server("Visual Studio Code").call("local_explain", task="Explain.").code == "connection_failure"
    result = await check("A8")
    assert (result.status, "connection_failure" in result.next) == ("pending", True)


async def test_a9_without_the_program_goes_by_the_clients_own_calls(check, ollama, start_server):
    server = start_server("claude-code")
    server.request("tools/list")
    result = await check("A9")
    assert (result.status, "Install" in result.next) == ("pending", False)
    server.call("local_explain", task="Explain x = 1.")
    result = await check("A9")
    assert (result.status, result.basis, result.next) == ("pass", "observed", "")


def test_a_local_scope_entry_counts_as_configured(project):
    local = {"projects": {str(project): {"mcpServers": {PRODUCT: {"command": PRODUCT}}}}}
    CLAUDE.client.user_config().write_text(json.dumps(local))
    assert progress_of(CLAUDE, load_settings(), project).stages[0].evidence == "local scope"


async def test_a_call_belongs_to_the_machine_and_not_to_its_name(check, ollama, start_server):
    save_user_settings({"SLM_HOST_NAME": "gpu"})
    start_server("cursor-vscode").call("local_explain", task="Explain x = 1.")
    save_user_settings({"SLM_HOST_NAME": "renamed"})
    assert (await check("A7")).status == "pass"
    save_user_settings({"SLM_HOST_NAME": "gpu", "OLLAMA_BASE_URL": "http://127.0.0.1:9"})
    assert (await check("A7")).status == "pending"


@pytest.mark.parametrize(("check_id", "guide"), [("A7", CURSOR), ("A8", VSCODE), ("A9", CLAUDE)])
async def test_an_outdated_entry_is_named_until_connect_renews_it(check_id, guide, check, project):
    def connect():
        connection = plan_connection(guide.client, "project", project)
        write_edit(connection.config)
        write_edit(rule := connection.rule())
        return connection.config.path, rule.path

    config, rule = connect()
    assert "outdated" not in (await check(check_id)).evidence
    config.write_text(
        config.read_text().replace(f'"command": "{PRODUCT}"', f'"command": {json.dumps(str(project / "x"))}')
    )
    rule.write_text(rule.read_text().replace(ROUTING_RULE, "An older rule.\n"))
    result = await check(check_id)
    assert "outdated: its command is no longer there; the routing rule is an earlier one" in result.evidence
    assert f"connect {guide.client.id} --scope project" in result.next
    connect()
    assert "outdated" not in (await check(check_id)).evidence


async def test_an_entry_that_prompts_is_not_given_to_the_copilot_harness(check, project):
    (project / ".vscode").mkdir()
    entry = {"command": PRODUCT, "env": {"OLLAMA_BASE_URL": "${input:url}"}}
    (project / ".vscode/mcp.json").write_text(json.dumps({"servers": {PRODUCT: entry}}))
    assert "Copilot harness" in (await check("A8")).next
    assert "Copilot harness" in " ".join(plan_connection(VSCODE.client, "project", project).notes)
