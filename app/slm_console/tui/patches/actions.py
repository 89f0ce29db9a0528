"""What a reviewer can do with a patch. Each of these runs in a worker, because it asks first."""

import asyncio
import importlib
import threading
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

from textual.content import Content

from local_coding_slm.languages.table import is_test_file
from local_coding_slm.patches.apply import apply_patch, reject_patch, undo_patch
from local_coding_slm.patches.checkouts import workspace_for
from local_coding_slm.patches.store import PatchStore
from slm_console.display import some_of
from slm_console.monitoring.patches import Review
from slm_console.tui.base import ConsoleBase
from slm_console.tui.dialogs import Confirm, Prompt, Viewer
from slm_console.tui.marks import BAD, CAUTION, counted

_CHECK = (
    "Your command runs in a sandbox, on a copy of {folder} with the patch in. What fails is repaired or left out, "
    "and what passes is applied. With {{file}} in it, it runs for each file."
)
_PROVE = (
    "After the check, small bugs are planted in a copy of the code, to count those that the new tests catch. "
    "Your command runs once more for each bug."
)
_RESULTS = {0: "All of the patch is in, and the check passes", 3: "Part of the patch is in, and the check passes"}


async def undo(ui: ConsoleBase, store: PatchStore, patch_id: str, applied: Collection[str]) -> None:
    consequence = f"It restores {some_of(sorted(applied)) or 'the files, if the patch is in'}."
    agreed = await ui.push_screen_wait(Confirm("Undo this patch?", consequence, "Undo"))
    if agreed and (done := await ui.attempt(partial(undo_patch, store, patch_id, cwd=Path.cwd()))):
        ui.tell(f"Restored {counted(len(done.paths), 'file')}: {some_of(done.paths, 3)}")


class PatchActions:
    def __init__(self, ui: ConsoleBase, store: PatchStore) -> None:
        self._ui, self._store = ui, store
        self._cwd = Path.cwd()
        self._commands: dict[Path, str] = {}
        self._stop: threading.Event | None = None

    async def apply(self, review: Review, paths: Sequence[str]) -> None:
        ui, patch = self._ui, review.patch
        whole = review.unfinished or len(paths) == len(review.files)
        if not paths and not review.unfinished:
            done = all(file.change.path in review.applied for file in review.files)
            ui.tell("There is nothing left to apply." if done else "No file is ticked. Space ticks one.", "warning")
            return
        if (folder := await self._folder(review)) is None:
            return
        paths = [file.change.path for file in review.files] if whole else paths
        problems = [problem for problem in patch.problems if problem.path in ("", *paths)]
        removed = [name for name in patch.removed if name.partition("::")[0] in paths]
        lines = [ui.text(f"✗ {problem}", BAD) for problem in problems]
        lines += [ui.text(f"▲ It removes {', '.join(removed)}.", CAUTION)] * bool(removed)
        lines.append(ui.text(f"It writes {some_of(paths)} in {folder}. u takes it back."))
        force = patch.held and any(problem.kind == "syntax" for problem in problems)
        question = "Apply this patch?" if whole else f"Apply {len(paths)} of its {len(review.files)} files?"
        if await ui.push_screen_wait(Confirm(question, Content("\n").join(lines), "Force it" if force else "Apply")):
            work = partial(apply_patch, self._store, patch.id, only=() if whole else paths, force=force, cwd=self._cwd)
            if applied := await ui.attempt(work):
                ui.tell(f"Applied {counted(len(applied.paths), 'file')}: {some_of(applied.paths, 3)}")

    async def undo(self, review: Review) -> None:
        await undo(self._ui, self._store, review.patch.id, review.applied)

    async def reject(self, review: Review) -> None:
        ui = self._ui
        consequence = "It counts as not used. It stays in the list for a week, and can still be applied."
        if review.applied:
            ui.tell("That patch is applied. Undo it first, with u.", "warning")
        elif await ui.push_screen_wait(Confirm("Reject this patch?", consequence, "Reject")):
            await ui.attempt(partial(reject_patch, self._store, review.patch.id))

    async def verify(self, review: Review, on_progress: Callable[[str], None]) -> None:
        ui = self._ui
        if self._stop:
            ui.tell("One check at a time. x cancels the one that is running.", "warning")
            return
        if (folder := await self._folder(review)) is None:
            return
        question = Prompt("Apply with a check", _CHECK.format(folder=folder), value=self._commands.get(folder, ""))
        if not (command := (await ui.push_screen_wait(question) or "").strip()):
            return
        self._commands[folder] = command
        has_tests = any(is_test_file(file.change.path) for file in review.files)
        prove = has_tests and await ui.push_screen_wait(Confirm("Also prove that the tests can fail?", _PROVE, "Prove"))
        self._stop = stop = threading.Event()
        try:
            with ui.working_on("the running check, and nothing is written"):
                await self._check(review.patch.id, command, prove, stop, on_progress)
        finally:
            stop.set()
            self._stop = None
            on_progress("")

    def cancel_check(self) -> None:
        if self._stop:
            self._stop.set()
        else:
            self._ui.tell("No check is running.", "warning")

    async def _check(
        self, patch_id: str, command: str, prove: bool, stop: threading.Event, say: Callable[[str], None]
    ) -> None:
        ui, loop = self._ui, asyncio.get_running_loop()

        def on_progress(words: str) -> None:
            if not stop.is_set():
                loop.call_soon_threadsafe(say, words)

        say(f"Running {command}")
        await asyncio.to_thread(importlib.import_module, "slm_console.verify.verification")
        from slm_console.verify.verification import verify_patch

        work = partial(
            verify_patch, self._store, patch_id, command, prove=prove, cwd=self._cwd, on_progress=on_progress, stop=stop
        )
        if receipt := await ui.attempt(work):
            self._store.keep_receipt(patch_id, receipt.lines())
            words = "\n".join(receipt.lines())
            await ui.push_screen(Viewer(_RESULTS.get(receipt.exit_code, "Nothing is in"), words, copies=words))

    async def _folder(self, review: Review) -> Path | None:
        workspace = await self._ui.attempt(partial(workspace_for, review.patch, self._cwd))
        return workspace.root if workspace else None
