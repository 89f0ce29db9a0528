"""`cover`."""

from typing import Annotated

import typer

from slm_console.cli.jobs import Attempts, Budget, Detach, Model, begin_job, run_as_job
from slm_console.cli.output import JsonFlag
from slm_console.cli.sandbox_options import AllowNetwork, AllowWrite, NoSandbox, allowances_of

commands = typer.Typer()


@commands.command()
def cover(
    paths: Annotated[list[str] | None, typer.Argument(metavar="PATH", help="Files, globs and folders.")] = None,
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
    import time

    from local_coding_slm.config.settings import load_settings
    from slm_console.cover import covering

    settings = load_settings()
    job_id = begin_job(detach=detach, as_json=as_json)
    order = covering.Order(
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
    run_as_job(covering.cover, order, settings, job_id, "cover", covering.TASK, as_json=as_json)
