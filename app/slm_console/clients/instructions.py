"""What the server tells an agent at its start. The agent pays for it in every turn, so nothing is said twice."""

from contextlib import suppress
from itertools import chain
from pathlib import Path

from local_coding_slm import PRODUCT
from local_coding_slm.errors import SlmError
from local_coding_slm.launcher import product_command, shell_line
from local_coding_slm.mcp_server.routing import ROUTING_RULE
from slm_console.clients.catalog import CLIENTS, Client
from slm_console.clients.edits import read_text
from slm_console.clients.entries import options_in_force
from slm_console.clients.folders import repository_root


def instructions_for(client_name: str) -> str:
    # A plugin's command is on no PATH, and the agent's shell does not have the server's environment.
    command = shell_line([*product_command(), *chain.from_iterable(options_in_force("user").items())])
    has_it = any(_reads_rule(client) for client in CLIENTS if client_name.startswith(client.journal_names))
    return f"{'' if has_it else ROUTING_RULE}Run `{PRODUCT}` as `{command}`."


def _reads_rule(client: Client) -> bool:
    """An earlier release's rule does not count, since it teaches other jobs."""
    with suppress(SlmError, OSError):
        here = Path.cwd()
        in_projects = (client.rule_files("project", folder) for folder in (here, repository_root(here)))
        read = [files[0] for files in (client.rule_files("user", here), *in_projects) if files]
        return any(ROUTING_RULE in read_text(path).replace("\r\n", "\n") for path in read)
    return False
