"""The command tree."""

from typing import Annotated

import typer

from local_coding_slm import PRODUCT, __version__
from slm_console.cli import batch, calls, clients, cover, find, fix, host, jobs, measure, patches, setup, status, trial
from slm_console.cli.help import CommandsByPurpose, use_plain_help
from slm_console.cli.serve import serve

app = typer.Typer(
    cls=CommandsByPurpose,
    help="Hand mechanical work to a small model on your own GPU host. With no command, opens the console.",
    # A crash report with local variables could show a passphrase.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(serve)
for group in (trial, setup, status, calls, batch, cover, fix, jobs, find, patches, host, clients, measure):
    app.add_typer(group.commands)
use_plain_help(app)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    # The entry point has already taken these two; they are declared for --help and completion.
    env_file: Annotated[str | None, typer.Option(metavar="FILE", help="Read settings from this file.")] = None,
    home: Annotated[str | None, typer.Option(metavar="DIR", help="Keep config and state here.")] = None,
) -> None:
    if version:
        print(PRODUCT, __version__)
        raise typer.Exit
    if context.invoked_subcommand is None:
        from slm_console.tui.app import run_console

        run_console()
