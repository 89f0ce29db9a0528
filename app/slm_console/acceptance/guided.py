"""A7 to A9: a real client uses the server."""

import asyncio
import re
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil

from local_coding_slm import PRODUCT
from slm_console.acceptance.context import Context
from slm_console.acceptance.guides import CLAUDE, CURSOR, VSCODE, Guide
from slm_console.acceptance.results import Finding
from slm_console.acceptance.stages import STAGES_REACHED, Progress, progress_of
from slm_console.display import date_time
from slm_console.processes import end_process_tree

_LIST_SECONDS = 120
# The command in the middle of the line holds a home path, so only the verdict after it is kept.
_LISTED = re.compile(rf"^(?:{PRODUCT}|plugin:{PRODUCT}:\w+): .*? - (?P<verdict>[^\w\s-] .*|- \w.*)$", re.MULTILINE)


async def cursor_delegated(context: Context) -> Finding:
    return await _called(CURSOR, context, "\nThe journal cannot show whether the prompt named the tool.")


async def vscode_ran_tool(context: Context) -> Finding:
    return await _called(VSCODE, context, "")


async def claude_connected(context: Context) -> Finding:
    context.say("Running `claude mcp list`")
    listed = await _claude_list(context.folder)
    progress = await asyncio.to_thread(progress_of, CLAUDE, context.settings, context.folder)
    if listed.status == "skip" and progress.call:
        # An editor's extension and the desktop app bring their own copy of the program.
        listed = Finding("pass", f"{listed.evidence} Its own call shows that it connects.")
    elif listed.status == "skip" and any(stage.evidence for stage in progress.stages[1:]):
        listed = Finding("pending", listed.evidence, progress.likely_cause)
    recorded = _recorded(context, progress)
    # A failure now overrides an earlier record of a pass.
    if recorded and listed.status not in ("fail", recorded.status):
        return _with_age(replace(recorded, evidence=f"{recorded.evidence}\n{listed.evidence}"), progress)
    return _with_age(replace(listed, evidence=f"{listed.evidence}\n{_call_evidence(CLAUDE, progress)}"), progress)


async def _called(guide: Guide, context: Context, caveat: str) -> Finding:
    progress = await asyncio.to_thread(progress_of, guide, context.settings, context.folder)
    evidence = _call_evidence(guide, progress)
    if progress.call:
        observed = Finding("pass", evidence + caveat)
    else:
        reached = ", ".join(stage.name for stage in progress.stages if stage.evidence) or "none"
        observed = Finding("pending", f"{evidence}\n{STAGES_REACHED} {reached}.", progress.likely_cause)
    return _with_age(_recorded(context, progress) or observed, progress)


def _with_age(finding: Finding, progress: Progress) -> Finding:
    """An outdated entry that works still passes."""
    evidence, steps = (finding.evidence, progress.outdated), (finding.next, progress.renewal)
    return replace(finding, evidence="\n".join(filter(None, evidence)), next="\n".join(filter(None, steps)))


def _recorded(context: Context, progress: Progress) -> Finding | None:
    """The operator's record stands until the journal has a later call."""
    record, call = context.record, progress.call
    return record.finding() if record and not (call and call.started_at > record.at) else None


def _call_evidence(guide: Guide, progress: Progress) -> str:
    if (call := progress.call) is None:
        return f"The journal has no call from {guide.client.title} that a model on this host answered."
    outcome = f"{call.status}: {call.error}" if call.error else call.status
    return f"The journal shows that {call.client} called {call.tool} on {date_time(call.started_at)} ({outcome})."


async def _claude_list(folder: Path) -> Finding:
    if (program := shutil.which("claude")) is None:
        return Finding("skip", "`claude` is not on the PATH.", "Install Claude Code, or record the result yourself.")
    try:
        output = await _output_of([program, "mcp", "list"], folder)
    except OSError as error:
        said = error.strerror or f"no answer in {_LIST_SECONDS} s"
        return Finding("pending", f"`claude mcp list` could not be run: {said}.", "Run it yourself to see why.")
    line = _LISTED.search(output)
    if line is None:
        next_step = f"Run `{PRODUCT} connect claude`. If you refused the server, `claude mcp reset-project-choices`."
        return Finding("pending", "`claude mcp list` does not list the server.", next_step)
    verdict = line["verdict"].strip().removeprefix("- ")
    evidence = f"`claude mcp list` says: {verdict}"
    if re.fullmatch(r"\W+Connected", verdict):
        return Finding("pass", evidence)
    if "fail" in verdict.lower():
        return Finding(
            "fail", evidence, f"Run `{PRODUCT} connect claude` again: it says why the server does not start."
        )
    return Finding("pending", evidence, CLAUDE.not_started)


async def _output_of(command: list[str], folder: Path) -> str:
    pipe, nothing = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(*command, cwd=folder, stdin=nothing, stdout=pipe, stderr=nothing)
    try:
        output, _ = await asyncio.wait_for(process.communicate(), _LIST_SECONDS)
    finally:
        if process.returncode is None:
            # `claude mcp list` starts every server that the user has configured.
            with suppress(psutil.Error):
                end_process_tree(psutil.Process(process.pid))
            await process.wait()
    return re.sub(r"\x1b\[[0-9;]*m", "", output.decode(errors="replace"))
