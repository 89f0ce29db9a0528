"""Applying, undoing and rejecting a saved patch."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from local_coding_slm.errors import SlmError
from local_coding_slm.journal.reader import Journal
from local_coding_slm.patches.follow_up import look_at_patch
from local_coding_slm.patches.moves import half_moves
from local_coding_slm.patches.patch import Change, Patch
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.patches.targets import check_unchanged, encoded, refusal
from local_coding_slm.patches.transaction import Transaction, transaction


@dataclass(frozen=True)
class Outcome:
    patch: Patch
    folder: Path
    """Where it happened: the patch's workspace, or its counterpart in another worktree."""
    paths: tuple[str, ...]
    removed: tuple[str, ...] = ()
    """The definitions that went from these files, and are nowhere else."""


def apply_patch(
    store: PatchStore,
    patch_id: str,
    *,
    only: Sequence[str] = (),
    force: bool = False,
    cwd: Path | None = None,
    checked: bool = False,
) -> Outcome:
    with transaction(store, patch_id, cwd) as work:
        changes = _chosen(work, only, cwd)
        check_not_held(work.patch, changes, force)
        found = {change.path: work.content(change.path) for change in changes}
        targets = {c.path: encoded(c) for c in changes if needs_writing(work, c, found[c.path])}
        if not targets:
            raise refusal(f"{changes[0].path} already has this change.", "There is nothing left to apply.")
        paths = tuple(targets)
        # What a killed command left in the other files is settled too: it stays if it is whole.
        for path, written in {} if work.record.finished else work.record.files.items():
            if path not in found and work.wrote(path, present := work.content(path)):
                found[path], targets[path] = present, present if present in written.versions else written.original
        work.write(targets, found)
        record_outcome(work, checked=checked)
    moves = [move for move in half_moves(work.patch, work.record.files) if move.source in paths]
    removed = (*removed_from(work.patch, paths), *(f"{move.source}::{move.name}" for move in moves))
    return Outcome(work.patch, work.workspace.root, paths, removed)


def undo_patch(store: PatchStore, patch_id: str, *, cwd: Path | None = None) -> Outcome:
    with transaction(store, patch_id, cwd) as work:
        if work.record.finished and not work.record.files:
            _adopt(work)
        found = {path: work.content(path) for path in work.record.files}
        if changed := [path for path, present in found.items() if not work.wrote(path, present)]:
            message = f"{', '.join(changed)} {'have' if changed[1:] else 'has'} changed since the patch was applied."
            raise refusal(message, "Nothing was written. Take back the later change first, or edit the files yourself.")
        work.write({path: written.original for path, written in work.record.files.items()}, found)
        record_outcome(work)
    return Outcome(work.patch, work.workspace.root, tuple(found))


def reject_patch(store: PatchStore, patch_id: str) -> None:
    """The patch stays until it expires, and can still be applied."""
    if store.load(patch_id).state == "applied":
        raise refusal(f"Patch {patch_id} is applied.", "Undo it first.")
    try:
        store.mark_rejected(patch_id, True)
    except OSError as error:
        raise refusal(f"{store.state_dir} cannot be written: {error.strerror}.", "Make it writable.") from error
    with suppress(SlmError), Journal(store.state_dir) as journal:
        journal.set_verdict(patch_id, "rejected")


def check_not_held(patch: Patch, changes: Collection[Change], force: bool) -> None:
    faults = [problem for problem in patch.problems if problem.kind == "syntax"]
    spared = {change.path for change in patch.changes} - {change.path for change in changes}
    if patch.held and not force and not (faults and all(problem.path in spared for problem in faults)):
        reason = f" {str(faults[0]).removesuffix('.')}." if faults else ""
        next_step = "Nothing was written. Revise it, or use `apply --force` and mend it yourself."
        raise refusal(f"Patch {patch.id} is held, because it does not parse.{reason}", next_step)


def needs_writing(work: Transaction, change: Change, present: bytes | None) -> bool:
    """Raises for a file that holds someone's later work."""
    if work.wrote(change.path, present):
        return not work.record.finished or present == work.record.files[change.path].original
    if present == encoded(change):
        return False
    try:
        check_unchanged(work.locate(change.path), present, change)
    except SlmError as error:
        parent = work.patch.parent
        if parent and any(each.files for each in work.store.applications(parent)):
            raise refusal(error.message, f"This patch replaces {parent}: run `undo {parent}` first.") from None
        raise
    return True


def record_outcome(work: Transaction, *, checked: bool = False) -> None:
    """Tells the journal, once the files are as they will stay."""
    if work.record.files:
        with suppress(OSError):
            work.store.mark_rejected(work.patch.id, False)
    look_at_patch(work.store, work.patch.id, verified=checked)


def removed_from(patch: Patch, paths: Collection[str]) -> list[str]:
    return [name for name in patch.removed if any(name.startswith(f"{path}::") for path in paths)]


def partners(patch: Patch, paths: Collection[str]) -> list[Change]:
    """The changes of these paths, with both halves of a rename."""
    wanted = set(paths)
    for change in patch.changes:
        if change.renamed_from and wanted & {change.path, change.renamed_from}:
            wanted |= {change.path, change.renamed_from}
    return [change for change in patch.changes if change.path in wanted]


def _chosen(work: Transaction, only: Sequence[str], cwd: Path | None) -> list[Change]:
    if not work.changes:
        raise refusal(f"Patch {work.patch.id} changes no file.")
    root = work.workspace.root
    files = {path: work.workspace.locate(path).real for path in work.changes}
    paths = set() if only else set(files)
    for name in only:
        # As the patch lists it or, failing that, from the current folder, as a shell completes it.
        for start in (root, cwd or root):
            wanted = (start / name.replace("\\", "/")).resolve()
            if matches := {
                path for path, file in files.items() if path == name or (name and file.is_relative_to(wanted))
            }:
                break
        else:
            raise refusal(f"The patch does not change {name}.", f"`patches {work.patch.id}` lists its files.")
        paths |= matches
    return partners(work.patch, paths)


def _adopt(work: Transaction) -> None:
    """An older release, or `git apply`, may have put the patch in and left no record."""
    patch = work.patch
    if any(work.content(change.path) != change.data for change in patch.changes):
        if others := [str(each.folder) for each in work.store.applications(patch.id) if each.files]:
            message = f"Patch {patch.id} is applied in {', '.join(others)}, and not in {work.workspace.root}."
            raise refusal(message, "Run `undo` in that folder.")
        raise refusal(f"Patch {patch.id} is not applied.", "There is nothing to undo.")
    for other in work.store.patches(work.workspace.root):
        records = [each for each in work.store.applications(other.id) if each.folder == work.workspace.root]
        if any(each.files.keys() & work.changes.keys() and each.at > patch.created for each in records):
            raise refusal(f"Patch {patch.id} is not applied; {other.id} wrote these files.", f"Run `undo {other.id}`.")
    if any(change.before and change.base is None for change in patch.changes):
        raise refusal(f"Patch {patch.id} does not hold the files' earlier text.", "Restore them from version control.")
    work.adopt({c.path: None if c.base is None else c.base.encode(c.encoding) for c in patch.changes})
