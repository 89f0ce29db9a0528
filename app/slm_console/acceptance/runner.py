"""Running a check, keeping its result, and taking the operator's record."""

import asyncio
import pkgutil
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from local_coding_slm.config.settings import load_folders, load_settings
from local_coding_slm.errors import Code, SlmError
from slm_console.acceptance.checklist import CHECKS, Check
from slm_console.acceptance.context import Context
from slm_console.acceptance.repository import Repository
from slm_console.acceptance.results import Finding, Record, Result
from slm_console.acceptance.store import Store
from slm_console.hosts.profiles import active_profile, route_digest


async def run_check(
    check: Check, folder: Path, say: Callable[[str], None] = lambda _: None, *, no_sandbox: bool = False
) -> Result:
    """A cancelled run keeps nothing, so the earlier result stands."""
    (host, route), store = await asyncio.to_thread(_host_in_use), _store()
    subject = await asyncio.to_thread(_subject, check, folder)
    try:
        run = await asyncio.to_thread(pkgutil.resolve_name, f"{__package__}.{check.function}")
        record = await asyncio.to_thread(store.record, subject, check.id) if check.asks_operator else None
        record = record if record and record.route in (None, route) else None
        finding: Finding = await run(Context(cache(load_settings), folder, record, say, no_sandbox))
    except SlmError as error:
        finding = Finding.of_error(error)
    repo = subject if check.of_repository else None
    result = Result(
        check.id, finding.status, finding.evidence, finding.next, finding.basis, time.time(), host, repo, route
    )
    try:
        await asyncio.to_thread(store.keep_result, result)
    except SlmError as error:
        return replace(result, evidence=f"{result.evidence}\nThis result is not kept: {error.message}")
    return result


def kept_results(folder: Path) -> dict[str, Result]:
    """The latest result of each check on the host in use, less those about another repository or machine."""
    repo = str(Repository.around(folder).root)
    host, route = _host_in_use()
    kept = _store().results(host)
    return {key: row for key, row in kept.items() if row.repo in (None, repo) and row.route in (None, route)}


def record(check: Check, folder: Path, passed: bool | None, note: str) -> None:
    """Keep the operator's word. None withdraws it."""
    if not check.asks_operator:
        takers = ", ".join(row.id for row in CHECKS if row.asks_operator)
        raise SlmError(Code.INVALID_INPUT, f"{check.id} is decided by evidence alone.", f"Records are for {takers}.")
    if passed is not None and not note.strip():
        raise SlmError(Code.INVALID_INPUT, "A record needs a note.", "Say in the note what you saw.")
    text = note.strip().encode(errors="replace").decode()
    route = None if check.of_repository else _host_in_use()[1]
    word = None if passed is None else Record(passed, text, time.time(), route)
    _store().keep_record(_subject(check, folder), check.id, word)


def _subject(check: Check, folder: Path) -> str:
    return str(Repository.around(folder).root) if check.of_repository else _host_in_use()[0]


def _host_in_use() -> tuple[str, str | None]:
    """What results are filed under, and the route, since a name can pass to another machine."""
    try:
        settings = load_settings()
        profile = active_profile(settings)
    except SlmError:
        return "(invalid settings)", None
    return settings.host_id, route_digest(profile) if profile else None


def _store() -> Store:
    return Store(load_folders().state)
