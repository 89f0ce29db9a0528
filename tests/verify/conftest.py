import shutil
import sys

import pytest

from local_coding_slm.config.settings import save_user_settings
from local_coding_slm.launcher import shell_line
from slm_console.verify.verification import verify_patch
from tests.support.requirements import unavailable
from tests.support.saved_patches import save_patch


@pytest.fixture
def python():
    return shell_line([sys.executable])


@pytest.fixture
def real_pytest(python):
    return f"{python} -m pytest -q"


@pytest.fixture
def node():
    return "node" if shutil.which("node") else unavailable("there is no node")


@pytest.fixture
def verify(store, project):
    """Saves a patch of these files and changes, and checks it. There is no repair unless the test has a host."""

    def run(command, files, *changes, patch_id="c1", **options):
        return verify_patch(store, save_patch(store, project, files, *changes, patch_id=patch_id), command, **options)

    save_user_settings({"SLM_REPAIRS": "0"})
    return run


@pytest.fixture
def repairing(verify, ollama):
    save_user_settings({"SLM_REPAIRS": None})
    return ollama
