import os
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from local_coding_slm.errors import SlmError
from local_coding_slm.workspace.expansion import expand
from local_coding_slm.workspace.root import Workspace


def plant(folder, *names, **texts):
    for name, text in (dict.fromkeys(names, "") | texts).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return Workspace(folder)


def git(folder, *arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, capture_output=True, text=True, check=True).stdout


@pytest.fixture(autouse=True)
def own_git_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)


TREE = (
    "b.py",
    "a.py",
    "src/z.ts",
    "src/c.py",
    "src/deep/d.py",
    "src/.e.py",
    "app/[id]/p.tsx",
    "app/i/p.tsx",
    "[ab].py",
)


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["*.py"], ["[ab].py", "a.py", "b.py"]),
        (["src"], ["src/c.py", "src/deep/d.py", "src/z.ts"]),
        (["./src/"], ["src/c.py", "src/deep/d.py", "src/z.ts"]),
        (["src\\**\\*.py"], ["src/c.py", "src/deep/d.py"]),
        (["**/d.py"], ["src/deep/d.py"]),
        (["src/*.{py,ts}"], ["src/c.py", "src/z.ts"]),
        (["src/.*.py"], ["src/.e.py"]),
        (["b.py", "?.py"], ["b.py", "a.py"]),
        (["[ab].py"], ["[ab].py"]),
        (["[ba].py"], ["a.py", "b.py"]),
        (["**/[id]/p.tsx"], ["app/[id]/p.tsx", "app/i/p.tsx"]),
        (["{src,app}/*/**"], ["app/[id]/p.tsx", "app/i/p.tsx", "src/deep/d.py"]),
        (["app/[id]/*.tsx"], ["app/[id]/p.tsx"]),
        (["app/[id]/p.tsx:1-2", "a.py::f", "missing.py"], ["app/[id]/p.tsx:1-2", "a.py::f", "missing.py"]),
    ],
)
def test_globs_and_folders_expand_in_name_order(project, paths, names):
    assert expand(plant(project, *TREE), paths, 20) == names


def test_an_absolute_glob_gives_relative_names(project):
    assert expand(plant(project, *TREE), [f"{project}/src/*.py"], 20) == ["src/c.py"]


def test_hidden_names_come_only_when_asked_for_and_git_never(project):
    workspace = plant(project, ".github/ci.yml", ".git/config", "a.py")
    assert (expand(workspace, ["."], 9), expand(workspace, ["."], 9, hidden=True)[0]) == (["a.py"], ".github/ci.yml")


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("*.go", "file_not_found"),
        ("build", "file_not_found"),
        ("build/*.py", "file_not_found"),
        ("../*", "outside_workspace"),
        ("**", "input_too_large"),
        ("{a,b}" * 30, "invalid_input"),
    ],
)
def test_what_stands_for_nothing_or_too_much_is_refused(project, path, code):
    with pytest.raises(SlmError) as refusal:
        expand(plant(project, *TREE, "build/x.py", **{".gitignore": "build/"}), [path], 3)
    assert refusal.value.code == code


def test_an_ignored_file_can_be_named(project):
    assert expand(plant(project, "a.log", **{".gitignore": "*.log"}), ["a.log"], 1) == ["a.log"]


def test_only_regular_files_inside_the_workspace_are_listed(project):
    workspace = plant(project, "a.py", "../outside.py", "line\nbreak.py")
    for name, target in {"in.py": "a.py", "out.py": "../outside.py", "loop": ".", "broken.py": "gone"}.items():
        (project / name).symlink_to(target)
    os.mkfifo(project / "pipe")
    os.mkfifo(project / ".gitignore")
    assert expand(workspace, ["."], 9) == ["a.py", "in.py"]


def test_rules_saved_on_windows_hold(project):
    workspace = plant(project, "a.log", "b.py", "out/c.py", **{".gitignore": "\ufeff*.log\r\n[\r\n!\r\nout/ \r\n"})
    assert expand(workspace, ["."], 9) == ["b.py"]


def test_a_worktrees_subfolder_obeys_every_source_of_rules(project, tmp_path):
    plant(tmp_path / "home", **{".gitconfig": "[core]\n\texcludesFile = ~/mine\n", "mine": "*.swp"})
    plant(project, **{".gitignore": "/sub/a.log"})
    for command in ("init -q", "add .", "commit -qm first", "worktree add -q ../other"):
        git(project, *command.split())
    plant(project, **{".git/info/exclude": "*.tmp"})
    assert expand(plant(tmp_path / "other" / "sub", "a.log", "b.tmp", "c.swp", "d.py"), ["."], 9) == ["d.py"]


@pytest.mark.parametrize("version", "234")
def test_what_git_tracks_is_never_ignored(project, tmp_path, version):
    plant(project, "app/lib/größe 1.py", **{".gitignore": "lib/"})
    for command in ("init -q", "add -f .", "commit -qm first", "worktree add -q ../other"):
        git(project, *command.split())
    git(tmp_path / "other", "update-index", "--index-version", version)
    workspace = plant(tmp_path / "other" / "app", "lib/built.py")
    assert [expand(workspace, [path], 9) for path in (".", "lib", "lib/*.py")] == [["lib/größe 1.py"]] * 3


def test_with_an_index_that_cannot_be_read_the_rules_alone_hold(project):
    workspace = plant(project, "a.log", "b.py", **{".gitignore": "*.log", ".git/index": "DIRC"})
    assert expand(workspace, ["."], 9) == ["b.py"]


def test_a_project_inside_an_ignored_folder_has_its_own_rules(project):
    plant(project, ".git/HEAD", **{".gitignore": "*"})
    assert expand(plant(project / "work", "a.py"), ["."], 9) == ["a.py"]


FILES = [f"{folder}{name}" for folder in ("", "a/", "a/b/", "b/", "a/b/a/") for name in ("x.py", "y.log")]
RULES = ["*", "*/", "a", "a/", "/b", "b/", "a/b", "a/*", "a/**", "**/b", "a/**/x.py", "*.log", "/x.py", "**", "a/**/"]
RULE_FILES = st.lists(st.tuples(st.sampled_from(["", "!"]), st.sampled_from(RULES)).map("".join), max_size=4)


@settings(max_examples=80)
@example([], ["*", "!x.py"], set())
@given(RULE_FILES, RULE_FILES, st.sets(st.sampled_from(FILES), max_size=2))
def test_it_ignores_what_git_ignores(project, outer, inner, tracked):
    if not (project / ".git").exists():
        git(project, "init", "-q")
    workspace = plant(
        project, *FILES, **{".gitignore": "\n".join([*outer, "!/kept"]), "a/.gitignore": "\n".join(inner)}
    )
    plant(project, "kept")
    (project / ".git" / "index").unlink(missing_ok=True)
    git(project, "update-index", "--add", *tracked)
    listed = git(project, "ls-files", "--cached", "--others", "--exclude-standard").split()
    assert expand(workspace, ["."], 99, hidden=True) == sorted(listed)


def test_a_relative_path_may_be_meant_from_another_root(project, tmp_path):
    plant(tmp_path, "project/a.py", "api/a.py", "api/b.py", "api/c.py", "web/c.py")
    workspace = Workspace(project, [tmp_path / "api", tmp_path / "web"])
    assert expand(workspace, ["a.py", "b.py::f", "web/*.py", "@api"], 9) == [
        *("a.py", "@api/b.py::f", "@web/c.py", "@api/a.py", "@api/b.py", "@api/c.py")
    ]
    with pytest.raises(SlmError, match=r"several roots: @api/c\.py, @web/c\.py"):
        expand(workspace, ["c.py"], 9)
