from collections.abc import Iterator
from typing import Any

from slm_console.running.reports.checkers.checker import Checker, Diagnostic, Edit, Printed


def _read(printed: Printed) -> Iterator[Diagnostic]:
    """cargo tells of a finding once for each target that builds its file."""
    seen = set()
    for record in printed.records:
        match record:
            case {"message": {"level": "error" | "warning", "spans": [_, *_] as spans, "rendered": text} as said}:
                span = next((each for each in spans if each["is_primary"]), spans[0])
                if (key := (span["file_name"], span["byte_start"], said["message"])) not in seen:
                    seen.add(key)
                    code, advice = (said["code"] or {}).get("code", ""), _advice(text or "")
                    edits = next(filter(None, (_edits(each, key[0]) for each in said["children"])), ())
                    yield Diagnostic(key[0], span["line_start"], said["message"], code, span["line_end"], advice, edits)


def _advice(rendered: str) -> str:
    return " ".join(line.partition("help: ")[2] for line in rendered.split("\n") if "https:" not in line).strip()[:200]


def _edits(suggestion: dict[str, Any], path: str) -> tuple[Edit, ...]:
    spans = suggestion["spans"]
    if any((each["suggestion_applicability"], each["file_name"]) != ("MachineApplicable", path) for each in spans):
        return ()
    return tuple(
        Edit((each["line_start"], each["column_start"]), (each["line_end"], each["column_end"]), replacement)
        for each in spans
        if (replacement := each["suggested_replacement"]) is not None
    )


CLIPPY = Checker(
    "clippy",
    r"cargo(?:\s+\+\S+)?\s+(?:clippy|check)",
    _read,
    flags="--message-format=json",
    statuses=(0, 101),
    settings="clippy.toml .clippy.toml Cargo.toml#lints Cargo.toml#workspace.lints",
)
