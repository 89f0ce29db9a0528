"""The recorder's start: import the subject, then search or replay in a child process."""

from __future__ import annotations

import importlib
import json
import logging
import os
import signal
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from types import ModuleType
from typing import Any

from .execution import Executor, said
from .fixtures import Fixtures
from .messages import Check, Dispute, Findings, PlantedBug, Record, Request, Script
from .names import Names
from .replay import failing_checks, move_clock
from .restraint import Restraint
from .targets import Targets
from .watchdog import Pulse, supervised

_IMPORT_SECONDS = 60


def main(folder: str, number: str) -> None:
    """Number 0 is the search, and any other a replay. No thread of the subject's keeps the process alive."""
    request = _request(json.loads(Path(folder, "request.json").read_text("utf-8")))
    os._exit(_serve(request, int(number), Path(folder, f"findings-{number}.json")))


def _serve(request: Request, replay: int, findings_file: Path) -> int:
    sys.argv[:], sys.path[:] = ["test"], request.search_path
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def report(findings: Findings) -> None:
        findings_file.write_text(json.dumps(asdict(findings)), "utf-8")

    if replay:
        with suppress(Exception):
            move_clock(replay)
    restraint, pulse = Restraint(), Pulse()
    report(Findings(unimportable=f"its import ended the process, or took more than {_IMPORT_SECONDS} s"))
    try:
        signal.alarm(_IMPORT_SECONDS)
        module, root = _imported(request)
    except BaseException as error:
        report(Findings(unimportable=said(error)))
        return 0
    names, fixtures = Names(module, request.imports), Fixtures(request.fixtures, request.is_pytest)
    signal.alarm(0)
    findings_file.unlink()
    logging.raiseExceptions = False

    def work() -> None:
        restraint.limit()
        executor = Executor(names, Targets(module, request.text), fixtures, restraint, pulse)
        executor.checks_types = request.checks_types
        if replay:
            findings = Findings(failing=failing_checks(executor, request.records, replay))
        elif request.polishes:
            from .polishing import Polisher

            findings = Findings(records=Polisher(executor, request).run())
        else:
            from .search import Search

            findings = Search(executor, request).run()
        findings.needs_root, findings.imports = bool(root), names.imports
        findings.fixtures = {name: kind.__name__ for name, kind in fixtures.types.items()}
        report(findings)

    if fault := supervised(work, pulse):
        print(f"A call {fault}, again and again." * (fault != "failed"), file=sys.stderr)
    return int(bool(fault))


def _imported(request: Request) -> tuple[ModuleType, str]:
    """The project's own file, and not an installed copy of it."""
    usual, package = list(sys.path), request.module.partition(".")[0]
    for root in ["", request.import_root]:
        sys.path[:] = [os.path.abspath(root), *usual] if root else usual
        try:
            module = importlib.import_module(request.module)
            if module.__file__ and os.path.samefile(module.__file__, request.path):
                return module, root
            error: Exception = ImportError(f"the name {request.module} stands for another module")
        except ModuleNotFoundError as missing:
            error = missing
        for name in [name for name in sys.modules if name.partition(".")[0] == package]:
            del sys.modules[name]
    raise error


def _request(fields: dict[str, Any]) -> Request:
    def arcs(pairs: list[Any]) -> list[Any]:
        return list(map(tuple, pairs))

    request = Request(**fields)
    request.wanted = arcs(fields["wanted"])
    request.scripts = [Script(**each) for each in fields["scripts"]]
    request.bugs = [PlantedBug(**each) for each in fields["bugs"]]
    request.disputed = [Dispute(**each | {"arcs": arcs(each["arcs"])}) for each in fields["disputed"]]
    request.records = [Record(**each) for each in fields["records"]]
    for record, each in zip(request.records, fields["records"]):
        record.case, record.base, record.arcs = tuple(record.case), tuple(record.base), arcs(record.arcs)
        record.setup_arcs = arcs(record.setup_arcs)
        record.checks = [Check(**check) for check in each["checks"]]
    return request
