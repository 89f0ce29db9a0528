"""Looking at processes that may end at any moment."""

from contextlib import suppress

import psutil


def living(processes, naming=""):
    """Those that still run, and have `naming` in their command line."""
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if (
                process.is_running()
                and process.status() != psutil.STATUS_ZOMBIE
                and naming in " ".join(process.cmdline())
            ):
                found.append(process)
    return found


def descendants(pid, naming=""):
    return living(psutil.Process(pid).children(recursive=True), naming)
