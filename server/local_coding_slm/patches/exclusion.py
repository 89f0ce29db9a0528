"""Keeping other writers, and signals, out of the middle of a write."""

import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from local_coding_slm import PRODUCT
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.patches.checkouts import top_of
from local_coding_slm.patches.patch import fingerprint
from local_coding_slm.workspace.root import Workspace

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
_PATIENCE_SECONDS = 30


@contextmanager
def workspace_lock(workspace: Workspace, patience: float = _PATIENCE_SECONDS) -> Iterator[None]:
    """On whole checkouts, since one workspace may lie inside another; in name order, so that no two wait forever."""
    with ExitStack() as stack:
        for folder in sorted({top_of(root) for root in (workspace.root, *workspace.other_roots) if root.is_dir()}):
            try:
                if not _lock_folder(folder, stack, patience):
                    name = f"{PRODUCT}-{fingerprint(os.fsencode(os.path.normcase(folder)))[:16]}.lock"
                    stack.enter_context(FileLock(Path(tempfile.gettempdir(), name), timeout=patience))
            except Timeout:
                message = f"Another apply, verify or undo is at work in {folder}."
                raise SlmError(Code.TIMEOUT, message, "Nothing was written. Try again when it has ended.") from None
        yield


def _lock_folder(folder: Path, stack: ExitStack, patience: float) -> bool:
    """The folder's own lock needs no file, so a sandbox allows it. Windows and some network drives have none."""
    if sys.platform == "win32":
        return False
    import fcntl

    deadline = time.monotonic() + patience
    try:
        handle = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, handle)
        while True:
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return True
            except BlockingIOError:
                if time.monotonic() > deadline:
                    break
                time.sleep(0.02)
    except OSError:
        return False
    raise Timeout(str(folder))


@contextmanager
def signals_held() -> Iterator[list[int]]:
    """Yields the stop signals that have come so far. They take effect when the block ends."""
    caught: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield caught
        return
    heeded = [number for number in STOP_SIGNALS if signal.getsignal(number) not in (signal.SIG_IGN, None)]
    previous = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in heeded}
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])
