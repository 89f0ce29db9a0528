"""`check`."""

import asyncio
import os
import sys
import textwrap
from contextlib import suppress
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from local_coding_slm.errors import Code, SlmError
from slm_console.cli.output import JsonFlag, print_json, say, warn

if TYPE_CHECKING:
    from slm_console.acceptance.checklist import Check
    from slm_console.acceptance.results import Result

_INDENT = " " * 15


class Word(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    CLEAR = "clear"


def check(
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="Such as A5 or A10-A12. Default: all.")] = None,
    repo: Annotated[
        Path, typer.Option(metavar="DIR", exists=True, file_okay=False, help="The repository to look at.")
    ] = Path(),
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write Markdown that is safe to publish.")
    ] = None,
    word: Annotated[
        Word | None, typer.Option("--record", case_sensitive=False, help="Record what you saw yourself.")
    ] = None,
    note: Annotated[str, typer.Option(metavar="TEXT", help="What you saw, for --record.")] = "",
    host: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the first host in use.")] = None,
    no_sandbox: Annotated[
        bool, typer.Option("--no-sandbox", help="Let A6 run the model's tests with your own rights.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Run the acceptance checklist, A1 to A13. Exits 1 on any fail."""
    from slm_console.acceptance.checklist import select
    from slm_console.acceptance.runner import kept_results, record, run_check

    checks, folder = select(ids or []), repo.absolute()
    _turn_to(host)
    if word or note:
        if not word or len(checks) != 1:
            example = "For example: check A8 --record pass --note TEXT."
            raise SlmError(
                Code.INVALID_INPUT, "--record needs exactly one check, and one of pass, fail or clear.", example
            )
        record(checks[0], folder, None if word is Word.CLEAR else word is Word.PASS, note)
    results = []
    for row in checks:
        results.append(asyncio.run(run_check(row, folder, _show_progress, no_sandbox=no_sandbox)))
        if not as_json:
            _print_result(row, results[-1], with_steps=bool(ids))
    statuses = [result.status for result in results]
    if as_json:
        print_json([asdict(result) for result in results])
    elif len(results) > 1:
        say(", ".join(f"{statuses.count(status)} {status}" for status in dict.fromkeys(statuses)))
    if report:
        from slm_console.acceptance.report import write_report

        write_report(kept_results(folder) | {result.id: result for result in results}, report)
        warn(f"Wrote {report}.")
    if "fail" in statuses:
        raise typer.Exit(1)


def _turn_to(name: str | None) -> None:
    """The checks, and the servers that they start, take their host from the environment."""
    from local_coding_slm.config.settings import load_settings
    from slm_console.hosts.profiles import hosts_meant, pinned_to

    if name:
        os.environ.update(pinned_to(hosts_meant(load_settings(), name)[0]))
        return
    # Invalid settings fail only the checks that need them.
    with suppress(SlmError):
        settings = load_settings()
        others = ", ".join(host.name for host in settings.others)
        warn(f"This checks {settings.host_id}." + f" For {others}, pass --host NAME." * bool(others))


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        warn(f"{_INDENT}… {text}")


def _print_result(row: "Check", result: "Result", *, with_steps: bool) -> None:
    from slm_console.acceptance.results import GLYPHS

    by_operator = " (recorded by the operator)" if result.basis == "operator" else ""
    say(f"{row.id:<4}{GLYPHS[result.status]} {result.status:<9}{row.title}{by_operator}")
    lines = [result.evidence, *(f"Next: {step}" for step in result.next.splitlines())]
    if with_steps and row.guide and result.status != "pass":
        lines += [f"{number}. {step}" for number, step in enumerate(row.guide.steps, 1)]
        lines.append(f"Prompt: {row.guide.prompt}")
    say(textwrap.indent("\n".join(lines), _INDENT) + "\n")
