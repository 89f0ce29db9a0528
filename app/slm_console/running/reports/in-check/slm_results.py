"""Writing a result down. The programs in this folder run inside a check, on the project's own Python, 3.8 or later."""

from __future__ import annotations

import json
import os
import sys

# Taken now, since a test may empty the environment or replace these functions.
_FILE = os.path.join(os.environ.get("SLM_RESULTS", ""), f"{os.getpid()}.jsonl")
_open, _write, _close, _dumps = os.open, os.write, os.close, json.dumps


def record(runner: str, message: str = "", detail: str = "", **fields: object) -> None:
    line = _dumps({"runner": runner, "message": message[:1000], "detail": detail[-8000:], **fields}, ensure_ascii=False)
    handle = _open(_FILE, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    _write(handle, f"{line}\n".encode(errors="replace"))
    _close(handle)


def record_python(runner: str) -> None:
    record(runner, python={"executable": sys.executable, "path": [str(each) for each in sys.path]})


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
