"""The product as a process of its own, forked from one that has done the imports, which are most of a start.

The installs, the real clients, the terminal and the tests that start the command themselves still start it cold.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

from local_coding_slm.launcher import product_command
from tests.support import warm_relay

# What the product imports only when it needs it.
_LIBRARIES = (
    "ast_grep_py",
    "httpcore",
    "pyflakes.checker",
    "rapidfuzz.distance",
    "regex",
    "rich.progress",
    "wcmatch.glob",
)
# The screens, and the programs that run on their own.
_LEFT_OUT = {"tui", "__main__", "recorder"}
_CHECKOUT = Path(__file__).parents[2]
# Python reads these only as it starts.
_READ_AT_START = ("PYTHON", "LC_", "LANG", "LD_")


def _start_variables(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}


@cache
def _parent():
    """It ends with its input, and so with this process."""
    # Not under TMPDIR, since a socket's path must be short.
    folder = tempfile.mkdtemp(dir="/tmp")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(f"{folder}/s")
        listener.listen()
        command = [sys.executable, "-m", __name__, str(listener.fileno())]
        process = subprocess.Popen(command, cwd=_CHECKOUT, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
    return f"{folder}/s", _start_variables(os.environ), process


def relayed(parameters, address=None):
    """Wraps the SDK's `StdioServerParameters`, so that the servers which the product starts are forked too."""

    def make(command, args, env, **more):
        words, ours = [command, *args], product_command()
        if words[: len(ours)] == ours and (address or can_start_warm(env)):
            words = [sys.executable, "-IS", warm_relay.__file__, address or _parent()[0], *words]
        return parameters(command=words[0], args=words[1:], env=env, **more)

    return make


def can_start_warm(env):
    return sys.platform == "linux" and not env.get("SLM_TEST_COLD") and _start_variables(env) == _parent()[1]


class WarmProcess:
    """As much of a Popen as the tests use. Its input and output are pipes, and its errors go to `stderr` if given."""

    def __init__(self, command, cwd, env, stderr=None):
        (its_in, our_in), (our_out, its_out), (our_errors, its_errors) = (os.pipe() for _ in range(3))
        streams = [its_in, its_out, stderr.fileno() if stderr else its_errors]
        env = {name: os.fspath(value) for name, value in env.items()}
        lines, self._status = warm_relay.request_start(_parent()[0], command, str(cwd), env, streams), Future()
        for end in (its_in, its_out, its_errors):
            os.close(end)
        self.stdin = os.fdopen(our_in, "wb")
        self.stdout, self.stderr = os.fdopen(our_out, "rb"), os.fdopen(our_errors, "rb")
        if stderr:
            self.stderr.close()
        self.pid = int(lines.readline())
        threading.Thread(target=self._await_end, args=[lines], daemon=True).start()

    def _await_end(self, lines):
        with lines:
            self._status.set_result(int(lines.readline()))

    def poll(self):
        return self._status.result() if self._status.done() else None

    def wait(self, timeout=None):
        return self._status.result(timeout)

    def send_signal(self, number):
        with suppress(ProcessLookupError):
            if self.poll() is None:
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run(command, cwd, env, text):
    if not can_start_warm(env):
        return subprocess.run(command, cwd=cwd, env=env, input=text, capture_output=True, text=True, check=False)
    process = WarmProcess(command, cwd, env)
    with ThreadPoolExecutor(2) as pool:
        try:
            outputs = pool.map(_all_of, [process.stdout, process.stderr])
            with suppress(BrokenPipeError), process.stdin:
                process.stdin.write(text.encode())
            return subprocess.CompletedProcess(command, process.wait(), *outputs)
        finally:
            process.kill()


def _all_of(stream):
    with stream:
        return stream.read().decode().replace("\r\n", "\n").replace("\r", "\n")


def _fork_on_request(listener):
    """Returns only in a new process, with its request."""
    callers = {}

    def report_ends(*_):
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                with suppress(OSError), callers.pop(ended[0]) as caller:
                    caller.send(b"%d\n" % os.waitstatus_to_exitcode(ended[1]))

    signal.signal(signal.SIGCHLD, report_ends)
    while select.select([listener, 0], [], [])[0] == [listener]:
        # An end must not be reported before its start.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        caller, _ = listener.accept()
        request, streams, *_ = socket.recv_fds(caller, 1 << 20, 3)
        if pid := os.fork():
            callers[pid] = caller
            with suppress(OSError):
                caller.send(b"%d\n" % pid)
        else:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
            for each in (listener, caller, *callers.values()):
                each.close()
        for stream in streams:
            os.close(stream)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        if not pid:
            return json.loads(request)
    sys.exit()


def _import_all(name):
    for inner in pkgutil.iter_modules(getattr(importlib.import_module(name), "__path__", ())):
        if inner.name not in _LEFT_OUT:
            _import_all(f"{name}.{inner.name}")


def _become_the_product():
    sys.path.remove(str(_CHECKOUT))
    gc.disable()
    for name in _LIBRARIES:
        importlib.import_module(name)
    _import_all("local_coding_slm")
    _import_all("slm_console")
    # Reading the commands' signatures is most of a short command's time.
    typer, app = sys.modules["typer.main"], sys.modules["slm_console.cli.app"].app
    typer.get_command = cache(typer.get_command)
    typer.get_command(app)
    gc.freeze()
    gc.enable()
    listener = socket.socket(fileno=int(sys.argv[1]))
    client = sys.modules["slm_console.mcp_client"]
    client.StdioServerParameters = relayed(client.StdioServerParameters, listener.getsockname())
    sys.argv, cwd, env = _fork_on_request(listener)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    # The old ones remember what kind of file they were opened on.
    sys.stdin = sys.__stdin__ = os.fdopen(0, closefd=False)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", closefd=False)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
    sys.modules["slm_console.cli.entry"].main()


if __name__ == "__main__":
    _become_the_product()
