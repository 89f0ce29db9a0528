"""Finding out from the workspace what became of each patch, and telling the journal. No source file is changed.

A file that is renamed or moved within the day looks deleted.
"""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.journal.fate_columns import fate_of, set_fate
from local_coding_slm.journal.reader import Journal
from local_coding_slm.journal.records import Fate, Outcome
from local_coding_slm.patches.checkouts import workspace_for
from local_coding_slm.patches.ledger import Application
from local_coding_slm.patches.patch import Patch
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.patches.survival import Versions
from local_coding_slm.workspace.reading import read_bytes
from local_coding_slm.workspace.root import Workspace

WAIT_SECONDS = 3600
"""A patch that nobody has applied by then counts as never applied, until somebody does."""
WATCH_SECONDS = 24 * 3600
"""Lines that go later than this after a patch was applied went with the ordinary life of the code."""
_INTACT, _KEPT, _GONE = 0.9, 0.5, 0.2
_LARGEST_FILE = 16 << 20


@dataclass(frozen=True)
class _File:
    versions: Versions
    share: float
    changed_at: float


def look_at_patches(journal: Journal) -> None:
    """Brings every unsettled patch up to date, as far as the journal can be written."""
    store = PatchStore(journal.state_dir)
    with suppress(SlmError, OSError):
        for patch_id, used_at in store.last_uses().items():
            # An `apply` or `undo` in an agent's sandbox cannot write to the journal, and may come after it was settled.
            if (last := fate_of(journal, patch_id)) and used_at > (last.settled_at or 0):
                _look(journal, store, patch_id, last)


def look_at_patch(store: PatchStore, patch_id: str, *, verified: bool = False) -> None:
    with suppress(SlmError), Journal(store.state_dir) as journal:
        if last := fate_of(journal, patch_id):
            _look(journal, store, patch_id, last, verified=verified)


def as_found(store: PatchStore, patch: Patch) -> Patch:
    """With the state that its files show, since git puts a patch in and takes it out without leaving a record."""
    applications = store.applications(patch.id)
    with suppress(SlmError, OSError):
        if all(application.finished for application in applications):
            if recorded := [application for application in applications if application.files]:
                files = [file for application in recorded for file in _files(patch, application)]
                if files and not any(file.share for file in files):
                    return replace(patch, state="undone")
            elif _put_in_by_other_means(store, patch, _files(patch, None)):
                return replace(patch, state="applied")
    return patch


def _look(journal: Journal, store: PatchStore, patch_id: str, last: Fate, *, verified: bool = False) -> None:
    try:
        fate = _fate(store, store.load(patch_id), last, time.time())
    except (SlmError, OSError):
        return
    if (fate := replace(fate, verified=verified or last.verified)) != last:
        set_fate(journal, patch_id, fate)


def _fate(store: PatchStore, patch: Patch, last: Fate, now: float) -> Fate:
    applications = store.applications(patch.id)
    if not all(application.finished for application in applications):
        return last
    latest = max(applications, key=lambda application: (bool(application.files), application.at), default=None)
    since = latest.at if latest else patch.created
    over = now > since + WATCH_SECONDS
    nothing = Fate(files_proposed=len(patch.changes) + len(patch.failed), settled_at=now if over else None)
    if latest and not latest.files:
        return replace(nothing, outcome="undone", files_applied=last.files_applied, settled_at=now)
    files = _files(patch, latest)
    if not latest and not last.files_applied and not _put_in_by_other_means(store, patch, files):
        return replace(nothing, outcome="unapplied" if now > since + WAIT_SECONDS else None)
    late = [file.share < 1 and file.changed_at > since + WATCH_SECONDS for file in files]
    if not files or (any(late) and last.outcome in ("edited", "undone")):
        # Nothing more can be learnt, so what was last seen stands.
        outcome = "kept" if over and last.outcome == "applied" else last.outcome
        return replace(last, outcome=outcome, settled_at=nothing.settled_at)
    files = [replace(file, share=1) if excused else file for file, excused in zip(files, late, strict=True)]
    typing = [(file.share, file.versions.typing()) for file in files if file.share >= _GONE]
    return replace(
        nothing,
        outcome=_outcome(files, over),
        files_applied=len(files),
        files_kept=sum(file.share >= _KEPT for file in files),
        edits_kept=sum(share * typed.edits for share, typed in typing),
        chars_kept=round(sum(share * typed.characters for share, typed in typing)),
    )


def _outcome(files: Sequence[_File], over: bool) -> Outcome:
    weights = [file.versions.weight for file in files]
    share = sum(file.share * weight for file, weight in zip(files, weights, strict=True)) / sum(weights)
    if share >= _INTACT:
        return "kept" if over else "applied"
    return "edited" if share >= _GONE else "undone"


def _put_in_by_other_means(store: PatchStore, patch: Patch, files: Sequence[_File]) -> bool:
    """By `git apply` or an older release. Of several patches with the same lines, one at most was applied."""
    if not files or any(file.share < _INTACT for file in files):
        return False
    ours = {change.path: Versions(change.base, change.after) for change in patch.changes}
    return not any(
        ours[change.path].share_in(change.base) < _INTACT <= ours[change.path].share_in(change.after)
        for other in store.patches(patch.workspace)
        if other.id != patch.id and (other.state == "applied" or other.created > patch.created)
        for change in other.changes
        if change.path in ours
    )


def _files(patch: Patch, application: Application | None) -> list[_File]:
    """Empty where the workspace is gone, as a worktree is once its branch is merged."""
    if application and not application.folder.is_dir():
        return []
    try:
        workspace = workspace_for(patch, application.folder if application else None)
    except SlmError:
        return []
    files = []
    for change in patch.changes:
        if application is None:
            versions = Versions(change.base, change.after)
        elif written := application.files.get(change.path):
            versions = Versions(*(_text(data, change.encoding) for data in (written.original, written.versions[-1])))
        else:
            continue
        present, changed_at = _present(workspace, change.path)
        files.append(_File(versions, versions.share_in(_text(present, change.encoding)), changed_at))
    return files


def _present(workspace: Workspace, path: str) -> tuple[bytes | None, float]:
    """A file's content, and when it came to be so at the latest: a deletion dates its folder."""
    located = workspace.locate(path)
    nearest = next(each for each in (located.real, *located.real.parents) if os.path.lexists(each))
    try:
        return read_bytes(located, _LARGEST_FILE, "is too large"), _modified(nearest)
    except SlmError as error:
        if error.code is not Code.FILE_NOT_FOUND:
            raise
        return None, _modified(nearest)


def _modified(path: Path) -> float:
    return path.lstat().st_mtime


def _text(data: bytes | None, encoding: str) -> str | None:
    return None if data is None else data.decode(encoding, errors="replace")
