"""What the operator does for A7 to A9, and why a stage may not come. A row a client."""

from dataclasses import dataclass

from local_coding_slm import PRODUCT
from slm_console.clients.catalog import Client, client_named

# The routing rule asks for work on several files to be handed over, and for small jobs to be kept.
_NAMES_NO_TOOL = "Write unit tests for three small source files of this project, in one new test file for each."
_NAMES_THE_TOOL = (
    "Use the local_generate_tests tool to write pytest tests for this function: "
    "def clamp(x, low, high): return max(low, min(x, high))"
)


@dataclass(frozen=True)
class Guide:
    client: Client
    steps: tuple[str, ...]
    prompt: str
    not_started: str
    not_called: str
    uncounted_tools: tuple[str, ...] = ()


CURSOR = Guide(
    client_named("cursor"),
    steps=(
        f"Connect Cursor with the routing rule: `{PRODUCT} connect cursor --scope project --yes`.",
        f"In Cursor's settings, under MCP, switch {PRODUCT} on.",
        "Open a new Agent chat and paste the prompt. It names no tool on purpose.",
    ),
    prompt=_NAMES_NO_TOOL,
    not_started="The server is probably switched off in Cursor's MCP settings. Switch it on, or restart Cursor.",
    not_called="Paste the prompt in Agent mode. If Cursor does the work itself, it lacks the routing rule.",
    uncounted_tools=("local_status", "local_result"),
)
VSCODE = Guide(
    client_named("vscode"),
    steps=(
        f"Connect VS Code 1.99 or newer: `{PRODUCT} connect vscode`.",
        'On a Business or Enterprise plan, have the organisation allow the policy "MCP servers in Copilot".',
        f'Run "MCP: List Servers", start {PRODUCT} and trust it.',
        "Open Copilot Chat and choose Agent mode.",
        f"Open the tools picker and enable {PRODUCT}.",
        "Paste the prompt.",
    ),
    prompt=_NAMES_THE_TOOL,
    not_started=(
        'Start and trust the server under "MCP: List Servers". If it is not listed, '
        "the organisation's MCP policy probably forbids it."
    ),
    not_called="Paste the prompt. The chat must be in Agent mode, with the server enabled in the tools picker.",
)
CLAUDE = Guide(
    client_named("claude"),
    steps=(
        f"Connect Claude Code: `{PRODUCT} connect claude`.",
        "Start `claude` in the project and trust the folder. Approve the project server if it asks.",
        "If you refused it once, run `claude mcp reset-project-choices` and start `claude` again.",
        "Run this check, which runs `claude mcp list`. For extra evidence, paste the prompt.",
    ),
    prompt=_NAMES_THE_TOOL,
    not_started=(
        "Start `claude` in the project, trust the folder and approve the server. "
        "After a refusal, run `claude mcp reset-project-choices` first."
    ),
    not_called="Paste the prompt, and allow the tool when Claude Code asks.",
)
