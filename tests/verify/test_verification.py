import json
import os
import random
import re
import signal
import subprocess
import threading
import time
from contextlib import suppress

import pytest

from local_coding_slm.config.settings import save_user_settings
from local_coding_slm.errors import SlmError
from local_coding_slm.launcher import product_command
from local_coding_slm.patches.apply import apply_patch, undo_patch
from local_coding_slm.patches.building import make_change
from local_coding_slm.patches.exclusion import workspace_lock
from local_coding_slm.workspace.root import Workspace
from slm_console.verify.verification import verify_patch
from tests.support.processes import descendants, living
from tests.support.saved_patches import picture, save_patch, write_files
from tests.support.waiting import PATIENCE, until

pytestmark = pytest.mark.skipif(os.name == "nt", reason="its checks are written for a POSIX shell")
NO_BAD = "! grep -rq bad ."


def text_of(receipt):
    return "\n".join(receipt.lines())


def test_a_patch_that_passes_costs_two_runs_and_can_be_undone(verify, store, project):
    write_files(project, {"a.txt": "a\n", "gone.txt": "bad\n"})
    before = picture(project)
    receipt = verify(NO_BAD, {"a.txt": "A\n", "gone.txt": None, "new/b.txt": "b\n"})
    assert (receipt.exit_code, receipt.runs, receipt.kept) == (0, 2, ["a.txt", "gone.txt", "new/b.txt"])
    undo_patch(store, "c1")
    assert picture(project) == before


@pytest.mark.parametrize(("check", "most_runs"), [(NO_BAD, 18), ("! grep -r bad .", 5), ("! grep bad {file}", 36)])
def test_the_files_at_fault_are_found_and_the_rest_is_kept(verify, project, check, most_runs):
    names = [f"f{number:02}.txt" for number in range(16)]
    write_files(project, dict.fromkeys(names, "old\n"))
    receipt = verify(check, {name: "bad\n" if name in ("f03.txt", "f12.txt") else "new\n" for name in names})
    assert (receipt.exit_code, receipt.reverted, receipt.failed_before) == (3, ["f03.txt", "f12.txt"], False)
    assert [name for name in names if (project / name).read_text() != "new\n"] == receipt.reverted
    assert (project / "f03.txt").read_text() == "old\n" and receipt.runs <= most_runs


def test_files_that_need_each_other_are_kept_together(verify, project):
    write_files(project, dict.fromkeys(["a", "b", "c", "old"], "1\n"))
    files = {"a": "2\n", "b": "bad\n", "c": "2\n", "old": None}
    receipt = verify(f"cmp -s a c && {NO_BAD}", files, make_change("new", None, "bad\n", renamed_from="old"))
    assert (receipt.kept, receipt.reverted) == (["a", "c"], ["b", "old", "new"])
    assert sorted(picture(project)) == ["a", "b", "c", "old"]


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ("echo broken already; false", "failed with exit 1 before the patch too.*broken already"),
        ("no-such-program", "could not be started.*no-such-program"),
        ("no-such-program {file}", "could not be started.*no-such-program"),
        ("echo begun; sleep 600", "did not end within 1 s.*begun"),
    ],
)
def test_a_check_that_failed_before_tells_nothing_and_asks_for_no_repair(verify, repairing, project, check, said):
    before = picture(project)
    receipt = verify(check, {"new/a.txt": "a\n"}, timeout=1 if "sleep" in check else PATIENCE)
    assert (receipt.exit_code, receipt.failed_before, receipt.reverted) == (1, True, ["new/a.txt"])
    assert re.search(said, text_of(receipt), re.DOTALL), text_of(receipt)
    assert picture(project) == before and not repairing.chats


def test_a_file_that_fails_only_through_another_is_kept(verify, project):
    write_files(project, {"lib": "1\n", "user": "1\n"})
    assert verify("! grep bad lib {file}", {"lib": "bad\n", "user": "2\n"}).kept == ["user"]


def test_half_of_a_move_is_not_kept_though_the_check_would_pass(verify, project):
    write_files(project, {"a.py": "def f():\n    return 1\n"})
    receipt = verify(NO_BAD, {"a.py": "", "b.py": "def f():\n    return 1\n\n\nbad = 1\n", "c.py": "c = 1\n"})
    assert (receipt.kept, receipt.reverted) == (["c.py"], ["a.py", "b.py"])
    assert "f would be lost" in receipt.reasons["a.py"]


def test_one_file_that_failed_before_stops_no_other(verify, project):
    write_files(project, {"a.txt": "bad\n", "b.txt": "b\n"})
    receipt = verify("! grep bad {file}", {"a.txt": "still bad\n", "b.txt": "B\n"})
    assert (receipt.kept, receipt.reverted, receipt.failed_before) == (["b.txt"], ["a.txt"], True)


def test_a_new_file_cannot_have_failed_before(verify):
    receipt = verify("grep -q mine {file}", {"a.txt": "theirs\n"})
    assert (receipt.reverted, receipt.failed_before) == (["a.txt"], False)


def test_100_mb_of_output_gives_a_short_receipt(verify):
    receipt = verify(
        "test ! -e a.txt || { yes 'a line of noise' | head -c 100000000; echo; echo why; false; }", {"a.txt": ""}
    )
    assert receipt.reverted == ["a.txt"] and receipt.output[-1] == "why"
    assert len(json.dumps(receipt.as_json())) < 2000


@pytest.mark.parametrize("check", ["cat {file}", 'cat "{file}"', "cat '{file}'", 'X={file}; cat "$X"'])
def test_a_name_stays_a_name(verify, project, check):
    names = ["$(touch x).py", "`touch y`; touch z.py", 'it\'s "so" *.py', "-n.py"]
    receipt = verify(f"{check} | grep -q mine", dict.fromkeys(names, "mine\n"))
    assert (receipt.kept, sorted(picture(project))) == (names, sorted(names))


def test_a_name_that_a_second_shell_would_run_is_left_out(verify, project):
    receipt = verify("sh -c 'cat {file}'", {"$(touch x).py": "", "plain.py": ""})
    assert (receipt.left_out, list(picture(project))) == (["$(touch x).py"], ["plain.py"])


def test_a_file_that_has_changed_since_is_left_out_and_named(store, project, cli):
    write_files(project, {"a.txt": "a\n", "b.txt": "b\n"})
    save_patch(store, project, {"a.txt": "A\n", "b.txt": "B\n"})
    write_files(project, {"b.txt": "mine\n"})
    done = cli("verify", "c1", "--run", "true", "--json")
    receipt = json.loads(done.stdout)
    assert (done.returncode, receipt["kept"], receipt["left_out"]) == (3, ["a.txt"], ["b.txt"])
    assert (receipt["reverted"], receipt["repaired"], receipt["failed_before"]) == ([], [], False)
    assert (project / "b.txt").read_text() == "mine\n"


@pytest.mark.parametrize(("typed_in", "name"), [("project/pkg", "a.txt"), (".", "pkg/a.txt")])
def test_the_check_runs_where_it_was_typed_if_that_is_in_the_project(verify, project, tmp_path, typed_in, name):
    (project / "pkg").mkdir()
    assert verify(f"test {{file}} = {name} -a -s {name}", {"pkg/a.txt": "a"}, cwd=tmp_path / typed_in).exit_code == 0


def test_an_applied_patch_can_be_checked_afterwards(store, project):
    save_user_settings({"SLM_REPAIRS": "0"})
    apply_patch(store, save_patch(store, project, {"a.txt": "a\n", "b.txt": "bad\n"}))
    assert verify_patch(store, "c1", NO_BAD).kept == list(picture(project)) == ["a.txt"]


def test_what_the_check_rewrites_stays_in_its_copy(verify, project):
    receipt = verify("echo formatted >>a.txt", {"a.txt": "A\n"})
    assert (project / "a.txt").read_text() == "A\n" and "The check rewrote a.txt" in text_of(receipt)


def test_a_file_that_is_edited_during_the_check_is_not_overwritten(verify, project):
    with pytest.raises(SlmError, match=r"a\.txt changed while the check ran"):
        verify("true", {"a.txt": "A\n", "b.txt": ""}, on_progress=lambda _: write_files(project, {"a.txt": "mine\n"}))
    assert (list(picture(project)), (project / "a.txt").read_text()) == (["a.txt"], "mine\n")


def test_a_check_that_wants_to_write_outside_is_told_the_flag_that_allows_it(store, project, cli, tmp_path):
    save_patch(store, project, {"a.txt": "a\n"})
    (tmp_path / "out").mkdir()
    check = ["verify", "c1", "--run", f"echo ran >{tmp_path}/out/mark"]
    refused = cli(*check)
    assert refused.returncode == 1 and f"--allow-write {tmp_path}/out" in refused.stdout
    assert "Without the patch, the check printed:" in refused.stdout and not (tmp_path / "out" / "mark").exists()
    allowed = cli(*check, "--allow-write", tmp_path / "out", "--json")
    assert allowed.returncode == 0 and json.loads(allowed.stdout)["sandbox"] in ("bubblewrap", "landlock", "seatbelt")


def test_stopping_takes_the_patch_back(verify, project):
    stop = threading.Event()
    with pytest.raises(SlmError, match="stopped"):
        verify(
            "sleep 600", {"new/a.txt": "a\n"}, stop=stop, on_progress=lambda _: threading.Timer(0.1, stop.set).start()
        )
    assert picture(project) == {}


@pytest.mark.parametrize("number", [signal.SIGTERM, 9])
def test_a_command_that_is_ended_ends_its_check_and_writes_nothing(store, project, number):
    save_patch(store, project, {"a.txt": "a\n"})
    with subprocess.Popen([*product_command(), "verify", "c1", "--run", "sleep $((300 * 2))"]) as command:
        sleepers = until(lambda: descendants(command.pid, "sleep 600"))
        command.send_signal(number)
    until(lambda: not living(sleepers))
    assert picture(project) == {}


def test_after_a_kill_at_any_moment_the_files_are_as_before_or_as_after(store, project):
    names = [f"f{number}.txt" for number in range(8)]
    write_files(project, dict.fromkeys([*names, "gone.txt"], "old\r\n"))
    (project / "gone.txt").chmod(0o750)
    os.link(project / "f0.txt", project / "twin")
    save_patch(store, project, dict.fromkeys(names, "new\n") | {"gone.txt": None, "new/deep/a.txt": ""})
    before, began = picture(project), time.monotonic()
    assert verify_patch(store, "c1", "true").exit_code == 0
    after, seconds, dice = picture(project), time.monotonic() - began, random.Random(0)
    undo_patch(store, "c1")
    for is_among_the_writes in [True, False] * 3:
        if not (child := os.fork()):
            try:
                verify_patch(store, "c1", "true")
            finally:
                os._exit(0)
        deadline = time.monotonic() + (PATIENCE if is_among_the_writes else dice.uniform(0, seconds))
        while (project / "f1.txt").read_bytes() != b"new\n" and time.monotonic() < deadline:
            time.sleep(0.0002)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        with workspace_lock(Workspace(project)):
            assert picture(project) in (before, after)
        with suppress(SlmError):
            undo_patch(store, "c1")
        assert picture(project) == before
