"""Sending a patch back to the model, with a sentence of the reviewer's."""

import asyncio
from collections.abc import Sequence
from functools import partial

from local_coding_slm.calls.completion import Work
from local_coding_slm.calls.in_process import own_call
from local_coding_slm.calls.recorder import Recorder
from local_coding_slm.calls.requests import FileArgument
from local_coding_slm.config.settings import Settings
from local_coding_slm.errors import SlmError
from local_coding_slm.journal.records import new_id
from local_coding_slm.patches.patch import Patch
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.tasks.code.work import MAX_FILES, WritingRequest, WritingWork
from local_coding_slm.workspace.root import Workspace
from slm_console.display import some_of
from slm_console.tui.base import ConsoleBase
from slm_console.tui.dialogs import Prompt
from slm_console.tui.marks import counted


async def revise(ui: ConsoleBase, patch: Patch, ticked: Sequence[str], current: Sequence[str]) -> None:
    """One request takes only so many files, so of a larger patch the ticked ones go back, or else the current one."""
    body, files = "The model makes one new patch, against the same files as this one.", []
    if len(patch.changes) > MAX_FILES:
        files = list(ticked if 0 < len(ticked) <= MAX_FILES else current)
        body = f"Only {some_of(files)} will go back, and the new patch keeps the other files as they are here."
        body += f" To send back more, tick {MAX_FILES} at most; T unticks all." * (files != ticked)
    draft = ui.drafts.get(patch.id, {}).get("task", "")
    feedback = await ui.push_screen_wait(Prompt("Send it back", f"Say what should be different. {body}", value=draft))
    if not feedback or not feedback.strip():
        return
    ui.drafts[patch.id] = {"task": feedback}
    request = WritingRequest(task=feedback, revise=patch.id, files=tuple(FileArgument(path=path) for path in files))

    def prepare(settings: Settings, recorder: Recorder) -> Work:
        return WritingWork(request, settings, lambda: Workspace(patch.workspace, patch.other_roots), recorder)

    ui.tell("Starting the revision; Traffic shows it as it is written…")
    try:
        with ui.working_on("the revision that it started"):
            await own_call("slm-console", "local_code", prepare, call_id=(call_id := new_id("c")))
    except SlmError as error:
        ui.tell(f"The revision ended early. {error.message} {error.next_step}", "error")
    else:
        await _show_result(ui, call_id)


async def _show_result(ui: ConsoleBase, call_id: str) -> None:
    try:
        patch = await asyncio.to_thread(PatchStore(ui.settings.folders.state).load, call_id)
    except SlmError:
        call = await ui.attempt(partial(ui.monitor.journal.call, call_id)) if ui.settings.log != "off" else None
        ui.tell(f"The revision made no patch. {(call and call.no_patch) or ''}".strip(), "warning")
        return
    if ui.tab_name == "patches" and len(ui.screen_stack) == 1:
        ui.open_tab("patches", patch.id)
    words = f"The revision changes {counted(len(patch.changes), 'file')}. It is patch {patch.id}, on tab 6."
    ui.tell(words, "warning" if patch.problems else "information")
