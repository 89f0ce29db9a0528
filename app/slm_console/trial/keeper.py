"""Runs a program until standard input closes, then ends it and its children.

The system closes that pipe however the parent dies, so even a killed `try` leaves no Ollama behind.
"""

import signal
import subprocess
import sys
import threading
from contextlib import suppress

import psutil


def main() -> None:
    program = psutil.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
    over = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: over.set())

    def watch_parent() -> None:
        sys.stdin.buffer.raw.read(1)  # type: ignore[union-attr]
        over.set()

    threading.Thread(target=watch_parent, daemon=True).start()
    while program.poll() is None and not over.wait(0.5):
        pass
    family: list[psutil.Process] = [program]
    with suppress(psutil.Error):
        family += program.children(recursive=True)
        program.terminate()
    for survivor in psutil.wait_procs(family, timeout=3)[1]:
        with suppress(psutil.Error):
            survivor.kill()


if __name__ == "__main__":
    main()
