import json
import subprocess
import sys
import threading

import pytest

from local_coding_slm import PRODUCT
from local_coding_slm.config.settings import load_settings, save_user_settings
from local_coding_slm.journal.records import ServerRun
from local_coding_slm.journal.writer import JournalWriter
from local_coding_slm.mcp_server.routing import ROUTING_RULE
from slm_console.acceptance.guides import CURSOR, VSCODE
from slm_console.acceptance.runner import kept_results
from slm_console.hosts.choosing import add_host, edit_host, use_host
from tests.support.client_homes import home  # noqa: F401
from tests.support.console import open_console, screen_text, sees
from tests.support.scripted_ollama import Reply
from tests.support.waiting import eventually

pytestmark = pytest.mark.long


@pytest.fixture(autouse=True)
def in_project(project, monkeypatch):
    monkeypatch.chdir(project)


async def go_to(pilot, number):
    await pilot.press("home", *["down"] * (number - 1))
    await sees(pilot, f"─ A{number} ")


async def test_a_result_shows_its_evidence_and_is_kept_by_host(ollama):
    async with open_console("checks") as pilot:
        await sees(pilot, "Press Enter to run it")
        await pilot.press("r")
        await sees(pilot, "A1  ✓ pass")
        await sees(pilot, "qwen3.5:9b")
    async with open_console("checks") as pilot:
        await sees(pilot, "A1  ✓ pass")
        save_user_settings({"OLLAMA_BASE_URL": "http://127.0.0.1:9"})
        pilot.app.look_again()
        await sees(pilot, "A1  · not run")


async def test_a_result_goes_when_the_hosts_name_passes_to_another_machine(ollama):
    use_host(load_settings(), add_host(load_settings(), {"name": "box", "kind": "local", "url": ollama.url}).name)
    async with open_console("checks") as pilot:
        await sees(pilot, "Press Enter to run it")
        await pilot.press("r")
        await sees(pilot, "A1  ✓ pass")
        edit_host(load_settings(), "box", {"url": "http://127.0.0.1:9"})
        pilot.app.look_again()
        await sees(pilot, "A1  · not run")


async def test_running_all_can_be_watched_and_cancelled(ollama, project):
    ollama.script(Reply([threading.Event()]), "1, 2, 3, 4, 5, 6, 7, 8, 9, 10")
    async with open_console("checks") as pilot:
        await go_to(pilot, 2)
        await pilot.press("R")
        await sees(pilot, "Run all checks?")
        await pilot.press("y")
        await sees(pilot, "Asking qwen3.5:9b")
        await sees(pilot, "A13 ○ queued")
        await eventually(lambda: ollama.chats)

        await pilot.press("x")

        await eventually(ollama.hung_up.is_set)
        await sees(pilot, "A2  · not run")
        assert kept_results(project).keys() == {"A1"}
        await pilot.press("r")
        await sees(pilot, "A2  ○ pending")


async def test_connecting_and_then_the_stages_tick_by_themselves(ollama, project, start_server):
    async with open_console("checks", size=(120, 40)) as pilot:
        await go_to(pilot, 7)
        await sees(pilot, "○ configured")
        await pilot.press("c")
        await sees(pilot, "Connect a client")
        await pilot.press("enter")
        await sees(pilot, "Scope")
        await pilot.press("down", "enter")
        await sees(pilot, '+      "command": "local-coding-slm"')
        assert not (project / ".cursor").exists()
        await pilot.press("y")
        await sees(pilot, "Add the routing rule")
        await pilot.press("y")
        await sees(pilot, "started from this entry and listed")
        await pilot.press("escape")
        assert PRODUCT in json.loads((project / ".cursor/mcp.json").read_text())["mcpServers"]
        assert ROUTING_RULE in (project / f".cursor/rules/{PRODUCT}.mdc").read_text()
        await sees(pilot, "✓ configured")
        assert "○ server started" in screen_text(pilot.app)
        await pilot.press("y")
        assert pilot.app.clipboard == CURSOR.prompt

        server = start_server("cursor-vscode")
        await sees(pilot, "✓ server started")
        server.request("tools/list")
        await sees(pilot, "✓ tools listed")
        server.call("local_explain", task="Explain x = 1.")
        await sees(pilot, "✓ tool called")
        await sees(pilot, "A7  ✓ pass")


async def test_a_config_that_cannot_be_parsed_is_reported(project):
    (project / ".cursor").mkdir()
    (project / ".cursor/mcp.json").write_text("{\n[/oops]")
    async with open_console("checks", size=(120, 40)) as pilot:
        await pilot.press("c")
        await sees(pilot, "Connect a client")
        await pilot.press("enter")
        await sees(pilot, "Scope")
        await pilot.press("down", "enter")
        await sees(pilot, "Nothing was changed")


async def test_the_operators_note_stays_text_is_masked_and_reaches_the_report(project):
    async with open_console("checks", size=(120, 40)) as pilot:
        await go_to(pilot, 8)
        await pilot.press("o")
        await sees(pilot, "Record A8")
        await pilot.press("enter")
        await sees(pilot, "Say what you saw")
        pilot.app.screen.query_one("Input").value = "[/b] at 203.0.113.9"
        await pilot.press("enter")
        await sees(pilot, "on the operator's word")
        await sees(pilot, "[/b] at 203.0.113.9")

        await pilot.press("z")
        await sees(pilot, "[/b] at <address>")

        await pilot.press("w")
        await sees(pilot, "Write the report")
        await pilot.press("enter")
        await sees(pilot, "Wrote checks-report.md")
    assert "[/b] at <address>" in (project / "checks-report.md").read_text()


def test_opening_the_tab_does_not_import_the_mcp_sdk():
    code = "import sys, slm_console.tui.checks.tab; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


async def test_a_guided_checks_prompt_is_whole_on_a_small_screen(ollama):
    async with open_console("checks") as pilot:
        await go_to(pilot, 8)
        await sees(pilot, "Prompt to paste", "Use the local_generate_tests", "high))", "○ configured")


async def test_a_guided_check_names_the_key_that_copies_and_drops_a_step_that_was_taken(ollama, slm_home):
    async with open_console("checks", size=(160, 40)) as pilot:
        await go_to(pilot, 8)
        await pilot.press("enter")
        await sees(pilot, "A8  ○ pending", f"Waiting: Run `{PRODUCT} connect vscode`", "(y copies it)")
        await pilot.press("y")
        assert pilot.app.clipboard == VSCODE.prompt
        writer = JournalWriter(slm_home / "state", ServerRun(1, "", "", client=VSCODE.client.journal_names[0]))
        writer.save_server()
        await sees(pilot, "✓ server started")
        assert "Next:" not in screen_text(pilot.app)
    del writer
