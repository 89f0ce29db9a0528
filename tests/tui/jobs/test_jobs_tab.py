"""The Jobs tab, by keys alone."""

import asyncio
import sys
import threading
from contextlib import suppress

import pytest
from textual.events import Key

from local_coding_slm.errors import SlmError
from local_coding_slm.jobs.job import Attempt, Candidate, Finding, Outcome, Unit
from local_coding_slm.jobs.records import JobRecord, JobRecords, Progress
from local_coding_slm.patches.apply import apply_patch
from local_coding_slm.patches.store import PatchStore
from slm_console.tui.app import ConsoleApp
from slm_console.tui.jobs.starting import command_line
from tests.support.batches import TASK, asked_about, commenting, write_modules
from tests.support.console import fill, open_console, screen_text, sees, selects, stops_seeing, type_in
from tests.support.saved_jobs import save_job, unit_rows
from tests.support.saved_patches import picture, save_patch
from tests.support.scripted_ollama import FAST, STRONG, Reply, done, token
from tests.support.waiting import eventually

JOB = "c00000000001"
HOSTILE = "[/x] [@click=app.quit]go[/] \x1b[2J"


@pytest.fixture
def state(slm_home, project, monkeypatch):
    monkeypatch.chdir(project)
    return slm_home / "state"


async def test_a_running_job_shows_its_units_as_they_end_and_is_stopped(state, monkeypatch):
    monkeypatch.setattr(ConsoleApp, "bell", lambda app: bells.append(app))
    bells, progress, units = [], Progress(), [Unit("a.py", name) for name in ("one", HOSTILE, "three")]

    async def job():
        with suppress(asyncio.CancelledError):
            async with JobRecords(state).running(JobRecord(JOB, "fix", HOSTILE, "/srv/shop"), progress):
                await asyncio.Future()

    async with open_console("jobs") as pilot:
        await sees(pilot, "No jobs yet")
        running = asyncio.create_task(job())
        await sees(pilot, "● running", "choosing the units")
        progress.begin(units, {})
        progress.figures = {"before": 5, "after": 2}
        progress.ended(units[0], Outcome(Candidate(""), history=(Attempt("fast", "", ""),)))
        tries = Attempt("fast", "syntax", HOSTILE), Attempt("", "timeout", "Late."), Attempt("strong", "idle", "Idle.")
        progress.ended(units[1], Outcome(Finding("idle", "Idle."), history=tries))
        await sees(pilot, "1 done · ✗ 1 failed · ○ 1 waiting", "s left", "yield 33% of 3 answers", "5 before", "2 left")
        await pilot.press("enter", "down", "enter")
        await sees(pilot, "1. fast model: ✗ syntax", "[@click=app.quit]go[/]", "2. no answer", "3. strong model")
        assert "\x1b" not in screen_text(pilot.app)
        await pilot.press("escape", "x")
        await sees(pilot, "Stop this job?")
        await pilot.press("y", "1")
        await running
        await sees(pilot, "fix in shop was stopped: 1 done, 1 failed, 1 not done.")
        save_job(state, "c00000000002", "cover", unit_rows(2))
        await sees(pilot, "cover in shop is done", "7 Jobs ●")
        await pilot.press("7")
        await stops_seeing(pilot, "7 Jobs ●")
    assert len(bells) == 2


async def test_last_nights_job_is_read_filtered_reviewed_and_undone(state, project):
    before, store = picture(project), PatchStore(state)
    apply_patch(store, save_patch(store, project, {"test_a.py": "a = 1\n"}, patch_id=JOB))
    shares = {"before": {"lines": 0.25, "branches": 0}, "after": {"lines": 0.999, "branches": 1}}
    save_job(state, JOB, "cover", unit_rows(700), result=shares, exit_code=3, text="Added 9 tests.")
    async with open_console("jobs", size=(160, 48)) as pilot:
        await selects(pilot, "▲ in part")
        await sees(pilot, "25% → 99%", "0% → 100%", "✓ patch applied", "Added 9 tests.", "cover in shop is done in")
        await pilot.press("f")
        pilot.app.post_message(Key("slash", "/"))
        type_in(pilot, "0069")
        await pilot.press("enter")
        await sees(pilot, "1 of 700 · failed only · “0069”", "No call reached line 41.", "2. strong model")
        await pilot.press("escape", "end")
        await sees(pilot, "step_00699")
        await pilot.press("p")
        await sees(pilot, "+ a = 1")
        await pilot.press("7", "u")
        await sees(pilot, "It restores test_a.py")
        await pilot.press("y")
        await sees(pilot, "patch undone")
    assert picture(project) == before


async def test_a_job_that_was_killed_reads_interrupted(state):
    save_job(state, JOB, "batch", unit_rows(9, ended=3), status="running")
    async with open_console("jobs") as pilot:
        await sees(pilot, "✗ interrupted", "6 not done")


@pytest.mark.parametrize(
    ("command", "typed", "words"),
    [
        ("cover", {"files": "", "folder": "x", "run": "", "sandbox": "closed", "model": "fast"}, []),
        (
            "fix",
            {"check": "mypy -p x", "files": "'a b.py' -c.py", "task": "--y", "result": "only save the patch"},
            ["--check=mypy -p x", "--task=--y", "--no-apply", "--", "a b.py", "-c.py"],
        ),
        (
            "batch",
            {"task": "--help", "files": r"src\a.py", "context": "b.py c.py", "only": "anything", "budget": "5"},
            ["--context=b.py", "--context=c.py", "--only=any", "--budget=5", "--", "--help", r"src\a.py"],
        ),
    ],
)
def test_what_is_typed_stays_a_value_on_the_command_line(command, typed, words):
    assert command_line(command, typed) == [command, *words]


@pytest.mark.parametrize(
    ("command", "typed", "complaint"),
    [
        ("batch", {"task": "x"}, "needs a task and files"),
        ("fix", {}, "needs a checker"),
        ("cover", {"files": "'"}, "quote"),
    ],
)
def test_a_form_that_lacks_something_says_what(command, typed, complaint):
    with pytest.raises(SlmError, match=complaint):
        command_line(command, typed)


@pytest.mark.long
async def test_a_batch_outlives_the_console_and_its_failed_unit_goes_to_the_strong_model(state, project, ollama):
    write_modules(project, 2)
    gate = threading.Event()

    def reply(chat):
        is_lost = asked_about(chat) == 1 and chat["model"] == FAST
        return Reply([gate, token("I cannot help with that." if is_lost else commenting(chat)), done()])

    ollama.default = reply
    async with open_console("patches") as pilot:
        await pilot.press("b")
        await sees(pilot, "New batch job")
        await fill(pilot, task=TASK, files="src", matching="(")
        await pilot.press("enter")
        await sees(pilot, "no regular expression", TASK)
        await fill(pilot, matching="", only="comments")
        await pilot.press("enter")
        await sees(pilot, "2 waiting")
        await pilot.press("q")
        await eventually(lambda: not pilot.app.is_running or pilot.app.return_code == 0)
    gate.set()
    async with open_console("jobs") as pilot:
        await sees(pilot, "1 done · ✗ 1 failed", "patch saved")
        asked = len(ollama.chats)
        await pilot.press("A")
        await sees(pilot, "Try again")
        await pilot.press("down", "enter")
        await selects(pilot, "✓ done")
        await pilot.press("p")
        await sees(pilot, "file 1 of 2", "+ # Adds 0.")
    assert [(chat["model"], asked_about(chat)) for chat in ollama.chats[asked:]] == [
        (STRONG.removesuffix(":latest"), 1)
    ]


@pytest.mark.long
async def test_fix_is_started_from_its_form_and_undone(state, project, ollama):
    (project / "a.py").write_text("import os\n\nx = 1\n")
    async with open_console("jobs") as pilot:
        await pilot.press("S")
        await sees(pilot, "Start a job")
        await pilot.press("down", "enter")
        await sees(pilot, "New fix job")
        await fill(pilot, check=f'"{sys.executable}" -m ruff check --isolated --select F .')
        await pilot.press("enter")
        await selects(pilot, "✓ done")
        await sees(pilot, "1 before", "0 left", "patch applied")
        assert "os" not in (project / "a.py").read_text()
        await pilot.press("u")
        await sees(pilot, "It restores a.py")
        await pilot.press("y")
        await sees(pilot, "patch undone")
    assert (project / "a.py").read_text() == "import os\n\nx = 1\n"
