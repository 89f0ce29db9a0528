"""The project's own pytest fixtures, `tmp_path` and `monkeypatch`, for cases that run without pytest."""

from __future__ import annotations

import importlib.util
import inspect
import shutil
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from .clock import Patcher
from .messages import PATCHER


class Fixtures:
    def __init__(self, files: dict[str, list[str]], is_pytest: bool) -> None:
        self._built_in = ("tmp_path", PATCHER) if is_pytest else ("tmp_path",)
        self._functions: dict[str, Any] = {}
        self.types: dict[str, type] = {}
        """Of those that could be made."""
        for number, (path, names) in enumerate(files.items()):
            with suppress(Exception, SystemExit):
                module = _loaded(Path(path), number)
                self._functions |= {name: inspect.unwrap(getattr(module, name)) for name in names}
        for name in list(self._functions):
            with suppress(Exception), ExitStack() as stack:
                self.types[name] = self.make(name, {}, stack).__class__

    def has(self, name: str) -> bool:
        return name in self._built_in or name in self.types

    def make(self, name: str, made: dict[str, Any], stack: ExitStack) -> Any:
        if name in made:
            return made[name]
        if name == "tmp_path":
            value: Any = Path(tempfile.mkdtemp())
            stack.callback(shutil.rmtree, value, True)
        elif name == PATCHER:
            value = Patcher(stack)
        else:
            function = self._functions[name]
            value = function(*(self.make(each, made, stack) for each in inspect.signature(function).parameters))
            if inspect.isgeneratorfunction(function):
                stack.callback(next, value, None)
                value = next(value)
        made[name] = value
        return value


def _loaded(path: Path, number: int) -> Any:
    """As pytest does by default: below the first folder that is no package."""
    root = next(folder for folder in path.resolve().parents if not (folder / "__init__.py").exists())
    sys.path.append(str(root))
    package = path.resolve().parent.relative_to(root).parts
    spec: Any = importlib.util.spec_from_file_location(".".join([*package, f"fixtures_{number}"]), path)
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
