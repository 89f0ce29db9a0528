from collections.abc import Iterator

from slm_console.running.reports.checkers.checker import Checker, Diagnostic, Printed


def _read(printed: Printed) -> Iterator[Diagnostic]:
    for record in printed.records:
        match record:
            case {"file": str(path), "line": int(line), "severity": "error", "message": str(message)}:
                code, advice = (record.get(name) or "" for name in ("code", "hint"))
                yield Diagnostic(path, line, message, code, advice=advice, column=record.get("column") or 0)


MYPY = Checker(
    "mypy",
    "mypy",
    _read,
    flags="--output=json",
    settings="mypy.ini .mypy.ini setup.cfg pyproject.toml#tool.mypy",
    wants_types="no-untyped-def",
    caused_elsewhere="no-untyped-call import-untyped import-not-found untyped-decorator",
)
