"""Child processes and their ports."""

import json
import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil

from local_coding_slm.errors import Code, SlmError

_RELAYS = ("ssh", "autossh", "plink", "putty", "socat")
_MEND = "Run the command again, or `undo`."


@dataclass(frozen=True)
class PortOwner:
    name: str
    pid: int

    @property
    def is_relay(self) -> bool:
        return self.name.lower().removesuffix(".exe") in _RELAYS

    def __str__(self) -> str:
        return f"{self.name} (process {self.pid})"


def port_owner(port: int) -> PortOwner | None:
    try:
        # An open console asks every ten seconds, and on Linux each process's own list costs as much as this one.
        pids = [row.pid for row in psutil.net_connections("tcp") if row.pid and row.laddr and row.laddr.port == port]
    except (psutil.Error, OSError):
        # macOS gives the whole machine's list only to root.
        pids = psutil.pids()
    for pid in pids:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            sockets = process.net_connections("tcp")
            if any(row.status == psutil.CONN_LISTEN and row.laddr and row.laddr.port == port for row in sockets):
                return PortOwner(process.name(), pid)
    return None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return int(spare.getsockname()[1])


def is_alive(process: psutil.Process) -> bool:
    """A zombie has ended, unless a thread of it still runs and so holds its ports."""
    try:
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    except psutil.Error:
        return False


def end_process_tree(root: psutil.Process, grace: float = 0) -> None:
    """With `grace`, they are asked first, and have that many seconds before they are killed."""
    family = {root}
    with suppress(psutil.Error):
        family.update(root.children(recursive=True))
    for end, seconds in [(psutil.Process.terminate, grace)] * bool(grace) + [(psutil.Process.kill, 3)]:
        for member in family:
            with suppress(psutil.Error):
                end(member)
        # Process.wait would wait out its time on a zombie, which a container's init may never collect.
        deadline = time.monotonic() + seconds
        while any(map(is_alive, family)) and time.monotonic() < deadline:
            time.sleep(0.01)


def outliving_a_kill(action: Callable[[], None]) -> None:
    """Does it in a child in a session of its own, so that a command that is killed does not leave it half done."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        action()
        return
    reading, writing = os.pipe()
    if not (child := os.fork()):
        status = 1
        try:
            os.setsid()
            action()
            status = 0
        except SlmError as error:
            os.write(writing, json.dumps([error.code.value, error.message, error.next_step]).encode())
        finally:
            os._exit(status)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        said = pipe.read()
    if os.waitpid(child, 0)[1]:
        code, message, next_step = json.loads(said) if said else (Code.INVALID_INPUT, "The write broke off.", _MEND)
        raise SlmError(Code(code), message, next_step)
