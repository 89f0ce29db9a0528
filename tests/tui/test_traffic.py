import asyncio
import itertools
import threading

import pytest

from local_coding_slm.journal.records import Call, Part, ServerRun
from local_coding_slm.journal.writer import JournalWriter
from tests.support.batches import TASK, commenting, write_modules
from tests.support.console import open_console, screen_text, sees, selected_row, selects, stops_seeing
from tests.support.scripted_ollama import Reply, answer, done, token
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


async def test_a_call_is_one_row_updated_in_place_with_its_badge(server, ollama):
    gate = threading.Event()
    ollama.script(Reply([token("Half"), gate]))
    async with open_console("traffic", size=(160, 50)) as pilot:
        server.begin("local_explain", task="Watch this one.")
        await eventually(lambda: "● running" in selected_row(pilot) and "Watch this one." in selected_row(pilot))
        gate.set()
        await selects(pilot, "✗ error")
        assert "↑ stream broke off → premium Watch" in selected_row(pilot)
        await stops_seeing(pilot, "● running")


async def test_cancel_asks_first_then_reaches_the_server(server, ollama):
    ollama.script(answer("Never.", after=threading.Event()))
    async with open_console("traffic") as pilot:
        pending = server.begin("local_explain", task="Cancel me.")
        await selects(pilot, "● running")
        await pilot.press("x")
        await sees(pilot, "Cancel this call?")
        await pilot.press("enter")
        await pilot.pause(0.5)
        assert not pending.reply.done()
        await pilot.press("x")
        await sees(pilot, "Cancel this call?")
        await pilot.press("y")
        await selects(pilot, "■ cancelled")
        await eventually(ollama.hung_up.is_set)


async def test_capture_shows_prompts_until_they_are_purged(server, ollama):
    async with open_console("traffic", size=(160, 50)) as pilot:
        await pilot.press("C")
        await sees(pilot, "Capture prompts and answers?")
        await pilot.press("y")
        await sees(pilot, "● capture")
        result = await call(server, "local_explain", task="Explain.")
        await sees(pilot, "The scripted answer.")
        await pilot.press("C", "E")
        await sees(pilot, "Erase the answers?")
        await pilot.press("y")
        await stops_seeing(pilot, "● capture")
        await stops_seeing(pilot, "The scripted answer.")
        assert server.journal.exchanges(result.call_id) == []


async def test_the_log_holds_still_when_scrolled_back_and_counts_what_is_new(add_calls):
    add_calls(range(700))
    async with open_console("traffic") as pilot:
        await selects(pilot, "job-699.")
        await pilot.press("up", "up")
        add_calls(range(700, 705))
        await sees(pilot, "+5 new")
        assert "job-697." in selected_row(pilot) and "job-704." not in screen_text(pilot.app)
        await eventually(lambda: pilot.app.simulate_key("home") or "job-0." in selected_row(pilot))
        await pilot.press("end")
        await selects(pilot, "job-704.")


async def test_filters_search_the_whole_journal(add_calls):
    add_calls([1], status="error", error="timeout", message="It did not finish.")
    add_calls(range(2, 700))
    async with open_console("traffic") as pilot:
        await pilot.press("f")
        await selects(pilot, "job-1.")
        await pilot.press("f", "slash", *"job-22.", "enter")
        await selects(pilot, "job-22.")
        await pilot.press("escape", "slash", *"finish", "enter")
        await selects(pilot, "job-1.")
        await pilot.press("escape")
        await selects(pilot, "job-699.")


async def test_a_slow_call_reads_differently_from_a_hung_one(server, ollama, monkeypatch):
    reading, writing = threading.Event(), threading.Event()
    ollama.script(
        Reply([reading, token("```python\n"), 0.3, token("def half"), writing, token("(): ...\n```"), done()])
    )
    async with open_console("traffic") as pilot:
        server.begin("local_explain", task="Think aloud.")
        await sees(pilot, "reading the prompt")
        monkeypatch.setattr("slm_console.tui.traffic.answer._SILENT_SECONDS", 1000)
        reading.set()
        await sees(pilot, "● writing", "def half", "2 tokens", "tokens/s")
        monkeypatch.setattr("slm_console.tui.traffic.answer._SILENT_SECONDS", 0)
        await sees(pilot, "▲ no token for")
        writing.set()
        await selects(pilot, "✓ ok")
        await sees(pilot, "def half(): ...")


async def test_a_long_answer_is_followed_until_it_is_scrolled_back(server, ollama):
    gate = threading.Event()
    lines = "".join(f"line {number}.\n" for number in range(60))
    ollama.script(Reply([token(lines), gate, token("The end."), threading.Event()]))
    async with open_console("traffic") as pilot:
        pending = server.begin("local_explain", task="Count.")
        await sees(pilot, "line 59.")
        await pilot.press("tab", "home")
        await sees(pilot, "line 0.")
        gate.set()
        await sees(pilot, "2 tokens")
        assert "line 0." in screen_text(pilot.app)
        await pilot.press("end")
        await sees(pilot, "The end.")
        await pilot.press("x", "y")
        await eventually(pending.reply.done)


async def test_markup_and_escape_codes_in_live_text_stay_text(server, ollama):
    gate = threading.Event()
    pieces = ["[/etc/x] [@click=app.quit]go[/] \x1b", "[2J\x9b\u202e\n```py\nx = '[bold]\x1b]0;t\x07'\n"]
    ollama.script(Reply([*map(token, pieces), gate, token("```"), done()]))
    shown = "[/etc/x] [@click=app.quit]go[/] \ufffd[2J\ufffd\ufffd", "x = '[bold]\ufffd]0;t\ufffd'"
    async with open_console("traffic") as pilot:
        server.begin("local_explain", task="Be hostile.")
        await sees(pilot, "● writing", *shown)
        gate.set()
        await selects(pilot, "✓ ok")
        await pilot.press("enter")
        await sees(pilot, "Esc closes", *shown)


async def test_a_verdict_is_given_on_a_seen_answer_and_can_be_withdrawn(server, ollama):
    async with open_console("traffic") as pilot:
        result = await call(server, "local_explain", task="Judge me.")
        await selects(pilot, "✓ ok")
        await sees(pilot, "The scripted answer.")
        await pilot.press("r", "o")
        await sees(pilot, "Your verdict")
        assert server.journal.call(result.call_id).verdict is None
        await pilot.press("down", "down", "enter")
        await selects(pilot, "[rejected] Judge me.")
        await pilot.press("o")
        await sees(pilot, "Your verdict")
        await pilot.press("down", "enter")
        await eventually(lambda: server.journal.call(result.call_id).verdict is None)


async def test_it_says_when_it_never_saw_the_answer(server, ollama):
    await call(server, "local_explain", task="Before the console.")
    async with open_console("traffic", size=(160, 50)) as pilot:
        await sees(pilot, "was not watching")
        await pilot.press("o")
        await sees(pilot, "has not seen the answer")


async def test_a_save_that_gave_no_patch_is_not_shown_as_ok(add_calls):
    add_calls([1], no_patch="the answer held no code")
    async with open_console("traffic") as pilot:
        await selects(pilot, "▲ no patch")
        await sees(pilot, "No patch: the answer held no code")


async def test_a_wide_screen_has_the_wait_apart_from_the_work(add_calls):
    add_calls([1], total_ms=9000, queue_ms=2500, prompt_tokens=1200, answer_tokens=300, answer_ms=6000)
    async with open_console("traffic", size=(160, 50)) as pilot:
        await selects(pilot, "job-1.")
        assert selected_row(pilot).split()[-9:-2] == ["2.5", "s", "6.5", "s", "1,200", "300", "50"]


@pytest.mark.long
async def test_a_batch_shows_its_bar_and_each_files_state_host_and_text(start_server, use_hosts, project):
    gate, asked = threading.Event(), itertools.count()

    def reply(chat):
        text = commenting(chat)
        return Reply([token(text[:-3]), gate, token("```"), done()]) if next(asked) >= 2 else text

    for host in use_hosts({}, {}):
        host.default = reply
    write_modules(project, 6)
    server = await asyncio.to_thread(start_server)
    async with open_console("traffic", size=(160, 50)) as pilot:
        server.begin("local_batch", task=TASK, files=["src"])
        await sees(pilot, "2 of 6 files", "left", "✓ changed   src/m", "○ waiting   src/m", "● writing")
        await eventually(lambda: screen_text(pilot.app).count("● running   src/") == 2)
        running = [line for line in screen_text(pilot.app).splitlines() if "● running   src/" in line]
        assert {line.split("│")[1].split()[-1] for line in running} == {"h0", "h1"}
        gate.set()
        await sees(pilot, "6 of 6 files")
        await pilot.press("tab", "home")
        await sees(pilot, "# Adds 0.")
        await selects(pilot, "[patch]")
        await pilot.press("p")
        await sees(pilot, "file 1 of 6")


async def test_an_empty_log_says_when_a_damaged_journal_was_set_aside(slm_home, cli):
    (slm_home / "state").mkdir(exist_ok=True)
    (slm_home / "state" / "journal.sqlite3").write_bytes(b"not a database" * 100)
    assert "journal was damaged" in (await asyncio.to_thread(cli, "log")).stderr
    async with open_console("traffic") as pilot:
        await sees(pilot, "The journal was damaged")


async def test_a_small_screen_keeps_the_name_of_a_batchs_file(add_calls):
    add_calls([1], files=1, parts=[Part(f"{'a_long_folder/' * 7}the_name.py", "changed")])
    async with open_console("traffic") as pilot:
        await sees(pilot, "/the_name.py")
