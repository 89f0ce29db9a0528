"""Passes the system ssh's questions to the forward's process, over an owner-only socket that lasts one login.

ssh runs this very file as its SSH_ASKPASS program, so it imports nothing of ours at the top.
"""

import os
import shlex
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Client, Listener
from pathlib import Path

_ANSWER, _DECLINE, _STOP = b"+", b"-", b"\0"


@contextmanager
def answering(folder: Path, answer: Callable[[str], str | None]) -> Iterator[dict[str, str]]:
    """The environment under which ssh puts its questions to `answer`."""
    with Listener(None if os.name == "nt" else str(folder / "ask")) as listener:
        words = [sys.executable, "-I", __file__, str(listener.address)]
        if os.name == "nt":
            script, text = folder / "askpass.cmd", f"@{subprocess.list2cmdline(words)} %*\n"
        else:
            script, text = folder / "askpass", f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n'
        script.write_text(text, encoding="utf-8")
        script.chmod(0o700)
        threading.Thread(target=_serve, args=(listener, answer), daemon=True).start()
        try:
            yield {**os.environ, "SSH_ASKPASS": str(script), "SSH_ASKPASS_REQUIRE": "force"}
        finally:
            with suppress(OSError), Client(listener.address) as last:
                last.send_bytes(_STOP)


def _serve(listener: Listener, answer: Callable[[str], str | None]) -> None:
    with suppress(OSError, EOFError):
        while True:
            with listener.accept() as asker:
                prompt = asker.recv_bytes(1 << 16)
                if prompt == _STOP:
                    return
                given = answer(prompt.decode(errors="replace"))
                asker.send_bytes(_DECLINE if given is None else _ANSWER + given.encode())


def _ask(address: str, prompt: str) -> int:
    if os.environ.get("SSH_ASKPASS_PROMPT") == "none":
        return 0  # A notice, such as to touch a security key, which wants no answer.
    with Client(address) as process:
        process.send_bytes(os.fsencode(prompt))
        reply = process.recv_bytes()
    sys.stdout.buffer.write(reply[1:] + b"\n")
    return 0 if reply.startswith(_ANSWER) else 1


if __name__ == "__main__":
    sys.exit(_ask(sys.argv[1], " ".join(sys.argv[2:])))
