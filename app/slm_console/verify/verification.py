"""`verify`: run the user's check on a copy with the patch in, and apply what passes."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.patches.apply import check_not_held, needs_writing, partners, record_outcome, removed_from
from local_coding_slm.patches.exclusion import signals_held
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.patches.targets import refusal
from local_coding_slm.patches.transaction import Contents, Transaction, transaction
from slm_console.display import some_of
from slm_console.processes import outliving_a_kill
from slm_console.running.runner import Allowances, open_runner
from slm_console.verify.command import FILE, can_take
from slm_console.verify.examination import Examiner
from slm_console.verify.judging import Judge
from slm_console.verify.proving import prove_tests
from slm_console.verify.receipt import Receipt
from slm_console.verify.trials import Check, Trials
from slm_console.verify.versions import Version, Versions

TIMEOUT_SECONDS = 600


def verify_patch(
    store: PatchStore,
    patch_id: str,
    command: str,
    *,
    timeout: float = TIMEOUT_SECONDS,
    prove: bool = False,
    repairs: bool = True,
    applies: bool = True,
    allowances: Allowances | None = None,
    cwd: Path | None = None,
    on_progress: Callable[[str], None] | None = None,
    stop: threading.Event | None = None,
) -> Receipt:
    """Setting `stop`, like a signal to stop, ends the check. The files change only once it is over."""
    if not command.strip():
        raise SlmError(Code.INVALID_INPUT, "The check is empty.", 'Give a command, as in --run "pytest -q".')
    receipt = Receipt(patch_id)
    with signals_held() as caught, transaction(store, patch_id, cwd) as work:

        def is_stopped() -> bool:
            return bool(caught or (stop and stop.is_set()))

        check = Check(command, work.workspace, _folder(work, cwd), timeout)
        check_not_held(work.patch, work.patch.changes, force=False)
        if not (found := _writable_files(work, check, receipt)):
            return receipt
        originals = {p: work.record.files[p].original if work.wrote(p, data) else data for p, data in found.items()}
        versions = {path: _version(work, path, originals) for path in found}
        if check.is_per_file and all(version.text is None for version in versions.values()):
            message = f"The patch only deletes files, so nothing can stand for {FILE}."
            raise refusal(message, f"Give a check without {FILE}.")
        roots = work.workspace.root, work.workspace.other_roots
        with open_runner(roots[0], allowances or Allowances(), is_stopped=is_stopped, also=roots[1]) as runner:
            trials = Trials(check, runner, originals, on_progress or (lambda _: None))
            judge = Judge(work.patch, Examiner(trials, work.patch.removed), receipt, is_stopped)
            kept = judge.passing_part(versions, repairs=repairs)
            if applies:
                _keep(work, trials.contents(kept), found)
            _describe(work, trials, kept, receipt)
            if prove:
                receipt.scores = prove_tests(trials, kept)
    return receipt


def _keep(work: Transaction, contents: Contents, found: Contents) -> None:
    if edited := [path for path in contents if work.content(path) != found[path]]:
        message = f"{some_of(edited)} changed while the check ran, so its result no longer holds."
        raise refusal(message, "Nothing was written. Run the command again.")
    is_recorded = work.record.files.__contains__
    targets = {path: data for path, data in contents.items() if data != found[path] or is_recorded(path)}
    outliving_a_kill(lambda: work.write(targets, found))
    record_outcome(Transaction(work.store, work.patch, work.workspace), checked=True)


def _describe(work: Transaction, trials: Trials, kept: Versions, receipt: Receipt) -> None:
    runner = trials.runner
    receipt.kept = [path for path in trials.originals if path in kept]
    receipt.texts = {path: kept[path].plain for path in receipt.kept}
    receipt.reverted = [path for path in trials.originals if path not in kept]
    receipt.removed, receipt.runs, receipt.sandbox = removed_from(work.patch, kept), trials.count, runner.sandbox
    receipt.notes += [f"Problem: {problem}" for problem in work.patch.problems if problem.path in kept]
    receipt.notes += filter(None, [runner.limits, trials.denial if receipt.exit_code or receipt.set_aside else ""])
    if work.workspace.root != work.patch.workspace:
        receipt.notes.append(f"It ran in this worktree, {work.workspace.root}.")
    if (receipt.failed_before or receipt.set_aside) and runner.withheld:
        receipt.notes.append(f"The check is not given variables that look like secrets: {some_of(runner.withheld, 5)}.")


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
            if check.is_per_file and not can_take(check.command, check.argument(path)):
                raise refusal(f"Its name would be read as a command where this check has {FILE}.")
        except SlmError as error:
            reason = error.message.replace(f"{path} has", "it has", 1)
            receipt.reasons |= {each.path: reason for each in partners(work.patch, [path])}
    receipt.left_out = list(receipt.reasons)
    if receipt.left_out and work.workspace.root != work.patch.workspace:
        receipt.notes.append(f"The patch was made in {work.patch.workspace}.")
    return {path: data for path, data in found.items() if path not in receipt.reasons}


def _version(work: Transaction, path: str, originals: Contents) -> Version:
    change = work.changes[path]
    earlier = originals.get(change.renamed_from or path)
    return Version(change, change.after, None if earlier is None else earlier.decode(change.encoding))


def _folder(work: Transaction, cwd: Path | None) -> Path:
    """Where the command was typed, if that is in the project."""
    with suppress(SlmError):
        return work.workspace.locate(str(cwd.resolve() if cwd else ".")).real
    return work.workspace.root
