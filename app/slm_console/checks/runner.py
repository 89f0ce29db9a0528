"""Running a check, keeping its result, and taking the operator's record."""

import asyncio
import pkgutil
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.settings import load_folders, load_settings
from slm_console.checks.checklist import CHECKS, Check
from slm_console.checks.context import Context
from slm_console.checks.repository import Repository
from slm_console.checks.results import Finding, Record, Result
from slm_console.checks.store import Store


async def run_check(check: Check, folder: Path, say: Callable[[str], None] = lambda _: None) -> Result:
    """A cancelled run keeps nothing, so the earlier result stands."""
    host, store = _host(), _store()
    subject = await asyncio.to_thread(_subject, check, folder)
    try:
        run = await asyncio.to_thread(pkgutil.resolve_name, f"{__package__}.{check.function}")
        record = await asyncio.to_thread(store.record, subject, check.id) if check.asks_operator else None
        finding: Finding = await run(Context(cache(load_settings), folder, record, say))
    except SlmError as error:
        finding = Finding.of_error(error)
    repo = subject if check.of_repository else None
    result = Result(check.id, finding.status, finding.evidence, finding.next, finding.basis, time.time(), host, repo)
    try:
        await asyncio.to_thread(store.keep_result, result)
    except SlmError as error:
        return replace(result, evidence=f"{result.evidence}\nThis result is not kept: {error.message}")
    return result


def kept_results(folder: Path) -> dict[str, Result]:
    """The latest result of each check on the host in use, less those about another repository."""
    repo = str(Repository.around(folder).root)
    return {key: result for key, result in _store().results(_host()).items() if result.repo in (None, repo)}


def record(check: Check, folder: Path, passed: bool | None, note: str) -> None:
    """Keep the operator's word. None withdraws it."""
    if not check.asks_operator:
        takers = ", ".join(row.id for row in CHECKS if row.asks_operator)
        raise SlmError(Code.INVALID_INPUT, f"{check.id} is decided by evidence alone.", f"Records are for {takers}.")
    if passed is not None and not note.strip():
        raise SlmError(Code.INVALID_INPUT, "A record needs a note.", "Say in the note what you saw.")
    text = note.strip().encode(errors="replace").decode()
    word = None if passed is None else Record(passed, text, time.time())
    _store().keep_record(_subject(check, folder), check.id, word)


def _subject(check: Check, folder: Path) -> str:
    return str(Repository.around(folder).root) if check.of_repository else _host()


def _host() -> str:
    try:
        return load_settings().host_id
    except SlmError:
        return "(invalid settings)"


def _store() -> Store:
    return Store(load_folders().state)
