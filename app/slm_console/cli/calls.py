"""`call`, `log` and `verdict`."""

import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.journal.records import Call, Verdict
from slm_console.cli.output import JsonFlag, print_error, print_json, say, warn
from slm_console.display import date_time, duration, one_line

if TYPE_CHECKING:
    from slm_console.mcp_client import ToolReply

commands = typer.Typer()

_FOLLOW_SECONDS = 0.2
_TASK_ARGUMENTS = {"local_task": "instruction", "local_map": "instruction", "local_find": "question"}
CallId = Annotated[str, typer.Argument(metavar="ID", help="The call's id, as in the reply or the log.")]


@commands.command()
def call(
    tool: Annotated[str, typer.Argument(metavar="TOOL", help="For example local_explain or local_status.")],
    args: Annotated[str, typer.Option(metavar="JSON", help="The tool's arguments, as a JSON object.")] = "{}",
    task: Annotated[str | None, typer.Option(metavar="TEXT", help="The task, instruction or question.")] = None,
    file: Annotated[list[str] | None, typer.Option(metavar="PATH", help="A file to send; repeat for more.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make one tool call through a real stdio server."""
    show_reply(make_call("slm-call", tool, _arguments(tool, args, task, file or [])), as_json=as_json)


def make_call(
    client: str,
    tool: str,
    arguments: Mapping[str, Any],
    *,
    env: Mapping[str, str] | None = None,
) -> "ToolReply":
    import asyncio

    from local_coding_slm.config.settings import load_settings
    from slm_console.mcp_client import call_once

    load_settings()
    return asyncio.run(call_once(client, tool, arguments, env=env))


def show_reply(reply: "ToolReply", *, as_json: bool) -> NoReturn:
    if as_json:
        failure = reply.error.as_json() if reply.error else {}
        print_json({"id": reply.call_id, "text": reply.text, "notes": reply.notes, **failure})
    else:
        if reply.text:
            say(reply.text)
        if reply.notes:
            warn(reply.notes)
        if reply.error:
            print_error(reply.error)
    raise typer.Exit(1 if reply.error else 0)


def _arguments(tool: str, text: str, task: str | None, files: list[str]) -> dict[str, Any]:
    from pydantic import TypeAdapter, ValidationError

    try:
        arguments = TypeAdapter(dict[str, Any]).validate_json(text)
    except ValidationError as error:
        message = f"--args is not a JSON object: {error.errors()[0]['msg']}."
        raise SlmError(Code.INVALID_INPUT, message, """Write it as in --args '{"task": "Explain it"}'.""") from None
    if task is not None:
        arguments[_TASK_ARGUMENTS.get(tool, "task")] = task
    if tool == "local_map" and len(files) == 1:
        arguments["file"] = files[0]
    elif files:
        given = arguments.get("files", [])
        arguments["files"] = [*(given if isinstance(given, list) else [given]), *files]
    return arguments


@commands.command()
def log(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on printing calls as they change.")] = False,
    limit: Annotated[int, typer.Option("--limit", "-n", metavar="N", min=0, help="How many calls.")] = 50,
    as_json: JsonFlag = False,
) -> None:
    """Print the newest calls, oldest first."""
    from local_coding_slm.config.settings import load_folders
    from local_coding_slm.journal.reader import Journal
    from local_coding_slm.patches.follow_up import look_at_patches

    def show(call: Call) -> None:
        if as_json:
            print_json(call.as_json(), indent=None)
        else:
            say(_log_line(call))

    with Journal(load_folders().state) as journal, suppress(KeyboardInterrupt):
        journal.sweep()
        look_at_patches(journal)
        revision = journal.revision()
        calls = journal.latest(min(limit, sys.maxsize))
        for each in calls:
            show(each)
        if not calls and (damaged := journal.damaged_files()):
            warn(f"The journal was damaged, so a new one began. The earlier calls are in {damaged[-1]}.")
        elif not calls and not as_json:
            warn("No calls yet. Make one with `local-coding-slm call`, or connect an agent.")
        while follow:
            time.sleep(_FOLLOW_SECONDS)
            journal.sweep()
            for each in journal.changed_since(revision):
                revision = each.rev
                show(each)


def _log_line(call: Call) -> str:
    escalated = "escalated to {to} ({reason})".format(**call.escalation) if call.escalation else None
    ending = "no patch" if call.no_patch else "held" if call.held else call.status
    found = call.outcome and f"found {call.outcome}"
    outcome = ", ".join(filter(None, [call.error or ending, escalated, call.verdict, found]))
    who = f"{one_line(call.client):<16}  {call.tool:<20}  {call.model or '-':<16}"
    took = f"{duration(call.total_ms):>7}"
    return "  ".join([date_time(call.started_at), call.id, who, took, outcome, one_line(call.task)])


@commands.command()
def verdict(
    call_id: CallId,
    verdict: Annotated[
        Verdict, typer.Argument(metavar="VERDICT", case_sensitive=False, help="accepted, rewritten or rejected.")
    ],
) -> None:
    """Record what became of an answer."""
    from local_coding_slm.config.settings import load_folders
    from local_coding_slm.journal.reader import Journal

    with Journal(load_folders().state) as journal:
        journal.set_verdict(call_id, verdict)
    say(f"{call_id}: {verdict}")
