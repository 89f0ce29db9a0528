"""`eval`: its options. What each kind of run prints is in measure_eval_runs."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from local_coding_slm.errors import Code, SlmError
from slm_console.cli.output import JsonFlag


def evaluate(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="FOLDER", help="A folder of your own cases, or one case file. Default: the built-in cases."
        ),
    ] = None,
    live: Annotated[bool, typer.Option("--live", help="Ask the host's model; skip if the host is down.")] = False,
    require_live: Annotated[bool, typer.Option("--require-live", help="As --live, but exit 2 if it is down.")] = False,
    suite: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Run this suite; may be repeated.")] = None,
    case: Annotated[list[str] | None, typer.Option(metavar="ID", help="Run this case; may be repeated.")] = None,
    model: Annotated[str | None, typer.Option(metavar="MODEL", help="fast (the default), strong or a tag.")] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=100, help="Trials of each case. Default: 1.")
    ] = None,
    fail_under: Annotated[
        float | None, typer.Option(min=0, max=100, metavar="PERCENT", help="Exit 1 if pass-at-one is lower.")
    ] = None,
    orchestrate: Annotated[
        bool, typer.Option("--orchestrate", help="Route, review and apply, with fixed rules as the agent.")
    ] = False,
    scratch: Annotated[
        Path | None, typer.Option(metavar="DIR", help="With --orchestrate: keep the scratch copy in this new folder.")
    ] = None,
    job: Annotated[
        Literal["comments", "annotations", "tests"] | None,
        typer.Option(help="Measure a batch of this kind on a copy of your own code, which --code names."),
    ] = None,
    code: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="With --job: a file, glob or folder; may be repeated.")
    ] = None,
    list_cases: Annotated[bool, typer.Option("--list", help="List the cases, and run nothing.")] = False,
    history: Annotated[bool, typer.Option("--history", help="Compare the kept results, and run nothing.")] = False,
    no_sandbox: Annotated[bool, typer.Option("--no-sandbox", help="Run the answers with your own rights.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Score a model's answers to a corpus of cases. Without --live, only the reference answers are scored."""
    from slm_console.cli.measure import eval_runs as runs
    from slm_console.evaluation.corpus import BUILTIN, load_cases, select

    if history:
        return runs.show_history(as_json)
    if job or code:
        if not (job and code) or folder or suite or case or repeats or orchestrate or list_cases:
            message = "--job and --code go together, and take no cases."
            raise SlmError(Code.INVALID_INPUT, message, "Run, for example, `eval --job comments --code src/shop`.")
        from slm_console.cli.measure.eval_job import run_job_measure

        return run_job_measure(job, code, runs.reach(model or "fast", as_json, required=True), fail_under, as_json)
    live = live or require_live
    for option, value, needs, met in (
        ("--model", model, "--live", live),
        ("--repeats", repeats, "--live without --orchestrate", live and not orchestrate),
        ("--fail-under", fail_under, "--live without --orchestrate", live and not orchestrate),
        ("--scratch", scratch, "--orchestrate", orchestrate),
    ):
        if value is not None and not met:
            raise SlmError(Code.INVALID_INPUT, f"{option} has no effect here.", f"Use it with {needs}.")
    cases = select(load_cases(folder or BUILTIN), suite or (), case or ())
    if list_cases:
        return runs.show_cases(cases, as_json)
    target = runs.reach(model or "fast", as_json, required=require_live) if live else None
    isolation = runs.announced_isolation(no_sandbox)
    if orchestrate:
        return runs.run_orchestration(cases, target, isolation, scratch, as_json)
    if target:
        return runs.run_live(cases, target, isolation, repeats or 1, fail_under, as_json)
    return runs.run_references(cases, isolation, as_json)
