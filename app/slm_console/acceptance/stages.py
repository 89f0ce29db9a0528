"""How far a client has come: configured, server started, tools listed, tool called.

A call counts once a model has begun to answer it, on a machine that is in use now. Renaming a host keeps its calls,
and giving its name to another machine does not.
"""

from dataclasses import dataclass
from pathlib import Path

from local_coding_slm import PRODUCT
from local_coding_slm.config.settings import Settings
from local_coding_slm.errors import SlmError
from local_coding_slm.journal.reader import Journal
from local_coding_slm.journal.records import Call
from slm_console.acceptance.guides import Guide
from slm_console.clients.entries import Entry, entries_read_by
from slm_console.clients.notes import ASKS_FOR_INPUT
from slm_console.clients.outdated import outdated_parts
from slm_console.display import date_time

STAGES_REACHED = "Stages reached:"


@dataclass(frozen=True)
class Stage:
    name: str
    evidence: str | None
    """None until the stage is reached."""


@dataclass(frozen=True)
class Progress:
    stages: tuple[Stage, ...]
    call: Call | None
    """The latest call that counts, on a host in use."""
    likely_cause: str
    """Why the next stage has not come. Empty once the tool was called."""
    outdated: str = ""
    """What is out of date in the client's setup, as a sentence."""
    renewal: str = ""
    """How to bring it up to date."""


def progress_of(guide: Guide, settings: Settings, project: Path) -> Progress:
    names, uncounted = guide.client.journal_names, guide.uncounted_tools
    with Journal(settings.folders.state) as journal:
        started, listed = journal.client_last_seen(names)
        call = journal.latest_of_client(names, uncounted, settings.each_host())
        last = None if call else journal.latest_of_client(names, uncounted, answered=False)
        elsewhere = last and journal.latest_of_client(names, uncounted)
    entry, unconfigured = _configured(guide, project)
    outdated, renewal = _outdated(guide, entry, project) if entry else ("", "")
    stages = (
        Stage("configured", f"{entry.scope} scope{', outdated' if outdated else ''}" if entry else None),
        Stage("server started", date_time(started) if started else None),
        Stage("tools listed", date_time(listed) if listed else None),
        Stage("tool called", f"{call.tool}, {date_time(call.started_at)}" if call else None),
    )
    causes = (
        (bool(call), ""),
        (settings.log == "off", "The journal is off, so no stage can be seen. Set SLM_LOG=summary."),
        (not entry and not started, unconfigured),
        (not started, f"{guide.not_started} A server with another SLM_HOME, or SLM_LOG=off, is not seen from here."),
        (last and not (elsewhere and elsewhere.id == last.id), last and _unanswered(last)),
        (
            not listed and not last,
            "The server started, but was not asked for its tools. Read the client's MCP log, and restart it.",
        ),
        (elsewhere, f"Its calls so far went to another host. {guide.not_called}"),
        (True, guide.not_called),
    )
    return Progress(stages, call, next(cause or "" for applies, cause in causes if applies), outdated, renewal)


def _unanswered(call: Call) -> str:
    if call.is_open:
        return "Its call has not reached the model yet. Wait for it."
    ending = f"{call.error}: {call.message}" if call.error else f"it was {call.status}."
    return f"Its last call ended before a model answered ({ending.removesuffix('.')}). Mend that, and try again."


def _outdated(guide: Guide, entry: Entry, project: Path) -> tuple[str, str]:
    faults = list(outdated_parts(guide.client, entry, project))
    commands = dict.fromkeys(f"`{PRODUCT} connect {guide.client.id} --scope {scope}`" for scope, _ in faults)
    steps = [f"Run {' and '.join(commands)}, which upgrades it in place."] if faults else []
    words = [fault for _, fault in faults]
    if entry.asks_for_input:
        words.append("it asks for an input")
        steps.append(ASKS_FOR_INPUT)
    return f"The entry is outdated: {'; '.join(dict.fromkeys(words))}." if words else "", " ".join(steps)


def _configured(guide: Guide, project: Path) -> tuple[Entry | None, str]:
    """The entry in force, or else what to do about it."""
    advice = f"Run `{PRODUCT} connect {guide.client.id}`."
    try:
        for entry in entries_read_by(guide.client, project):
            if not entry.switched_off:
                return entry, ""
            advice = f"The entry in {entry.path} is switched off. Switch it on."
    except SlmError as error:
        advice = f"{error.message} Correct the file."
    return None, advice
