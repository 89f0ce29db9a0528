"""A few sandboxes, so that runs go on side by side."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from slm_console.running.runner import Runner


class Runners:
    """Each has its own copy of the workspace, so one is opened only when all the others are busy."""

    def __init__(self, opening: Callable[[], AbstractContextManager[Runner]], most: int) -> None:
        self.most, self._opening = most, opening
        self._turns, self._lock = threading.Semaphore(most), threading.Lock()
        self._idle: list[Runner] = []
        self._stack = ExitStack()

    @contextmanager
    def borrowed(self) -> Iterator[Runner]:
        with self._turns:
            with self._lock:
                runner = self._idle.pop() if self._idle else self._stack.enter_context(self._opening())
            try:
                yield runner
            finally:
                with self._lock:
                    self._idle.append(runner)

    def close(self) -> None:
        """Waits for the runs that are under way."""
        for _ in range(self.most):
            self._turns.acquire()
        try:
            self._idle.clear()
            self._stack.close()
        finally:
            self._turns.release(self.most)
