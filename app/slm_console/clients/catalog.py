"""The clients, a row each."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from local_coding_slm import PRODUCT
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.mcp_server import quirks
from slm_console.clients.folders import moved_by, vscode_profile
from slm_console.clients.formats import JSON, JSONC, TOML, Format
from slm_console.clients.permissions import CLAUDE_PERMISSIONS, CODEX_PERMISSIONS, Permissions

Scope = Literal["user", "project"]
SCOPES: tuple[Scope, ...] = ("user", "project")

XDG_VARIABLES = ("XDG_CONFIG_HOME", "XDG_STATE_HOME")
FOLDER_VARIABLES = ("SLM_HOME", "SLM_ENV_FILE", *XDG_VARIABLES)
"""What decides which settings and which journal a server uses."""


@dataclass(frozen=True)
class Client:
    id: str
    title: str
    program: str
    format: Format
    servers_key: str
    user_config: Callable[[], Path]
    project_config: str
    user_rule: Callable[[], Path] | None
    project_rule: str
    then: str
    """What the user does once the entry is written."""
    permissions: Permissions | str
    """Or, where `connect` cannot write them, what to know instead."""
    transport: Mapping[str, object] = field(default_factory=lambda: {"type": "stdio"})
    defaults: Mapping[Scope, Mapping[str, object]] = field(default_factory=dict)
    """Keys that the user may tune: written only where the entry lacks them."""
    also_reads: Mapping[Scope, str] = field(default_factory=dict)
    """The client whose file this one reads as well."""
    reads_bare_servers: bool = False
    """Whether its project file may hold the servers at the top level."""
    rule_instead: Mapping[str, str] = field(default_factory=dict)
    """For a rule file's name, the file in the same folder that takes the rule in its place, if it is there."""
    former_user_rule: Callable[[], Path] | None = None
    """Where the first release put it."""
    is_editor: bool = False
    """Its program is often on no PATH, and it makes its config's folder before it has a server."""

    @property
    def is_installed(self) -> bool:
        trace = self.user_config().parent if self.is_editor else self.user_config()
        return bool(shutil.which(self.program)) or trace.exists()

    @property
    def journal_names(self) -> tuple[str, ...]:
        """How its name in the journal may begin."""
        return tuple(row.name_prefix for row in quirks.CLIENTS if row.label == self.title)

    def config(self, scope: Scope, project: Path) -> Path:
        return self.user_config() if scope == "user" else project / self.project_config

    def rule_files(self, scope: Scope, project: Path) -> list[Path]:
        """The one that the client reads, then any other that may hold the rule from an earlier `connect`."""
        usual = project / self.project_rule if scope == "project" else self.user_rule and self.user_rule()
        if not usual:
            return []
        files = [usual]
        if name := self.rule_instead.get(usual.name):
            other = usual.parent / name
            files.insert(0 if other.is_file() and other.stat().st_size else 1, other)
        return [*files, self.former_user_rule()] if scope == "user" and self.former_user_rule else files


_CODEX_KEYS = {
    "startup_timeout_sec": 60,
    # The server answers `running` shortly before this.
    "tool_timeout_sec": 300,
    # Read-only tools run unasked; local_map, which writes a file, still asks.
    "default_tools_approval_mode": "auto",
    # The first turn waits only for a required server.
    "required": True,
    # Otherwise the model sees no tool of ours until it searches for one.
    "omit_tools_from": ["deferred"],
}
_COPILOT_KEYS = {"tools": ["*"], "deferTools": "never"}

CLIENTS = (
    Client(
        id="cursor",
        title="Cursor",
        program="cursor",
        is_editor=True,
        format=JSONC,
        servers_key="mcpServers",
        user_config=lambda: Path.home() / ".cursor/mcp.json",
        project_config=".cursor/mcp.json",
        user_rule=None,
        project_rule=f".cursor/rules/{PRODUCT}.mdc",
        then=f"In Cursor's settings, under MCP, switch {PRODUCT} on.",
        permissions="Cursor keeps its allowlists in its settings. Add the tools and `apply` there, and never `verify`.",
        # Cursor may start a server in the home folder. In the user's file this variable would name that folder too.
        defaults={"project": {"env": {"SLM_ROOT": "${workspaceFolder}"}}},
    ),
    Client(
        id="vscode",
        title="VS Code",
        program="code",
        is_editor=True,
        format=JSONC,
        servers_key="servers",
        user_config=lambda: vscode_profile() / "mcp.json",
        project_config=".vscode/mcp.json",
        # Its Copilot harness does not read the profile's prompts folder.
        user_rule=lambda: Path.home() / f".copilot/instructions/{PRODUCT}.instructions.md",
        former_user_rule=lambda: vscode_profile() / f"prompts/{PRODUCT}.instructions.md",
        project_rule=".github/copilot-instructions.md",
        then=f'In VS Code, run "MCP: List Servers", start {PRODUCT} and trust it. Use Copilot in Agent mode.',
        permissions=(
            "VS Code runs the read-only tools unasked. For `apply`, add its whole prefix to the setting "
            "chat.tools.terminal.autoApprove. Do not add the program alone, which would allow `verify` too."
        ),
        also_reads={"user": "copilot-cli", "project": "claude"},
    ),
    Client(
        id="claude",
        title="Claude Code",
        program="claude",
        format=JSON,
        servers_key="mcpServers",
        user_config=lambda: moved_by("CLAUDE_CONFIG_DIR", "") / ".claude.json",
        project_config=".mcp.json",
        user_rule=lambda: moved_by("CLAUDE_CONFIG_DIR", ".claude") / "CLAUDE.md",
        project_rule="CLAUDE.md",
        then="Start `claude` in your project, trust the folder, and approve the server if it asks.",
        permissions=CLAUDE_PERMISSIONS,
        # The tools' own marks are not enough: without this, the first turn waits only two seconds for a server.
        defaults={scope: {"alwaysLoad": True} for scope in SCOPES},
    ),
    Client(
        id="copilot-cli",
        title="Copilot CLI",
        program="copilot",
        format=JSONC,
        servers_key="mcpServers",
        user_config=lambda: moved_by("COPILOT_HOME", ".copilot") / "mcp-config.json",
        project_config=".mcp.json",
        user_rule=lambda: moved_by("COPILOT_HOME", ".copilot") / "copilot-instructions.md",
        project_rule=".github/copilot-instructions.md",
        then="Start `copilot` in your project and trust the folder; /mcp lists the server.",
        permissions=(
            "Copilot CLI runs the read-only tools unasked. It approves a program as a whole, so approve `apply` "
            "each time: approving it for good would allow `verify` too."
        ),
        defaults={
            "user": {**_COPILOT_KEYS, "timeout": 180_000},
            # Claude Code shares this file, and its calls may run longer than that timeout.
            # Some versions of Copilot CLI pass a server no variable but PATH.
            "project": {**_COPILOT_KEYS, "env": {name: f"${{{name}:-}}" for name in FOLDER_VARIABLES}},
        },
        reads_bare_servers=True,
    ),
    Client(
        id="codex",
        title="Codex",
        program="codex",
        format=TOML,
        servers_key="mcp_servers",
        user_config=lambda: moved_by("CODEX_HOME", ".codex") / "config.toml",
        project_config=".codex/config.toml",
        user_rule=lambda: moved_by("CODEX_HOME", ".codex") / "AGENTS.md",
        project_rule="AGENTS.md",
        then=(
            "Start `codex` in your project and trust the folder; /mcp lists the server. "
            "Codex will not start where this server cannot, unless you set `required = false` in the entry."
        ),
        permissions=CODEX_PERMISSIONS,
        rule_instead={"AGENTS.md": "AGENTS.override.md"},
        transport={},
        defaults={
            "user": _CODEX_KEYS,
            # Codex starts a server with a scrubbed environment.
            "project": {**_CODEX_KEYS, "env_vars": list(FOLDER_VARIABLES)},
        },
    ),
)


def client_named(name: str) -> Client:
    for client in CLIENTS:
        if name.lower().replace("_", "-") in (client.id, client.title.lower().replace(" ", "-")):
            return client
    raise SlmError(
        Code.INVALID_INPUT,
        f"There is no client called {name}.",
        f"Name one of {', '.join(client.id for client in CLIENTS)}.",
    )
