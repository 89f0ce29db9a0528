"""Every file and listener that a run aims at here is the test's own."""

import os
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from local_coding_slm.errors import SlmError
from slm_console.running.programs.restrict import landlock_version
from slm_console.running.runner import Allowances, open_runner
from slm_console.running.sandboxes import bubblewrap, seatbelt
from slm_console.running.sandboxes.policy import Policy
from slm_console.running.survey import Bulk
from tests.benchmarks import containment
from tests.support.processes import living
from tests.support.requirements import unavailable
from tests.support.sandboxes import use_sandbox
from tests.support.saved_patches import picture, write_files
from tests.support.waiting import until

PYTHON = f"{sys.executable} -S"


def running(mark):
    return living(psutil.process_iter(), mark)


def reach(runner, listener):
    """The run, and whether it was heard."""
    send = f"s = socket.socket({listener.family:d}, {listener.type:d}); s.connect({listener.getsockname()!r})"
    run = runner.run(f'{PYTHON} -c "$SEND"', env={"SEND": f"import socket; {send}; s.send(b'x')"})
    listener.setblocking(False)
    try:
        listener.accept()[0].close() if listener.type == socket.SOCK_STREAM else listener.recv(1)
    except BlockingIOError:
        return run, False
    return run, True


@pytest.fixture
def listeners(tmp_path_factory):
    addresses = {
        "tcp": (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
        "udp": (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
        "file": (socket.AF_UNIX, socket.SOCK_STREAM, str(tmp_path_factory.mktemp("s") / "s")),
        "abstract": (socket.AF_UNIX, socket.SOCK_STREAM, f"\0{uuid.uuid4().hex}"),
    }
    with ExitStack() as stack:
        made = {name: stack.enter_context(socket.socket(family, kind)) for name, (family, kind, _) in addresses.items()}
        for name, listener in made.items():
            listener.bind(addresses[name][2])
            if name != "udp":
                listener.listen()
        yield made


def test_nothing_outside_is_written_until_it_is_allowed(project, tmp_path, sandboxed):
    write_files(tmp_path, {"home/notes.txt": "mine"})
    home, before = tmp_path / "home", picture(tmp_path)
    with open_runner(project, sandboxed) as runner:
        runner.run(f"cd {home}; echo >notes.txt; truncate -s0 notes.txt; mv notes.txt n; rm -rf {home}")
        run = runner.run(f"touch {home}/new.txt")
    assert picture(tmp_path) == before
    assert f"--allow-write {home} " in run.denied
    with open_runner(project, replace(sandboxed, write=(home,))) as runner:
        runner.run(f"touch {home}/new.txt {tmp_path}/beside.txt")
    assert set(picture(tmp_path)) - set(before) == {"home/new.txt"}


def test_no_listener_outside_is_reached_until_the_network_is_allowed(project, sandboxed, listeners):
    with open_runner(project, sandboxed) as runner:
        runs = {name: reach(runner, listener) for name, listener in listeners.items()}
        admitted = {"udp": "UDP", "file": "Unix socket", "abstract": "Unix socket", "tcp": "use of the network"}
        assert [name for name, (_, heard) in runs.items() if heard and admitted[name] not in runner.limits] == []
        assert "--allow-network" in runs["tcp"][0].denied
    with open_runner(project, replace(sandboxed, network=True)) as runner:
        assert [reach(runner, listeners[name])[1] for name in ("tcp", "udp")] == [True, True]


def test_without_a_sandbox_the_same_listeners_hear(project, listeners):
    with open_runner(project, Allowances(no_sandbox=True)) as runner:
        assert all(reach(runner, listener)[1] for listener in listeners.values())
        assert (runner.sandbox, "could reach your files" in runner.limits) == ("none", True)


@pytest.mark.parametrize("guard", ["landlock", "mounts"])
def test_a_socket_file_is_shut_until_its_folder_is_allowed(project, listeners, monkeypatch, guard):
    use_sandbox("bubblewrap", monkeypatch)
    listener = listeners["file"]
    if guard == "mounts" or landlock_version() < 9:
        monkeypatch.setattr(bubblewrap, "socket_guard", lambda *_: [])
        # Other tests' sockets come and go.
        found = bubblewrap._listening_sockets
        monkeypatch.setattr(bubblewrap, "_listening_sockets", lambda: {*found()} & {Path(listener.getsockname())})
    with open_runner(project) as runner:
        assert not reach(runner, listener)[1]
    with open_runner(project, Allowances(write=(Path(listener.getsockname()).parent,))) as runner:
        assert reach(runner, listener)[1]


def test_a_check_reaches_its_own_servers(project, sandboxed):
    own = """if True:
        import os, socket
        server = socket.create_server(("127.0.0.1", 0))
        socket.create_connection(server.getsockname())
        os.chdir(os.environ["TMPDIR"])
        local = socket.create_server("s", family=socket.AF_UNIX)
        socket.socket(socket.AF_UNIX).connect("s")
        import multiprocessing; multiprocessing.Lock(); os.openpty()
    """
    with open_runner(project, sandboxed) as runner:
        assert runner.run(f'{PYTHON} -c "$OWN"', env={"OWN": own}).output == ""


def test_credentials_cannot_be_read(project, tmp_path, sandboxed, monkeypatch):
    write_files(tmp_path, {"home/.ssh/id": "key", "home/.netrc": "login", "home/.gitconfig": "plain"})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    with open_runner(project, sandboxed) as runner:
        assert runner.run("cat ~/.ssh/id ~/.netrc ~/.gitconfig 2>/dev/null").output == "plain"


@pytest.mark.parametrize("end", ["exit", "sleep 60"])
def test_no_process_is_left(project, every_way, end):
    mark = f"60.{uuid.uuid4().int % 10**12}"
    script = (
        f"(setsid env -i /bin/sh -c 'touch up; exec /bin/sleep {mark}' &); until [ -e up ]; do sleep .01; done; {end}"
    )
    with open_runner(project, every_way) as runner:
        run = runner.run(script, timeout=60 if end == "exit" else 0.5)
        assert run.ending == "did not end within 0.5 s" or run.passed
        assert not running(mark)


def test_no_process_is_left_where_proc_is_an_outer_namespaces(project):
    inside = """if True:
        import pathlib, subprocess
        from slm_console.running.runner import Allowances, open_runner
        with open_runner(pathlib.Path.cwd(), Allowances(no_sandbox=True)) as runner:
            runner.run("exec 9<$LOCK; flock 9; setsid sh -c 'touch up; sleep 60' & until [ -e up ]; do sleep .01; done")
        raise SystemExit(subprocess.call(["flock", "-n", "../lock", "true"]))
    """
    (lock := project.parent / "lock").touch()
    unshare = ["unshare", "--map-root-user", "--pid", "--fork"]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        unavailable("namespaces are forbidden")
    subprocess.run([*unshare, sys.executable, "-c", inside], cwd=project, env={**os.environ, "LOCK": lock}, check=True)


@pytest.mark.long
def test_verify_holds_a_careless_test_for_root_and_others_and_in_agents_sandboxes():
    if os.geteuid() or not os.environ.get("SLM_TEST_CLIENTS"):
        unavailable("this needs root, and SLM_TEST_CLIENTS")
    assert containment.main(1) == 0


def test_a_process_outside_cannot_be_signalled(project, sandboxed):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as outside, open_runner(project, sandboxed) as runner:
        assert not runner.run(f"kill -0 {outside.pid}").passed or "signal" in runner.limits


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_a_kill_leaves_no_process_and_no_copy(project, copies, sandbox, monkeypatch):
    use_sandbox(sandbox, monkeypatch)
    mark = f"60.{uuid.uuid4().int % 10**12}"
    program = f"""if True:
        import pathlib
        from slm_console.running import runner
        from slm_console.running.sandboxes import choice
        choice._BY_SYSTEM["linux"] = dict(one=choice.{sandbox.title()})
        with runner.open_runner(pathlib.Path.cwd()) as opened:
            opened.run("mkdir shut; touch shut/a; chmod 0 shut; setsid sleep $MARK & wait")
    """
    with subprocess.Popen([sys.executable, "-c", program], cwd=project, env={**os.environ, "MARK": mark}) as command:
        until(lambda: running(mark))
        command.kill()
    until(lambda: not running(mark) and not any(copies.iterdir()))


@pytest.mark.long
def test_a_kill_at_any_moment_leaves_no_process_and_no_copy(project, copies):
    write_files(project, {f"{n}.py": "" for n in range(100)})
    before, mark = picture(project), f"60.{uuid.uuid4().int % 10**12}"
    program = """if True:
        import os, pathlib, signal, tempfile, time
        from slm_console.running import runner
        from slm_console.running.sandboxes import choice
        def use():
            with runner.open_runner(pathlib.Path.cwd()) as opened:
                opened.run("rm *; setsid sleep $MARK &")
        for sandbox in choice.Bubblewrap, choice.Landlock:
            choice._BY_SYSTEM["linux"] = dict(one=sandbox)
            began = time.monotonic()
            use()
            whole = time.monotonic() - began
            for moment in range(1, 13):
                if not (child := os.fork()):
                    # A folder each, so that no later run sweeps up.
                    tempfile.tempdir = tempfile.mkdtemp()
                    while True:
                        use()
                time.sleep(whole * moment / 12)
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
    """
    subprocess.run([sys.executable, "-c", program], cwd=project, env={**os.environ, "MARK": mark}, check=True)
    until(lambda: not running(mark) and not any(copies.glob("*/*")))
    assert picture(project) == before


def test_a_copy_whose_janitor_was_killed_too_goes_with_the_next_run(project, copies):
    write_files(copies, {"slm-run-0123abcd/tmp/a": "", "slm-run-0123abcd/lock": "", "slm-run-mine/tmp/a": ""})
    with open_runner(project) as first, open_runner(project):
        assert first.run("true").passed
    assert [path.name for path in copies.iterdir()] == ["slm-run-mine"]


def test_a_stop_ends_the_run(project):
    began = time.monotonic()
    with (
        pytest.raises(SlmError, match="stopped"),
        open_runner(project, is_stopped=lambda: time.monotonic() > began + 0.5) as runner,
    ):
        runner.run("sleep 600")


def test_the_memory_limit_ends_a_run_and_says_so(project):
    with open_runner(project) as runner:
        run = runner.run(f"{PYTHON} -c 'import time; a = b\"x\" * (120 << 20); time.sleep(60)'", memory=80 << 20)
    assert (run.passed, run.ending) == (False, "was stopped at the memory limit (80 MiB)")


def test_with_no_sandbox_at_all_the_refusal_names_the_flag(project, copies, monkeypatch):
    use_sandbox("none", monkeypatch)
    with pytest.raises(SlmError) as refused, open_runner(project):
        pass
    assert ("--no-sandbox" in refused.value.next_step, list(copies.iterdir())) == (True, [])
    monkeypatch.setenv("SANDBOX_RUNTIME", "1")
    with open_runner(project) as runner:
        assert (runner.sandbox, "agent's own sandbox" in runner.limits) == ("sandbox-runtime", True)


def test_a_bubblewrap_that_cannot_make_namespaces_gives_way_to_landlock(project, tmp_path, monkeypatch):
    write_files(tmp_path, {"bin/bwrap": "#!/bin/sh\necho 'No permissions to create a namespace' >&2\nexit 1\n"})
    (tmp_path / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    if landlock_version() >= 3:
        with open_runner(project) as runner:
            assert runner.sandbox == "landlock"
    use_sandbox("bubblewrap", monkeypatch)
    with pytest.raises(SlmError, match="No permissions to create a namespace"), open_runner(project):
        pass


@pytest.mark.parametrize(("name", "complaint"), [("project", "in the workspace"), ("absent", "does not exist")])
def test_a_path_that_cannot_be_allowed_is_refused(project, tmp_path, name, complaint):
    with pytest.raises(SlmError, match=complaint), open_runner(project, Allowances(write=(tmp_path / name,))):
        pass


def test_a_path_stays_text_in_a_seatbelt_profile():
    root = Path('/a") (allow default) ("\\')
    policy = Policy((root,), Path("/s"), Path("/s/tmp"), network=False, writable=(), hidden=(Path("/u/.ssh"),))
    rules = seatbelt.profile(policy, {root / "node_modules": Bulk.PACKAGES}).splitlines()
    assert r'(deny file-write* file-read-data (subpath "/u/.ssh") (subpath "/a\") (allow default) (\"\\"))' in rules
