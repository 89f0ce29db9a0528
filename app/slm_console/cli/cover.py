"""`cover`."""

import sys
from typing import Annotated

import typer

from local_coding_slm.errors import SlmError
from slm_console.cli.jobs import INTERRUPTED, Attempts, Budget, Detach, Model, begin_job, progress_bar
from slm_console.cli.output import JsonFlag, print_error, print_json, say, warn
from slm_console.cli.sandbox_options import AllowNetwork, AllowWrite, NoSandbox, allowances_of

commands = typer.Typer()


@commands.command()
def cover(
    paths: Annotated[list[str] | None, typer.Argument(metavar="[PATH]...", help="Files, globs and folders.")] = None,
    run: Annotated[str, typer.Option(metavar="CMD", help="The command that runs the tests, if it is not found.")] = "",
    target: Annotated[str, typer.Option(metavar="FILE", help="Write tests here, as tests/test_{stem}.py.")] = "",
    prove: Annotated[bool, typer.Option("--prove", help="Count the planted bugs that the new tests catch.")] = False,
    no_apply: Annotated[bool, typer.Option("--no-apply", help="Save the patch, and change no file.")] = False,
    model: Model = "fast",
    attempts: Attempts = None,
    budget: Budget = None,
    detach: Detach = False,
    allow_network: AllowNetwork = False,
    allow_write: AllowWrite = None,
    no_sandbox: NoSandbox = False,
    as_json: JsonFlag = False,
) -> None:
    """Write the tests that a project lacks. They pin what the code does today, bugs included.

    Exit 0: each function with something uncovered gained a test. 3: some did. 1: none did.
    """
    import asyncio
    import time

    from local_coding_slm.calls.in_process import run_async
    from local_coding_slm.config.settings import load_settings
    from slm_console.cover.covering import Order
    from slm_console.cover.job import cover_as_job

    settings = load_settings()
    job_id = begin_job(detach=detach, as_json=as_json)
    order = Order(
        job_id,
        paths or ["."],
        command=run,
        target=target,
        prove=prove,
        applies=not no_apply,
        attempts=settings.attempts_each(attempts),
        deadline=budget and time.monotonic() + 60 * budget,
        allowances=allowances_of(allow_network, allow_write, no_sandbox),
        model=model,
    )
    try:
        with progress_bar() as show:
            record = run_async(cover_as_job(order, settings, show, sys.argv[1:]))
    except (KeyboardInterrupt, asyncio.CancelledError):
        warn("Stopped. The model's answers are kept, and the same command goes on from them.")
        raise typer.Exit(INTERRUPTED) from None
    except SlmError as error:
        print_json(error.as_json()) if as_json else print_error(error)
        raise typer.Exit(1) from None
    print_json(record.result) if as_json else say(record.text)
    raise typer.Exit(record.exit_code or 0)
