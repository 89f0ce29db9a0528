"""The program inside the sandbox: it limits itself, runs pytest and reports. It is run by path, never imported."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any


class Tally:
    def __init__(self) -> None:
        self.collected = self.passed = self.failed = 0
        self.problems: list[str] = []

    def pytest_collection_finish(self, session: Any) -> None:
        self.collected = len(session.items)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call":
            self.passed += report.passed
            self.failed += report.failed

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        error = call.excinfo.value
        if call.when == "collect":
            error = error.__cause__ or error
        self._note(node.name, error)

    def pytest_internalerror(self, excinfo: Any) -> None:
        self._note("on import", excinfo.value)

    def pytest_keyboard_interrupt(self) -> None:
        self.problems.append("the run was cut short")

    def _note(self, where: str, error: BaseException) -> None:
        said = str(error).partition("\n")[0]
        self.problems.append(f"{where}: {type(error).__name__}: {said}"[:300])


def _limit_self(limits: dict[str, int]) -> None:
    """The runner outside enforces the same limits on every system; these only act sooner."""
    if sys.platform != "win32":
        import resource

        for name, value in limits.items():
            with suppress(ValueError, OSError):
                resource.setrlimit(getattr(resource, name), (value, value))


def main() -> None:
    order = json.loads(Path(sys.argv[1]).read_bytes())
    _limit_self(order["limits"])
    sys.path += order["libraries"]
    import pytest

    sys.path.insert(0, str(Path.cwd()))
    tally = Tally()
    options = ["-qs", "--tb=no", "--noconftest", "-p", "no:cacheprovider", "-c", order["config"], "--rootdir=."]
    status = pytest.main([*options, f"./{order['test_file']}"], plugins=[tally])
    sys.stdout.flush()
    draft = Path(order["report"] + ".draft")
    draft.write_text(json.dumps({**vars(tally), "clean": status == pytest.ExitCode.OK}), encoding="utf-8")
    draft.replace(order["report"])
    # A thread that the code left running would keep Python from ending.
    os._exit(0)


if __name__ == "__main__":
    main()
