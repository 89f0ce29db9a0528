"""One repair for each file at fault, through the product's own server, so that every guard of a call holds."""

import asyncio
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from local_coding_slm.calls.inputs import plain
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.languages.cases import expectations
from local_coding_slm.languages.import_hint import import_hint
from local_coding_slm.patches.alignment import line_opcodes
from local_coding_slm.patches.patch import Patch, fingerprint
from local_coding_slm.patches.transaction import Transaction
from slm_console.mcp_client import ServerConnection, open_server
from slm_console.verify.excerpts import excerpt
from slm_console.verify.failures import mentions
from slm_console.verify.running import Run
from slm_console.verify.trials import Trials
from slm_console.verify.versions import Version

_OUTPUT = "check-output.txt"
_MOST_LINES = 40
_MOST_SOURCES = 3
_EXPECTED_ERROR = re.compile(r"(?:[Rr]aises|[Tt]hrows?|rejects)\w*\(\s*(?:\w+\.)*(\w*)")
_NO_HOST = (
    Code.CONNECTION_FAILURE,
    Code.DELEGATION_PAUSED,
    Code.MODEL_NOT_FOUND,
    Code.INVALID_SETTINGS,
    Code.HOST_BUSY,
)

Repaired = dict[str, Version | str]
"""By path: the repaired file, or why there is none."""


def repair_files(work: Transaction, trials: Trials, faults: Mapping[str, tuple[Version, Run]]) -> Repaired:
    """The files must be in place, as given."""
    results: Repaired = {}

    async def repair_all() -> None:
        for prefix, root in reversed(work.workspace.folders.items()):
            if paths := [path for path in faults if path.startswith(prefix) and path not in results]:
                env = {"SLM_ROOT": str(root), "SLM_WARM_UP": "0"}
                async with open_server("slm-verify", env=env, cwd=root) as server:
                    for path in paths:
                        trials.tell(f"Repairing {path}")
                        results[path] = await _repair(server, work, prefix, root, *faults[path])

    async def until_stopped() -> None:
        task = asyncio.create_task(repair_all())
        while not task.done() and not trials.check.is_stopped():
            await asyncio.wait([task], timeout=0.1)
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    try:
        asyncio.run(until_stopped())
    except SlmError as error:
        results = dict.fromkeys(faults, error.message) | results
    trials.check.heed_stop()
    return results


async def _repair(
    server: ServerConnection, work: Transaction, prefix: str, root: Path, version: Version, run: Run
) -> Version | str:
    name = version.path.removeprefix(prefix)
    task = f"A check fails on {name}; {_OUTPUT} has what it printed. Correct the error in {name}, and in no other file."
    task += " Keep each test's expected values as they are." * version.is_test
    output = "\n".join([f"The check {run.ending}.", *excerpt(_about(version.path, run), _MOST_LINES, root)])
    sources = [path.removeprefix(prefix) for path in version.change.sources if path.startswith(prefix)]
    if version.is_test and sources and not any(failure.case_among(version.cases, name) for failure in run.failures):
        # No single test failed, so the file did not load.
        task += f" {import_hint(sources[0], name, lambda path: (root / path).exists())}"
    arguments: dict[str, object] = {"task": task, "save": True, "style": work.patch.style}
    if work.patch.only in ("comments", "annotations"):
        arguments["only"] = work.patch.only
    for shown in (sources[:_MOST_SOURCES], []):
        reply = await server.call(
            "local_code", arguments | {"files": [name, *shown, {"path": _OUTPUT, "content": output}]}
        )
        if not (shown and reply.error and reply.error.code in (Code.INPUT_TOO_LARGE, Code.FILE_NOT_FOUND)):
            break
    if reply.error and reply.error.code in _NO_HOST:
        raise reply.error
    if reply.error:
        return reply.error.message
    try:
        patch = work.store.load(reply.call_id or "")
    except SlmError:
        return "The model's answer gave no patch."
    # It is against a text that exists only during the check.
    work.store.discard(patch.id)
    return _judged(patch, name, version, run, work.patch.only)


def _about(path: str, run: Run) -> str:
    reports = [each.report for each in run.failures if each.is_in(path) or mentions(each.report, path)]
    # Node reports a file that cannot be loaded with no reason, and prints the reason elsewhere.
    return "\n".join(reports) if reports and "test failed" not in reports[0] else run.output


def _judged(patch: Patch, name: str, version: Version, run: Run, only: str | None) -> Version | str:
    change = next((change for change in patch.changes if change.path == name), None)
    if change is None or change.after is None or change.before != fingerprint(version.data or b""):
        return "The model's answer did not change this file."
    if problems := [problem for problem in patch.problems if problem.path in ("", name)]:
        return f"The model's answer has a problem: {problems[0]}."
    old, new, base = (plain(text or "") for text in (version.text, change.after, version.change.base))
    if any(each.startswith(f"{name}::") for each in patch.removed):
        return "The model's answer removes a definition."
    if version.is_test and _bends_a_test(version, run, new):
        return "The model's answer changes what a test expects."
    if only == "additions" and {tag for tag, *_ in line_opcodes(base.split("\n"), new.split("\n"))} - {
        "equal",
        "insert",
    }:
        return "The model's answer does more than add lines."
    if version.change.base is not None and new == base:
        return "The model's answer only takes the change back."
    try:
        text = (change.data or b"").decode(version.change.encoding)
    except UnicodeDecodeError:
        return "The model's answer does not fit the file's encoding."
    return replace(version, text=text, repair=(old, new), had_its_chance=True)


def _bends_a_test(version: Version, run: Run, new: str) -> bool:
    """A test is never made to fit the code: neither a value that it got, nor an exception."""
    earlier = [plain(text) for text in (version.text, version.change.base) if text]
    if all(Counter(_EXPECTED_ERROR.findall(new)) - Counter(_EXPECTED_ERROR.findall(text)) for text in earlier):
        return True
    own = [failure for failure in run.failures if failure.is_in(version.path)]
    if own and not any(failure.is_assertion for failure in own):
        return False
    expected = expectations(version.path, new)
    return expected is None or all(expected != expectations(version.path, text) for text in earlier)
