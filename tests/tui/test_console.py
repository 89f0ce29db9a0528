import importlib
import re
import threading

import pytest

from local_coding_slm.config.settings import load_settings, save_user_settings
from local_coding_slm.journal.records import Call, Exchange, ServerRun
from local_coding_slm.journal.writer import JournalWriter
from local_coding_slm.patches.store import PatchStore
from slm_console.acceptance.report import report_text
from slm_console.acceptance.runner import kept_results
from slm_console.hosts.health.watch import HostState
from slm_console.tui.app import TABS, ConsoleApp
from slm_console.tui.keys import MEANINGS
from tests.support.big_journal import fill_journal
from tests.support.console import FixedMonitor, open_console, screen_text, sees
from tests.support.console_scene import CHAINS, scripted_monitor, set_the_scene
from tests.support.saved_jobs import save_job, unit_rows
from tests.support.saved_patches import save_patch
from tests.support.scripted_ollama import FAST, Reply
from tests.support.waiting import eventually

HOSTILE = "[/etc/x] [@click=app.quit]go[/] \x1b[2J\x1b]0;t\x07"
AS_TEXT = "[/etc/x] [@click=app.quit]go[/] \ufffd[2J"


async def test_it_survives_the_host_going_away_and_coming_back(ollama):
    ollama.loaded = [{"name": FAST, "size": 100 << 20, "size_vram": 72 << 20, "context_length": 16384}]
    async with open_console() as pilot:
        await sees(pilot, "28%/72% CPU/GPU")
        ollama.stop()
        await sees(pilot, "Ollama down")
        await sees(pilot, "Fix: ")
        assert "CPU/GPU" not in screen_text(pilot.app)
        ollama.start()
        await sees(pilot, "28%/72% CPU/GPU")


async def test_markup_and_escape_codes_in_any_name_stay_text(ollama, slm_home):
    ollama.loaded = [{"name": HOSTILE, "size": 1, "size_vram": 1}]
    ollama.installed.append({"name": HOSTILE, "size": 1})
    writer = JournalWriter(slm_home / "state", ServerRun(1, HOSTILE, HOSTILE, client=HOSTILE))
    texts = dict.fromkeys(("task", "model", "host", "message"), HOSTILE)
    call = Call("local_code", HOSTILE, status="error", error="host_error", paths=[HOSTILE], **texts)
    writer.save(call)
    writer.save_exchange(call.id, Exchange(HOSTILE, HOSTILE))
    async with open_console(size=(160, 50)) as pilot:
        await sees(pilot, f"connected: {AS_TEXT}")
        for key, name in enumerate(TABS, 1):
            await pilot.press(str(key))
            await eventually(lambda name=name: type(pilot.app.front).__name__.lower() == f"{name}tab")
            await pilot.pause(0.3)
            assert "\x1b" not in screen_text(pilot.app)
        await pilot.press("2")
        await sees(pilot, f"✗ error  {AS_TEXT}")
        await pilot.press("enter")
        await sees(pilot, "Esc closes")
        assert "\x1b" not in screen_text(pilot.app)
        await pilot.press("escape", "slash", *"[/x]", "enter")
        await sees(pilot, "“[/x]”")


async def test_the_mode_key_writes_the_users_settings(ollama):
    async with open_console() as pilot:
        await pilot.press("m")
        await sees(pilot, "Enter chooses")
        await pilot.press("down", "down", "enter")
        await sees(pilot, "▲ premium-only")
    assert load_settings().mode == "premium-only"


async def test_help_and_the_palette_know_the_tabs_keys(ollama):
    async with open_console("traffic") as pilot:
        await pilot.press("question_mark")
        await sees(pilot, "in whichever server holds it")
        await pilot.press("escape", "ctrl+p", *"faults")
        await sees(pilot, "Show only errors")
        await pilot.press("enter")
        await sees(pilot, "faults only")


async def test_every_tab_and_the_report_mask_a_host_alike(slm_home, project, monkeypatch):
    monkeypatch.chdir(project)
    writer = set_the_scene(slm_home / "state", project, ["attic", "downstairs"])
    async with open_console("checks", size=(160, 40), monitor=scripted_monitor()) as pilot:
        await sees(pilot, "Checks of attic", " on attic")
        await pilot.press("z")
        await sees(pilot, "Checks of <host-2>", "<host-1> ✓ up")
        for key, words in zip("12357", ("Latest", "96 tokens", "Models on", "Evaluations", "spills on"), strict=True):
            await pilot.press(key)
            await sees(pilot, words)
            assert not re.search("attic|downstairs|garage", screen_text(pilot.app))
    assert "Host: `<host-2>` (SSH, forward by hand; backend ollama)." in report_text(kept_results(project))
    del writer


async def test_a_spill_and_a_drop_raise_a_notice_a_badge_and_the_bell_and_stay_in_the_timeline(ollama, monkeypatch):
    monkeypatch.setattr("slm_console.tui.app.SAMPLE_SECONDS", 0.2)
    monkeypatch.setattr(ConsoleApp, "bell", lambda app: bells.append(app))
    bells = []
    async with open_console("jobs") as pilot:
        await sees(pilot, "No jobs yet", "✓ Ollama")
        ollama.loaded = [{"name": FAST, "size": 100 << 20, "size_vram": 72 << 20}]
        await sees(pilot, f"▲ {FAST} spills on", "3 Hosts ●1")
        header = screen_text(pilot.app).splitlines()[0]
        assert "▲ spills" in header and "✓" not in header
        ollama.stop()
        await sees(pilot, "dropped.", "3 Hosts ●2")
        ollama.start()
        await sees(pilot, "is back.")
        await pilot.press("N")
        await sees(pilot, "Timeline", "spills on", "dropped.")
        assert len(bells) == len(pilot.app.events) == 3 and "●" not in screen_text(pilot.app)


async def test_settings_that_turn_invalid_are_shown_not_fatal(ollama, slm_home):
    async with open_console() as pilot:
        (slm_home / "config" / ".env").write_text("SLM_MODE=fastest\n")
        await sees(pilot, "SLM_MODE, set in")


async def test_a_crash_report_holds_no_local_variables(ollama, capsys):
    async def crash(_):
        passphrase = "open" + "sesame".upper()
        raise RuntimeError(len(passphrase))

    with pytest.raises(Exception, match="10"):
        async with ConsoleApp(companion=crash).run_test() as pilot:
            await eventually(lambda: pilot.app.return_code)
    report = "".join(capsys.readouterr())
    assert "RuntimeError" in report and "openSESAME" not in report


def test_a_key_means_one_thing_everywhere():
    tabs = [getattr(importlib.import_module(f"slm_console.tui.{name}.tab"), f"{name.title()}Tab") for name in TABS]
    moving = {"enter", "escape", "left", "right", "ctrl+p", *"1234567"}
    bindings = [binding for node in (ConsoleApp, *tabs) for binding in node.BINDINGS if binding.key not in moving]
    assert {(binding.key, binding.description) for binding in bindings} == set(MEANINGS.items())
    assert len(set(MEANINGS.values())) == len(MEANINGS)


def down(settings):
    return HostState(settings, CHAINS["garage"], 0, 0)


async def test_the_header_names_the_hop_that_failed():
    async with open_console(monitor=FixedMonitor(down)) as pilot:
        await sees(pilot, "Fix: Start sshd")
        header = screen_text(pilot.app).splitlines()[0]
        assert "✗ SSH failed" in header and "Ollama" not in header


async def test_an_empty_console_leads_straight_to_adding_a_host():
    save_user_settings({"OLLAMA_BASE_URL": None})
    async with open_console(monitor=FixedMonitor(down)) as pilot:
        await sees(pilot, "Add your GPU host")
        await pilot.press("enter")
        await sees(pilot, "Add a host")


@pytest.mark.long
async def test_a_silent_host_holds_up_no_other(use_hosts):
    silent, other = use_hosts({}, {})
    async with open_console(size=(160, 50)) as pilot:
        await sees(pilot, "h0 ✓ up", "h1 ✓ up")
        silent.routes["/api/version"] = Reply([threading.Event()])
        other.loaded = [{"name": FAST, "size": 100 << 20, "size_vram": 72 << 20}]
        await sees(pilot, "h1 ▲ spills")
        await eventually(lambda: "h0 ✓ up" not in screen_text(pilot.app))


@pytest.mark.long
async def test_no_size_of_terminal_breaks_a_tab(use_hosts, slm_home, project):
    use_hosts({}, {}, {})
    fill_journal(slm_home / "state", 50)
    save_patch(PatchStore(slm_home / "state"), project, {"a.py": "a = '漢字'\n" * 30, "b.py": "b = 1\n"})
    save_job(slm_home / "state", "c00000000001", "fix", unit_rows(30), result={"before": 9, "after": 2})
    async with open_console(size=(160, 50)) as pilot:
        for key, name in enumerate(TABS, 1):
            await pilot.press(str(key))
            await eventually(lambda name=name: type(pilot.app.front).__name__.lower() == f"{name}tab")
            for size in ((20, 6), (80, 24)):
                await pilot.resize_terminal(*size)
                await pilot.press("down", "z")
            await sees(pilot, "1 Overview", "q Quit")
