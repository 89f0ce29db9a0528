"""Reviewing patches, by keys alone."""

import sys
from contextlib import suppress

import psutil
import pytest

from local_coding_slm.jobs.loop import NOT_REACHED
from local_coding_slm.patches.apply import apply_patch
from local_coding_slm.patches.problems import Problem
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.patches.transaction import transaction
from slm_console.monitoring.patches import read_review
from tests.support.console import open_console, screen_text, sees, selects, stops_seeing
from tests.support.saved_patches import picture, save_patch, write_files
from tests.support.scripted_ollama import Reply, prompt_of, token
from tests.support.terminal import Terminal
from tests.support.waiting import PATIENCE, eventually, until

BEFORE = {"a.py": "a = 1\n", "b.py": "b = 1\n", "c.py": "c = 1\n"}
AFTER = {name: text.replace("1", "2") for name, text in BEFORE.items()}
HOSTILE = "[/x] [@click=app.quit]go[/] \x1b[2J"
AS_TEXT = HOSTILE.replace("\x1b", "\ufffd")


@pytest.fixture
def store(slm_home, project, monkeypatch):
    monkeypatch.chdir(project)
    write_files(project, BEFORE)
    return PatchStore(slm_home / "state")


def texts(project):
    return {name: (project / name).read_text() for name in BEFORE}


def running_with(word, ancestor):
    with suppress(psutil.NoSuchProcess):
        return [each for each in psutil.Process(ancestor.pid).children(recursive=True) if word in each.cmdline()]


async def agree(pilot, key, question):
    await pilot.press(key)
    await sees(pilot, question)
    await pilot.press("y")


async def check_with(pilot, project, script):
    (project.parent / "check.py").write_text(script)
    await pilot.press("v")
    await sees(pilot, "Apply with a check")
    pilot.app.screen.query_one("Input").value = f'"{sys.executable}" "{project.parent / "check.py"}"'
    await pilot.press("enter")


async def test_some_files_are_applied_then_the_rest_and_all_are_undone(store, project):
    before = picture(project)
    save_patch(store, project, AFTER)
    async with open_console("patches") as pilot:
        await sees(pilot, "file 1 of 3", "- a = 1", "+ a = 2")
        await pilot.press("right", "space", "a")
        await sees(pilot, "Apply 2 of its 3 files?")
        await pilot.press("enter")
        assert picture(project) == before, "the question defaults to No"
        await agree(pilot, "a", "Apply 2 of its 3 files?")
        await selects(pilot, "▲ in part")
        await sees(pilot, "2 in")
        assert texts(project) == AFTER | {"b.py": BEFORE["b.py"]}
        await pilot.press("T")
        await agree(pilot, "a", "Apply 1 of its 3 files?")
        await sees(pilot, "3 in")
        assert texts(project) == AFTER
        await agree(pilot, "u", "Undo this patch?")
        await selects(pilot, "undone")
    assert picture(project) == before


async def test_problems_and_removals_stand_above_the_diff_and_in_the_question(store, project):
    evidence = {"problems": [Problem("syntax", "a.py", 1, "bad")], "removed": ["a.py::old"], "proofs": ["It is short."]}
    save_patch(store, project, {"a.py": "a = (\n"}, **evidence)
    async with open_console("patches") as pilot:
        await sees(pilot, "+ a = (")
        screen = screen_text(pilot.app)
        places = [
            screen.index(words) for words in ("Syntax error in a.py", "Removes a.py::old", "It is short", "+ a =")
        ]
        assert places == sorted(places)
        await pilot.press("a")
        await sees(pilot, "Force it", "It removes a.py::old")
        await pilot.press("y")
        await eventually(lambda: texts(project)["a.py"] == "a = (\n")


async def test_a_file_that_changed_since_is_not_overwritten(store, project):
    save_patch(store, project, AFTER)
    (project / "b.py").write_text("mine = 1\n")
    async with open_console("patches") as pilot:
        await sees(pilot, "file 1 of 3")
        await agree(pilot, "a", "Apply this patch?")
        await sees(pilot, "✗ b.py")
    assert texts(project) == BEFORE | {"b.py": "mine = 1\n"}


async def test_a_rejected_patch_stays_in_the_list(store, project):
    save_patch(store, project, AFTER)
    async with open_console("patches") as pilot:
        await sees(pilot, "file 1 of 3", "1 to review")
        await agree(pilot, "d", "Reject this patch?")
        await selects(pilot, "rejected")
        await sees(pilot, "0 to review")
    assert store.load("c1").rejected and texts(project) == BEFORE


async def test_a_new_patch_does_not_move_the_one_under_review(store, project):
    save_patch(store, project, AFTER, task="The first")
    async with open_console("patches") as pilot:
        await sees(pilot, "file 1 of 3")
        await pilot.press("right")
        save_patch(store, project, {"a.py": "a = 3\n"}, patch_id="c2", task="The second")
        await sees(pilot, "2 to review", "file 2 of 3")
        await selects(pilot, "The first")


async def test_markup_and_escape_codes_in_a_patch_stay_text(store, project):
    files = {"[red]x.py": f"x = '{HOSTILE}'\n# \u202eevil\n"}
    save_patch(store, project, files, task=HOSTILE, proofs=[HOSTILE], failed=[(HOSTILE, HOSTILE)])
    async with open_console("patches", size=(160, 50)) as pilot:
        await sees(pilot, f"+ x = '{AS_TEXT}'", "# \ufffdevil", "[red]x.py", f"✓ {AS_TEXT}", f"saved · {AS_TEXT}")
        await pilot.press("i")
        await sees(pilot, f"Task: {AS_TEXT}")
        assert "\x1b" not in screen_text(pilot.app)


async def test_the_end_of_a_long_diff_and_of_a_long_line_can_be_reached(store, project):
    lines = "".join(f"value_{number} = {number}\n" for number in range(20_000))
    save_patch(store, project, {"big.py": f"{lines}last = '{'漢字 ' * 60}' + the_very_end\n"})
    async with open_console("patches") as pilot:
        await sees(pilot, "1 + value_0 = 0")
        await pilot.press("enter", "end")
        await sees(pilot, "20001 + last", "the_very_end")
        pilot.app.tell("A message resizes the tab.")
        await sees(pilot, "A message resizes", "20001 + last")
        pilot.app.notice.clear()
        await sees(pilot, "the_very_end")
        assert screen_text(pilot.app).count("漢") == 60


@pytest.mark.long
async def test_a_check_that_passes_keeps_the_patch(store, project):
    save_patch(store, project, AFTER)
    async with open_console("patches") as pilot:
        await sees(pilot, "file 1 of 3")
        await check_with(pilot, project, "")
        await sees(pilot, "All of the patch is in")
    assert texts(project) == AFTER


@pytest.mark.long
async def test_new_tests_can_be_proved(store, project):
    write_files(project, {"sums.py": "def add(a, b):\n    return a + b\n"})
    save_patch(
        store, project, {"test_sums.py": "from sums import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"}
    )
    async with open_console("patches") as pilot:
        await sees(pilot, "file 1 of 1")
        await check_with(pilot, project, "import sys, pytest; sys.path[0] = '.'; sys.exit(pytest.main([]))")
        await sees(pilot, "Also prove")
        await pilot.press("y")
        await sees(pilot, "All of the patch is in", "caught 2 of 2 planted bugs")


async def test_a_failing_checks_output_stays_text_and_its_patch_is_taken_back(store, project):
    save_patch(store, project, AFTER)
    async with open_console("patches", size=(160, 50)) as pilot:
        await sees(pilot, "file 1 of 3")
        await check_with(pilot, project, f"raise SystemExit({HOSTILE!r})")
        await sees(pilot, "Nothing is in", "[/x] [@click=app.quit]go[/]")
        assert "\x1b" not in screen_text(pilot.app)
        await pilot.press("escape")
        await sees(pilot, "Checked ")
    assert texts(project) == BEFORE


@pytest.mark.long
async def test_a_running_check_is_cancelled_and_guards_against_quitting(store, project):
    save_patch(store, project, AFTER)
    async with open_console("patches") as pilot:
        await sees(pilot, "file 1 of 3")
        await check_with(pilot, project, "import time; time.sleep(200)")
        await eventually(lambda: pilot.app.at_work)
        await pilot.press("q")
        await sees(pilot, "stops the running check")
        await pilot.press("n", "x")
        await eventually(lambda: not pilot.app.at_work)
    assert texts(project) == BEFORE


async def test_a_checks_receipt_stays_and_what_it_left_out_is_not_ticked(store, project):
    save_patch(store, project, AFTER)
    apply_patch(store, "c1", only=["a.py", "c.py"])
    store.keep_receipt("c1", ["The check passes. Kept 2 of 3 files.", "Taken back:", "- b.py: it fails the check"])
    async with open_console("patches") as pilot:
        await selects(pilot, "▲ in part      2/3")
        await sees(pilot, "Kept 2 of 3 files", "- b.py: it fails the check", "0 ticked · 2 in")
        await pilot.press("a")
        await sees(pilot, "No file is ticked")


def test_a_write_reads_as_cut_short_only_once_nobody_is_at_work_on_it(store, project):
    save_patch(store, project, AFTER)
    with transaction(store, "c1", project) as work:
        work.write({"a.py": b"a = 2\n"}, {"a.py": b"a = 1\n"}, finished=False)
        during = read_review(store, "c1")
    after = read_review(store, "c1")
    assert (during.unfinished, during.being_written) == (False, True)
    assert (after.unfinished, after.being_written) == (True, False)


async def test_a_small_screen_keeps_a_files_name_and_tells_the_unfinished_from_the_failed(store, project):
    left = [("x.py", "It does not parse."), ("y.py", NOT_REACHED.message), ("z.py", NOT_REACHED.message)]
    save_patch(store, project, {f"{'a_long_folder/' * 7}the_name.py": "a = 1\n"}, failed=left)
    async with open_console("patches") as pilot:
        await selects(pilot, "▲ 1 failed ○ 2 not done")
        await sees(pilot, "1 unit failed: x.py", "2 units not done: y.py, z.py", "/the_name.py ─", "/the_name.py new")


async def test_the_filter_finds_a_patch_by_its_words_and_paths(store, project):
    save_patch(store, project, AFTER, task="The first")
    save_patch(store, project, {"a.py": "a = 3\n"}, patch_id="c2", task="The second")
    async with open_console("patches") as pilot:
        await selects(pilot, "The second")
        await pilot.press("slash", *"bpy", "left", "left", ".", "enter")
        await sees(pilot, "1 of 2 have “b.py”", "file 1 of 3")
        await pilot.press("slash", *"nothing")
        await stops_seeing(pilot, "file 1 of")
        await pilot.press("escape")
        await sees(pilot, "The first", "The second", "2 to review")


async def test_of_a_large_patch_the_current_file_goes_back_and_errors_are_worded_for_a_person(store, project, ollama):
    save_patch(store, project, {f"new/m{number:02}.py": f"x = {number}\n" for number in range(14)})
    ollama.script(Reply([token("Half")]), "new/m01.py\n```python\nx = 100\n```")
    async with open_console("patches", size=(160, 30)) as pilot:
        await sees(pilot, "file 1 of 14")
        await pilot.press("right", "s")
        await sees(pilot, "Only new/m01.py will go back")
        await pilot.press(*"more", "enter")
        await sees(pilot, "The revision ended early")
        assert "yourself" not in screen_text(pilot.app)
        await pilot.press("s")
        await sees(pilot, "Send it back")
        await pilot.press("enter")
        await sees(pilot, "The revision changes 14 files")
    revised, first = store.patches()
    assert [each.after for each in revised.changes if each not in first.changes] == ["x = 100\n"]
    assert "more" in prompt_of(ollama.chats[-1]) and "m02" not in prompt_of(ollama.chats[-1])


@pytest.mark.long
def test_quitting_in_mid_check_ends_the_check_and_changes_no_file(store, project):
    save_patch(store, project, AFTER)
    (project.parent / "check.py").write_text("import time; time.sleep(200)")
    with Terminal(cwd=project) as terminal:
        terminal.wait_for("Latest calls")
        for keys, words in (("6", "file 1 of 3"), ("v", "Apply with a check")):
            terminal.press(keys)
            terminal.wait_for(words)
        terminal.press(f'"{sys.executable}" ../check.py\r')
        check = until(lambda: running_with("../check.py", terminal.process))
        terminal.press("q")
        terminal.wait_for("Quit?")
        terminal.press("y")
        assert terminal.process.wait(PATIENCE) == 0
    assert not psutil.wait_procs(check, PATIENCE)[1]
    assert texts(project) == BEFORE
