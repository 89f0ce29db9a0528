"""Everything that `try` runs in: its own host, settings, journal and sample project."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from local_coding_slm.config.settings import KEYS, load_folders, save_user_settings
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.storage import private_dir, write_atomically
from slm_console.demo.downloads import Say
from slm_console.demo.host import running_trial_host
from slm_console.demo.samples import write_project


@dataclass(frozen=True)
class Trial:
    url: str
    env_file: Path
    """Points any command or server at this trial."""
    project: Path


@contextmanager
def open_trial(say: Say) -> Iterator[Trial]:
    """Changes this process's environment, so that it and its children see the trial's settings alone."""
    home = private_dir(load_folders().trial)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(home / "running.lock", blocking=False))
        except Timeout:
            raise SlmError(Code.HOST_BUSY, "Another `try` is running.", "Use that one, or quit it first.") from None
        # With few cores, a second thread only fights the console and the server for them.
        host = stack.enter_context(running_trial_host(say, threads=1 if (os.cpu_count() or 1) <= 2 else None))
        env_file, project = home / "trial.env", home / "project"
        write_atomically(env_file, b"SLM_HOME=.\n")
        for key in KEYS:
            os.environ.pop(key, None)
        os.environ["SLM_ENV_FILE"] = str(env_file)
        load_folders().user_file.unlink(missing_ok=True)
        # Capture is on, so that the console can show the sample answers.
        save_user_settings(host.settings | {"SLM_LOG": "full"})
        shutil.rmtree(project, ignore_errors=True)
        write_project(project)
        yield Trial(host.url, env_file, project)
