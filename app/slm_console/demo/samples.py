"""A tiny project, and the calls that an agent might make in it."""

import asyncio
import json
import sys
from asyncio.subprocess import DEVNULL, PIPE, STDOUT
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from local_coding_slm import PRODUCT
from local_coding_slm.launcher import product_command, shell_line
from slm_console.mcp_client import ToolReply, open_server
from slm_console.running.runner import open_runner
from slm_console.running.sandboxes.choice import NoSandbox

_FILES = {
    "calc.py": "def add(a, b):\n    return a + b\n",
    "bigger.py": "def bigger(a, b):\n    return a if a > b else b\n",
    "double.py": "def double(n):\n    return n * 2\n",
    "negate.py": "def negate(n):\n    return -n\n",
    "test_all.py": (
        "from bigger import bigger\nfrom double import double\nfrom negate import negate\n\n\n"
        "def test_all():\n    assert bigger(double(2), negate(5)) == 4\n"
    ),
    "reviews.csv": "review\nWorks perfectly and I love it\nBroke after one day\nGreat value\n",
    ".env": "# A stand-in: files with this name never reach the model.\n",
}


@dataclass(frozen=True)
class Sample:
    title: str
    tool: str
    arguments: Mapping[str, Any]
    expected_error: str | None = None
    check: bool = False
    """Whether its patch is then applied with a check."""


SAMPLES = (
    Sample(
        "Docstrings for three files, in one call",
        "local_batch",
        {
            "task": "Add a docstring to the function.",
            "files": ["bigger.py", "double.py", "negate.py"],
            "only": "comments",
        },
        check=True,
    ),
    Sample("A question, answered by a quote", "local_find", {"question": "Which code picks the bigger number?"}),
    Sample(
        "A test, saved as a patch",
        "local_generate_tests",
        # Asked for tests with no number, this model may write more until it is stopped.
        {"task": "Write one pytest test in test_calc.py.", "files": ["calc.py"], "save": True},
    ),
    Sample(
        "An explanation",
        "local_explain",
        {"task": "Say in one sentence what add returns.", "files": ["calc.py"]},
    ),
    Sample(
        "A label for each row of a table",
        "local_map",
        {"file": "reviews.csv", "instruction": "Is the review good or bad?", "labels": ["good", "bad"]},
    ),
    Sample(
        "A secret file, refused on purpose",
        "local_review",
        {"task": "Review this.", "files": [".env"]},
        expected_error="secret_detected",
    ),
)


def write_project(folder: Path) -> None:
    folder.mkdir()
    for name, text in _FILES.items():
        (folder / name).write_text(text, encoding="utf-8")


async def send_samples(
    project: Path, on_reply: Callable[[Sample, ToolReply], None], on_receipt: Callable[[str], None]
) -> None:
    async with open_server("slm-try", cwd=project) as server:
        for sample in SAMPLES:
            on_reply(sample, reply := await server.call(sample.tool, sample.arguments))
            if sample.check and not reply.error and (summary := json.loads(reply.text))["changed"]:
                on_receipt(await _verified(project, summary["id"]))


def _has_sandbox(project: Path) -> bool:
    try:
        with open_runner(project):
            return True
    except NoSandbox:
        return False


async def _verified(project: Path, patch_id: str) -> str:
    """The command as an agent would run it, and what it prints."""
    words = ["verify", patch_id, "--run", shell_line([sys.executable, "-m", "pytest", "-q"])]
    note = ""
    if not await asyncio.to_thread(_has_sandbox, project):
        words, note = (
            ["apply", patch_id],
            "There is no sandbox here, so the patch is applied without running its tests.\n",
        )
    process = await asyncio.create_subprocess_exec(
        *product_command(), *words, cwd=project, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT
    )
    try:
        printed, _ = await process.communicate()
    except asyncio.CancelledError:
        process.terminate()
        await process.wait()
        raise
    return f"{note}$ {shell_line([PRODUCT, *words])}\n{printed.decode(errors='replace').rstrip()}"
