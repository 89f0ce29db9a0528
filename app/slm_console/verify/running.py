"""One run of the check: within its time, with its output bounded, and with no process of it left afterwards."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from io import BufferedReader
from pathlib import Path
from typing import cast

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.workspace.root import Workspace
from slm_console.processes import family_of_its_own
from slm_console.verify.command import FILE, FILE_VARIABLE, shell_script, without_secrets
from slm_console.verify.excerpts import readable
from slm_console.verify.failures import Failure, found_no_tests, read_failures

_KEPT_BYTES = 1 << 20
_NOT_STARTED = (126, 127, 9009)


@dataclass(frozen=True)
class Run:
    status: int | None
    """None when it ran out of time."""
    output: str
    seconds: float
    failures: Sequence[Failure] = ()
    found_no_tests: bool = False

    @property
    def passed(self) -> bool:
        return self.status == 0

    @property
    def ending(self) -> str:
        if self.status is None:
            return f"did not end within {self.seconds:g} s"
        if self.status in _NOT_STARTED:
            return f"could not be started (exit {self.status})"
        return "found no tests" if self.found_no_tests else f"failed with exit {self.status}"


@dataclass(frozen=True)
class Check:
    command: str
    workspace: Workspace
    cwd: Path
    timeout: float
    is_stopped: Callable[[], bool] = bool
    environ: Mapping[str, str] = field(default_factory=lambda: without_secrets(os.environ))

    @property
    def is_per_file(self) -> bool:
        return FILE in self.command

    def run(self, file: str = "") -> Run:
        self.heed_stop()
        began = time.monotonic()
        with (
            tempfile.TemporaryDirectory(prefix="slm-check-", ignore_cleanup_errors=True) as cache,
            family_of_its_own(shell_script(self.command), self.cwd, self._variables(file, cache)) as process,
        ):
            output = _Output(cast(BufferedReader, process.stdout))
            status = self._wait(process, began + self.timeout)
        if status is None:
            return Run(None, output.text(), self.timeout)
        seconds, text = time.monotonic() - began, output.text()
        if status == 0:
            return Run(status, text, seconds)
        failures = [self._placed(failure) for failure in read_failures(text)]
        return Run(status, text, seconds, failures, found_no_tests(self.command, status, text))

    def heed_stop(self) -> None:
        if self.is_stopped():
            raise SlmError(Code.INVALID_INPUT, "The check was stopped.", "Run it again when you are ready.")

    def _placed(self, failure: Failure) -> Failure:
        with suppress(SlmError, OSError, ValueError):
            if (self.cwd / failure.path).is_file():
                return replace(failure, path=self.workspace.locate(str(self.cwd / failure.path)).name, is_placed=True)
        return failure

    def _variables(self, file: str, cache: str) -> dict[str, str]:
        # Caches would stay behind in the project, and one run's would mislead the next.
        # pytest keeps its own under TOX_ENV_DIR; its option for that is an error where the cache is turned off.
        quiet = {"PYTHONDONTWRITEBYTECODE": "1", "TOX_ENV_DIR": cache, "NO_COLOR": "1"}
        return {"PYTHONIOENCODING": "utf-8", **self.environ, **quiet, "PWD": str(self.cwd), FILE_VARIABLE: file}

    def _wait(self, process: subprocess.Popen[bytes], deadline: float) -> int | None:
        while time.monotonic() < deadline:
            try:
                return process.wait(0.05)
            except subprocess.TimeoutExpired:
                self.heed_stop()
        return None


class _Output:
    """Keeps the start and the end of what is printed, however much that is."""

    def __init__(self, pipe: BufferedReader) -> None:
        self._head, self._tail, self._length = bytearray(), bytearray(), 0
        self._reader = threading.Thread(target=self._read, args=(pipe,), daemon=True)
        self._reader.start()

    def text(self) -> str:
        # A process that could not be found and ended may hold the pipe open.
        self._reader.join(2)
        head, tail = bytes(self._head), bytes(self._tail[-_KEPT_BYTES:])
        if missing := self._length - len(head) - len(tail):
            gap = f"\n[{missing:,} bytes are left out]\n".encode()
            head, tail = head.rpartition(b"\n")[0] + gap, tail.partition(b"\n")[2]
        return readable(head + tail)

    def _read(self, pipe: BufferedReader) -> None:
        with pipe:
            while data := pipe.read1(1 << 16):
                self._length += len(data)
                room = _KEPT_BYTES - len(self._head)
                self._head += data[:room]
                self._tail += data[room:]
                if len(self._tail) > 2 * _KEPT_BYTES:
                    del self._tail[:-_KEPT_BYTES]
