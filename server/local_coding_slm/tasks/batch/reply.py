"""A batch's reply. However many files it has, it fits the smallest page of any client."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence

from local_coding_slm.calls.inputs import plain
from local_coding_slm.calls.requests import Answer
from local_coding_slm.config.settings import Folders
from local_coding_slm.edits.prompts import fenced
from local_coding_slm.patches.building import file_diffs
from local_coding_slm.patches.commands import patch_command
from local_coding_slm.patches.patch import Patch
from local_coding_slm.tasks.batch.pace import Stop
from local_coding_slm.tasks.batch.results import Failure, FileResult
from local_coding_slm.tasks.fitting import clipped, first_that_fit, some_of

_FAILED_BYTES = 2400
_MESSAGE_BYTES = 240
_REMOVED_BYTES = 400
_SAMPLE_BYTES = 1100
_SAMPLE_LINE_BYTES = 160


def batch_reply(
    call_id: str,
    results: Mapping[str, FileResult | None],
    patch: Patch | None,
    stop: Stop | None,
    reused: int,
    folders: Folders,
) -> Answer:
    """A file that was not reached has None for its result."""
    done = [result for result in results.values() if result]
    states = Counter(result.state for result in done)
    failed = _listed({path: result.failure for path, result in results.items() if result and result.failure})
    summary = {"id": call_id, "changed": states["changed"], "unchanged": states["unchanged"], "failed": failed}
    counts = {"more_failed": states["failed"] - len(failed), "not_done": len(results) - len(done), "reused": reused}
    summary |= {name: count for name, count in counts.items() if count}
    if stop:
        summary |= {"stopped": clipped(stop.reason, _MESSAGE_BYTES), "next": clipped(stop.next_step, _MESSAGE_BYTES)}
    notes = _offer(patch, done, folders) if patch else ["No patch was saved: no file was changed."]
    if counts["more_failed"]:
        listing = f"patches {call_id} --json" if patch else "log --json"
        notes.insert(0, f"Too many files failed to list them all here; `{listing}` has each.")
    return Answer(json.dumps(summary, ensure_ascii=False), tuple(notes))


def _listed(failures: Mapping[str, Failure]) -> list[dict[str, str]]:
    """Names matter more than messages: where both do not fit, only the first of each error has its message."""
    entries = [
        {"path": path, "error": failure.error, "message": clipped(failure.message, _MESSAGE_BYTES)}
        for path, failure in failures.items()
    ]
    if len(json.dumps(entries, ensure_ascii=False).encode()) > _FAILED_BYTES:
        firsts = {entry["error"]: entry for entry in reversed(entries)}
        for entry in entries:
            if firsts[entry["error"]] is not entry:
                del entry["message"]
    return entries[: len(first_that_fit([json.dumps(entry, ensure_ascii=False) for entry in entries], _FAILED_BYTES))]


def _offer(patch: Patch, results: Sequence[FileResult], folders: Folders) -> list[str]:
    diffs = file_diffs(patch.changes)
    new = sum(diff.action == "new" for diff in diffs)
    lines = f"+{sum(diff.added for diff in diffs)} -{sum(diff.removed for diff in diffs)}"
    notes = [f"Saved, not yet applied: {new} new and {len(diffs) - new} edited, {lines}."]
    if patch.removed:
        notes.append(f"Removed: {some_of(patch.removed, _REMOVED_BYTES)}.")
    for proof, files in Counter(proof for result in results if result.change for proof in result.proofs).items():
        notes.append(f"Proved for {'every file' if files == len(diffs) else f'{files} of {len(diffs)}'}: {proof}")
    if left_out := sum(result.left_out for result in results):
        notes.append(f"Changes that `only` does not allow, and that were left out: {left_out}.")
    # The middle one by size, since the first in name order is often a stub.
    sample = sorted(diffs, key=lambda diff: len(diff.lines))[len(diffs) // 2]
    shown = first_that_fit(
        [clipped(plain(line).rstrip("\n"), _SAMPLE_LINE_BYTES) for line in sample.lines], _SAMPLE_BYTES
    )
    return [
        *notes,
        f"A sample, {len(shown)} of the diff's {sum(len(diff.lines) for diff in diffs)} lines:",
        fenced("\n".join(shown), "diff"),
        "To apply it and keep what passes your check, put its command in place of CMD (--prove also tests new tests):",
        patch_command(folders, "verify", patch.id, "--run", "CMD"),
        "To apply it with no check, run:",
        patch_command(folders, "apply", patch.id),
    ]
