"""One command's process: within its limits, with its output bounded, and with nothing of it left afterwards."""

import os
import re
import subprocess
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import cast

import psutil

from slm_console.processes import end_process_tree, is_alive
from slm_console.running.programs.supervisor import children
from slm_console.running.sandboxes.policy import program

_KEPT_BYTES = 1 << 20
_POLL_SECONDS = 0.04
_FAMILY = "SLM_CHECK_RUN"
_ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]{0,2000}(\x07|\x1b\\))")


@dataclass(frozen=True)
class Usage:
    processes: int
    seconds: float
    """Of processor time."""
    memory: int
    output: int


class Process:
    def __init__(self, started: "subprocess.Popen[bytes]") -> None:
        self._started = started
        self._listed_as = 0
        self._family: set[psutil.Process] = set()
        self._head, self._tail, self._length = bytearray(), bytearray(), 0
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def wait(self, timeout: float, must_end: Callable[[], bool]) -> int | None:
        """Its status, or None if it is still running."""
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline and not must_end():
            # The output closes when it ends, which tells sooner than asking.
            self._reader.join(_POLL_SECONDS)
            with suppress(subprocess.TimeoutExpired):
                return self._started.wait(0 if self._reader.is_alive() else _POLL_SECONDS)
        return None

    def usage(self) -> Usage:
        with suppress(psutil.Error):
            if self._started.returncode is None:
                self._listed_as = self._listed_as or children().get(self._started.pid, self._started.pid)
                self._family.update(psutil.Process(self._listed_as).children(recursive=True))
        self._family = set(filter(is_alive, self._family))
        seconds, memory = 0.0, 0
        for member in self._family:
            with suppress(psutil.Error):
                seconds += sum(member.cpu_times()[:4])
                memory += member.memory_info().rss
        return Usage(len(self._family), seconds, memory, self._length)

    def output(self) -> str:
        """Its start and its end, however much there was."""
        # A process that could not be found and ended may hold the pipe open.
        self._reader.join(2)
        head, tail = bytes(self._head), bytes(self._tail[-_KEPT_BYTES:])
        if missing := self._length - len(head) - len(tail):
            gap = f"\n[{missing:,} bytes are left out]\n".encode()
            head, tail = head.rpartition(b"\n")[0] + gap, tail.partition(b"\n")[2]
        return _ESCAPES.sub("", (head + tail).decode(errors="replace")).replace("\r\n", "\n").replace("\r", "\n")

    def _read(self) -> None:
        with cast(BufferedReader, self._started.stdout) as pipe:
            while data := pipe.read1(1 << 16):
                self._length += len(data)
                room = _KEPT_BYTES - len(self._head)
                self._head += data[:room]
                self._tail += data[room:]
                if len(self._tail) > 2 * _KEPT_BYTES:
                    del self._tail[:-_KEPT_BYTES]


@contextmanager
def start(command: list[str], cwd: Path, env: Mapping[str, str], lifeline: int | None) -> Iterator[Process]:
    """Whatever the command has started ends with the block. On Windows, `command` is one line for its shell."""
    mark = uuid.uuid4().hex
    started = subprocess.Popen(
        command[0] if lifeline is None else [*program("supervisor"), str(lifeline), *command],
        shell=lifeline is None,
        cwd=cwd,
        env={**env, _FAMILY: mark},
        stdin=subprocess.DEVNULL if lifeline is None else subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=() if lifeline is None else (lifeline,),
        start_new_session=True,
    )
    try:
        yield Process(started)
    finally:
        if started.stdin:
            started.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                started.wait(6)
        elif started.poll() is None:
            with suppress(psutil.Error):
                end_process_tree(psutil.Process(started.pid))
        started.kill()
        if started.wait() < 0 or not psutil.LINUX:
            _end_marked(mark)


def _end_marked(mark: str) -> None:
    """Where no supervisor adopts it, a daemon leaves its parent and its group, but keeps its environment."""
    if psutil.LINUX and Path("/proc/self").resolve().name != str(os.getpid()):
        # The ids in /proc are another namespace's, and here they would name other processes.
        return
    for pid in set(psutil.pids()) - {os.getpid()}:
        with suppress(psutil.Error, OSError):
            if (process := psutil.Process(pid)).environ().get(_FAMILY) == mark:
                end_process_tree(process)
