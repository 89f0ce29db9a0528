"""Work that a person hands to the model from the console: a batch, or the revision of a patch."""

import asyncio
import importlib
import shlex
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.patches.patch import Patch
from local_coding_slm.patches.store import PatchStore
from slm_console.tui.base import ConsoleBase
from slm_console.tui.dialogs import Prompt
from slm_console.tui.form import Field, Form
from slm_console.tui.marks import counted

CLIENT = "slm-console"
_FIELDS = (
    Field("task", "Task", "what to do to each file"),
    Field("files", "Files", "paths, globs and folders, such as src/**/*.py"),
    Field("folder", "Project folder", personal=True),
    Field("only", "Change only", choices=("anything", "comments", "annotations", "additions")),
    Field("matching", "Matching", "a regular expression that a definition must hold"),
    Field("missing", "Take", choices=("every unit", "only what lacks one")),
    Field("model", "Model", choices=("fast", "strong")),
    Field("target", "Write to", "each file itself, or such as tests/test_{stem}.py"),
    Field("context", "Also show", "files to send with every request"),
    Field("style", "Style", "rules for every answer"),
)


async def start_batch(ui: ConsoleBase) -> None:
    start = ui.drafts.get("batch") or {"folder": ui.settings.root or str(Path.cwd())}
    form = Form("New batch", _FIELDS, start, _batch_arguments, "starts it")
    if request := await ui.push_screen_wait(form):
        ui.drafts["batch"] = form.typed
        ui.open_tab("traffic", "newest")
        await _request(ui, "batch", "local_batch", *request, again="b opens the form again, as you filled it in.")


async def revise(ui: ConsoleBase, patch: Patch) -> None:
    body = "Say what should be different. The model makes one new patch, against the same files as this one."
    if feedback := (await ui.push_screen_wait(Prompt("Send it back", body, value=_draft(ui, patch))) or "").strip():
        ui.drafts[patch.id] = {"task": feedback}
        arguments = {"task": feedback, "revise": patch.id, "save": True}
        await _request(ui, "revision", "local_code", arguments, patch.workspace, again="")


def _draft(ui: ConsoleBase, patch: Patch) -> str:
    return ui.drafts.get(patch.id, {}).get("task", "")


def _batch_arguments(typed: Mapping[str, str]) -> tuple[dict[str, object], Path]:
    folder = Path(typed["folder"] or ".").expanduser()
    if not folder.is_dir():
        raise SlmError(Code.FILE_NOT_FOUND, f"{folder} is not a folder.", "Give the project's own folder.")
    if not typed["task"] or not typed["files"]:
        raise SlmError(Code.INVALID_INPUT, "A batch needs a task and files.", "Fill in the first two lines.")
    arguments: dict[str, object] = {name: text for name, text in typed.items() if text and name != "folder"}
    arguments |= {name: _names(typed[name]) for name in ("files", "context") if typed[name]}
    if typed["only"] == "anything":
        arguments["only"] = "any"
    arguments["missing"] = typed["missing"] != "every unit"
    return arguments, folder.resolve()


def _names(text: str) -> list[str]:
    words = shlex.shlex(text, posix=True)
    # A backslash belongs to a Windows path.
    words.whitespace_split, words.escape, words.commenters = True, "", ""
    try:
        return list(words)
    except ValueError:
        raise SlmError(Code.INVALID_INPUT, "A quote is not closed.", "Put a name with spaces in quotes.") from None


async def _request(
    ui: ConsoleBase, noun: str, tool: str, arguments: Mapping[str, object], folder: Path, *, again: str
) -> None:
    ui.tell(f"Starting the {noun}; Traffic shows it as it is written…")
    with ui.job(f"the {noun} that it started"):
        # The MCP SDK takes a second to import, which must not freeze the screen.
        await asyncio.to_thread(importlib.import_module, "slm_console.mcp_client")
        from slm_console.mcp_client import call_once

        try:
            reply = await call_once(CLIENT, tool, arguments, cwd=folder, env={"SLM_ROOT": str(folder)})
            if reply.error:
                raise reply.error
        except SlmError as error:
            ui.tell(f"The {noun} ended early. {error.message} {error.next_step} {again}".strip(), "error")
            return
    try:
        patch = await asyncio.to_thread(PatchStore(ui.settings.folders.state).load, reply.call_id or "")
    except SlmError:
        call = (
            await ui.attempt(partial(ui.monitor.journal.call, reply.call_id or ""))
            if ui.settings.log != "off"
            else None
        )
        why = call.no_patch if call and call.no_patch else "No file needed a change." if call else ""
        ui.tell(f"The {noun} made no patch. {why} {again}".strip(), "warning")
        return
    if patch.parent and ui.tab_name == "patches" and len(ui.screen_stack) == 1:
        ui.open_tab("patches", patch.id)
    failed = f", and {len(patch.failed)} failed" if patch.failed else ""
    words = f"The {noun} changes {counted(len(patch.changes), 'file')}{failed}. It is patch {patch.id}, on tab 6."
    ui.tell(words, "warning" if patch.failed or patch.problems else "information")
