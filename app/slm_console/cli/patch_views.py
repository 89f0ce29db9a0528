"""A patch in words, and in JSON."""

from dataclasses import asdict
from datetime import UTC, datetime

from local_coding_slm.calls.inputs import plain
from local_coding_slm.config.settings import load_folders
from local_coding_slm.jobs.loop import NOT_REACHED
from local_coding_slm.patches.apply import Outcome
from local_coding_slm.patches.building import file_diffs
from local_coding_slm.patches.commands import patch_command
from local_coding_slm.patches.patch import Patch
from local_coding_slm.patches.store import PatchStore
from slm_console.display import some_of

_BRIEF_FILES = 20
_BRIEF_DIFF_LINES = 40


def patch_fields(store: PatchStore, patch: Patch) -> dict[str, object]:
    files = [change.path for change in patch.changes]
    recorded = {path for each in store.applications(patch.id) for path in each.files}
    return {
        "id": patch.id,
        "state": patch.state,
        "files": files,
        "removed": patch.removed,
        "problems": [{**asdict(problem), "message": str(problem)} for problem in patch.problems],
        "proofs": patch.proofs,
        "unchanged": patch.unchanged,
        "failed": [{"path": path, "error": error} for path, error in patch.failed],
        "task": patch.task,
        "parent": patch.parent,
        "created": datetime.fromtimestamp(patch.created, UTC).isoformat(timespec="seconds"),
        "workspace": patch.workspace,
        "applied": sorted(recorded or files) if patch.state == "applied" else [],
        "diff": patch.diff,
    }


def patch_row(patch: Patch) -> tuple[str, ...]:
    state = f"{patch.state}, rejected" if patch.rejected else patch.state
    saved = datetime.fromtimestamp(patch.created).strftime("%b %d %H:%M")
    return patch.id, state, saved, some_of([change.path for change in patch.changes], 1), patch.task[:50]


def patch_lines(store: PatchStore, patch: Patch, *, brief: bool) -> list[str]:
    """What could do harm comes first. `brief` is for an agent that waited for a batch, and pays for what it reads."""
    lines = [f"Patch {patch.id}: {patch.state}" + f", revises {patch.parent}" * bool(patch.parent)]
    for each in store.applications(patch.id):
        if not each.finished:
            lines.append(f"Unfinished in {each.folder}: `apply` finishes it, and `undo` takes it back.")
        elif (
            patch.state == "applied"
            and each.files
            and (each.folder != patch.workspace or len(each.files) < len(patch.changes))
        ):
            lines.append(f"{len(each.files)} of its {len(patch.changes)} files are applied in {each.folder}.")
    lines += [f"Problem: {problem}" for problem in patch.problems]
    lines += [f"Removes: {', '.join(patch.removed)}"] * bool(patch.removed)
    lines += [f"Task: {patch.task}"] * bool(patch.task and not brief)
    errors: dict[str, list[str]] = {}
    for path, error in patch.failed:
        errors.setdefault(error, []).append(path)
    failed = [
        ("Not done" if error == NOT_REACHED.message else "Failed")
        + f": {some_of(paths, 5 if brief else len(paths))}: {error}"
        for error, paths in errors.items()
    ]
    lines += _first(failed, _BRIEF_FILES // 2 if brief else len(failed), "errors")
    lines += [f"Unchanged: {some_of(patch.unchanged)}"] * bool(patch.unchanged)
    lines += patch.proofs if brief else (*patch.proofs, *patch.account)
    files = [f"- {diff}" for diff in file_diffs(patch.changes)]
    diff = plain(patch.diff).removesuffix("\n").split("\n")
    if brief:
        files = _first(files, _BRIEF_FILES, "files")
        diff = _first([line[:160] for line in diff], _BRIEF_DIFF_LINES, f"lines, which `patches {patch.id}` shows")
    return [*lines, *files, "", *diff]


def _first(lines: list[str], most: int, what: str) -> list[str]:
    return lines[:most] + [f"… and {len(lines) - most:,} more {what}"] * (len(lines) > most)


def next_steps(patch: Patch) -> list[str]:
    folders = load_folders()
    return [
        "To apply it and keep what passes your check, run:",
        patch_command(folders, "verify", patch.id, "--run", "CMD"),
        "To apply it unchecked, run:",
        patch_command(folders, "apply", patch.id),
    ]


def applied_lines(done: Outcome) -> list[str]:
    where = "" if done.folder == done.patch.workspace else f" in {done.folder}"
    changes = [change for change in done.patch.changes if change.path in done.paths]
    moved = {change.renamed_from: change.path for change in changes if change.renamed_from}
    deleted = [change.path for change in changes if change.after is None and change.path not in moved]
    return [
        f"Applied{where}: {some_of(done.paths)}",
        *(f"Renamed: {old} to {new}" for old, new in moved.items()),
        *[f"Deleted: {', '.join(deleted)}"] * bool(deleted),
        *[f"Removed definitions: {', '.join(done.removed)}"] * bool(done.removed),
        *(f"Problem: {problem}" for problem in done.patch.problems if problem.path in ("", *done.paths)),
    ]
