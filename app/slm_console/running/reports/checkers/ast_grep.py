from collections.abc import Iterator

from slm_console.running.reports.checkers.checker import Checker, Diagnostic, Edit, Printed


def _read(printed: Printed) -> Iterator[Diagnostic]:
    for record in printed.records:
        match record:
            case {"file": str(path), "text": str(text), "range": {"start": first, "end": last, "byteOffset": offsets}}:
                start, end = ((each["line"] + 1, each["column"] + 1) for each in (first, last))
                is_offered = "replacement" in record and record.get("replacementOffsets") == offsets
                edits = (Edit(start, end, record["replacement"]),) if is_offered else ()
                message, code = record.get("message") or text.partition("\n")[0], record.get("ruleId", "")
                yield Diagnostic(path, start[0], message, code, end[0], edits=edits, is_match=not record.get("message"))


AST_GREP = Checker(
    "ast-grep",
    r"(?:ast-grep|sg)(?:\s+(?:run|scan))?",
    _read,
    flags="--json=stream",
    settings="sgconfig.yml",
    is_search=True,
)
