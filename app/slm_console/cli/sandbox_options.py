"""The flags of every command that runs a project's code."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from slm_console.running.runner import Allowances

AllowNetwork = Annotated[bool, typer.Option("--allow-network", help="Let the check reach the network.")]
AllowWrite = Annotated[
    list[Path] | None, typer.Option("--allow-write", metavar="PATH", help="Let the check write here; repeatable.")
]
NoSandbox = Annotated[bool, typer.Option("--no-sandbox", help="Run the check on its copy with your own rights.")]


def allowances_of(network: bool, write: list[Path] | None, no_sandbox: bool) -> "Allowances":
    from slm_console.running.runner import Allowances

    return Allowances(no_sandbox, network, tuple(write or ()))
