import subprocess

import pytest

from slm_console.acceptance.checklist import select
from slm_console.acceptance.runner import record, run_check
from tests.support.client_homes import home  # noqa: F401


@pytest.fixture
def check(project):
    async def run(check_id, folder=project):
        return await run_check(select([check_id])[0], folder)

    return run


@pytest.fixture
def vouch(project):
    def keep(check_id, passed=True, note="I looked."):
        record(select([check_id])[0], project, passed, note)

    return keep


@pytest.fixture
def track(project):
    """Makes the project a repository that ignores .env, and gives a function that adds a file to it."""

    def add(name, content):
        path = project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        subprocess.run(["git", "add", "-f", name], cwd=project, check=True)

    subprocess.run(["git", "init", "-q", project], check=True)
    add(".gitignore", ".env\n")
    return add
