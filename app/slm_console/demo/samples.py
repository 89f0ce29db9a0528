"""A tiny project with no tests, the job that covers it, and some calls that an agent might make in it."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from local_coding_slm.launcher import product_command
from slm_console.mcp_client import ToolReply, open_server

# One attempt, since this model rarely does better at a second, and a CPU takes long over each.
COVER = ("cover", "shop.py", "--attempts", "1")
TEST_FILE = "tests/test_shop.py"

_SHOP = """\
def shipping(kilos: float, express: bool = False) -> int:
    if kilos <= 0:
        raise ValueError("a parcel must weigh something")
    cents = 490 if kilos < 2 else 890
    return cents * 2 if express else cents


def discounted(cents: int, coupon: str) -> int:
    if coupon == "HALF":
        return cents // 2
    if coupon == "FIVE" and cents > 500:
        return cents - 500
    return cents


def initials(full_name: str) -> str:
    words = full_name.split()
    if len(words) < 2:
        return full_name[:1].upper()
    return f"{words[0][0]}.{words[-1][0]}.".upper()


def mail_domain(email: str) -> str | None:
    user, at, domain = email.partition("@")
    if user and at and domain.endswith(".com"):
        return domain.lower()
    return None


def is_palindrome(word: str) -> bool:
    if len(word) > 3 and len(set(word)) > 2 and word == word[::-1]:
        return True
    return False
"""
_FILES = {"shop.py": _SHOP, ".env": "# A stand-in: files with this name never reach the model.\n"}


@dataclass(frozen=True)
class Sample:
    title: str
    tool: str
    arguments: Mapping[str, Any]
    expected_error: str | None = None


SAMPLES = (
    Sample(
        "A docstring, saved as a patch",
        "local_batch",
        {"task": "Add a docstring to the function.", "files": ["shop.py::shipping"], "only": "comments"},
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


def run_cover(project: Path, options: Sequence[str]) -> str:
    """The command as a user would run it, with its progress and errors on this terminal. Gives its receipt."""
    # The project has no environment of its own, and this installation has pytest.
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    return subprocess.run(
        [*product_command(), *COVER, *options],
        cwd=project,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ).stdout.rstrip()


async def send_samples(project: Path, on_reply: Callable[[Sample, ToolReply], None]) -> None:
    async with open_server("slm-try", cwd=project) as server:
        for sample in SAMPLES:
            on_reply(sample, await server.call(sample.tool, sample.arguments))
