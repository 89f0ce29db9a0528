import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from local_coding_slm.errors import SlmError
from local_coding_slm.patches.apply import apply_patch, reject_patch, undo_patch
from local_coding_slm.patches.building import build_patch, make_change
from local_coding_slm.patches.checkouts import top_of
from local_coding_slm.patches.problems import Problem
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.workspace.root import Workspace
from tests.support.saved_patches import change_to, picture, save_patch, write_files

TEXTS = st.lists(st.sampled_from(["a", "é", "\n", "\r\n", "\r", " ", "-- x"]), max_size=8).map("".join)
FILES = st.tuples(
    st.sampled_from(["edit", "create", "delete", "rename", "edit linked"]),
    TEXTS,
    TEXTS,
    st.sampled_from(["utf-8", "cp1252", "utf-16-le"]),
    st.sampled_from([0o644, 0o755, 0o600, 0o444]),
)


@settings(max_examples=30)
@given(st.lists(FILES, min_size=1, max_size=4))
def test_apply_then_undo_restores_every_byte_and_mode(files):
    with tempfile.TemporaryDirectory() as scratch:
        project, store = Path(scratch, "project"), PatchStore(Path(scratch, "state"))
        project.mkdir()
        changes, expected = [], {}
        for number, (action, old, new, encoding, mode) in enumerate(files):
            name, moved, new = f"{number}.txt", f"new/deep/{number}.txt", new + "!"
            if action == "create":
                changes.append(make_change(moved, None, new, encoding=encoding))
                continue
            (project / name).write_bytes(old.encode(encoding))
            (project / name).chmod(mode)
            changes.append(make_change(name, old, new if "edit" in action else None, encoding=encoding))
            if action == "rename":
                changes.append(make_change(moved, None, new, encoding=encoding, renamed_from=name))
            if action == "edit linked":
                os.link(project / name, project / f"{number}.link")
            where = {"edit": name, "rename": moved, "edit linked": f"{number}.link"}.get(action, name)
            expected[where] = None if action == "delete" else (new.encode(encoding), (project / name).stat().st_mode)
        before = picture(project)
        save_patch(store, project, {}, *changes)
        for _ in range(2):
            apply_patch(store, "c1")
            after = picture(project)
            assert {name: after[name][:2] if name in after else None for name in expected} == expected
            assert store.load("c1").state == "applied"
            undo_patch(store, "c1")
            assert (picture(project), store.load("c1").state) == (before, "undone")


def test_undo_refuses_whole_when_a_file_has_changed_since(store, project):
    write_files(project, {"a.py": "a\n", "b.py": "b\n"})
    apply_patch(store, save_patch(store, project, {"a.py": "A\n", "b.py": "B\n"}))
    write_files(project, {"b.py": "B\nmine\n"})
    before = picture(project)
    with pytest.raises(SlmError, match=r"b\.py has changed since"):
        undo_patch(store, "c1")
    assert picture(project) == before
    write_files(project, {"b.py": "b\n"})
    undo_patch(store, "c1")
    assert (project / "a.py").read_text() == "a\n"
    with pytest.raises(SlmError, match="not applied"):
        undo_patch(store, "c1")


def test_only_takes_files_folders_and_both_halves_of_a_rename(store, project):
    write_files(project, {"a.py": "a\n", "src/b.py": "b\n", "src/c.py": "c\n", "old.py": "o\n"})
    before = picture(project)
    moved = make_change("new.py", None, "o\n", renamed_from="old.py")
    save_patch(store, project, {"a.py": "A\n", "src/b.py": "B\n", "src/c.py": "C\n", "old.py": None}, moved)
    with pytest.raises(SlmError, match=r"does not change d\.py"):
        apply_patch(store, "c1", only=["a.py", "d.py"])
    assert apply_patch(store, "c1", only=["b.py"], cwd=project / "src").paths == ("src/b.py",)
    assert apply_patch(store, "c1", only=["./src/"]).paths == ("src/c.py",)
    assert apply_patch(store, "c1", only=["new.py"]).paths == ("old.py", "new.py")
    assert apply_patch(store, "c1").paths == ("a.py",)
    undo_patch(store, "c1")
    assert picture(project) == before


def test_half_of_a_move_names_the_definition_that_goes(store, project):
    write_files(project, {"a.py": "def f(): ...\n"})
    save_patch(store, project, {"a.py": "", "b.py": "def f(): ...\n"})
    assert apply_patch(store, "c1", only=["a.py"]).removed == ("a.py::f",)
    undo_patch(store, "c1")
    assert apply_patch(store, "c1").removed == ()


def test_a_held_patch_needs_force_each_time_but_its_sound_files_do_not(store, project):
    save_patch(store, project, {"a.py": "(\n", "b.py": "b\n"}, problems=[Problem("syntax", "a.py", 1, "open")])
    for state in ("held", "undone"):
        assert store.load("c1").state == state
        with pytest.raises(SlmError, match=r"held.*a\.py, line 1"):
            apply_patch(store, "c1")
        assert apply_patch(store, "c1", only=["b.py"]).paths == ("b.py",)
        assert apply_patch(store, "c1", force=True).paths == ("a.py",)
        undo_patch(store, "c1")


def test_a_revision_says_to_undo_its_parent(store, project):
    write_files(project, {"a.py": "a\n"})
    save_patch(store, project, {"a.py": "first\n"})
    save_patch(store, project, {"a.py": "second\n"}, patch_id="c2", parent="c1")
    apply_patch(store, "c1")
    with pytest.raises(SlmError) as refusal:
        apply_patch(store, "c2")
    assert "undo c1" in refusal.value.next_step


def test_a_rejected_patch_is_marked_until_it_is_applied(store, project):
    reject_patch(store, save_patch(store, project, {"a.py": "a\n"}))
    assert store.load("c1").rejected
    assert not store.load(apply_patch(store, "c1").patch.id).rejected
    with pytest.raises(SlmError, match="is applied"):
        reject_patch(store, "c1")


def test_what_cannot_be_written_faithfully_is_no_patch(store, project):
    write_files(project, {"a.py": "a\n"})
    (project / "link.py").symlink_to("a.py")
    os.link(project / "a.py", project / "twin.py")
    for changes, reason in [
        ([change_to(project, "a.py", "漢\n", encoding="cp1252")], "cp1252, which cannot hold the character U.6F22"),
        ([change_to(project, "link.py", None)], "is a link"),
        ([change_to(project, name, name) for name in ("a.py", "twin.py")], "same file"),
    ]:
        with pytest.raises(SlmError, match=reason):
            save_patch(store, project, {}, *changes)


def test_a_state_folder_that_cannot_be_written_stops_neither_apply_nor_undo(store, project, tmp_path, monkeypatch):
    write_files(project, {"a.py": "a\n"})
    save_patch(store, project, {"a.py": None})
    before, make_draft = picture(project), tempfile.mkstemp

    def sandboxed(**options):
        if Path(options["dir"]).is_relative_to(store.state_dir):
            raise PermissionError(13, "Permission denied")
        return make_draft(**options)

    with monkeypatch.context() as shell:
        shell.setattr(tempfile, "mkstemp", sandboxed)
        apply_patch(store, "c1")
    assert not (project / "a.py").exists() and (project / ".slm" / ".gitignore").read_text() == "*\n"
    outside = PatchStore(store.state_dir)
    assert outside.load("c1").state == "applied"
    undo_patch(outside, "c1")
    assert {name: file for name, file in picture(project).items() if ".slm" not in name} == before
    assert (outside.load("c1").state, list(project.glob(".slm/*.applied"))) == ("undone", [])


def test_an_empty_git_folder_above_a_project_does_not_move_its_lock(project):
    (project.parent / ".git").mkdir()
    assert top_of(project) == project


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "core.autocrlf=false"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def test_what_git_puts_in_and_takes_out_shows_in_the_list(store, project, cli):
    def listed():
        return {each["id"]: (each["state"], each["applied"]) for each in json.loads(cli("patches", "--json").stdout)}

    write_files(project, {"a.py": "a\n"})
    for command in ("init -q", "add .", "commit -qm first"):
        git(project, *command.split())
    save_patch(store, project, {"a.py": "a\nb\n"})
    save_patch(store, project, {"a.py": "a\nother\n"}, patch_id="c2")
    git(project, "apply", store.diff_file("c1"))
    apply_patch(store, save_patch(store, project, {"a.py": "a\nb\nc\n"}, patch_id="c3"))
    assert listed() == {"c1": ("applied", ["a.py"]), "c2": ("saved", []), "c3": ("applied", ["a.py"])}
    git(project, "checkout", "a.py")
    assert listed() == {"c1": ("saved", []), "c2": ("saved", []), "c3": ("undone", [])}


@pytest.mark.parametrize("place", ["../second", ".agents/second"])
def test_in_another_worktree_it_applies_there_or_names_both_folders(store, project, place):
    write_files(project, {"pkg/a.py": "a\n"})
    for command in ("init", "add .", "commit -m first", f"worktree add {place}"):
        git(project, *command.split())
    second = (project / place).resolve()
    save_patch(store, project / "pkg", {"a.py": "A\n"})
    assert [patch.id for patch in store.patches(second)] == ["c1"]
    assert apply_patch(store, "c1", cwd=second).folder == second / "pkg"
    assert [(top / "pkg" / "a.py").read_text() for top in (project, second)] == ["a\n", "A\n"]
    with pytest.raises(SlmError, match=r"applied in .*second"):
        undo_patch(store, "c1", cwd=project)
    undo_patch(store, "c1", cwd=second / "pkg")
    write_files(second, {"pkg/a.py": "other\n"})
    with pytest.raises(SlmError) as refusal:
        apply_patch(store, "c1", cwd=second)
    assert str(project / "pkg") in refusal.value.message and str(second / "pkg") in refusal.value.message
    assert (project / "pkg" / "a.py").read_text() == "a\n"


def test_a_patch_reaches_a_second_root_but_not_from_another_worktree_of_it(store, project, tmp_path):
    api = tmp_path / "api"
    write_files(api, {"a.py": "a\n"})
    for command in ("init", "add .", "commit -m first", "worktree add ../second"):
        git(api, *command.split())
    store.save(build_patch("c1", Workspace(project, [api]), [make_change("@api/b.py", None, "b\n")]))
    with pytest.raises(SlmError, match="another worktree"):
        apply_patch(store, "c1", cwd=tmp_path / "second")
    apply_patch(store, "c1", only=["@api/b.py"], cwd=project)
    assert ((api / "b.py").read_text(), picture(project)) == ("b\n", {})


def test_git_apply_takes_deletions_and_renames_and_undo_takes_them_back(store, project):
    write_files(project, {"gone.py": "x\n", "empty.py": "", "old name.py": "a\nb\n", "same.py": "s\n"})
    before = picture(project)
    moves = [("new name.py", "a\nc\n", "old name.py"), ("moved.py", "s\n", "same.py")]
    save_patch(store, project, dict.fromkeys(before), *(make_change(a, None, b, renamed_from=c) for a, b, c in moves))
    for _ in range(2):
        git(project, "apply", store.diff_file("c1"))
        assert sorted(picture(project)) == ["moved.py", "new name.py"]
        undo_patch(store, "c1")
        assert picture(project) == before


def test_undo_does_not_take_back_what_a_twin_patch_wrote(store, project):
    for patch_id in ("c1", "c2"):
        save_patch(store, project, {"a.py": "a\n"}, patch_id=patch_id)
    apply_patch(store, "c2")
    with pytest.raises(SlmError, match="c2 wrote these files"):
        undo_patch(store, "c1")


def test_the_commands_list_show_apply_and_undo(store, project, tmp_path, cli):
    write_files(project, {"a.py": "def f(): ...\nx = 1\n", "b.py": "b\n"})
    save_patch(store, tmp_path / "elsewhere", {"z.py": "z\n"}, patch_id="c0")
    save_patch(store, project, {"a.py": "x = 1\n", "b.py": None}, removed=["a.py::f"], task="Remove \x1b[2Jf.")
    listing = cli("patches").stdout
    assert "c1  saved" in listing and "c0" not in listing and "\x1b" not in listing
    assert cli("apply", "c1").stdout == "Applied: a.py, b.py\nDeleted: b.py\nRemoved definitions: a.py::f\n"
    shown = json.loads(cli("patches", "c1", "--json").stdout)
    assert (shown["state"], shown["files"], shown["removed"]) == ("applied", ["a.py", "b.py"], ["a.py::f"])
    assert "-def f(): ...\n" in shown["diff"] and shown["problems"] == []
    assert json.loads(cli("undo", "c1", "--json").stdout)["undone"] == ["a.py", "b.py"]
    again = cli("undo", "c1")
    assert again.returncode == 1 and "not applied" in again.stderr
