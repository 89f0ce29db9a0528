"""The checks, a row each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from local_coding_slm.errors import Code, SlmError
from slm_console.acceptance import guides
from slm_console.acceptance.guides import Guide


@dataclass(frozen=True)
class Check:
    id: str
    title: str
    passes_when: str
    function: str
    """As module:name. It is imported only when it runs, since the MCP SDK and paramiko are slow to load."""
    guide: Guide | None = None
    asks_operator: str = ""
    """What the operator vouches for with a record. Empty for a check that takes none."""
    of_repository: bool = False


CHECKS = (
    Check("A1", "Models installed", "the host lists both configured models", "models:both_listed"),
    Check(
        "A2",
        "Fast model on GPU",
        "the fast model answers within 5 s once loaded, and is on the GPU",
        "models:fast_answers",
    ),
    Check("A3", "Strong model runs", "the strong model completes, on the GPU or split", "models:strong_completes"),
    Check(
        "A4",
        "Host only by SSH",
        "Ollama answers through SSH, listens on loopback, and cannot be reached at the host's own address",
        "host_machine:private_to_ssh",
        asks_operator="On the LAN fallback: from another machine, the host's Ollama port does not answer.",
    ),
    Check(
        "A5",
        "local_status works",
        "local_status, through a real stdio server, reports both models and the host",
        "tool_calls:status_reports",
    ),
    Check(
        "A6",
        "Generated tests run",
        "local_generate_tests passes all four layers of test_add_execute, with its tests executed",
        "tool_calls:generated_tests_run",
    ),
    Check(
        "A7",
        "Cursor delegates",
        "given a mechanical task that names no tool, Cursor calls a local_* tool other than local_status",
        "guided:cursor_delegated",
        guide=guides.CURSOR,
        asks_operator="Cursor called a local_* tool for a task that named none.",
    ),
    Check(
        "A8",
        "VS Code runs a tool",
        "Copilot Agent in VS Code shows and runs a tool",
        "guided:vscode_ran_tool",
        guide=guides.VSCODE,
        asks_operator="Copilot Agent in VS Code showed the tool and ran it.",
    ),
    Check(
        "A9",
        "Claude connects",
        "`claude mcp list` shows the server connected",
        "guided:claude_connected",
        guide=guides.CLAUDE,
        asks_operator="Claude Code shows the server connected.",
    ),
    Check(
        "A10",
        "No cloud agents",
        "no MCP file holds a private URL, no cloud-agent file starts the server, and GitHub's settings lack it",
        "cloud_agents:kept_from_cloud_agents",
        asks_operator="The server is absent from the repository's Settings → Copilot → MCP servers on GitHub.",
        of_repository=True,
    ),
    Check(
        "A11",
        "No leaks in git",
        "tracked files hold no private address, e-mail address, or SSH host or user name of yours",
        "privacy:nothing_personal_tracked",
        of_repository=True,
    ),
    Check(
        "A12",
        "Deployed safely",
        "the URL is loopback, tags are official, .env is ignored, no private address is tracked, "
        "and nothing here listens on a wildcard at 11434",
        "privacy:deployed_safely",
        of_repository=True,
    ),
    Check(
        "A13",
        "Halo accelerated",
        "on a host marked as Halo-class, ROCm is present and placement is accelerated",
        "host_machine:halo_accelerated",
    ),
)


def select(names: Sequence[str]) -> list[Check]:
    """The checks named, as A1, a1, 1, A1,A2 or A1-A3, in the list's order. No name means all."""
    numbers: set[int] = set()
    for name in re.split(r"[\s,]+", " ".join(names).strip(" ,")) if names else ():
        span = re.fullmatch(r"a?(\d{1,2})(?:(?:-|–|\.\.)a?(\d{1,2}))?", name, re.IGNORECASE)
        if not span or not 1 <= int(span[1]) <= int(span[2] or span[1]) <= len(CHECKS):
            message = f"There is no check {name}."
            raise SlmError(Code.INVALID_INPUT, message, f"Name A1 to A{len(CHECKS)}, or a range such as A10-A12.")
        numbers.update(range(int(span[1]), int(span[2] or span[1]) + 1))
    return [CHECKS[number - 1] for number in sorted(numbers)] or list(CHECKS)
