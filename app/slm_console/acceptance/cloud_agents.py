"""A10: nothing in the repository hands this server, or the way to the host, to a cloud agent.

A cloud agent runs on its vendor's machines. To reach the host it would need a public route to a server that has no
login, or the user's SSH key.
"""

import asyncio
import re

from local_coding_slm import PRODUCT
from slm_console.acceptance.context import Context
from slm_console.acceptance.leaks import Hits, private_urls
from slm_console.acceptance.repository import Repository
from slm_console.acceptance.results import Finding, combined
from slm_console.clients.catalog import CLIENTS

_MCP_FILE = re.compile(r"(?:^|/)(?:[^/]*mcp[^/]*\.jsonc?|\.?codex[./]config\.toml)$", re.IGNORECASE)
_CLOUD_FILE = re.compile(r"\.github/workflows/copilot-setup-steps\.ya?ml$|\.github/agents/|\.cursor/environment\.json$")
_SEARCHED_WITHOUT_GIT = (".github/**/*", ".cursor/*", *(client.project_config for client in CLIENTS))

_COMMENT = re.compile(r"(?:^|(?<=\s))(?:#|//).*", re.MULTILINE)
_PROGRAM = r"(?:local[-_]coding[-_]slm|slm_console)"
# What separates two arguments in a shell line, a folded block, or a JSON or YAML list.
_GAP = r"""[\s"',\[\]\\]++(?:-\s[\s"']*+)?"""
_OPTION = rf"""--[\w-]++(?:(?:=|{_GAP})(?!--)(?:[^\s"',]| (?!--|serve\b))++)?"""
_STARTS_SERVER = re.compile(
    # A command line, which may go on over lines; an MCP entry's command; an MCP entry's name.
    rf"{_PROGRAM}(?:.*\\\r?\n)*.*\bserve\b|{_PROGRAM}[^\s\"',]*+(?:{_GAP}{_OPTION})*{_GAP}serve\b"
    rf"|\bcommand[\"']?\s*:.*{_PROGRAM}|(?:^[ \t]*|[\"']){_PROGRAM}[\"']?[ \t]*:\s*(?:\{{|$)",
    re.MULTILINE,
)


async def kept_from_cloud_agents(context: Context) -> Finding:
    repository = await asyncio.to_thread(Repository.around, context.folder)
    names = await _file_names(repository)
    mcp = await repository.sweep(list(filter(_MCP_FILE.search, names)), private_urls, context.say)
    cloud = await repository.sweep(list(filter(_CLOUD_FILE.match, names)), _server_starts, context.say)
    unconfirmed = Finding(
        "pending",
        "The repository's settings on GitHub cannot be read from here.",
        f"Open the repository's Settings → Copilot → MCP servers, and see that {PRODUCT} is absent. "
        f"Then record it: `{PRODUCT} check A10 --record pass --note TEXT`.",
    )
    return combined(
        [
            mcp.finding(
                "The MCP files hold no private URL",
                "MCP files hold a private URL",
                "Remove it: the server reads the base URL from your own settings.",
            ),
            cloud.finding(
                "No cloud-agent file starts this server",
                "Cloud-agent files start this server",
                "Remove it there: a cloud agent must have no way to your host.",
            ),
            context.record.finding() if context.record else unconfirmed,
        ]
    )


async def _file_names(repository: Repository) -> list[str]:
    if repository.not_git:
        paths = {path for pattern in _SEARCHED_WITHOUT_GIT for path in repository.root.glob(pattern)}
        return sorted(path.relative_to(repository.root).as_posix() for path in paths)
    # A file that `connect` has just written is not tracked yet, but will be.
    return await repository.files(untracked_too=True)


def _server_starts(text: str) -> Hits:
    code = _COMMENT.sub(lambda comment: " " * len(comment[0]), text)
    return ((match.start(), "starts this server") for match in _STARTS_SERVER.finditer(code))
