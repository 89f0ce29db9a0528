"""`serve`."""

import gc


def serve() -> None:
    """Run the stdio MCP server. IDEs start this."""
    from local_coding_slm.config.settings import LiveSettings

    settings = LiveSettings()
    from local_coding_slm.mcp_server.server import run
    from slm_console.clients.instructions import instructions_for

    # A server lives for days, so once its imports are in, it collects as often as Python usually does.
    gc.freeze()
    gc.set_threshold(700)
    run(settings, instructions_for)
