"""`verify` when its command is a linter or a type checker."""

import pytest

from tests.support.saved_patches import write_files

TWO_FINDINGS = "import os\nimport sys\n"


@pytest.fixture(autouse=True)
def files(project):
    write_files(project, {"a.py": TWO_FINDINGS, "b.py": TWO_FINDINGS, "ruff.toml": "lint.select = ['F']\n"})


@pytest.mark.parametrize("checker", ["ruff check", "pyflakes .", "ruff check {file}"])
def test_old_findings_do_not_block_a_patch_and_a_new_one_does(verify, python, checker):
    receipt = verify(f"{python} -m {checker}", {"a.py": "\nimport sys\n", "b.py": "import json\n"})

    assert (receipt.kept, receipt.exit_code) == (["a.py"], 3)
    assert "new finding: b.py:1" in receipt.reasons["b.py"]
    assert receipt.lines()[0].startswith("The checker finds nothing new.")


@pytest.mark.parametrize(
    "patch",
    [
        {"a.py": f"# ruff: noqa\n{TWO_FINDINGS}", "b.py": "import os  # noqa: F401\n"},
        {"ruff.toml": "lint.select = ['E']\n"},
    ],
)
def test_silencing_is_not_kept_though_the_check_then_passes(verify, python, patch):
    receipt = verify(f"{python} -m ruff check", patch)

    assert receipt.kept == []
    assert all("use `apply`" in reason for reason in receipt.reasons.values())


def test_a_step_that_the_old_findings_keep_from_running_shows_nothing(verify, python):
    receipt = verify(f"{python} -m ruff check && {python} -m unittest", {"a.py": "import sys\n"})

    assert receipt.kept == [] and receipt.failed_before
