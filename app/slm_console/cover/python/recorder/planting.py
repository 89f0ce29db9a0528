"""Planting a bug in the loaded subject, for a moment."""

from __future__ import annotations
import __future__

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FunctionType
from typing import Any

from .execution import Executor
from .messages import PlantedBug
from .targets import Target


class Planter:
    def __init__(self, executor: Executor, text: str) -> None:
        self._executor, self._text = executor, text
        self._file = str(executor.names.module.__file__)
        self._starts = [0]
        for line in text.split("\n"):
            self._starts.append(self._starts[-1] + len(line) + 1)
        self._functions: dict[tuple[int, str], list[FunctionType]] = {}
        for each in gc.get_objects():
            if type(each) is FunctionType and each.__code__.co_filename == self._file:
                self._functions.setdefault((each.__code__.co_firstlineno, each.__code__.co_name), []).append(each)

    def is_in_a_body(self, bug: PlantedBug) -> bool:
        target = self._executor.targets.by_line.get(bug.line)
        return target is not None and bug.line >= target.node.body[0].lineno

    @contextmanager
    def planted(self, bug: PlantedBug) -> Iterator[None]:
        """Raises an Exception if the subject does not load with it."""
        with self._in_function(bug) if self.is_in_a_body(bug) else self._in_module(bug):
            yield

    @contextmanager
    def _in_function(self, bug: PlantedBug) -> Iterator[None]:
        """Only that function is compiled, so that a long file costs no more for each bug."""
        target = self._executor.targets.by_line[bug.line]
        swapped: list[tuple[FunctionType, CodeType]] = []
        try:
            for code in _nested(self._compiled(target, bug)):
                for function in self._functions.get((code.co_firstlineno, code.co_name), ()):
                    if function.__code__.co_freevars == code.co_freevars:
                        swapped.append((function, function.__code__))
                        function.__code__ = code
            yield
        finally:
            for function, code in reversed(swapped):
                function.__code__ = code

    def _compiled(self, target: Target, bug: PlantedBug) -> CodeType:
        first, last = self._starts[target.lines[0] - 1], self._starts[target.lines[-1]]
        body = self._text[first : bug.start] + bug.replacement + self._text[bug.end : last]
        opening = f"class {target.owner.__name__}:\n" if target.owner else "if True:\n" * bool(target.node.col_offset)
        source = "\n" * (target.lines[0] - 1 - bool(opening)) + opening + body
        code: CodeType = compile(source, self._file, "exec", __future__.annotations.compiler_flag, dont_inherit=True)
        return code

    @contextmanager
    def _in_module(self, bug: PlantedBug) -> Iterator[None]:
        executor, names = self._executor, self._executor.names
        scope = vars(names.module)
        saved, values, state = dict(scope), dict(names.values), executor.state
        executor.state = None
        try:
            names.values["__load__"] = lambda: self._load(bug, scope)
            if fault := executor.run(("__load__()",)).fault:
                raise ImportError(fault)
            names.values |= {name: scope[name] for name in values if name in scope and saved.get(name) is values[name]}
            yield
        finally:
            scope.clear()
            scope |= saved
            names.values |= values
            executor.state = state
            if state:
                state.restore()

    def _load(self, bug: PlantedBug, scope: dict[str, Any]) -> None:
        sys.settrace(None)
        text = self._text[: bug.start] + bug.replacement + self._text[bug.end :]
        exec(compile(text, self._file, "exec", dont_inherit=True), scope)


def _nested(code: CodeType) -> Iterator[CodeType]:
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield each
            yield from _nested(each)
