"""Runs a program until standard input closes, then ends it and its children.

The system closes that pipe however the parent dies, so even a killed `try` leaves no Ollama behind.
"""

import signal
import subprocess
import sys
import threading

import psutil

from slm_console.processes import end_process_tree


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
    end_process_tree(program, grace=3)


if __name__ == "__main__":
    main()
