"""Values as the code that a person would type for them."""

from __future__ import annotations

import collections
import dataclasses
import datetime
import decimal
import enum
import fractions
import inspect
import math
import pathlib
import re
import uuid
from typing import Any

from .names import Names

LONGEST = 400
_MOST_ITEMS, _DEEPEST = 40, 6
_ADDRESS = re.compile(r" at 0x[0-9a-f]{4}|Mock[^>]* id=")
_BY_TEXT = (decimal.Decimal, uuid.UUID)


class _NoLiteral(Exception):
    pass


def literal(value: Any, names: Names, scope: dict[str, Any] | None = None) -> str | None:
    """Only one that gives an equal value again. `scope` has variables that may stand for objects with no literal."""
    try:
        text = _Writer(names, scope or {}).write(value, 0)
        if len(text) > LONGEST or _ADDRESS.search(text):
            return None
        if type(value) in (str, int, bool, bytes, type(None)):
            return text
        return text if (eval(text, {**names.values, **(scope or {})}) == value) is True else None
    except Exception:
        return None


class _Writer:
    def __init__(self, names: Names, scope: dict[str, Any]) -> None:
        self._names, self._scope = names, scope

    def write(self, value: Any, depth: int) -> str:
        kind = type(value)
        if value is None or kind in (bool, int, str, bytes, complex, range, slice, bytearray):
            return repr(value)
        if kind is float:
            return repr(value) if math.isfinite(value) else f"float('{value}')"
        if depth > _DEEPEST:
            raise _NoLiteral
        if isinstance(value, enum.Enum) and value.name in kind.__members__:
            return f"{self._name(kind)}.{value.name}"
        if inspect.isclass(value) or inspect.isfunction(value) or inspect.isbuiltin(value):
            return self._name(value)
        if kind not in (list, tuple, dict, set) and (variable := self._variable_for(value)):
            return variable
        return self._container(value, depth + 1) or self._time(value) or self._object(value, depth + 1)

    def _variable_for(self, value: Any) -> str:
        return next((name for name, each in self._scope.items() if each is value), "")

    def _container(self, value: Any, depth: int) -> str:
        kind = type(value)
        if not issubclass(kind, (list, tuple, dict, set, frozenset, collections.deque)):
            return ""
        if len(value) > _MOST_ITEMS:
            raise _NoLiteral
        if isinstance(value, dict):
            return "{" + ", ".join(f"{self.write(k, depth)}: {self.write(v, depth)}" for k, v in value.items()) + "}"
        items = [self.write(item, depth) for item in value]
        if isinstance(value, (set, frozenset)):
            return "{" + ", ".join(sorted(items)) + "}" if items else "set()"
        if isinstance(value, tuple):
            if hasattr(value, "_fields") and (name := self._names.refer(kind)) and not name.startswith("_"):
                return f"{name}({', '.join(map('{}={}'.format, value._fields, items))})"
            return f"({', '.join(items)}{',' * (len(items) == 1)})"
        listed = f"[{', '.join(items)}]"
        return listed if isinstance(value, list) else f"{self._name(kind)}({listed})"

    def _time(self, value: Any) -> str:
        if type(value) is datetime.timezone:
            zone = self._names.usual("timezone")
            return f"{zone}.utc" if value is datetime.timezone.utc else f"{zone}({self._time(value.utcoffset(None))})"
        if type(value) is datetime.timedelta:
            sign, size = ("-", -value) if value.days < 0 else ("", value)
            hours, rest = divmod(size.seconds, 3600)
            parts = zip(
                "days hours minutes seconds microseconds".split(),
                (size.days, hours, *divmod(rest, 60), size.microseconds),
            )
            return f"{sign}{self._name(type(value))}({', '.join(f'{k}={v}' for k, v in parts if v) or 0})"
        if type(value) not in (datetime.date, datetime.datetime, datetime.time):
            return ""
        units = "year month day hour minute second microsecond".split()
        numbers = [getattr(value, unit) for unit in units if hasattr(value, unit)]
        while len(numbers) > 2 and not numbers[-1]:
            numbers.pop()
        zone = f", tzinfo={self.write(value.tzinfo, 1)}" if getattr(value, "tzinfo", None) else ""
        return f"{self._name(type(value))}({', '.join(map(str, numbers))}{zone})"

    def _object(self, value: Any, depth: int) -> str:
        kind: Any = type(value)
        if kind in _BY_TEXT:
            return f"{self._name(kind)}({str(value)!r})"
        if kind is fractions.Fraction:
            return f"{self._name(kind)}({value.numerator}, {value.denominator})"
        if issubclass(kind, pathlib.Path):
            return self._path(value)
        if dataclasses.is_dataclass(kind):
            given = [each.name for each in dataclasses.fields(value) if each.init and not _is_default(each, value)]
            return f"{self._name(kind)}({', '.join(f'{n}={self.write(getattr(value, n), depth)}' for n in given)})"
        for plain in (str, int, float, bytes):
            if issubclass(kind, plain):
                return plain.__repr__(value)
        if (text := repr(value)).startswith(f"{kind.__name__}(") and kind.__eq__ is not object.__eq__:
            return self._name(kind) + text[len(kind.__name__) :]
        raise _NoLiteral

    def _path(self, value: pathlib.Path) -> str:
        if (folder := self._scope.get("tmp_path")) and folder in value.parents:
            return f"tmp_path / {value.relative_to(folder).as_posix()!r}"
        return f"{self._names.usual('Path')}({value.as_posix()!r})"

    def _name(self, value: Any) -> str:
        if (name := self._names.refer(value)) is None:
            raise _NoLiteral
        return name


def _is_default(field: dataclasses.Field[Any], owner: Any) -> bool:
    value = getattr(owner, field.name)
    if field.default_factory in (list, dict, set):
        return not value
    return type(value) is type(field.default) and (value == field.default) is True
