"""A write is stopped at each of its steps in turn, by a real signal to a real process."""

import itertools
import os
import signal
import sys
import threading
from contextlib import suppress

import pytest

from local_coding_slm.errors import SlmError
from local_coding_slm.patches import disk
from local_coding_slm.patches.apply import apply_patch, undo_patch
from local_coding_slm.patches.building import make_change
from tests.support.saved_patches import picture, save_patch, write_files

STEPS = ("os.rename", "os.remove", "os.chmod", "os.mkdir", "os.rmdir")
forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def stopped_at(step, number, action, *arguments):
    """Whether the signal came before the action had ended."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] != 0
    try:
        steps = itertools.count()
        sys.addaudithook(lambda event, _: event in STEPS and next(steps) == step and os.kill(os.getpid(), number))
        action(*arguments)
        os._exit(0)
    finally:
        os._exit(1)


@pytest.fixture
def ends(store, project):
    """The project before and after a patch that does everything a patch can."""
    write_files(project, {"a.txt": "a\n", "linked.txt": "linked\n", "gone.txt": "gone\n", "old.sh": "true\n"})
    (project / "old.sh").chmod(0o755)
    (project / "gone.txt").chmod(0o600)
    os.link(project / "linked.txt", project / "twin.txt")
    files = {"a.txt": "A\n", "linked.txt": "LINK\n", "gone.txt": None, "old.sh": None}
    save_patch(store, project, files, make_change("bin/new.sh", None, "true\n", renamed_from="old.sh"))
    before = picture(project)
    apply_patch(store, "c1")
    after = picture(project)
    undo_patch(store, "c1")
    return before, after


@forks
@pytest.mark.parametrize("killed", [apply_patch, pytest.param(undo_patch, marks=pytest.mark.long)])
@pytest.mark.parametrize("mend", [apply_patch, undo_patch])
def test_after_a_kill_apply_finishes_and_undo_takes_back(store, project, ends, killed, mend):
    halves = 0
    for step in itertools.count():
        with suppress(SlmError):
            (undo_patch if killed is apply_patch else apply_patch)(store, "c1")
        if not stopped_at(step, signal.SIGKILL, killed, store, "c1"):
            break
        halves += picture(project) not in ends
        with suppress(SlmError):
            mend(store, "c1")
        assert picture(project) == ends[mend is apply_patch], step
    assert halves > 5


@forks
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_signal_leaves_all_or_nothing(store, project, ends, number):
    step = 0
    while stopped_at(step, number, apply_patch, store, "c1"):
        assert picture(project) in ends
        assert (store.load("c1").state == "applied") == (picture(project) == ends[1])
        with suppress(SlmError):
            undo_patch(store, "c1")
        step += 1
    assert step > 10


@forks
@pytest.mark.parametrize(("left", "is_ours"), [("LINked\n", True), ("LINK\nd\n", True), ("my work\n", False)])
def test_a_linked_file_that_a_kill_tore_is_told_from_later_work(store, project, ends, left, is_ours):
    def die_in_the_middle():
        disk.write_in_place = lambda path, *_: (path.write_text(left), os._exit(9))
        apply_patch(store, "c1")

    assert stopped_at(-1, 0, die_in_the_middle)
    with suppress(SlmError):
        undo_patch(store, "c1")
    assert (project / "twin.txt").read_text() == ("linked\n" if is_ours else left)


def test_of_two_patches_at_once_on_the_same_files_one_is_refused(store, project):
    names = [f"{number}.txt" for number in range(4)]
    for turn in range(20):
        write_files(project, dict.fromkeys(names, "base\n"))
        ids = [save_patch(store, project, dict.fromkeys(names, side), patch_id=f"{side}{turn}") for side in "ab"]
        start, won = threading.Barrier(2), []

        def race(patch_id, start=start, won=won):
            start.wait()
            with suppress(SlmError):
                won.append(apply_patch(store, patch_id).patch.id[0])

        racers = [threading.Thread(target=race, args=(patch_id,)) for patch_id in ids]
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, racers))
        assert len(won) == 1 and {(project / name).read_text() for name in names} == set(won)
