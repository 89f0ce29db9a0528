"""`verify` when its command is a linter or a type checker."""

import pytest

from slm_console.verify.verification import verify_patch
from tests.support.saved_patches import save_patch, write_files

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


@pytest.mark.long
def test_a_patch_of_annotations_gets_the_types_that_mypy_asks_for_and_keeps_its_good_functions(store, project, python):
    bad = "def g(a):\r\n    return 1 + ''\r\n"
    old = f"def f(a):\r\n    return chr(a)\r\n\r\n\r\n{bad}"
    (project / "a.py").write_bytes(old.encode())
    (project / "b.py").write_bytes(bad.encode())
    typed = {"a.py": old.replace("(a):", "(a: str) -> str:"), "b.py": bad.replace("(a):", "(a: str) -> str:")}

    receipt = verify_patch(store, save_patch(store, project, typed, only="annotations"), f"{python} -m mypy .")

    assert (project / "a.py").read_bytes() == old.replace("f(a):", "f(a: int) -> str:").encode()
    assert (receipt.kept, receipt.reverted, receipt.exit_code) == (["a.py"], ["b.py"], 3)
    assert sorted(receipt.untyped) == ["a.py::g", "b.py::g"]
    assert "The checker's findings corrected the types of a.py::f." in receipt.lines()
