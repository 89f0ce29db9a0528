"""Starting a job's command in a process of its own, which outlives the terminal and the console."""

import os
import subprocess
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.jobs.records import JobRecords
from local_coding_slm.journal.records import new_id
from local_coding_slm.launcher import product_command
from local_coding_slm.storage import write_atomically

DETACHED_AS = "SLM_DETACHED_JOB"
_LOOK_SECONDS = 0.05


@dataclass
class NotBegun(Exception):
    printed: str
    exit_code: int


def start_detached(records: JobRecords, arguments: Sequence[str], folder: Path | None = None) -> str:
    """Gives the job's id once it has begun, so that a wrong argument is told here."""
    job_id = new_id("c")
    try:
        write_atomically(log := records.file(job_id, "log"), b"")
    except OSError as error:
        message = f"A detached job needs the state folder, which cannot be written: {error.strerror}."
        raise SlmError(Code.INVALID_SETTINGS, message, "Leave --detach out, or run it from another shell.") from error
    with log.open("ab") as output:
        child = subprocess.Popen(
            [*product_command(), *arguments],
            cwd=folder,
            env={**os.environ, DETACHED_AS: job_id} | ({"SLM_ROOT": str(folder)} if folder else {}),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
    threading.Thread(target=child.wait, daemon=True).start()
    while child.returncode is None and not records.file(job_id, "json").exists():
        time.sleep(_LOOK_SECONDS)
    if not records.file(job_id, "json").exists():
        raise NotBegun(log.read_text("utf-8", "replace").strip(), child.returncode)
    return job_id
