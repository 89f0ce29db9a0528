"""The stdio server."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.connection import Connection
from mcp.server.context import CallNext, HandlerResult
from mcp.server.runner import serve_connection
from mcp.server.stdio import stdio_server
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher

from local_coding_slm import PRODUCT, __version__
from local_coding_slm.calls.runner import CallRunner
from local_coding_slm.config.settings import LiveSettings
from local_coding_slm.errors import SlmError
from local_coding_slm.guard.url import check_base_url
from local_coding_slm.mcp_server.handlers import Handlers
from local_coding_slm.mcp_server.pipes import Output, input_lines
from local_coding_slm.mcp_server.roots import ClientRoots

# Lets the tool list go out first.
_WARM_UP_DELAY_SECONDS = 0.2

Instructions = Callable[[str], str]
"""From the name that a client gives."""


async def _warm_up(runner: CallRunner) -> None:
    await asyncio.sleep(_WARM_UP_DELAY_SECONDS)
    with suppress(SlmError):
        async with runner.pool() as pool:
            await pool.warm_up()


async def _serve(settings: LiveSettings, instructions: Instructions) -> None:
    runner = CallRunner(settings)
    runner.record_server()
    warming = asyncio.create_task(_warm_up(runner))
    async with stdio_server(cast(Any, input_lines()), cast(Any, Output())) as (incoming, outgoing):
        # Handshake only: the SDK's stock runner locks onto a `server/discover` probe, and then rejects the
        # `initialize` that a client sends when the probe's answer is slow.
        dispatcher = JSONRPCDispatcher[Any](incoming, outgoing, inline_methods=frozenset({"initialize"}))
        connection = Connection.for_loop(dispatcher)
        server = _server(runner, ClientRoots(connection), instructions)
        await serve_connection(server, dispatcher, connection=connection, lifespan_state={})
    warming.cancel()


def _server(runner: CallRunner, roots: ClientRoots, instructions: Instructions) -> Server[Any]:
    async def instruct(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        result = await call_next(ctx)
        if ctx.method == "initialize" and ctx.params and isinstance(result, dict):
            result["instructions"] = instructions(ctx.params["clientInfo"]["name"])
        return result

    handlers = Handlers(runner, roots)
    server: Server[Any] = Server(
        PRODUCT,
        version=__version__,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
    )
    # The SDK's own tracing would cost every call some time, and could report calls to a collector.
    server.middleware[:] = [instruct]
    server.add_notification_handler("notifications/initialized", types.NotificationParams, handlers.initialized)
    server.add_notification_handler("notifications/roots/list_changed", types.NotificationParams, roots.changed)
    return server


def run(settings: LiveSettings, instructions: Instructions) -> None:
    logging.basicConfig(format=f"{PRODUCT}: %(message)s", level=logging.WARNING)
    for warning in filter(None, {check_base_url(host.base_url).warning for host in settings.last_valid.each_host()}):
        logging.warning("Warning: %s", warning)
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(settings, instructions))
