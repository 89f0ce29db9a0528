import asyncio
import threading

import pytest

from local_coding_slm.journal.records import Call, ServerRun
from local_coding_slm.journal.writer import JournalWriter
from tests.support.console import open_console, screen_text, sees
from tests.support.scripted_ollama import Reply, answer, token
from tests.support.waiting import eventually


@pytest.fixture
def add_calls(slm_home):
    writer = JournalWriter(slm_home / "state", ServerRun(1, "url", "host"))

    def add(numbers, **fields):
        for number in numbers:
            writer.save(Call("local_code", "test", **{"status": "ok", "task": f"job-{number}."} | fields))

    return add


async def call(server, tool, **arguments):
    return await asyncio.to_thread(server.call, tool, **arguments)


def selected_row(pilot):
    return next((line for line in screen_text(pilot.app).splitlines() if "▶" in line), "")


async def test_a_call_is_one_row_updated_in_place_with_its_badge(server, ollama):
    gate = threading.Event()
    ollama.script(Reply([token("Half"), gate]))
    async with open_console("traffic", size=(160, 50)) as pilot:
        server.begin("local_explain", task="Watch this one.")
        await eventually(lambda: "● running" in selected_row(pilot) and "Watch this one." in selected_row(pilot))
        gate.set()
        await eventually(lambda: "✗ error" in selected_row(pilot))
        assert "↑ stream broke off → premium Watch this one." in selected_row(pilot)
        assert "● running" not in screen_text(pilot.app)


async def test_cancel_asks_first_then_reaches_the_server(server, ollama):
    ollama.script(answer("Never.", after=threading.Event()))
    async with open_console("traffic") as pilot:
        pending = server.begin("local_explain", task="Cancel me.")
        await eventually(lambda: "● running" in selected_row(pilot))
        await pilot.press("c")
        await sees(pilot, "Cancel this call?")
        await pilot.press("enter")
        await pilot.pause(0.5)
        assert not pending.reply.done()
        await pilot.press("c")
        await sees(pilot, "Cancel this call?")
        await pilot.press("y")
        await eventually(lambda: "■ cancelled" in selected_row(pilot))
        await eventually(ollama.hung_up.is_set)


async def test_capture_shows_prompts_until_they_are_purged(server, ollama):
    async with open_console("traffic", size=(160, 50)) as pilot:
        await pilot.press("v")
        await sees(pilot, "Capture prompts and answers?")
        await pilot.press("y")
        await sees(pilot, "● capture")
        result = await call(server, "local_explain", task="Explain.")
        await sees(pilot, "The scripted answer.")
        await pilot.press("v", "X")
        await sees(pilot, "Purge captures?")
        await pilot.press("y")
        await eventually(lambda: not {"● capture", "The scripted answer."} & _phrases(pilot))
        assert server.journal.exchanges(result.call_id) == []


def _phrases(pilot):
    return {phrase for phrase in ("● capture", "The scripted answer.") if phrase in screen_text(pilot.app)}


async def test_a_patch_is_read_applied_and_judged_by_keys(server, ollama, project):
    ollama.script("a.py\n```python\nx = '[/b]'\n```")
    await call(server, "local_code", task="Write a.py.", save=True)
    async with open_console("traffic") as pilot:
        await eventually(lambda: "[patch]" in selected_row(pilot))
        await pilot.press("p")
        await sees(pilot, "+x = '[/b]'")
        await pilot.press("a")
        await sees(pilot, "Apply this patch?")
        await pilot.press("y")
        await eventually(lambda: "[accepted]" in selected_row(pilot))
        assert (project / "a.py").read_text() == "x = '[/b]'\n"
        await pilot.press("w")
        await eventually(lambda: "[rewritten]" in selected_row(pilot))


async def test_the_log_holds_still_when_scrolled_back_and_counts_what_is_new(add_calls):
    add_calls(range(700))
    async with open_console("traffic") as pilot:
        await eventually(lambda: "job-699." in selected_row(pilot))
        await pilot.press("up", "up")
        add_calls(range(700, 705))
        await sees(pilot, "+5 new")
        assert "job-697." in selected_row(pilot) and "job-704." not in screen_text(pilot.app)
        await eventually(lambda: pilot.app.simulate_key("home") or "job-0." in selected_row(pilot))
        await pilot.press("end")
        await eventually(lambda: "job-704." in selected_row(pilot))


async def test_filters_search_the_whole_journal(add_calls):
    add_calls([1], status="error", error="timeout")
    add_calls(range(2, 700))
    async with open_console("traffic") as pilot:
        await pilot.press("f")
        await eventually(lambda: "job-1." in selected_row(pilot))
        await pilot.press("f", "slash", *"job-22.", "enter")
        await eventually(lambda: "job-22." in selected_row(pilot))
        await pilot.press("escape")
        await eventually(lambda: "job-699." in selected_row(pilot))
