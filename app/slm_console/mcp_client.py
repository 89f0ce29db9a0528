"""Starts a real stdio server and calls it, as an IDE would."""

import json
import os
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp import ClientSession, MCPError, StdioServerParameters, stdio_client
from mcp.types import CallToolResult, Implementation, TextContent

from local_coding_slm import __version__
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.launcher import product_command
from local_coding_slm.mcp_server.quirks import META_KEY


@dataclass(frozen=True)
class ToolReply:
    call_id: str | None
    """The call's id in the journal."""
    text: str
    """The answer; after `output_limit`, the incomplete text."""
    notes: str
    error: SlmError | None


class ServerConnection:
    def __init__(self, session: ClientSession) -> None:
        self._session = session

    async def tool_names(self) -> list[str]:
        return [tool.name for tool in (await self._session.list_tools()).tools]

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> ToolReply:
        """Call a tool and collect its whole reply, however long it runs and however many pages it has."""
        pages: list[str] = []
        while True:
            result = await self._session.call_tool(tool, dict(arguments))
            meta = (result.meta or {}).get(META_KEY, {})
            blocks = [block.text for block in result.content if isinstance(block, TextContent)]
            error = _error(result, blocks, meta.get("for_person"))
            if not meta.get("running"):
                pages += blocks[:1]
            if "next_offset" not in meta:
                return ToolReply(meta.get("id"), "".join(pages), "\n".join(blocks[1:]), error)
            tool, arguments = "local_result", {"id": meta["id"], "offset": meta["next_offset"]}


@asynccontextmanager
async def open_server(
    client: str,
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    command: Sequence[str] | None = None,
) -> AsyncIterator[ServerConnection]:
    """`client` is the name in the journal; `env` is laid over this process's environment."""
    program, *arguments = command or [*product_command(), "serve"]
    parameters = StdioServerParameters(command=program, args=arguments, env={**os.environ, **(env or {})}, cwd=cwd)
    identity = Implementation(name=client, version=__version__)
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as stderr:
        started = False
        try:
            async with (
                stdio_client(parameters, stderr) as pipes,
                ClientSession(*pipes, client_info=identity) as session,
            ):
                await session.initialize()
                started = True
                yield ServerConnection(session)
        except Exception as raised:
            error = _sole_cause(raised)
            if started and not isinstance(error, MCPError):
                raise error from None
            stderr.seek(0)
            said = stderr.read()[-1000:].strip() or str(error)
            raise SlmError(
                Code.HOST_ERROR if started else Code.INVALID_SETTINGS,
                f"The server {'stopped' if started else 'did not start'}: {said}",
                "Run `local-coding-slm status`.",
            ) from error


async def call_once(
    client: str,
    tool: str,
    arguments: Mapping[str, Any],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> ToolReply:
    """One call on a server of its own. Cancelling it cancels the call, and a batch then keeps what is done."""
    async with open_server(client, env={"SLM_WARM_UP": "0", **(env or {})}, cwd=cwd) as server:
        return await server.call(tool, arguments)


def _sole_cause(error: BaseException) -> BaseException:
    """The SDK's task groups wrap whatever passes through them."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _error(result: CallToolResult, blocks: list[str], for_person: str | None) -> SlmError | None:
    if not result.is_error:
        return None
    fields = json.loads(blocks.pop(0))
    code, message, step = (fields.pop(name) for name in ("error", "message", "next"))
    return SlmError(Code(code), message, for_person or step, for_agent=step, details=fields)
