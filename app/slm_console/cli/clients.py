"""`connect` and `disconnect`, and `check` from its own module."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from local_coding_slm import PRODUCT
from local_coding_slm.errors import Code, SlmError
from slm_console.cli.checks import check
from slm_console.cli.output import say, warn

if TYPE_CHECKING:
    from slm_console.clients.connection import Connection

commands = typer.Typer()

ClientName = Annotated[str, typer.Argument(metavar="CLIENT", help="cursor, vscode, claude, copilot-cli or codex.")]
ScopeOption = Annotated[
    Literal["user", "project"],
    typer.Option(case_sensitive=False, help="For you everywhere, or for everyone in this project."),
]


@commands.command()
def connect(
    name: ClientName,
    scope: ScopeOption = "user",
    only_print: Annotated[bool, typer.Option("--print", help="Print the config and write nothing.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Write the entry and the rule without asking.")] = False,
    rule: Annotated[
        bool | None,
        typer.Option("--rule/--no-rule", help="Add the routing rule to the client's instructions.", show_default=False),
    ] = None,
    allow: Annotated[
        bool | None,
        typer.Option(
            "--allow/--no-allow", help="Let the agent use the read-only tools and apply unasked.", show_default=False
        ),
    ] = None,
    own_file: Annotated[
        bool, typer.Option("--own-file", help="Write VS Code's file even if another that it reads has the server.")
    ] = False,
) -> None:
    """Add the server to a client, and prove that it starts. Run it again to bring the entry up to date."""
    from slm_console.clients.catalog import client_named
    from slm_console.clients.connection import lone_config, plan_connection, write_edit

    client = client_named(name)
    if only_print:
        warn(f"For {client.config(scope, Path.cwd())}:")
        say(lone_config(client, scope).strip())
        return
    connection = plan_connection(client, scope, Path.cwd(), own_file=own_file)
    for note in connection.notes:
        say(f"Note: {note}")
    insist(connection.config.diff, "Make this change?", yes)
    say(write_edit(connection.config))

    from slm_console.clients.proof import prove

    proof = asyncio.run(prove(connection))
    say(proof.summary)
    if proof.warning:
        warn(f"Warning: {proof.warning}")
    for offer, wanted in ((_offer_rule, rule), (_offer_permissions, allow)):
        try:
            if wanted is not False:
                offer(connection, bool(wanted), yes)
        except SlmError as error:
            if wanted:
                raise
            warn(f"Warning: {error.message} {error.next_step}")
    say(f"Next: {client.then}")


def _offer_rule(connection: "Connection", wanted: bool, yes: bool) -> None:
    from local_coding_slm.mcp_server.routing import ROUTING_RULE
    from slm_console.clients.connection import write_edit

    if (edit := connection.rule()) is None:
        title = connection.client.title
        say(f"{title} keeps your rules in its settings. Paste this under Rules there:\n\n{ROUTING_RULE}")
        return
    if yes and edit.diff and not wanted:
        say("Adding the routing rule to the client's instructions. --no-rule leaves it out.")
    if agreed(edit.diff, "Add the routing rule to the client's instructions?", wanted or yes, optional=True):
        for each in (edit, *connection.misplaced_rules()):
            say(write_edit(each))


def _offer_permissions(connection: "Connection", wanted: bool, yes: bool) -> None:
    from slm_console.clients.connection import write_edit

    if isinstance(permissions := connection.client.permissions, str):
        say(permissions)
    elif yes and not wanted and not connection.was_allowed():
        say("A delegation will stop for approval. To allow the read-only tools and `apply`, run this with --allow.")
    elif (edit := connection.permissions()) and agreed(edit.diff, permissions.question, wanted or yes, optional=True):
        say(write_edit(edit))


@commands.command()
def disconnect(
    name: ClientName,
    scope: ScopeOption = "user",
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Write without asking.")] = False,
) -> None:
    """Take out of a client's files what connect added. That is the entry, the rule and the permissions."""
    from local_coding_slm.config.settings import load_folders
    from slm_console.clients.catalog import client_named
    from slm_console.clients.connection import plan_disconnection, write_edit
    from slm_console.clients.entries import readable_entry
    from slm_console.clients.receipts import release

    client = client_named(name)
    plan = plan_disconnection(client, scope, Path.cwd())
    insist("\n".join(removal.diff for removal in plan.removals), "Take this out?", yes)
    for removal in plan.removals:
        say(write_edit(removal))
    for path, holders in plan.still_needed.items():
        release(load_folders().state, path, plan.holder)
        others = ", ".join(dict.fromkeys(holder.split()[0] for holder in holders))
        say(f"{path} stays as it is, because it was also connected for {others}. Disconnect that to take it out.")
    if not plan.removals and not plan.still_needed:
        say(f"{client.title} has nothing of ours in the {scope} scope.")
    elif plan.removals and not client.rule_files(scope, Path.cwd()):
        say(f"If you pasted the routing rule into {client.title}'s settings, delete it there.")
    other: Literal["user", "project"] = "project" if scope == "user" else "user"
    if readable_entry(client, other, Path.cwd()):
        say(f"The {other} scope still has the server: `{PRODUCT} disconnect {client.id} --scope {other}`.")


commands.command()(check)


def insist(diff: str, question: str, yes: bool) -> None:
    if not agreed(diff, question, yes):
        say("Nothing was changed.")
        raise typer.Exit(1)


def agreed(diff: str, question: str, yes: bool, *, optional: bool = False) -> bool:
    if not diff:
        return True
    say(diff)
    try:
        return yes or input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        say()
        if optional:
            return False
        raise SlmError(Code.INVALID_INPUT, "No answer came, so nothing was changed.", "Pass --yes.") from None
