"""A batch's reply. However many files it has, it fits the smallest page of any client."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from local_coding_slm.calls.inputs import plain
from local_coding_slm.config.settings import Folders
from local_coding_slm.edits.prompts import fenced
from local_coding_slm.jobs.batch import Batch
from local_coding_slm.jobs.files import Assembled
from local_coding_slm.jobs.job import Finding, Stop, Unit, tally
from local_coding_slm.jobs.loop import NOT_REACHED
from local_coding_slm.patches.building import file_diffs
from local_coding_slm.patches.commands import patch_command
from local_coding_slm.patches.patch import Patch
from local_coding_slm.tasks.fitting import clipped, first_that_fit, some_of

_PARTLY_DONE = 3
_FAILED_BYTES = 2400
_MESSAGE_BYTES = 240
_REMOVED_BYTES = 400
_SAMPLE_BYTES = 1100
_SAMPLE_LINE_BYTES = 160


def batch_reply(
    call_id: str, batch: Batch, patch: Patch | None, stop: Stop | None, folders: Folders
) -> tuple[dict[str, Any], list[str]]:
    """The JSON block, and the notes."""
    files = batch.files.values()
    states = Counter(each.state(batch.outcomes) for each in files)
    failures = [pair for each in files for pair in each.failures(batch.outcomes) if pair[1] is not NOT_REACHED]
    failed = _listed(failures)
    summary = {"id": call_id, "changed": states["changed"], "unchanged": states["unchanged"], "failed": failed}
    summary["units"] = tally(batch.outcomes.values())
    reused = sum(each.is_reused for each in files)
    counts = {"more_failed": len(failures) - len(failed), "not_done": batch.not_reached(), "reused": reused}
    summary |= {name: count for name, count in counts.items() if count}
    if stop:
        step = stop.for_agent or stop.next_step
        summary |= {"stopped": clipped(stop.reason, _MESSAGE_BYTES), "next": clipped(step, _MESSAGE_BYTES)}
    made = [each.assembled for each in files if each.change and each.assembled]
    notes = _offer(patch, made, folders) if patch else ["No patch was saved: no file was changed."]
    if counts["more_failed"]:
        listing = f"patches {call_id} --json" if patch else "log --json"
        notes.insert(0, f"Too many failed to list them all here; `{listing}` has each.")
    return summary, notes


def exit_code(summary: Mapping[str, Any]) -> int:
    if not summary["units"]["failed"]:
        return 0
    return _PARTLY_DONE if summary["changed"] or summary["unchanged"] else 1


def in_words(summary: Mapping[str, Any], stop: Stop | None, unfinished: int) -> Iterator[str]:
    failed = len(summary["failed"]) + summary.get("more_failed", 0)
    not_done = f", {summary['not_done']} not done" if "not_done" in summary else ""
    counts = f"{summary['changed']} changed, {summary['unchanged']} unchanged, {failed} failed{not_done}"
    yield f"Batch {summary['id']}: {counts}."
    for entry in summary["failed"]:
        name = "::".join(filter(None, [entry["path"], entry.get("unit")]))
        yield " ".join(f"- {name} ({entry['error']}) {entry.get('message', '')}".split())
    units = summary["units"] | {"failed": summary["units"]["failed"] - unfinished}
    rest = f", {unfinished} not done" * bool(unfinished)
    yield "Units: {done} done, {not_needed} not needed, {failed} failed{rest}.".format(**units, rest=rest)
    if "reused" in summary:
        yield f"Files taken from an earlier, unfinished run: {summary['reused']}."
    if stop:
        yield f"Stopped: {summary['stopped']}\nNext: {stop.next_step}"


def _listed(failures: Sequence[tuple[Unit, Finding]]) -> list[dict[str, str]]:
    """Names matter more than messages: where both do not fit, only the first of each error has its message."""
    entries = [
        {"path": unit.path}
        | ({"unit": clipped(unit.name, _MESSAGE_BYTES)} if unit.name else {})
        | {"error": finding.error, "message": clipped(finding.message, _MESSAGE_BYTES)}
        for unit, finding in failures
    ]
    if len(json.dumps(entries, ensure_ascii=False).encode()) > _FAILED_BYTES:
        firsts = {entry["error"]: entry for entry in reversed(entries)}
        for entry in entries:
            if firsts[entry["error"]] is not entry:
                del entry["message"]
    return entries[: len(first_that_fit([json.dumps(entry, ensure_ascii=False) for entry in entries], _FAILED_BYTES))]


def _offer(patch: Patch, results: Sequence[Assembled], folders: Folders) -> list[str]:
    diffs = file_diffs(patch.changes)
    new = sum(diff.action == "new" for diff in diffs)
    lines = f"+{sum(diff.added for diff in diffs)} -{sum(diff.removed for diff in diffs)}"
    notes = [f"Saved, not yet applied: {new} new and {len(diffs) - new} edited, {lines}."]
    if patch.removed:
        notes.append(f"Removed: {some_of(patch.removed, _REMOVED_BYTES)}.")
    for proof, files in Counter(proof for result in results for proof in result.proofs).items():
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
