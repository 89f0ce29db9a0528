import os
import socket
import textwrap
import uuid

import psutil
import pytest
from typer.testing import CliRunner

from slm_console.cli.app import app
from slm_console.evaluation.scoring.execution import Isolation, Limits, best_isolation, run_tests
from tests.support.sandboxes import use_sandbox
from tests.support.waiting import until

pytestmark = pytest.mark.long

BARE = Isolation("none", "")


@pytest.fixture(params=["bubblewrap", "landlock", "none"])
def isolation(request, monkeypatch):
    return best_isolation(use_sandbox(request.param, monkeypatch).no_sandbox)


@pytest.fixture
def bubblewrap(monkeypatch):
    use_sandbox("bubblewrap", monkeypatch)
    return best_isolation()


def run(body, isolation, **limits):
    source = "import os, subprocess, sys, time\ndef test_it():\n" + textwrap.indent(textwrap.dedent(body), "    ")
    return run_tests({"test_it.py": source}, "test_it.py", isolation, Limits(**limits))


def test_code_sees_none_of_the_users_environment(isolation, monkeypatch):
    monkeypatch.setenv("PRIVATE_SETTING", "1")
    outcome = run("assert not {'PRIVATE_SETTING', 'SLM_HOME', 'PATH'} & set(os.environ)", isolation)
    assert (outcome.passed, outcome.clean) == (1, True)


def test_the_folder_is_writable_and_gone_afterwards(isolation):
    outcome = run("open('note.txt', 'w').close()\nraise KeyError(os.getcwd())", isolation)
    folder = outcome.problems[0].removeprefix("test_it: KeyError: ").strip("'")
    assert "slm-run-" in folder
    assert not os.path.lexists(folder)


@pytest.mark.parametrize(
    ("body", "limits", "named"),
    [
        ("while True: pass", {"seconds": 1}, "time limit"),
        ("held = b'x' * (300 << 20); time.sleep(99)", {"memory": 200 << 20}, "memory limit"),
        ("while True: print('x' * 1000); time.sleep(0.0001)", {}, "output limit"),
        ("for n in range(9): open(str(n), 'w').write('x' * 500_000)", {"disk": 2 << 20}, "disk limit"),
        (
            "[subprocess.Popen(['/bin/sleep', '9']) for _ in range(8)][0].wait()",
            {"processes": 6},
            "limit of 6 processes",
        ),
    ],
)
def test_code_is_stopped_at_each_limit(bubblewrap, body, limits, named):
    outcome = run(body, bubblewrap, **limits)
    assert not outcome.clean
    assert named in outcome.problems[0]


def test_code_that_only_waits_is_stopped_by_the_clock():
    assert "time limit" in run("time.sleep(999)", BARE, seconds=1).problems[0]


def test_no_child_outlives_the_run_even_in_a_session_of_its_own(isolation):
    mark = uuid.uuid4().hex
    child = f"[sys.executable, '-c', 'import time; time.sleep(120)', '{mark}']"
    assert run(f"assert subprocess.Popen({child}, start_new_session=True).poll() is None", isolation).passed == 1
    until(lambda: not any(mark in (one.info["cmdline"] or ()) for one in psutil.process_iter(["cmdline"])))


def test_under_bubblewrap_code_can_write_nowhere_else(bubblewrap, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    body = f"""
        assert not os.path.exists({str(tmp_path / "mine.txt")!r})
        own = os.getcwd()
        folders = [os.path.join(parent, name) for parent in ("/", "/dev", "/usr") for name in ["", *os.listdir(parent)]]
        folders += [os.path.dirname(own), "/tmp", sys.prefix, sys.base_prefix, *sys.path]
        writable = [one for one in folders if os.path.isdir(one) and os.access(one, os.W_OK) and own not in one]
        assert set(writable) <= set(['/dev/pts', '/dev/fd']), writable
        try:
            os.makedirs({str(tmp_path)!r}, exist_ok=True)
            open({str(tmp_path / "escaped.txt")!r}, "w").close()
        except OSError:
            return
        raise AssertionError("written")
    """
    outcome = run(body, bubblewrap)
    assert (outcome.problems, outcome.passed) == ((), 1)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_without_a_sandbox_the_same_write_lands_and_the_words_say_so(tmp_path):
    assert run(f"open({str(tmp_path / 'escaped.txt')!r}, 'w').close()", BARE).passed == 1
    assert (tmp_path / "escaped.txt").exists()
    assert "can reach your files and the network" in str(BARE)


def test_under_bubblewrap_code_has_no_network(bubblewrap):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        body = f"import socket; socket.create_connection({listener.getsockname()!r}, 5).close()"
        assert run(body, BARE).passed == 1
        assert "ConnectionRefusedError" in run(body, bubblewrap).problems[0]


def test_under_landlock_code_can_read_nothing_of_the_users(tmp_path, monkeypatch):
    use_sandbox("landlock", monkeypatch)
    (tmp_path / "mine.txt").write_text("mine")
    assert "PermissionError" in run(f"open({str(tmp_path / 'mine.txt')!r})", best_isolation()).problems[0]


def test_with_no_sandbox_eval_refuses_until_it_is_told(monkeypatch):
    use_sandbox("none", monkeypatch)
    arguments = ["eval", "--case", "test_add_execute"]
    refused = CliRunner().invoke(app, arguments)
    assert refused.exit_code != 0
    assert "--no-sandbox" in refused.output + getattr(refused.exception, "next_step", "")
    told = CliRunner().invoke(app, [*arguments, "--no-sandbox"])
    assert (told.exit_code, "can reach your files and the network" in told.output) == (0, True)
