"""A check's `sitecustomize`: it leads editable installs to the copy. It runs in the project's Python, of any age."""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec


def _in_copy(path: str) -> str:
    places = os.environ.get("SLM_COPIES", "").split(os.pathsep)
    real = os.path.realpath(path) + os.sep
    own = (os.path.realpath(sys.base_prefix) + os.sep + "lib", *places[1::2])
    if os.sep + "site-packages" + os.sep in real or real.startswith(own):
        return path
    for index in range(1, len(places), 2):
        if real.startswith(places[index - 1] + os.sep):
            return places[index] + real[len(places[index - 1]) : -1]
    return path


def _redirect() -> None:
    sys.path[:] = [_in_copy(path) if path else path for path in sys.path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            # setuptools keeps tables of its own.
            mapping, namespaces = getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})
            mapping.update({package: _in_copy(path) for package, path in mapping.items()})
            namespaces.update({package: list(map(_in_copy, paths)) for package, paths in namespaces.items()})
    for finder in sys.meta_path:
        # So does `editables`, which hatchling and PDM use.
        table = getattr(finder, "_redirections", {})
        table.update({package: _in_copy(path) for package, path in table.items()})


def _run_the_one_that_this_hides() -> None:
    here = os.path.dirname(__file__)  # noqa: PTH120
    spec = PathFinder.find_spec("sitecustomize", sys.path[sys.path.index(here) + 1 :] if here in sys.path else [])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ in ("sitecustomize", "hook"):
    _redirect()
if __name__ == "sitecustomize":
    _run_the_one_that_this_hides()
