"""Runs a command, and ends all that it started once it ends or once this program's input closes.

The input closes also when whoever started this is killed, so nothing outlives them.
"""

import os
import select
import signal
import sys
import time
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36


def children() -> dict[int, int]:
    """Each child's id, and the id under which /proc lists it.

    They differ where /proc is that of an outer namespace, as it is for root in sandbox-runtime.
    """
    found = {}
    with suppress(OSError, KeyError):
        own = _ids("self")[b"NSpid"]
        for name in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208
            with suppress(OSError, KeyError):
                if (ids := _ids(name))[b"PPid"] == own[:1]:
                    found[int(ids[b"NSpid"][len(own) - 1])] = int(name)
    return found


def _ids(name: str) -> dict[bytes, list[bytes]]:
    with open(f"/proc/{name}/status", "rb") as status:  # noqa: PTH123
        ids = {key: value.split() for key, _, value in (line.partition(b":") for line in status)}
    return {b"NSpid": ids[b"Pid"], **ids}


def _end_all(leader: int) -> None:
    """Each orphan becomes a child of this process, whatever session or environment it has taken."""
    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
    deadline = time.monotonic() + 5
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for child in children():
                    with suppress(OSError):
                        os.kill(child, signal.SIGKILL)
                time.sleep(0.002)


def _start(command: list[str]) -> int:
    if leader := os.fork():
        return leader
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        # Python ignores these, and the command would inherit that.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        os.execvp(command[0], command)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr, flush=True)
    os._exit(127)


def main(lifeline: int, command: list[str]) -> int:
    """`lifeline` is held open to the end, so that the copy is not removed while something still writes to it."""
    os.set_inheritable(lifeline, False)
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    leader = _start(command)
    try:
        while 0 not in select.select([0, woken], [], [])[0]:
            os.read(woken, 4096)
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == leader:
                    status = os.waitstatus_to_exitcode(ended[1])
                    return status if status >= 0 else 128 - status
        return 128 + signal.SIGKILL
    finally:
        _end_all(leader)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
