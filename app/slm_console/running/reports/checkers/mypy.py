import re
from collections.abc import Iterator
from typing import NamedTuple

from slm_console.running.reports.checkers.checker import Checker, Diagnostic, Printed

_WANTS = (
    r'Argument (?P<at>\d+) of "(?P<of>\w+)" is incompatible with supertype .*argument type as "(?P<exact>[^"]+)"',
    r'Return type "[^"]+" of "(?P<of>\w+)" incompatible with return type "(?P<exact>[^"]+)" in supertype',
    r'Argument (?:(?P<at>\d+)|"(?P<name>\w+)") to "(?P<of>\w+)"(?: of "\w+")? has incompatible type "(?P<also>[^"]+)"',
    r'Incompatible return value type \(got "(?P<also>[^"]+)"',
)


class WantedType(NamedTuple):
    function: str
    """Empty for the one in which the finding lies."""
    parameter: str | int
    """A name, a place from 1, or 0 for the result."""
    text: str
    is_added: bool
    """Whether it joins the present type, and does not replace it."""


def wanted_type(message: str) -> WantedType | None:
    """Where a message says what an annotation should have been."""
    if (found := next(filter(None, (re.search(each, message) for each in _WANTS)), None)) is None:
        return None
    parts = found.groupdict()
    parameter = parts.get("name") or int(parts.get("at") or 0)
    return WantedType(parts.get("of", ""), parameter, parts.get("also") or parts["exact"], "also" in parts)


def _read(printed: Printed) -> Iterator[Diagnostic]:
    for record in printed.records:
        match record:
            case {"file": str(path), "line": int(line), "severity": "error", "message": str(message)}:
                yield Diagnostic(path, line, message, record.get("code") or "", advice=record.get("hint") or "")


MYPY = Checker(
    "mypy",
    "mypy",
    _read,
    flags="--output=json",
    settings="mypy.ini .mypy.ini setup.cfg pyproject.toml#tool.mypy",
    wants_types="no-untyped-def",
    caused_elsewhere="no-untyped-call import-untyped import-not-found untyped-decorator",
)
