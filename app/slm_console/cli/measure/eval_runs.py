"""Each kind of `eval` run, and what it prints. Imported only when `eval` is run."""

import asyncio
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import typer

from local_coding_slm.config.settings import load_folders
from local_coding_slm.errors import Code, SlmError
from slm_console.cli.measure.progress import progress
from slm_console.cli.output import print_error, print_json, print_table, say, warn
from slm_console.evaluation import report as measurements
from slm_console.evaluation.case import Case
from slm_console.evaluation.live import evaluate
from slm_console.evaluation.orchestration import DISCLAIMER, Decision, orchestrate
from slm_console.evaluation.references import check_references
from slm_console.evaluation.results import keep, load_history
from slm_console.evaluation.scoring.execution import Isolation, best_isolation
from slm_console.evaluation.target import Target, find_target

_NO_MODEL = "No model was measured: these are the cases' reference answers. Add --live to measure your host's."


def show_cases(cases: Sequence[Case], as_json: bool) -> None:
    rows = [{"case": case.id, "suite": case.suite, "tool": case.tool, "task": case.task} for case in cases]
    if as_json:
        print_json(rows)
    else:
        print_table([list(rows[0]), *(list(row.values()) for row in rows)])


def show_history(as_json: bool) -> None:
    history = load_history(load_folders().state)
    for line in [*history.skipped, *([] if history.evaluations else [measurements.NO_EVALUATION])]:
        warn(line)
    if as_json:
        print_json([run.model_dump(mode="json", exclude={"trials"}) for run in history.evaluations])
        return
    for name, rows in measurements.by_model_and_host(history.evaluations):
        say(name)
        print_table(rows)
        say()


def reach(model: str, as_json: bool, *, required: bool) -> Target:
    try:
        return asyncio.run(find_target(model))
    except SlmError as error:
        if error.code != Code.CONNECTION_FAILURE:
            raise
        if as_json:
            print_json({"measured": False, "skipped": True, **error.as_json()})
        elif not required:
            say(f"Skipped, and no model was measured. {error.message}\nNext: {error.next_step}")
        if required:
            print_error(error)
        raise typer.Exit(2 if required else 0) from None


def run_references(cases: Sequence[Case], isolation: Isolation, as_json: bool) -> None:
    with progress(len(cases), log_steps=False) as on_done:
        checks = check_references(cases, isolation, on_done)
    if as_json:
        rows = [check.model_dump() for check in checks]
        print_json({"measured": False, "note": _NO_MODEL, "isolation": str(isolation), "cases": rows})
    else:
        table = [("case", "reference", "tests run", "wrong answers caught", "")]
        for check in checks:
            result = f"fail: {check.failed}" if check.failed else "pass"
            caught = f"{check.wrong_caught}/{check.wrong_answers}"
            table.append((check.case, result, str(check.tests_executed or "-"), caught, "; ".join(check.problems)))
        print_table(table)
        say(
            f"\n{sum(not check.failed for check in checks)} of {len(checks)} reference answers pass, and "
            f"{sum(check.wrong_caught for check in checks)} of {sum(check.wrong_answers for check in checks)} "
            f"wrong answers fail at the expected layer.\nIsolation: {isolation}.\n{_NO_MODEL}"
        )
    if any(check.problems for check in checks):
        raise typer.Exit(1)


def run_live(
    cases: Sequence[Case], target: Target, isolation: Isolation, repeats: int, fail_under: float | None, as_json: bool
) -> None:
    with progress(len(cases) * repeats) as on_done:
        evaluation = asyncio.run(evaluate(cases, target, isolation, repeats, on_done))
    figures = evaluation.figures
    if as_json:
        print_json({"measured": bool(figures.trials), **evaluation.model_dump(mode="json")})
    elif figures.trials:
        print_table(measurements.trial_rows(evaluation))
        say(f"\n{measurements.heading(evaluation)}; failover to {evaluation.failover_model or 'none'}")
        print_table(measurements.suite_rows(evaluation))
        say("\n".join([measurements.first_failures(figures), *evaluation.notes, f"Isolation: {evaluation.isolation}."]))
    if evaluation.stopped:
        warn(f"Stopped after {figures.trials} of {len(cases) * repeats} trials, and not kept. {evaluation.stopped}")
        raise typer.Exit(1)
    warn(f"Kept in {keep(target.settings.folders.state, evaluation)}")
    if fail_under is not None and figures.pass_at_one * 100 < fail_under * figures.trials:
        warn(f"Pass-at-one is under {fail_under:g}%.")
        raise typer.Exit(1)


def run_orchestration(
    cases: Sequence[Case], target: Target | None, isolation: Isolation, scratch: Path | None, as_json: bool
) -> None:
    if scratch:
        _claim(scratch)
    with tempfile.TemporaryDirectory(prefix="slm-scratch-") as temporary, progress(len(cases)) as on_done:
        decisions, stopped = asyncio.run(orchestrate(cases, target, isolation, scratch or Path(temporary), on_done))
    counts = Counter(decision.verdict or "kept" for decision in decisions)
    totals = {outcome: counts[outcome] for outcome in ("kept", "accepted", "rewritten", "rejected")}
    source = f"The answers are from {target.tag} on {target.settings.host_id}." if target else _NO_MODEL
    notes = [DISCLAIMER, source, *(target.notes if target else ())]
    if as_json:
        rows = [decision.model_dump() for decision in decisions]
        about = {
            "measured": bool(target and decisions),
            "notes": notes,
            "isolation": str(isolation),
            "stopped": stopped,
        }
        print_json({**about, **totals, "cases": rows})
    else:
        print_table(_decision_rows(decisions, live=bool(target)))
        where = f"in {scratch}" if scratch else "that is now deleted (--scratch DIR keeps it)"
        say("\n" + ", ".join(f"{count} {outcome}" for outcome, count in totals.items()) + ".")
        say(f"Only accepted work was applied, to a scratch copy {where}.")
        say("\n".join([f"Isolation: {isolation}.", *notes]))
    if stopped:
        warn(f"Stopped after {len(decisions)} of {len(cases)} cases. {stopped}")
        raise typer.Exit(1)


def _decision_rows(decisions: Sequence[Decision], *, live: bool) -> Sequence[Sequence[str]]:
    table = [("case", "route", "model", "verdict", "applied", "why")]
    for one in decisions:
        tier = one.tier if live else None
        table.append((one.case, one.route, tier or "-", one.verdict or "-", " ".join(one.applied) or "-", one.reason))
    return table


def _claim(scratch: Path) -> None:
    try:
        scratch.mkdir(parents=True, exist_ok=True)
        problem = "it is not empty" if any(scratch.iterdir()) else None
    except OSError as error:
        problem = error.strerror
    if problem:
        raise SlmError(Code.INVALID_INPUT, f"{scratch} cannot be the scratch copy: {problem}.", "Name a new folder.")


def announced_isolation(no_sandbox: bool) -> Isolation:
    isolation = best_isolation(no_sandbox)
    if no_sandbox:
        warn(f"Warning: answers are run under {isolation}.")
    return isolation
