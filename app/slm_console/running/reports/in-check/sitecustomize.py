"""Python runs this at its start. It hooks pytest and unittest if they are imported, and else does nothing."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec

_HERE = os.path.dirname(__file__)


class _Watcher:
    def find_spec(self, name: str, path: list[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name == "_pytest.config":
            options = os.environ.get("PYTEST_ADDOPTS", "")
            os.environ["PYTEST_ADDOPTS"] = options.replace(os.environ.get("SLM_SPARE_REPORT", ""), "")
            # A pytest that one of the project's tests starts is that test's own affair.
            if not os.environ.get("PYTEST_CURRENT_TEST"):
                os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, ["slm_pytest", os.environ.get("PYTEST_PLUGINS")]))
        elif name == "unittest.main" and not os.environ.get("PYTEST_CURRENT_TEST"):
            __import__("slm_unittest")
        return None


def _run_the_hidden_one() -> None:
    spec = PathFinder.find_spec("sitecustomize", [each for each in sys.path if each != _HERE])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


sys.meta_path.insert(0, _Watcher())  # type: ignore[arg-type]
_run_the_hidden_one()
