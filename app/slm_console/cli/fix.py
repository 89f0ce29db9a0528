"""`fix`."""

from typing import Annotated

import typer

from slm_console.cli.jobs import Attempts, Budget, Detach, Model, begin_job, run_as_job
from slm_console.cli.output import JsonFlag
from slm_console.cli.sandbox_options import AllowNetwork, AllowWrite, NoSandbox, allowances_of

commands = typer.Typer()


@commands.command()
def fix(
    check: Annotated[str, typer.Option(metavar="CMD", help="A linter, a type checker, or a search such as grep -rn.")],
    paths: Annotated[list[str] | None, typer.Argument(metavar="PATH", help="Change only these files.")] = None,
    run: Annotated[str, typer.Option(metavar="CMD", help="The tests, which each fix must keep passing.")] = "",
    task: Annotated[str, typer.Option(metavar="TEXT", help="What to do with each finding; a search needs it.")] = "",
    no_apply: Annotated[bool, typer.Option("--no-apply", help="Save the patch, and change no file.")] = False,
    timeout: Annotated[int, typer.Option(metavar="SECONDS", min=1, help="The limit for one run of a command.")] = 600,
    model: Model = "fast",
    attempts: Attempts = None,
    budget: Budget = None,
    detach: Detach = False,
    allow_network: AllowNetwork = False,
    allow_write: AllowWrite = None,
    no_sandbox: NoSandbox = False,
    as_json: JsonFlag = False,
) -> None:
    """Work until a checker is clean, or migrate what a search finds.

    Exit 0: no finding is left in those paths. 3: some were fixed. 1: none was.
    """
    import time

    from local_coding_slm.config.settings import load_settings
    from slm_console.fix import fixing

    settings = load_settings()
    order = fixing.Order(
        begin_job(detach=detach, as_json=as_json),
        paths or ["."],
        check,
        run=run.strip(),
        task=task.strip(),
        applies=not no_apply,
        attempts=settings.attempts_each(attempts),
        deadline=budget and time.monotonic() + 60 * budget,
        allowances=allowances_of(allow_network, allow_write, no_sandbox),
        model=model,
        timeout=timeout,
    )
    run_as_job(fixing.fix, order, settings, order.id, "fix", order.title, as_json=as_json)
