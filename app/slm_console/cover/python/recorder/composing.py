"""Whole cases: a first call of a function, and the next step for a result that is a function or a context manager."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable
from random import Random

from .execution import Executor, Trial
from .inventing import Draft, Inventor
from .messages import Case
from .observing import gauges_of
from .syntax import bound_names, is_expression, snake_case
from .targets import Target, parameters_of

_SIGNS = dict(
    zip(
        "add sub mul truediv floordiv mod pow and or xor matmul lshift rshift".split(),
        "+ - * / // % ** & | ^ @ << >>".split(),
    )
)
_FORMS = {
    **{name: f"{name}({{0}})" for name in "len repr str bool int float abs reversed next bytes round".split()},
    **{name: f"{{0}} {sign} {{1}}" for name, sign in _SIGNS.items()},
    **{f"r{name}": f"{{1}} {sign} {{0}}" for name, sign in _SIGNS.items()},
    **{f"i{name}": f"{{0}} {sign}= {{1}}" for name, sign in _SIGNS.items()},
    **{name: f"{{0}} {sign} {{1}}" for name, sign in zip("eq ne lt le gt ge".split(), "== != < <= > >=".split())},
    **dict.fromkeys(("enter", "exit"), "with {0} as value:\n    pass"),
    **dict.fromkeys(("aenter", "aexit"), "entered({0})"),
    **dict.fromkeys(("aiter", "anext"), "collected({0})"),
    **dict.fromkeys(("getitem", "missing"), "{0}[{1}]"),
    "iter": "iter({0})",
    "hash": "len({{{0}, {0}}})",
    "neg": "-{0}",
    "pos": "+{0}",
    "invert": "~{0}",
    "contains": "{1} in {0}",
    "setitem": "{0}[{1}] = {2}",
    "delitem": "del {0}[{1}]",
    "format": "format({0}, {1})",
    "getattr": "{0}.name",
    "setattr": "{0}.name = {2}",
    "delattr": "del {0}.name",
}


class Composer:
    def __init__(self, executor: Executor, inventor: Inventor, random: Random) -> None:
        self._names, self._fixtures = executor.names, executor.fixtures
        self._inventor, self._random = inventor, random
        self._scenes: dict[type, list[tuple[Case, str]]] = {}
        """Statements that leave an instance of the class in a variable."""

    def learn(self, trial: Trial) -> None:
        """From a case that worked."""
        if trial.error is not None:
            return
        if not trial.case[1:] and is_expression(trial.case[0]) and type(trial.value).__module__ != "builtins":
            self._inventor.learn_maker(type(trial.value), trial.case[0])
        for name in trial.variables if len(trial.case) < 8 else ():
            for kind in type(trial.scope.get(name)).__mro__[:-1]:
                if len(scenes := self._scenes.setdefault(kind, [])) < 40:
                    scenes.append((trial.case, name))

    def first_call(self, draft: Draft) -> Case:
        target, inventor = draft.target, self._inventor
        if target.is_constructor:
            act = inventor.instance(target.owner, draft, 0)
        elif target.node.name in ("__get__", "__set__") and target.owner:
            descriptor = inventor.instance(target.owner, draft, 0)
            draft.setup += [f"class Holder:\n    field = {descriptor}", "holder = Holder()"]
            act = (
                self._random.choice(("holder.field", "Holder.field"))
                if "get" in target.node.name
                else "holder.field = 1"
            )
        elif target.needs_instance:
            act = self.call_on(self._receiver(draft), target, draft)
        else:
            act = f"{self._names.own(target.name)}({inventor.arguments(target.parameters, target, draft, 0)})"
        return (*draft.setup, act)

    def call_on(self, receiver: str, target: Target, draft: Draft) -> str:
        name, inventor = target.node.name, self._inventor
        if target.name.endswith(".deleter"):
            return f"del {receiver}.{name}"
        form = f"{{0}}.{name} = {{1}}" if target.name.endswith(".setter") else None
        if name.startswith("__") and name.endswith("__"):
            form = _FORMS.get(name[2:-2])
        if form:
            self._names.resolve(form.partition("(")[0] if form.startswith(("entered", "collected")) else "len")
            values = [inventor.value(each, target, draft) for each in target.parameters[: form.count("{") - 1]]
            values += [
                inventor.value(each, target, draft) for each in target.parameters[len(values) : 2] if "{2}" in form
            ]
            return form.format(receiver, *(f"({value})" for value in values), "1", "1")
        if target.is_property:
            return f"{receiver}.{name}"
        method = receiver if name == "__call__" else f"{receiver}.{name}"
        return f"{method}({inventor.arguments(target.parameters, target, draft, 0)})"

    def _receiver(self, draft: Draft) -> str:
        kind, random = draft.target.owner, self._random
        fixtures = [name for name, each in self._fixtures.types.items() if kind in each.__mro__]
        if fixtures and random.random() < 0.5:
            return random.choice(fixtures)
        if (scenes := self._scenes.get(kind)) and random.random() < 0.6:
            statements, name = random.choice(scenes)
            keeps_last = random.random() < 0.7 or name in bound_names(statements[-1:])
            draft.setup += statements if keeps_last else statements[:-1]
            return name
        name = snake_case(kind.__name__)
        short = name.rpartition("_")[2]
        is_clear = len(short) > 2 and not self._names.is_taken(short)
        return self._inventor.variable(short if is_clear else name, self._inventor.instance(kind, draft, 0), draft)

    def next_step(self, trial: Trial, draft: Draft) -> Case | None:
        """A decorator and a context manager do their work only once their result is used."""
        value, act = trial.value, trial.case[-1]
        draft.setup += trial.case[:-1]
        if type(value).__module__ == "contextlib" and hasattr(value, "__enter__"):
            return (*draft.setup, f"with {act} as value:\n    pass")
        if not (inspect.isfunction(value) or type(value).__module__ == "functools") or act.isidentifier():
            return None
        if gauges_of(value):
            return None
        parameters = parameters_of(value, follow_wrapped=False)
        nested = [
            node for node in ast.walk(draft.target.node) if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
        ]
        own = next((node for node in nested[1:] if node.name == getattr(value, "__name__", "")), None)
        arguments = self._inventor.arguments(parameters, draft.target, draft, 0)
        if not own and len(parameters) == 1 and self._random.random() < 0.7:
            # A helper made it, so its use of the parameter is unknown. Most such functions are decorators.
            return (*draft.setup, f"{act}({self._inventor.of_type(Callable, 'function', draft, 0)})")
        if own and any(each is not own and each in nested for each in ast.walk(own)):
            return (*draft.setup, f"{act}({arguments})")
        function = self._inventor.variable("function" if own else "wrapped", act, draft)
        return (*draft.setup, f"{function}({arguments})")
