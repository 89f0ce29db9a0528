"""What became of a patch is found from the workspace, with no key press."""

import os
import shutil
import time

import pytest

from local_coding_slm.journal.fate_columns import fate_of
from local_coding_slm.journal.records import Call
from local_coding_slm.patches import follow_up
from local_coding_slm.patches.apply import apply_patch, reject_patch, undo_patch
from local_coding_slm.patches.building import build_patch, make_change
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.patches.survival import Typing, Versions
from local_coding_slm.workspace.root import Workspace
from slm_console.monitoring.statistics.summary import Scope, summarize
from tests.support.batches import TASK, asked_about, commenting, write_modules
from tests.support.big_journal import write_calls
from tests.support.scripted_ollama import FAST

TESTS = [f"def test_{number}():\n    assert add({number}, 'a') == {number}\n" for number in range(60)]
TEXT = "".join(TESTS)
HOUR, DAY = 3600, 86_400


@pytest.fixture
def store(slm_home):
    return PatchStore(slm_home / "state")


@pytest.fixture
def propose(store, project):
    def propose(files=("test_a.py",), status="ok", **evidence):
        call = Call("local_generate_tests", "cursor", status=status, model=FAST, patch=True, chars_read=4_000)
        call.chars_saved = call.chars_returned = len(TEXT) * len(files)
        write_calls(store.state_dir, [call])
        changes = [make_change(path, None, TEXT) for path in files]
        store.save(build_patch(call.id, Workspace(project), changes, **evidence))
        return call.id

    return propose


@pytest.fixture
def look(journal, monkeypatch):
    def look(call_id, after=0):
        with monkeypatch.context() as patched:
            patched.setattr(time, "time", lambda now=time.time: now() + after)
            follow_up.look_at_patches(journal)
        call = journal.call(call_id)
        return call.outcome, call.verdict

    return look


@pytest.fixture
def total(journal):
    return lambda: summarize(journal, Scope()).total


def test_a_patch_that_nobody_applies_saves_nothing_and_counts_against_the_model(propose, look, total):
    patch = propose()
    assert (look(patch), total().kept_rate, total().savings.not_written) == ((None, None), None, 0)
    assert look(patch, 2 * DAY) == ("unapplied", "rejected")
    assert (total().answered, total().applied, total().kept_rate) == (1, 0, 0)
    assert total().savings.net < 0


def test_a_patch_is_applied_at_once_and_kept_after_a_day(propose, look, store, journal, total):
    apply_patch(store, patch := propose())
    assert (journal.call(patch).verdict, journal.call(patch).verdict_by) == ("accepted", "workspace")
    assert look(patch, 2 * DAY) == ("kept", "accepted")
    assert (total().applied, total().kept, total().savings.net > 0) == (1, 1, True)


@pytest.mark.parametrize(
    ("text", "outcome", "verdict", "share"),
    [
        (TEXT.replace("'", '"').replace("    ", "\t").replace("\n", "\r\n"), "applied", "accepted", 1),
        (f"import os\n{TEXT}def test_more(): ...\n", "applied", "accepted", 1),
        ("".join(TESTS[:30]), "edited", "rewritten", 0.5),
        ("def test_mine():\n    assert add(1, 1) == 2\n", "undone", "rejected", 0),
        (None, "undone", "rejected", 0),
    ],
    ids=["formatted", "added to", "halved", "replaced", "deleted"],
)
def test_credit_follows_the_lines_that_are_still_there(
    text, outcome, verdict, share, propose, look, store, project, journal
):
    apply_patch(store, patch := propose())
    (project / "test_a.py").unlink()
    if text:
        (project / "test_a.py").write_bytes(text.encode())
    assert look(patch) == (outcome, verdict)
    assert fate_of(journal, patch).chars_kept == share * len(TEXT)


def test_undo_takes_the_credit_back_and_a_second_apply_restores_it(propose, look, store, total):
    apply_patch(store, patch := propose())
    saved = total().savings
    undo_patch(store, patch)
    assert (look(patch), total().applied, total().kept) == (("undone", "rejected"), 1, 0)
    assert total().savings.not_written == total().savings.not_read == 0
    apply_patch(store, patch)
    assert (look(patch), total().savings) == (("applied", "accepted"), saved)


def test_lines_that_go_days_later_had_their_use(propose, look, store, project):
    apply_patch(store, patch := propose())
    (project / "test_a.py").unlink()
    os.utime(project, (time.time() + 3 * DAY,) * 2)
    assert look(patch, 4 * DAY) == ("kept", "accepted")


def test_lines_that_went_soon_are_missed_even_when_nobody_looks_for_days(propose, look, store, project):
    apply_patch(store, patch := propose())
    (project / "test_a.py").unlink()
    assert look(patch, 4 * DAY) == ("undone", "rejected")


def test_a_workspace_that_is_gone_leaves_what_was_last_seen(propose, look, store, project):
    apply_patch(store, patch := propose())
    shutil.rmtree(project)
    assert look(patch) == ("applied", "accepted")
    assert look(patch, 2 * DAY) == ("kept", "accepted")


@pytest.mark.parametrize("word", ["accepted", "rewritten", "rejected"])
def test_a_persons_verdict_stands_until_it_is_withdrawn(word, propose, look, store, project, journal, total):
    journal.set_verdict(patch := propose(), word)
    apply_patch(store, patch)
    assert look(patch) == ("applied", word)
    (project / "test_a.py").unlink()
    assert (look(patch), journal.call(patch).verdict_by) == (("undone", word), "person")
    assert total().kept == (word == "accepted")
    journal.set_verdict(patch, None)
    assert look(patch) == ("undone", "rejected")


def test_rejecting_a_patch_is_a_persons_verdict(propose, store, journal):
    reject_patch(store, patch := propose())
    assert (journal.call(patch).verdict, journal.call(patch).verdict_by) == ("rejected", "person")


def test_a_patch_put_in_by_git_is_found_and_its_twin_is_not_credited_too(propose, look, project):
    first, second = propose(), propose()
    (project / "test_a.py").write_text(TEXT)
    assert [look(patch, 2 * HOUR)[0] for patch in (first, second)] == ["unapplied", "applied"]


def test_an_apply_that_could_not_reach_the_journal_is_found_later(propose, look, store, monkeypatch):
    patch = propose()
    monkeypatch.setattr("local_coding_slm.patches.apply.look_at_patch", lambda *_, **__: None)
    apply_patch(store, patch)
    assert look(patch) == ("applied", "accepted")


def test_the_patch_of_a_cancelled_batch_earns_once_it_is_applied(propose, store, total):
    apply_patch(store, propose(status="cancelled"))
    assert (total().kept_rate, total().savings.not_written > 0) == (1, True)


def test_an_undo_after_the_last_look_is_still_seen(propose, look, store, monkeypatch):
    apply_patch(store, patch := propose())
    assert look(patch, 2 * DAY)[0] == "kept"
    monkeypatch.setattr("local_coding_slm.patches.apply.look_at_patch", lambda *_, **__: None)
    undo_patch(store, patch)
    os.utime(store.diff_file(patch), (time.time() + 3 * DAY,) * 2)
    assert look(patch, 3 * DAY)[0] == "undone"


def test_a_batch_earns_for_the_files_that_went_in(propose, store, total):
    patch = propose(["test_a.py", "test_b.py", "test_c.py"], failed=[("d.py", "It is binary.")])
    apply_patch(store, patch, only=["test_a.py"])
    assert (total().files_kept, total().files_judged, total().kept_rate) == (1, 4, 0.25)


def test_log_stats_and_local_status_all_notice_a_deleted_file(propose, store, project, cli, start_server, ollama):
    for path in ("test_a.py", "test_b.py"):
        apply_patch(store, propose([path]))
    (project / "test_a.py").unlink()
    assert start_server().call("local_status").json["kept"] == {
        FAST: {"local_generate_tests": {"rate": 0.5, "files": 2}}
    }
    assert "50%: 1 of the 2 files" in cli("stats").stdout
    (project / "test_b.py").unlink()
    assert cli("log").stdout.count("rejected, found undone") == 2


@pytest.mark.parametrize(
    ("before", "after", "present", "share"),
    [
        ("a\nb\nc\n", "a\n", "a\nb\nd\n", 0.5),
        ("a\nb\n", "a\n", None, 0),
        ("a\n", None, None, 1),
        ("a\n", None, "b\n", 0),
        ("a\nb\n", "b\na\n", "b\na\nc\n", 1),
        ("a\nb\n", "b\na\n", "a\nb\n", 0),
        ("pass\n", "pass\npass\n", "pass\nx\n", 0),
    ],
)
def test_removals_moves_and_repeated_lines(before, after, present, share):
    assert Versions(before, after).share_in(present) == share


def test_an_agent_makes_small_edits_and_rewrites_a_file_only_when_that_is_less():
    one = TEXT.replace("== 7\n", "== 8\n")
    assert Versions(TEXT, one).typing() == Typing(1, 2 * len("    assert add(7, 'a') == 7\n"))
    every = TEXT.replace("==", "!=")
    assert Versions(TEXT, every).typing() == Typing(1, len(TEXT))


def test_a_real_batch_is_judged_on_the_files_that_the_model_was_given(start_server, ollama, project, store, total):
    write_modules(project, 3)
    (project / "src/blob.py").write_bytes(b"\0\1\2")
    ollama.default = lambda chat: "No." if asked_about(chat) == 2 else commenting(chat)
    apply_patch(store, start_server().call("local_batch", task=TASK, files=["src"]).json["id"])
    assert (total().files_kept, total().files_judged) == (2, 3)
