import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from local_coding_slm.errors import SlmError
from slm_console.running import survey
from slm_console.running.runner import open_runner
from tests.support.sandboxes import use_sandbox
from tests.support.saved_patches import picture, write_files

GIT = "git -c user.name=n -c user.email=n@example.com"


def shell(script, cwd):
    subprocess.run(script, shell=True, cwd=cwd, check=True, capture_output=True)


def test_each_run_starts_from_the_workspace_plus_its_files(project, every_way):
    write_files(project, {"a.txt": "a", "data/b.txt": "b", "c.sh": "echo old", "same.txt": "s"})
    (project / "c.sh").chmod(0o755)
    before = picture(project)
    wreck = "echo x >a.txt; rm -r data; mkdir -p left/over; touch left/over/db $TMPDIR/t; printf s >same.txt"
    with open_runner(project, every_way) as runner:
        run = runner.run(wreck)
        assert (run.changed, run.created) == ((project / "a.txt", project / "data/b.txt"), (project / "left/over/db",))
        assert runner.in_copy(project / "a.txt").read_text() == "x\n"
        runner.run("mkdir -p shut/in; chmod 0 shut/in shut data; rm a.txt; mkdir a.txt")
        files = {project / "c.sh": b"echo new", project / "new/d.txt": b"d", project / "same.txt": None}
        run = runner.run("cat a.txt data/b.txt new/d.txt; ./c.sh; echo *; ls $TMPDIR", files=files)
        assert (run.output, run.changed, run.created) == ("abdnew\na.txt c.sh data new\n", (), ())
        assert (
            runner.run("../c.sh; echo ../*", cwd=project / "data").output
            == "old\n../a.txt ../c.sh ../data ../same.txt\n"
        )
    assert picture(project) == before


def test_a_change_that_the_user_makes_between_runs_is_seen(project):
    write_files(project, {"a.txt": "one"})
    with open_runner(project) as runner:
        runner.run("true")
        write_files(project, {"a.txt": "three", "b.txt": "!"})
        assert runner.run("cat *").output == "three!"


def test_no_two_versions_of_a_file_share_a_second(project):
    """A .pyc is trusted on the second and the size."""
    write_files(project, {"m.py": "x = 0"})
    shell(f"{sys.executable} -m compileall .", project)
    script = f"{sys.executable} -S -c 'import m, os; print(m.x, int(os.stat(m.__file__).st_mtime))'"
    with open_runner(project) as runner:
        versions = [{project / "m.py": b"x = 1"}, {project / "m.py": b"x = 2"}, {}]
        values, seconds = zip(*(runner.run(script, files=files).output.split() for files in versions), strict=True)
    assert (values, len(set(seconds))) == (("1", "2", "0"), 3)


def test_the_workspaces_own_path_leads_to_the_copy(project, every_way, monkeypatch):
    write_files(project, {"a.txt": "old"})
    (project / "link").symlink_to(project / "a.txt")
    monkeypatch.setenv("WHERE", str(project / "a.txt"))
    with open_runner(project, every_way) as runner:
        run = runner.run(f"cd {project} && cat a.txt link $WHERE; pwd", files={project / "a.txt": b"new"})
        assert run.output == f"newnewnew{project}\n"
        assert runner.original(runner.seen_as(project / "a.txt")) == project / "a.txt"


def test_a_link_that_a_run_makes_is_not_followed(project, tmp_path):
    write_files(tmp_path, {"outside/mine.txt": "mine", "project/sub/a.txt": "a"})
    with open_runner(project) as runner:
        runner.run(f"rm -r sub; ln -s {tmp_path}/outside sub; ln -s {tmp_path}/outside/mine.txt report; mkfifo pipe")
        assert not any(runner.in_copy(project / name).exists() for name in ("report", "sub/mine.txt", "pipe"))
        assert runner.run("cat sub/*", files={project / "sub/b.txt": b"b"}).output == "ab"
    assert os.listdir(tmp_path / "outside") == ["mine.txt"]  # noqa: PTH208


def test_what_is_large_is_not_copied_yet_can_be_read_and_added_to(project, every_way, monkeypatch):
    monkeypatch.setattr(survey, "_LARGE_FOLDER_FILES", 3)
    monkeypatch.setattr(survey, "_LARGE_FILE", 100)
    write_files(project, {f"data/{n}.csv": "d" for n in range(5)} | {f"src/{n}.py": "" for n in range(5)})
    write_files(project, {"node_modules/p/i.js": "p", "node_modules/.cache/old": "", "big.bin": "b" * 200})
    before = picture(project)
    with open_runner(project, every_way) as runner:
        script = "cat data/1.csv node_modules/p/i.js; head -c1 big.bin; mkdir -p node_modules/.vite node_modules/.cache"
        run = runner.run(f"{script} && touch node_modules/.cache/x data/new && rm data/2.csv")
        assert (run.status, run.output) == (0, "dpb")
        assert (run.changed, run.created) == ((project / "data/2.csv",), (project / "data/new",))
        copied = [path for path in runner.in_copy(project).rglob("*") if path.is_file() and not path.is_symlink()]
        assert sum(path.stat().st_size for path in copied) == 0
        assert {path.name for path in copied} >= {f"{n}.py" for n in range(5)}
        assert runner.run("cat data/2.csv; test ! -e data/new -a ! -e node_modules/.cache/x").passed
        assert runner.run("cat data/[12].csv", files={project / "data/1.csv": b"e"}).output == "ed"
    assert picture(project) == before


def test_a_link_to_another_checkouts_packages_can_be_added_to(project, tmp_path, every_way):
    write_files(tmp_path, {"main/node_modules/p/i.js": "p"})
    (project / "node_modules").symlink_to("../main/node_modules")
    before = picture(tmp_path)
    with open_runner(project, every_way) as runner:
        assert runner.run("mkdir node_modules/.vite-temp && cat node_modules/p/i.js").output == "p"
    assert picture(tmp_path) == before


def test_a_script_beside_a_data_set_does_not_make_it_code(project, monkeypatch):
    monkeypatch.setattr(survey, "_LARGE_FOLDER_FILES", 100)
    write_files(project, {f"images/{n // 10}/{n}.png": "" for n in range(110)} | {"images/fetch.py": ""})
    write_files(project, {f"shop/icons/{n}.svg": "" for n in range(110)} | {"shop/cart.py": ""})
    assert survey.survey(project) == dict.fromkeys([project / "images", project / "shop/icons"], survey.Bulk.DATA)


def test_a_workspace_that_is_too_large_is_refused_before_any_copying(project, copies, monkeypatch):
    monkeypatch.setattr(survey, "_MOST_FILES", 2)
    write_files(project, {f"{n}.py": "" for n in range(3)})
    with pytest.raises(SlmError, match="too large"), open_runner(project):
        pass
    assert list(copies.iterdir()) == []


def test_what_is_not_copied_cannot_be_harmed(project, sandboxed, monkeypatch):
    monkeypatch.setattr(survey, "_LARGE_FILE", 100)
    names = ["node_modules/p/i.js", ".venv/pyvenv.cfg", ".venv/lib/python3/site-packages/m.py", ".venv/bin/tool"]
    write_files(project, dict.fromkeys([*names, "target/CACHEDIR.TAG", "target/lib.rlib", "big.bin"], "x" * 70_000))
    before = picture(project)
    with open_runner(project, sandboxed) as runner:
        runner.run(f"for f in {' '.join(names)} target/* big.bin; do echo >$f; done; rm -rf */*/* */* .venv/*/* *")
    assert picture(project) == before


def test_a_build_cache_stays_warm_between_runs(project, every_way):
    write_files(project, {"target/CACHEDIR.TAG": "", "target/old": "o", ".pytest_cache/CACHEDIR.TAG": ""})
    with open_runner(project, every_way) as runner:
        assert runner.run("printf n >target/new; mkdir fresh; touch fresh/CACHEDIR.TAG").created == ()
        assert runner.run("cat target/old target/new fresh/*; test ! -e .pytest_cache").output == "on"


@pytest.mark.parametrize("tree", ["project", "linked"])
def test_git_works_and_cannot_harm_the_repository(project, tmp_path, every_way, tree):
    write_files(project, {"a.txt": "a\n"})
    shell(f"git init -q . && git add . && {GIT} commit -qm first && git worktree add ../linked", project)
    before, root = picture(tmp_path), tmp_path / tree
    with open_runner(root, every_way) as runner:
        script = f"git status -s && {GIT} commit -qam second && git log --format=%s && git gc -q --prune=now"
        assert runner.run(script, files={root / "a.txt": b"b\n"}).output == " M a.txt\nsecond\nfirst\n"
        runner.run("rm -rf .git/objects/*")
        assert runner.run("git status -s; git log --format=%s").output == "first\n"
    assert picture(tmp_path) == before


def test_a_part_of_a_repository_finds_what_lies_above_it(project, every_way):
    write_files(project, {".git/HEAD": "", "base.json": "base", "apps/web/a.txt": "a"})
    with open_runner(project / "apps/web", every_way) as runner:
        assert runner.run("cat ../../base.json a.txt").output == "basea"


def test_several_roots_find_each_others_copies(project, tmp_path, every_way):
    write_files(tmp_path, {"library/a.txt": "old"})
    with open_runner(project, every_way, also=[tmp_path / "library"]) as runner:
        assert runner.run("cat ../library/a.txt", files={tmp_path / "library/a.txt": b"new"}).output == "new"


def test_the_temporary_folder_may_be_in_the_workspace(copies, every_way):
    write_files(copies, {"a.txt": "a"})
    with open_runner(copies, every_way) as runner:
        assert runner.run("cat a.txt; touch $TMPDIR/t").output == "a"


def test_under_landlock_the_old_code_cannot_be_read(project, monkeypatch):
    write_files(project, {"a.txt": "old", "where": str(project / "a.txt")})
    with open_runner(project, use_sandbox("landlock", monkeypatch)) as runner:
        run = runner.run("cat $(cat where)")
    assert (run.passed, "where it would find the old code" in run.denied) == (False, True)


def test_runners_work_side_by_side_in_threads(project):
    def run(number):
        with open_runner(project) as runner:
            return runner.run("cat n", files={project / "n": b"%d" % number}).output

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(run, range(3))) == ["0", "1", "2"]
