from collections.abc import Iterator

from slm_console.running.reports.checkers.checker import Checker, Diagnostic, Printed


def _read(printed: Printed) -> Iterator[Diagnostic]:
    reports = (each for each in printed.records if isinstance(each, dict))
    for record in (record for report in reports for record in report.get("generalDiagnostics", ())):
        if record["severity"] != "information":
            first, last = (record.get("range", {}).get(end, {}).get("line", 0) + 1 for end in ("start", "end"))
            message, _, advice = record["message"].partition("\n")
            yield Diagnostic(record["file"], first, message, record.get("rule", ""), last, advice)


PYRIGHT = Checker(
    "pyright",
    "(?:based)?pyright",
    _read,
    flags="--outputjson",
    settings="pyrightconfig.json pyproject.toml#tool.pyright pyproject.toml#tool.basedpyright",
    wants_types="reportMissingParameterType reportUnknownParameterType",
    caused_elsewhere="reportMissingImports reportMissingModuleSource reportMissingTypeStubs",
)
