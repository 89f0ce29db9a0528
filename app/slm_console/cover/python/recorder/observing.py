"""From a case to its checks: the result, the state that changed, the calls on fakes. And whether they still hold."""

from __future__ import annotations

import ast
import dis
import inspect
import io
import math
import pathlib
import re
from collections.abc import Iterator, Mapping, Sized
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter
from typing import Any
from unittest.mock import NonCallableMock

from .execution import Executor, Trial
from .literals import literal
from .messages import RESULT, Case, Check, Record
from .syntax import is_expression, last_name

_MOST_OF_AN_OBJECT, _MOST_CHECKS, _MOST_CALLS = 6, 8, 4
_PLAIN_START = re.compile(r"[ -~]{0,60}")
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}|id='\d+'")
_SCALARS = (type(None), bool, int, float, str, bytes)


class Observer:
    def __init__(self, executor: Executor) -> None:
        self._executor, self._names = executor, executor.names

    def record(self, base: Case, cost: float) -> Record | None:
        """None if the case makes no test, or there is nothing to check."""
        checks: dict[str, list[Check]] = {"before": [], "inside": [], "after": []}
        calls: dict[str, int] = {}

        def note_state(trial: Trial, when: str) -> None:
            checks[when] = self._state(trial)

        def note_outcome(trial: Trial, when: str) -> None:
            if when == "before":
                calls.update({name: len(fake.mock_calls) for name, fake in _fakes(trial)})
            elif when == "inside":
                note_state(trial, when)
            else:
                checks["outcome"] = [*self._outcome(trial), *self._calls_on_fakes(trial, calls)]
                note_state(trial, when)

        # In a run of its own, since looking at an object may change it.
        self._executor.run(base, lambda trial, when: note_state(trial, when) if when == "before" else None)
        trial = self._executor.run(base, note_outcome)
        if trial.fault or trial.target is None:
            return None
        inside = [replace(each, inside=True) for each in checks["inside"] if each not in checks["before"]]
        changed = [each for each in checks["after"] if each not in (checks["inside"] or checks["before"])]
        found = [*inside[:_MOST_CHECKS], *checks["outcome"], *changed[:_MOST_CHECKS]]
        gave_none = is_expression(base[-1]) and trial.error is None and trial.value is None
        if gave_none and trial.target.gives_value:
            found.insert(0, Check("is", RESULT, "None"))
        elif trial.target.is_constructor and found[1:] and found[0].kind == "instance":
            del found[0]
        # That nothing changes is behaviour too.
        found = found or checks["after"][:2] or [Check("is", RESULT, "None")] * gave_none
        return self._confirmed(Record(trial.target.name, trial.case, found, [], cost, base))

    def _confirmed(self, record: Record) -> Record | None:
        for _ in range(2):
            failing, trial = self.failing(record)
            if -1 in failing or not record.checks:
                return None
            if not failing:
                is_weak = all(each.kind == "instance" or each.expected == "None" for each in record.checks)
                record.arcs, record.cost = sorted(trial.arcs), record.cost + is_weak + len(record.checks) / 20
                record.setup_arcs = sorted(trial.setup_arcs)
                return record
            record.checks = [check for number, check in enumerate(record.checks) if number not in failing]
        return None

    def failing(self, record: Record) -> tuple[list[int], Trial]:
        """The numbers of the checks that do not hold; -1 if the test would break."""
        failed: list[int] = []

        def check(trial: Trial, when: str) -> None:
            for number, each in enumerate(record.checks):
                if when == ("inside" if each.inside else "after") and not _holds(each, trial):
                    failed.append(-1 if each.kind == "raises" else number)

        trial = self._executor.run(record.case, check)
        is_surprise = trial.error is not None and not any(each.kind == "raises" for each in record.checks)
        return failed + [-1] * bool(trial.fault or is_surprise or trial.case != record.case), trial

    def _outcome(self, trial: Trial) -> Iterator[Check]:
        if trial.error is not None:
            yield Check("raises", "", self._nearest_name(type(trial.error)))
            if trial.is_own_error and (pattern := _pattern_for(str(trial.error))):
                yield Check("says", "", repr(pattern))
        elif trial.value is not None:
            yield from self._described(RESULT, trial.value, trial, 0)
        if trial.printed and (text := literal(trial.printed, self._names)):
            yield Check("prints", "", text)
        if trial.warned:
            yield Check("warns", "", self._nearest_name(trial.warned.category))
            if trial.error is None and (pattern := _pattern_for(str(trial.warned.message))) and self._is_own(trial):
                yield Check("says", "", repr(pattern))

    def _is_own(self, trial: Trial) -> bool:
        """The words of another library's warning may change with that library."""
        reach = trial.target.reach if trial.target else []
        return any(last_name(node) == "warn" for each in reach for node in ast.walk(each.node))

    def _nearest_name(self, kind: type) -> str:
        return next(filter(None, map(self._names.refer, kind.__mro__)))

    def _state(self, trial: Trial) -> list[Check]:
        named = [(name, trial.scope[name]) for name in trial.variables if name in trial.scope]
        for name, fake in _fakes(trial):
            named += [
                (f"{name}.{key}", each) for key, each in vars(fake).items() if key[0] != "_" and key != "method_calls"
            ]
        return [
            check
            for name, value in named
            if not (isinstance(value, NonCallableMock) or _is_function(value) or inspect.isclass(value))
            if value is not None or not trial.case[-1].endswith(f" as {name}:\n    pass")
            for check in self._described(name, value, trial, 0, is_variable=True)
        ]

    def _described(self, path: str, value: Any, trial: Trial, depth: int, is_variable: bool = False) -> list[Check]:
        others = {name: trial.scope[name] for name in trial.variables if name in trial.scope and name != path}
        if isinstance(value, NonCallableMock):
            return [Check("is", path, name) for name in _ways_to(value, others)][:1]
        if type(value) is float and (math.isnan(value) or float(f"{value:.10g}") != value):
            return [Check("near", path, f"{value:.8g}") if value == value else Check("equals", f"str({path})", "'nan'")]
        is_own = is_variable and type(value).__module__ not in ("builtins", "collections")
        if not is_own and (text := literal(value, self._names, others)):
            is_same = value is None or type(value) is bool or inspect.isclass(value)
            is_same |= text in others and value.__class__.__eq__ is object.__eq__
            return [Check("is" if is_same else "equals", path, text)]
        if depth > 2 or (_is_function(value) and not gauges_of(value)):
            return []
        checks: list[Check] = []
        for part in self._parts(path, value, depth):
            with suppress(Exception):
                if len(checks) < _MOST_OF_AN_OBJECT * (1 + is_variable):
                    checks += self._described(part, eval(part, trial.scope), trial, depth + 1)[:3]
        kind = None if depth or is_variable else self._names.refer(type(value))
        is_telling = kind and not kind.startswith("_") and type(value).__module__ != "builtins"
        return [Check("instance", path, kind), *checks] if kind and is_telling else checks

    def _parts(self, path: str, value: Any, depth: int) -> Iterator[str]:
        """Expressions that show what an object holds, through its public face alone."""
        if isinstance(value, (str, bytes)):
            yield from (f"len({path})", f"{path}[:40]", f"{path}[-40:]")
        elif type(value) in (list, tuple):
            yield from (f"len({path})", *(f"{path}[{at}]" for at in (0, -1)[: len(value)]))
        elif type(value) is dict:
            keys = [key for key in list(value)[:4] if type(key) in _SCALARS]
            yield from (f"len({path})", *(f"{path}[{key!r}]" for key in keys))
        elif isinstance(value, (io.StringIO, io.BytesIO)):
            yield f"{path}.getvalue()"
        elif isinstance(value, pathlib.Path):
            yield f"{path}.read_text()" if value.is_file() else f"sorted(p.name for p in {path}.iterdir())"
        elif _is_function(value):
            yield from (f"{path}.{name}()" for name in gauges_of(value))
        elif isinstance(value, re.Match):
            yield f"{path}.group()"
        elif isinstance(value, re.Pattern):
            yield f"{path}.pattern"
        elif depth < 2 and not isinstance(value, (Iterator, pathlib.PurePath)):
            yield from self._parts_of_object(path, value)

    def _parts_of_object(self, path: str, value: Any) -> Iterator[str]:
        kind: Any = type(value)
        if isinstance(value, Sized):
            listing = "dict" if isinstance(value, Mapping) else "set" if isinstance(value, (set, frozenset)) else "list"
            yield f"{listing if hasattr(kind, '__iter__') else 'len'}({path})"
        has_text = kind.__str__ is not object.__str__
        if has_text:
            yield f"str({path})"
        fields = [*getattr(value, "__dict__", ()), *getattr(kind, "__slots__", ())]
        fields += [name for owner in kind.__mro__ for name, each in vars(owner).items() if isinstance(each, property)]
        public = [name for name in dict.fromkeys(fields) if not name.startswith("_")]
        yield from (f"{path}.{name}" for name in public)
        for target in self._executor.targets.all:
            if target.owner in kind.__mro__ and target.is_getter:
                yield f"{path}.{target.node.name}()"
        if not (public or has_text or isinstance(value, Sized)) and kind.__repr__ is not object.__repr__:
            yield f"repr({path})"

    def _calls_on_fakes(self, trial: Trial, earlier: Mapping[str, int]) -> Iterator[Check]:
        scope = {name: trial.scope[name] for name in trial.variables if name in trial.scope}
        for name, fake in _fakes(trial):
            calls = [call for call in fake.mock_calls[earlier.get(name, 0) :] if _is_telling(call, fake)]
            for path in list(dict.fromkeys(call[0] for call in calls))[:_MOST_CALLS]:
                method = f"{name}.{path}".rstrip(".")
                made = [self._arguments(call, scope) for call in fake.mock_calls if call[0] == path]
                if len(made) == 1 and made[0] is not None:
                    yield Check("called", f"{method}.assert_called_once_with({made[0]})")
                elif None in made or len(made) > _MOST_CALLS:
                    yield Check("equals", f"{method}.call_count", str(len(made)))
                else:
                    listed = ", ".join(f"{self._names.usual('call')}({each})" for each in made)
                    yield Check("equals", f"{method}.call_args_list", f"[{listed}]")

    def _arguments(self, call: Any, scope: dict[str, Any]) -> str | None:
        given = [*(("", value) for value in call[1]), *((f"{name}=", value) for name, value in call[2].items())]
        texts = [(lead, literal(value, self._names, scope)) for lead, value in given]
        if texts and all(text is None for _, text in texts):
            return None
        return ", ".join(lead + (text or self._names.usual("ANY")) for lead, text in texts)


def _pattern_for(message: str) -> str:
    """For the whole of a short message, and the start of a long one."""
    start = _ADDRESS.split(_PLAIN_START.findall(message)[0])[0].partition("<Mock")[0]
    start = start if message[len(start) : len(start) + 1] in ("", "\n") else start.rpartition(" ")[0]
    escaped = re.sub(r"[\\.^$*+?{}[\]|()]", r"\\\g<0>", start)
    return f"^{escaped}{'$' * (start == message)}" if len(start) > 2 else ""


def digest(trial: Trial) -> str:
    """Cheaper than the checks, and differs at least whenever they would."""
    values = [trial.error, trial.value, trial.printed, *(trial.scope.get(name) for name in trial.variables)]
    try:
        return _ADDRESS.sub("", _shape(values, 0))
    except Exception:
        return ""


def _shape(value: Any, depth: int) -> str:
    if type(value) in _SCALARS or depth > 4:
        return repr(value) if depth <= 4 else ""
    if isinstance(value, NonCallableMock):
        return repr([value.mock_calls, *(each for key, each in vars(value).items() if key[0] != "_")])
    if isinstance(value, (list, tuple, dict)):
        items = list(dict.items(value) if isinstance(value, dict) else value)[:50]
        return f"[{','.join(_shape(item, depth + 1) for item in items)}]"
    fields = None if callable(value) or isinstance(value, BaseException) else getattr(value, "__dict__", None)
    return _shape(fields, depth + 1) if fields else repr(value)


def _is_telling(call: Any, fake: Any) -> bool:
    """A question with no arguments, such as to a clock, shows in the result. So does a call on a fake's answer."""
    path, arguments, named = call
    if "__" in path or "(" in path:
        return False
    method = attrgetter(path)(fake) if path else fake
    return bool(arguments or named) or isinstance(method.return_value, NonCallableMock)


def gauges_of(value: Any) -> list[str]:
    """The functions that a decorator hangs on its result to tell of it, such as `cache_info`."""
    members = vars(value).items() if inspect.isfunction(value) else ()
    return [
        name
        for name, each in members
        if inspect.isfunction(each)
        and not name.startswith("_")
        and not each.__code__.co_argcount
        and _gives_value(each)
    ]


def _gives_value(function: Any) -> bool:
    steps = list(dis.get_instructions(function))
    returned = [steps[at - 1] for at, step in enumerate(steps) if step.opname == "RETURN_VALUE"]
    return any(step.opname != "LOAD_CONST" or step.argval is not None for step in returned)


def _is_function(value: Any) -> bool:
    return inspect.isfunction(value) or inspect.ismethod(value) or inspect.isbuiltin(value)


def _fakes(trial: Trial) -> list[tuple[str, Any]]:
    return [(name, value) for name in trial.variables if isinstance(value := trial.scope.get(name), NonCallableMock)]


def _ways_to(fake: Any, scope: Mapping[str, Any]) -> Iterator[str]:
    for name, value in scope.items():
        if isinstance(value, NonCallableMock):
            yield from (path for path, each in fake_parts(name, value) if each is fake)


def fake_parts(path: str, fake: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """A fake, and all that has been asked of it."""
    yield path, fake
    children = {name: each for name, each in fake._mock_children.items() if not name.startswith("_")}
    for name, child in {**children, "return_value": fake._mock_return_value}.items():
        if isinstance(child, NonCallableMock) and depth < 5:
            yield from fake_parts(f"{path}.{name}", child, depth + 1)


@lru_cache(maxsize=4096)
def _code(text: str) -> Any:
    return compile(text, "<check>", "eval", dont_inherit=True)


def _holds(check: Check, trial: Trial) -> bool:
    try:
        actual, expected = (eval(_code(text or "None"), trial.scope) for text in (check.actual, check.expected))
        return bool(_RULES[check.kind](actual, expected, trial))
    except Exception:
        return False


_RULES: dict[str, Any] = {
    "equals": lambda actual, expected, trial: actual == expected,
    "is": lambda actual, expected, trial: actual is expected,
    "near": lambda actual, expected, trial: math.isclose(actual, expected, rel_tol=1e-6, abs_tol=1e-12),
    "instance": lambda actual, expected, trial: isinstance(actual, expected),
    "called": lambda actual, expected, trial: True,
    "raises": lambda actual, expected, trial: isinstance(trial.error, expected),
    "says": lambda actual, expected, trial: re.search(expected, str(trial.error or trial.warned.message)),
    "prints": lambda actual, expected, trial: trial.printed == expected,
    "warns": lambda actual, expected, trial: trial.warned and issubclass(trial.warned.category, expected),
}
