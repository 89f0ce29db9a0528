"""`verify`: apply a patch in place, run the user's check, and keep what passes."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.patches.apply import check_not_held, needs_writing, partners, record_outcome, removed_from
from local_coding_slm.patches.exclusion import signals_held
from local_coding_slm.patches.patch import Change
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.patches.targets import refusal
from local_coding_slm.patches.transaction import Transaction, transaction
from slm_console.display import some_of
from slm_console.verify.command import FILE, as_argument, can_take
from slm_console.verify.judging import Judge
from slm_console.verify.proving import prove_tests
from slm_console.verify.receipt import Receipt
from slm_console.verify.running import Check
from slm_console.verify.trials import Trials
from slm_console.verify.versions import Version, Versions

TIMEOUT_SECONDS = 600


def verify_patch(
    store: PatchStore,
    patch_id: str,
    command: str,
    *,
    timeout: float = TIMEOUT_SECONDS,
    prove: bool = False,
    cwd: Path | None = None,
    on_progress: Callable[[str], None] | None = None,
    stop: threading.Event | None = None,
) -> Receipt:
    """Setting `stop`, like a signal to stop, ends the check and leaves the files as they were found."""
    if not command.strip():
        raise SlmError(Code.INVALID_INPUT, "The check is empty.", 'Give a command, as in --run "pytest -q".')
    receipt, tell = Receipt(patch_id), on_progress or (lambda _: None)
    with transaction(store, patch_id, cwd) as work, signals_held() as caught:
        check = Check(
            command, work.workspace, _folder(work, cwd), timeout, lambda: bool(caught or (stop and stop.is_set()))
        )
        kept = _apply_and_judge(work, check, receipt, tell)
    if prove:
        with signals_held() as caught:
            receipt.scores = prove_tests(work.workspace, kept, check, tell)
    return receipt


def _apply_and_judge(work: Transaction, check: Check, receipt: Receipt, tell: Callable[[str], None]) -> Versions:
    check_not_held(work.patch, work.patch.changes, force=False)
    found = _writable_files(work, check, receipt)
    if not found:
        return {}
    originals = {
        path: work.record.files[path].original if work.wrote(path, data) else data for path, data in found.items()
    }
    versions = {path: Version(_with_base(work, path, originals[path]), work.changes[path].after) for path in found}
    if check.is_per_file and all(version.text is None for version in versions.values()):
        raise refusal(
            f"The patch only deletes files, so nothing can stand for {FILE}.", f"Give a check without {FILE}."
        )
    was_whole = work.record.finished
    trials = Trials(work, check, originals, found, tell)
    try:
        kept = Judge(work, trials, receipt).passing_part(versions)
    except BaseException:
        trials.finish(found if was_whole else originals)
        tell("Stopped. The files are as they were found.")
        raise
    trials.keep(kept)
    record_outcome(work, checked=True)
    receipt.kept = [path for path in versions if path in kept]
    receipt.reverted = [path for path in versions if path not in kept]
    receipt.removed = removed_from(work.patch, kept)
    receipt.runs = len(trials.runs)
    receipt.notes += [f"Problem: {problem}" for problem in work.patch.problems if problem.path in kept]
    receipt.notes += [
        f"{path} changed while the check ran; that text is saved as {copy}." for path, copy in trials.copies.items()
    ]
    if work.workspace.root != work.patch.workspace:
        receipt.notes.append(f"It ran in this worktree, {work.workspace.root}.")
    if receipt.failed_before and (withheld := sorted(set(os.environ) - set(check.environ))):
        receipt.notes.append(f"The check is not given variables that look like secrets: {some_of(withheld, 5)}.")
    return kept


def _writable_files(work: Transaction, check: Check, receipt: Receipt) -> dict[str, bytes | None]:
    """What each holds now. The others are left out, and named in the receipt."""
    found = {}
    for path, change in work.changes.items():
        try:
            found[path] = work.content(path)
            if not needs_writing(work, change, found[path]) and path not in work.record.files:
                if change.before and change.base is None:
                    raise refusal("It already has this change, and its earlier text is not known.")
                work.adopt({path: None if change.base is None else change.base.encode(change.encoding)})
            if check.is_per_file and not can_take(check.command, as_argument(work.locate(path).real, check.cwd)):
                raise refusal(f"Its name would be read as a command where this check has {FILE}.")
        except SlmError as error:
            reason = error.message.replace(f"{path} has", "it has", 1)
            receipt.reasons |= {each.path: reason for each in partners(work.patch, [path])}
    receipt.left_out = list(receipt.reasons)
    if receipt.left_out and work.workspace.root != work.patch.workspace:
        receipt.notes.append(f"The patch was made in {work.patch.workspace}.")
    return {path: data for path, data in found.items() if path not in receipt.reasons}


def _with_base(work: Transaction, path: str, original: bytes | None) -> Change:
    """A patch of format 1 may lack it."""
    change = work.changes[path]
    return change if original is None else replace(change, base=original.decode(change.encoding))


def _folder(work: Transaction, cwd: Path | None) -> Path:
    """Where the command was typed, if that is in the project."""
    with suppress(SlmError):
        return work.workspace.locate(str(cwd.resolve() if cwd else ".")).real
    return work.workspace.root
