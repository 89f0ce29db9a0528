"""`setup`."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from local_coding_slm import PRODUCT
from local_coding_slm.errors import SlmError
from slm_console.cli.clients import agreed, insist
from slm_console.cli.host.printing import print_warnings
from slm_console.cli.output import print_error, say

if TYPE_CHECKING:
    from slm_console.clients.catalog import Client

commands = typer.Typer()


@commands.command()
def setup(
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="Look only at this server.")] = None,
    model: Annotated[str | None, typer.Option(metavar="TAG", help="Use this model, as fast and as strong.")] = None,
    no_connect: Annotated[bool, typer.Option("--no-connect", help="Leave the agents alone.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Take each proposal without asking.")] = False,
) -> None:
    """Find your model server and agents, and connect them.

    It looks for Ollama, LM Studio, llama.cpp and vLLM on this machine, proposes installed models that fit, has the
    model answer through a real server, and asks before it changes a file. It is safe to run again.
    """
    from local_coding_slm.config.settings import load_settings
    from slm_console.clients.catalog import CLIENTS
    from slm_console.first_run import adopt, ask_through_a_server, propose

    settings = load_settings()
    proposal = asyncio.run(propose(settings, url, model))
    if proposal.is_in_use:
        say("\n".join([*proposal.lines, "Your settings say so already."]))
    else:
        insist("\n".join(proposal.lines), "Use this?", yes)
        print_warnings(adopt(settings, proposal.host))
    say(f"Asking {load_settings().fast_model}, which may take a minute to load.")
    asyncio.run(ask_through_a_server())
    say("It answered through a real server.")
    _show_sandbox()
    # One that reads another's file comes last, so that it finds the entry there.
    clients = sorted((each for each in CLIENTS if each.is_installed), key=lambda each: bool(each.also_reads))
    if not clients and not no_connect:
        say(f"No agent was found. The commands work without one, and `{PRODUCT} connect` adds one later.")
    failed = [client for client in clients if not no_connect and not _connect(client, yes)]
    say(f"Next: in a project, run `{PRODUCT} cover`, or ask your agent to write the missing tests.")
    raise typer.Exit(1 if failed else 0)


def _show_sandbox() -> None:
    import tempfile

    from slm_console.running.runner import open_runner
    from slm_console.running.sandboxes.choice import NoSandbox

    try:
        with tempfile.TemporaryDirectory() as empty, open_runner(Path(empty)):
            say("Checks will run in a sandbox.")
    except NoSandbox as error:
        print_warnings([f"{error.message} {error.next_step}"])


def _connect(client: "Client", yes: bool) -> bool:
    """False if it could not be connected. That does not stop the others."""
    from slm_console.clients.connection import plan_connection, write_edit
    from slm_console.clients.entries import has_plugin
    from slm_console.clients.proof import prove

    if has_plugin(client, Path.cwd()):
        say(f"{client.title} has the plugin, and needs nothing more.")
        return True
    try:
        connection = plan_connection(client, "user", Path.cwd())
        edits = [connection.config, *filter(None, [connection.rule()]), *connection.misplaced_rules()]
        if changed := " and ".join(str(edit.path) for edit in edits if edit.diff):
            found = f"{client.title} is installed. The server and its rule would go in {changed}."
            question = "\n".join([found, *(f"Note: {note}" for note in connection.notes)])
            if not agreed(question, f"Connect {client.title}?", yes, optional=True):
                return True
            say("\n".join(map(write_edit, edits)))
        say(f"{client.title} is connected. {asyncio.run(prove(connection)).summary}\n{client.then}")
    except SlmError as error:
        print_error(error)
        return False
    return True
