"""A tiny project, and the calls that an agent might make in it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slm_console.mcp_client import ToolReply, open_server

_FILES = {
    "calc.py": "def add(a, b):\n    return a + b\n",
    "reviews.csv": "review\nWorks perfectly and I love it\nBroke after one day\nGreat value\n",
    ".env": "# A stand-in: files with this name never reach the model.\n",
}


@dataclass(frozen=True)
class Sample:
    title: str
    tool: str
    arguments: Mapping[str, Any]
    expected_error: str | None = None


SAMPLES = (
    Sample(
        "Tests, saved as a patch",
        "local_generate_tests",
        {"task": "Write pytest tests for add in test_calc.py.", "files": ["calc.py"], "save": True},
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


async def send_samples(project: Path, on_reply: Callable[[Sample, ToolReply], None]) -> None:
    async with open_server("slm-try", cwd=project) as server:
        for sample in SAMPLES:
            on_reply(sample, await server.call(sample.tool, sample.arguments))
