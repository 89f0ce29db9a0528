import re
from collections.abc import Iterator

from slm_console.running.reports.checkers.checker import Checker, Diagnostic, Printed


def _read(printed: Printed) -> Iterator[Diagnostic]:
    """By package, then by analyser. A package that does not build is told of in plain lines."""
    packages = (package for value in printed.values if isinstance(value, dict) for package in value.values())
    for code, records in (pair for package in packages if isinstance(package, dict) for pair in package.items()):
        for record in records if isinstance(records, list) else ():
            match record:
                case {"posn": str(place), "message": str(message)} if found := re.fullmatch(r"(.+?):(\d+):\d+", place):
                    yield Diagnostic(found[1], int(found[2]), message, code)


GO_VET = Checker("go vet", r"go\s+vet", _read, flags="-json", statuses=(0, 1, 2))
