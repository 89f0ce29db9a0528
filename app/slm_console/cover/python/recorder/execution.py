"""Running one case, and what came of it."""

from __future__ import annotations

import ast
import asyncio
import dis
import inspect
import io
import itertools
import re
import sys
import warnings
from collections.abc import Callable, ItemsView, Iterator, KeysView, ValuesView
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any
from unittest.mock import NonCallableMock

from .clock import stoppers
from .fixtures import Fixtures
from .hints import conforms, scope_of
from .messages import PATCHER, RESULT, Arc, Case
from .names import Names
from .restraint import EATS_MEMORY, HANGS, Restraint, SharedState
from .syntax import bound_names, last_name
from .targets import Target, Targets
from .tracing import follow
from .watchdog import Pulse

_CASE_FILE, _PROBE = "<case>", "__probe__"
_MOST_LINES, _MOST_ITEMS, _FIRST_ITEMS = 6000, 40, 5
_MOST_PATTERNS, _COMPILES_A_PATTERN = 24, vars(re)["_compile"].__code__
_KINDS = {"int": "number", "float": "number", "builtin_function_or_method": "function"}
_RAISES = {dis.opmap[name] for name in ("RAISE_VARARGS", "RERAISE")}
Probe = Callable[["Trial", str], None]
"""Called `before` the last statement, `inside` it if it is a `with`, and `after` it, while all is still set up."""


@dataclass
class Trial:
    base: Case
    case: Case
    """With the result awaited or listed, as the test will have it."""
    scope: dict[str, Any] = field(default_factory=dict)
    arcs: set[Arc] = field(default_factory=set)
    """Of the last statement alone, since a test is about that."""
    setup_arcs: set[Arc] = field(default_factory=set)
    types: set[tuple[tuple[Target, str], str]] = field(default_factory=set)
    """Of what it gave for each parameter that has no annotation."""
    target: Target | None = None
    error: BaseException | None = None
    """One that the last statement raised on purpose."""
    is_own_error: bool = False
    """If not, its message is a library's, and may change with that library."""
    fault: str = ""
    """Why it makes no test."""
    printed: str = ""
    warned: warnings.WarningMessage | None = None
    variables: list[str] = field(default_factory=list)

    @property
    def value(self) -> Any:
        return self.scope.get(RESULT)


@dataclass(frozen=True)
class _Compiled:
    code: CodeType
    is_expression: bool
    names: tuple[str, ...]
    """Of what it calls and reads, the outermost first."""


class Executor:
    def __init__(self, names: Names, targets: Targets, fixtures: Fixtures, restraint: Restraint, pulse: Pulse) -> None:
        self.names, self.targets, self.fixtures, self.pulse = names, targets, fixtures, pulse
        self.checks_types = False
        self.on_call: Callable[[Target, FrameType], None] | None = None
        self.state: SharedState | None = SharedState(names.module)
        self._restraint, self._file = restraint, names.module.__file__
        self._package = names.module.__name__.partition(".")[0]
        self._entered: list[tuple[Target, bool]] = []
        self._steps, self._wrong_type = 0, ""
        self._arcs: set[Arc] = set()
        self._types: set[tuple[tuple[Target, str], str]] = set()
        self.patterns: dict[Target, dict[str, int]] = {}
        """The regular expressions that each function was seen to compile, and their flags."""
        self.stoppers = stoppers(targets, names) if fixtures.has(PATCHER) else {}

    def run(self, case: Case, probe: Probe | None = None) -> Trial:
        """A case that reads the clock is run again with the clock stopped, as its test will have it."""
        trial = self._tried(case, case, probe)
        read = sorted({line for _, line in (*trial.arcs, *trial.setup_arcs)} & self.stoppers.keys())
        lacking = [each for each in dict.fromkeys(map(self.stoppers.__getitem__, read)) if each not in case]
        return self._tried(case, (*lacking, *case), probe) if lacking else trial

    def _tried(self, base: Case, case: Case, probe: Probe | None) -> Trial:
        trial = Trial(base, case, dict(self.names.values))
        if fault := self.pulse.beat(case):
            trial.fault = fault
            return trial
        self._arcs, self._steps, self._wrong_type = trial.setup_arcs, 0, ""
        self._types = trial.types
        streams = sys.stdout, sys.stderr
        try:
            self._restraint.begin()
            try:
                with ExitStack() as stack:
                    self._run(trial, probe, stack)
            finally:
                sys.settrace(None)
                self._restraint.end()
        except BaseException as error:
            trial.fault = EATS_MEMORY if isinstance(error, MemoryError) else f"raises {said(error)}"
        sys.stdout, sys.stderr = streams
        trial.fault = self._restraint.reason or trial.fault
        if self.state and self.state.restore(self._restraint.has_moved):
            trial.fault = trial.fault or "changes state that all tests share"
        if self._wrong_type and (self.checks_types or trial.error is None):
            trial.fault = trial.fault or self._wrong_type
        return trial

    def _run(self, trial: Trial, probe: Probe | None, stack: ExitStack) -> None:
        scope, steps = trial.scope, [_compiled(statement) for statement in trial.case]
        made: dict[str, Any] = {}
        bound = bound_names(trial.case[:-1] if steps[-1].is_expression else trial.case)
        wanted = [name for step in steps for name in step.names if self.fixtures.has(name) and name not in bound]
        scope |= {name: self.fixtures.make(name, made, stack) for name in wanted}
        trial.variables = list(dict.fromkeys([*wanted, *bound]))

        def look(when: str) -> None:
            if probe:
                sys.settrace(None)
                probe(trial, when)
                sys.settrace(self._enter)

        scope[_PROBE] = lambda: None
        caught = stack.enter_context(warnings.catch_warnings(record=True))
        warnings.simplefilter("always")
        sys.stdout = sys.stderr = io.StringIO()
        sys.settrace(self._enter)
        for step in steps[:-1]:
            if inspect.iscoroutine(value := eval(step.code, scope)):
                value.close()
                raise TypeError("a coroutine was not awaited")
        look("before")
        scope[_PROBE] = lambda: look("inside")
        sys.stdout = output = io.StringIO()
        self._entered, self._arcs, already = [], trial.arcs, len(caught)
        self._act(trial, steps[-1])
        trial.printed = output.getvalue()
        trial.warned = next((w for w in caught[already:] if w.category is not ResourceWarning), None)
        look("after")

    def _act(self, trial: Trial, step: _Compiled) -> None:
        try:
            value = eval(step.code, trial.scope)
            if step.is_expression:
                trial.scope[RESULT] = self._completed(trial, value)
        except (Exception, SystemExit) as error:
            self._attribute(trial, step)
            if not self._is_deliberate(error, trial.target):
                raise
            trial.error, trial.is_own_error = error, self._is_raised_on_purpose(error)
        finally:
            self._attribute(trial, step)

    def _completed(self, trial: Trial, value: Any) -> Any:
        def written_as(form: str) -> None:
            trial.case = (*trial.case[:-1], form.format(trial.case[-1]))

        if isinstance(value, NonCallableMock):
            return value
        if inspect.isasyncgen(value):
            written_as(f"{self.names.own('collected')}({{}})")
            value = self.names.values["collected"](value)
        elif hasattr(type(value), "__aenter__") and not trial.case[-1].isidentifier():
            written_as(f"{self.names.own('entered')}({{}})")
            value = self.names.values["entered"](value)
        if inspect.iscoroutine(value):
            written_as(f"{self.names.usual('asyncio')}.run({{}})")
            return asyncio.run(value)
        if not isinstance(value, (Iterator, KeysView, ValuesView, ItemsView)) or isinstance(value, io.IOBase):
            return value
        unlisted = trial.case
        written_as("list({})")
        if len(items := list(itertools.islice(value, _MOST_ITEMS + 1))) <= _MOST_ITEMS:
            return items
        trial.case = unlisted
        written_as(f"list({self.names.usual('islice')}({{}}, {_FIRST_ITEMS}))")
        return items[:_FIRST_ITEMS]

    def _attribute(self, trial: Trial, step: _Compiled) -> None:
        entered = {_spelt(target): target for target, _ in reversed(self._entered)}
        direct = [target for target, is_direct in self._entered if is_direct]
        named = [entered[name] for name in step.names if name in entered]
        if direct and not direct[-1].is_constructor and named and named[0].is_constructor:
            named = []
        trial.target = next(iter([*named, *reversed(direct), *(target for target, _ in self._entered)]), None)

    def _is_deliberate(self, error: BaseException, target: Target | None) -> bool:
        """Raised by a `raise` of the project's, by a fake, or as the function's documentation says."""
        if target is None or isinstance(error, (MemoryError, RecursionError, NameError, ImportError, AssertionError)):
            return False
        is_lookup = isinstance(error, LookupError) and target.node.name in ("__getitem__", "__delitem__")
        is_documented = type(error).__name__ in (ast.get_docstring(target.node) or "")
        is_misuse = isinstance(error, (TypeError, AttributeError))
        return self._is_raised_on_purpose(error) or is_lookup or (is_documented and not is_misuse)

    def _is_raised_on_purpose(self, error: BaseException) -> bool:
        last: Any = error.__traceback__
        while last.tb_next:
            last = last.tb_next
        code, module = last.tb_frame.f_code, last.tb_frame.f_globals.get("__name__", "")
        is_ours = module.partition(".")[0] == self._package or code.co_filename == _CASE_FILE
        is_faked = code.co_name == "_execute_mock_call" and not isinstance(error, (StopIteration, StopAsyncIteration))
        return code.co_code[last.tb_lasti] in _RAISES and (is_ours or is_faked)

    def _enter(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        if code.co_filename != self._file:
            if code is _COMPILES_A_PATTERN:
                self._note_pattern(frame)
            return None
        if target := self.targets.by_line.get(code.co_firstlineno):
            is_direct = frame.f_back is None or frame.f_back.f_code.co_filename != self._file
            if len(self._entered) < 50 or is_direct:
                self._entered.append((target, is_direct))
            if code.co_name == target.node.name and frame.f_lineno <= target.node.lineno:
                if is_direct:
                    self._check_types(target, frame)
                if self.on_call:
                    self.on_call(target, frame)
        return follow(frame, self._step)

    def _note_pattern(self, frame: Any) -> None:
        caller, pattern = frame.f_back.f_back, frame.f_locals["pattern"]
        is_subjects = caller and caller.f_code.co_filename == self._file and isinstance(pattern, str)
        target = self.targets.by_line.get(caller.f_lineno) if is_subjects else None
        if target and len(known := self.patterns.setdefault(target, {})) < _MOST_PATTERNS:
            known[pattern] = frame.f_locals["flags"]

    def _step(self, arc: Arc) -> None:
        self._arcs.add(arc)
        self._steps += 1
        if self._steps > _MOST_LINES:
            self._restraint.stop(HANGS)

    def _check_types(self, target: Target, frame: FrameType) -> None:
        given = frame.f_locals
        for each in target.parameters:
            value = given.get(each.name, each.default)
            if value is each.default or each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
                continue
            if each.annotation is each.empty:
                self._types.add(((target, each.name), _KINDS.get(name := type(value).__name__, name)))
                continue
            with suppress(Exception):
                if not conforms(value, each.annotation, scope_of(target.function)):
                    self._wrong_type = f"gives {each.name} a value of the wrong type"


def said(error: BaseException) -> str:
    try:
        return f"{type(error).__name__}: {error}"[:200]
    except Exception:
        return type(error).__name__


def _spelt(target: Target) -> str:
    return str(target.owner.__name__ if target.is_constructor else target.node.name)


@lru_cache(maxsize=4096)
def _compiled(statement: str) -> _Compiled:
    tree = ast.parse(statement)
    node = tree.body[0]
    names = tuple(filter(None, map(last_name, ast.walk(node))))
    if isinstance(node, ast.Expr):
        return _Compiled(compile(ast.Expression(node.value), _CASE_FILE, "eval", dont_inherit=True), True, names)
    if isinstance(node, ast.With) and isinstance(node.body[0], ast.Pass):
        node.body = ast.parse(f"{_PROBE}()").body
    return _Compiled(compile(tree, _CASE_FILE, "exec", dont_inherit=True), False, names)
