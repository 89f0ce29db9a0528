"""The checklist as Markdown that is safe to publish."""

import re
import textwrap
import time
from collections.abc import Mapping
from pathlib import Path

from local_coding_slm import PRODUCT, __version__
from local_coding_slm.config.settings import load_folders
from local_coding_slm.errors import Code, SlmError
from slm_console.acceptance.checklist import CHECKS, Check
from slm_console.acceptance.results import GLYPHS, Result
from slm_console.display import date_time, one_line, printable
from slm_console.hosts.profiles import KIND_WORDS, load_profiles, personal_mask

_BASES = {"observed": "evidence", "operator": "the operator's record"}


def report_text(results: Mapping[str, Result]) -> str:
    hosts = list(dict.fromkeys(result.host for result in results.values()))
    mask = personal_mask(load_folders(), [host for host in hosts if "://" not in host])
    lines = [
        "# Acceptance checklist",
        "",
        f"{PRODUCT} {__version__}, {time.strftime('%Y-%m-%d')}. Addresses, names and home paths are masked.",
        "",
        *(f"Host: `{mask(one_line(host))}`{_way_to(host)}.\n" for host in hosts),
        "| Check | | Result | Decided by | Date |",
        "|---|---|---|---|---|",
        *(_row(check, results.get(check.id)) for check in CHECKS),
    ]
    for check in CHECKS:
        if result := results.get(check.id):
            said = result.evidence + (f"\nNext: {result.next}" if result.next else "")
            said = mask(printable(said))
            heading = f"## {check.id} {check.title}: {result.status}"
            # An indented block, which no text inside it can end, keeps all of it from being read as Markdown.
            block = textwrap.indent(re.sub(r"\n\s*\n", "\n", said), "    ")
            lines += ["", heading, "", f"Passes when {check.passes_when}.", "", block]
    return "\n".join([*lines, ""])


def write_report(results: Mapping[str, Result], path: Path) -> None:
    text = report_text(results)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        message = f"{path} cannot be written: {error.strerror}."
        raise SlmError(Code.INVALID_INPUT, message, "Name another file. The results are kept.") from error


def _way_to(name: str) -> str:
    host = next((host for host in load_profiles(load_folders()) if host.name == name), None)
    return f" ({KIND_WORDS[host.kind]}; backend {host.backend})" if host else ""


def _row(check: Check, result: Result | None) -> str:
    cells = ["not run", "", ""]
    if result:
        cells = [f"{GLYPHS[result.status]} {result.status}", _BASES[result.basis], date_time(result.at)]
    return f"| {' | '.join([check.id, check.title, *cells])} |"
