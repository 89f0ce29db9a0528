import pytest

from local_coding_slm.calls.in_process import run_async
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.tasks.batch.work import Options, own_batch


@pytest.fixture
def store(slm_home):
    return PatchStore(slm_home / "state")


@pytest.fixture
def batch(ollama, project):
    """Runs one in this process, and gives its reply."""

    def run(task, *files, options=None, **arguments):
        arguments |= {"task": task, "files": files or ["."]}
        return run_async(own_batch("test", arguments, options or Options(), root=project)).result

    return run
