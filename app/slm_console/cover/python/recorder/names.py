"""The names that a case may use, each with one meaning and one import for the whole test file."""

from __future__ import annotations

import builtins
import importlib
import inspect
import sys
from contextlib import suppress
from types import ModuleType
from typing import Any

_USUAL = {
    "unittest.mock": "Mock MagicMock AsyncMock ANY call patch",
    "datetime": "date datetime timedelta timezone",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "pathlib": "Path",
    "io": "StringIO BytesIO",
    "itertools": "islice",
    "collections": "OrderedDict defaultdict Counter deque namedtuple",
    "types": "SimpleNamespace",
    "uuid": "UUID",
}
_HOMES = {name: module for module, names in _USUAL.items() for name in names.split()}
_MODULES = "asyncio collections contextlib functools io itertools json math operator os re string sys time".split()
COLLECTED = "async def collected(items):\n    return [item async for item in items]"
ENTERED = "async def entered(context):\n    async with context as value:\n        return value"


class Names:
    def __init__(self, module: ModuleType, settled: dict[str, str]) -> None:
        self.module = module
        self.values: dict[str, Any] = {
            "__name__": sys.modules.setdefault("test_case", ModuleType("test_case")).__name__
        }
        self.imports: dict[str, str] = {}
        self._referred: dict[int, tuple[Any, str | None]] = {}
        for name, statement in settled.items():
            with suppress(Exception):
                self._bind(name, statement)

    def resolve(self, name: str) -> bool:
        """Gives a name the meaning that it has in the subject, else in its package, else in the standard library."""
        if name in self.values:
            return True
        statement = self._from_subject(name)
        if statement is None and hasattr(builtins, name):
            return True
        if statement is None:
            statement = self._from_elsewhere(name)
        with suppress(Exception):
            if statement:
                self._bind(name, statement)
        return name in self.values

    def refer(self, value: Any) -> str | None:
        """An expression for a class, function or module; None if a test could not import it."""
        if id(value) not in self._referred:
            self._referred[id(value)] = value, self._expression_for(value)
        return self._referred[id(value)][1]

    def usual(self, name: str) -> str:
        module = importlib.import_module(_HOMES.get(name, name))
        return self.refer(getattr(module, name) if name in _HOMES else module) or name

    def own(self, name: str) -> str:
        self.resolve(name.partition(".")[0])
        return name

    def is_taken(self, name: str) -> bool:
        return name in self.values or name in vars(self.module) or name in _MODULES or hasattr(builtins, name)

    def adopt(self, name: str, statement: str) -> None:
        """For a name that has no meaning yet, from an import that a script has."""
        if name not in self.values and name not in vars(self.module):
            with suppress(Exception):
                self._bind(name, statement)

    def _bind(self, name: str, statement: str) -> None:
        scope: dict[str, Any] = {}
        exec(statement, scope)
        self.values[name], self.imports[name] = scope[name], statement

    def _from_subject(self, name: str) -> str | None:
        if name not in vars(self.module) or name.startswith("__"):
            return None
        value = vars(self.module)[name]
        if inspect.ismodule(value):
            return f"import {value.__name__}" + f" as {name}" * (value.__name__ != name)
        home = _home_of(value, name) if callable(value) else None
        return f"from {home or self.module.__name__} import {name}"

    def _from_elsewhere(self, name: str) -> str | None:
        package = self.module.__name__.partition(".")[0]
        if name in ("collected", "entered"):
            return COLLECTED if name == "collected" else ENTERED
        if name == package:
            return f"import {self.module.__name__}"
        if name == self.module.__name__.rpartition(".")[2]:
            return f"from {self.module.__name__.rpartition('.')[0]} import {name}"
        for dotted, module in sorted(sys.modules.items()):
            value = vars(module).get(name) if module and dotted.partition(".")[0] == package else None
            if callable(value) and getattr(value, "__module__", None) == dotted:
                return f"from {_home_of(value, name) or dotted} import {name}"
        if name in _HOMES:
            return f"from {_HOMES[name]} import {name}"
        return f"import {name}" if name in _MODULES else None

    def _expression_for(self, value: Any) -> str | None:
        if inspect.ismodule(value):
            return self._module_expression(value)
        name, dot, rest = str(getattr(value, "__qualname__", "<")).partition(".")
        if "<" in name + rest:
            return None
        if getattr(builtins, name, None) is value and name not in vars(self.module):
            return name
        top = getattr(sys.modules.get(getattr(value, "__module__", None) or ""), name, None)
        if top is None or (not rest and top is not value) or not (home := _home_of(top, name)):
            return None
        if name not in self.values and vars(self.module).get(name, top) is top:
            self._bind(name, f"from {home} import {name}")
        if self.values.get(name) is top:
            return name + dot + rest
        return (module := self.refer(sys.modules[home])) and f"{module}.{name}{dot}{rest}"

    def _module_expression(self, module: ModuleType) -> str | None:
        for name in (module.__name__.rpartition(".")[2], f"{module.__name__.replace('.', '_')}_module"):
            if name not in self.values and vars(self.module).get(name, module) is module:
                self._bind(name, f"import {module.__name__}" + f" as {name}" * (name != module.__name__))
            if self.values.get(name) is module:
                return name
        return None


def _home_of(value: Any, name: str) -> str | None:
    """Where it is defined; but for a private module, the nearest public one that gives it out."""
    defined = getattr(value, "__module__", None)
    if not isinstance(defined, str) or getattr(sys.modules.get(defined), name, None) is not value:
        return None
    parts = defined.split(".")
    nearer = [".".join(parts[:count]) for count in range(len(parts), 0, -1)]
    for dotted in [*nearer, defined.lstrip("_")]:
        is_public = not any(part.startswith("_") for part in dotted.split("."))
        if is_public and getattr(sys.modules.get(dotted), name, None) is value:
            return dotted
    return defined
