"""`batch`."""

from typing import Annotated, Literal

import typer

from local_coding_slm.errors import SlmError
from slm_console.cli.jobs import INTERRUPTED, Attempts, Budget, Detach, Model, begin_job, progress_bar
from slm_console.cli.output import JsonFlag, print_error, print_json, say, warn

commands = typer.Typer()


@commands.command()
def batch(
    task: Annotated[str, typer.Argument(metavar="TASK", help="What to do with each file.")],
    paths: Annotated[list[str], typer.Argument(metavar="PATH", help="Files, globs and folders; 5,000 files at most.")],
    target: Annotated[str, typer.Option(metavar="FILE", help="Write this for each, as tests/test_{stem}.py.")] = "",
    context: Annotated[list[str] | None, typer.Option(metavar="PATH", help="Show it with each; repeatable.")] = None,
    only: Annotated[
        Literal["comments", "annotations", "additions", "any"] | None, typer.Option(help="The kind of change.")
    ] = None,
    matching: Annotated[str, typer.Option(metavar="REGEX", help="Take only the definitions that hold this.")] = "",
    missing: Annotated[bool, typer.Option("--missing", help="Take only what lacks a comment or annotation.")] = False,
    style: Annotated[str, typer.Option(metavar="TEXT", help="Conventions to follow.")] = "",
    model: Model = "fast",
    attempts: Attempts = None,
    budget: Budget = None,
    detach: Detach = False,
    as_json: JsonFlag = False,
) -> None:
    """Do one task for each of many files, as one patch.

    Exit 0: no unit failed. 3: some did, or the batch stopped early. 1: none was done.
    """
    import asyncio

    from local_coding_slm.calls.in_process import run_async
    from local_coding_slm.config.settings import load_settings
    from local_coding_slm.tasks.batch.work import Options, own_batch

    load_settings()
    job_id = begin_job(detach=detach, as_json=as_json)
    arguments: dict[str, object] = {
        "task": task,
        "files": paths,
        "target": target,
        "context": context or (),
        "only": only,
    }
    arguments |= {"matching": matching, "missing": missing, "style": style, "model": model}
    try:
        with progress_bar() as show:
            record = run_async(own_batch("slm-batch", arguments, Options(attempts, budget, show), job_id))
    except (KeyboardInterrupt, asyncio.CancelledError):
        warn(f"Stopped. `jobs {job_id}` shows what was done so far, and the same command goes on from there.")
        raise typer.Exit(INTERRUPTED) from None
    except SlmError as error:
        print_json({"id": job_id, "text": "", "notes": "", **error.as_json()}) if as_json else print_error(error)
        raise typer.Exit(1) from None
    print_json(record.result) if as_json else say(record.text)
    raise typer.Exit(record.exit_code or 0)
