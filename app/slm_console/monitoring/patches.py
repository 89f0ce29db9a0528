"""What the Patches tab shows, with no screen: a line for each saved patch, and one patch file by file."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from local_coding_slm.errors import SlmError
from local_coding_slm.jobs.loop import NOT_REACHED
from local_coding_slm.patches.building import FileDiff, file_diffs
from local_coding_slm.patches.exclusion import workspace_lock
from local_coding_slm.patches.patch import Patch
from local_coding_slm.patches.store import PatchStore
from local_coding_slm.workspace.root import Workspace


@dataclass(frozen=True)
class Listed:
    """A week's patches hold too much text to keep whole."""

    id: str
    state: str
    created: float
    task: str
    workspace: Path
    files: int
    applied: int
    problems: int
    removed: int
    failed: int
    not_done: int
    proofs: int
    only: str | None
    words: str
    """All that a filter looks through."""


@dataclass(frozen=True)
class Review:
    patch: Patch
    files: tuple[FileDiff, ...]
    applied: frozenset[str]
    """The paths that are in now."""
    unfinished: bool
    """Whether an apply or a check was killed half-way."""
    being_written: bool
    receipt: tuple[float, str] | None


def state_of(patch: Patch, applied: Collection[str]) -> str:
    return "rejected" if patch.rejected else "in part" if 0 < len(applied) < len(patch.changes) else patch.state


def left_out(patch: Patch) -> tuple[list[str], list[str]]:
    """The units that failed, and those that the job never reached."""
    return (
        [name for name, error in patch.failed if error != NOT_REACHED.message],
        [name for name, error in patch.failed if error == NOT_REACHED.message],
    )


def list_patches(store: PatchStore) -> list[Listed]:
    return [_listed(patch, applied_paths(store, patch.id)) for patch in store.patches()]


def applied_paths(store: PatchStore, patch_id: str) -> frozenset[str]:
    return frozenset(path for each in store.applications(patch_id) for path in each.files)


def read_review(store: PatchStore, patch_id: str, known: Review | None = None) -> Review:
    """`known` spares working out the same diff again."""
    unfinished = being_written = False
    for folder in _unfinished_in(store, patch_id):
        try:
            # A writer's record is unfinished for as long as it writes, and it holds this lock meanwhile.
            with workspace_lock(Workspace(folder), patience=0):
                unfinished |= folder in _unfinished_in(store, patch_id)
        except SlmError:
            being_written = True
    patch = store.load(patch_id)
    files = known.files if known and known.patch.changes == patch.changes else tuple(file_diffs(patch.changes))
    return Review(patch, files, applied_paths(store, patch_id), unfinished, being_written, store.receipt(patch_id))


def _unfinished_in(store: PatchStore, patch_id: str) -> list[Path]:
    return [each.folder for each in store.applications(patch_id) if not each.finished]


def _listed(patch: Patch, applied: Collection[str]) -> Listed:
    paths, state, (failed, not_done) = [each.path for each in patch.changes], state_of(patch, applied), left_out(patch)
    return Listed(
        patch.id,
        state,
        patch.created,
        patch.task or ", ".join(paths),
        patch.workspace,
        len(paths),
        len(applied),
        len(patch.problems),
        len(patch.removed),
        len(failed),
        len(not_done),
        len(patch.proofs),
        patch.only,
        "\n".join([patch.id, state, patch.task, str(patch.workspace), *paths]),
    )
