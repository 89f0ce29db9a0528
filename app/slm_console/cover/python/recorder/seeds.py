"""Cases from scripts: the examples in docstrings, the project's own calls, and the model's answers."""

from __future__ import annotations

import ast
import doctest
import inspect
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from .execution import Executor, Trial, said
from .literals import literal
from .messages import Case, Dispute, Origin
from .names import Names
from .syntax import DEFINITIONS, bound_names, expression, free_names, is_private, last_name, names_in

_MOST_STATEMENTS = 40
_LENIENT = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
_NO_CALLS = ("print", "pprint", "assertTrue", "assertFalse", "assertIsNone", "assertIsNotNone", "assertEqual")


@dataclass
class Step:
    node: ast.stmt
    expected: str = ""
    example: doctest.Example | None = None


def documented(tree: ast.Module) -> Iterator[list[Step]]:
    for node in ast.walk(tree):
        if isinstance(node, (ast.Module, ast.ClassDef, *DEFINITIONS)) and ">>>" in (
            text := ast.get_docstring(node) or ""
        ):
            with suppress(ValueError):
                examples = doctest.DocTestParser().get_examples(text)
                yield [Step(each, example=example) for example in examples for each in _parsed(example.source)]


def scripted(text: str) -> list[Step]:
    return [step for node in _parsed(text) for step in _steps(node)]


def _parsed(text: str) -> list[ast.stmt]:
    try:
        return ast.parse(text).body
    except (SyntaxError, ValueError):
        return []


def _steps(node: ast.stmt) -> Iterator[Step]:
    """Takes the calls out of what a model writes around them."""
    is_test = isinstance(node, DEFINITIONS) and node.name.startswith(("test", "main"))
    expects_error = isinstance(node, ast.With) and "aises" in ast.unparse(node.items[0])
    if is_test or expects_error or isinstance(node, (ast.Try, ast.If)):
        yield from (step for each in node.body for step in _steps(each))  # type: ignore[attr-defined]
    elif isinstance(node, ast.Assert):
        test = node.test.operand if isinstance(node.test, ast.UnaryOp) else node.test
        if isinstance(test, ast.Compare) and isinstance(test.ops[0], (ast.Eq, ast.Is)):
            yield Step(ast.Expr(test.left), ast.unparse(test.comparators[0]))
        else:
            yield Step(ast.Expr(test))
    elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call) and last_name(call.func) in _NO_CALLS:
        expected = ast.unparse(call.args[1]) if last_name(call.func) == "assertEqual" and call.args[1:] else ""
        yield from (Step(ast.Expr(each), expected) for each in call.args[: 1 if expected else 4])
    else:
        yield Step(node)


class Seeder:
    def __init__(self, executor: Executor) -> None:
        self._executor, self._names = executor, executor.names
        self.disputes: list[Dispute] = []

    def trials(self, steps: list[Step], origin: Origin) -> Iterator[Trial]:
        """Each statement is tried as the last of a case, after those of the earlier ones that it needs."""
        earlier: list[str] = []
        aliases: dict[str, str] = {}
        is_whole = True
        for step in steps[:_MOST_STATEMENTS]:
            if isinstance(step.node, (ast.Import, ast.ImportFrom)):
                aliases |= self._imported(step.node)
                continue
            statement = self._plain(step.node, aliases, earlier)
            act = _act_of(statement)
            if not statement or (origin != "documentation" and _pries(statement)):
                is_whole = False
                continue
            trial = self._executor.run((*_needed(earlier, act), act))
            if is_whole and (step.example or step.expected):
                self._compare(step, self._executor.run((*earlier, act)), origin)
            yield trial
            if trial.fault or trial.error is not None:
                is_whole &= not names_in(statement)[1] and trial.error is not None
            elif act == statement:
                earlier.append(trial.case[-1])
            else:
                earlier.append(
                    statement.replace(act, trial.case[-1]) if trial.case[-1].startswith("asyncio.") else statement
                )

    def _imported(self, node: ast.Import | ast.ImportFrom) -> dict[str, str]:
        """What each name is called in the test file. An import that fails leaves the name to be looked up."""
        aliases = {}
        for alias in node.names:
            name, scope = alias.asname or alias.name.partition(".")[0], dict[str, Any]()
            lead = f"from {node.module} import" if isinstance(node, ast.ImportFrom) else "import"
            with suppress(Exception, SystemExit):
                statement = f"{lead} {ast.unparse(alias)}"
                if name != "*" and not self._executor.run((statement,)).fault:
                    exec(statement, scope)
                    if spelt := self._names.refer(scope[name]):
                        aliases[name] = spelt
                    else:
                        self._names.adopt(name, statement)
        return aliases

    def _plain(self, node: ast.stmt, aliases: dict[str, str], earlier: list[str]) -> str:
        try:
            own = {*bound_names(earlier), *names_in(ast.unparse(node))[1]}
            statement = ast.unparse(_Respelling(self._names, aliases, own).visit(node))
            compile(statement, "", "exec")
        except (SyntaxError, ValueError, AttributeError):
            return ""
        for name in free_names([*earlier, statement]):
            if not self._executor.fixtures.has(name):
                self._names.resolve(name)
        return statement

    def _compare(self, step: Step, trial: Trial, origin: Origin) -> None:
        if trial.target is None or (trial.fault and not trial.fault.startswith("raises")):
            return
        failure = trial.fault.removeprefix("raises ") or (said(trial.error) if trial.error else "")
        if step.example:
            expected = (step.example.exc_msg or step.example.want).strip()
            agrees = _agrees_with(step.example, trial, failure)
        else:
            expected, agrees = step.expected, bool(trial.fault) or _equals(step.expected, trial) is not False
        if not agrees:
            actual = failure or trial.printed.strip() or literal(trial.value, self._names) or type(trial.value).__name__
            self.disputes.append(Dispute(trial.case[-1], expected, actual, origin, sorted(trial.arcs)))


def _agrees_with(example: doctest.Example, trial: Trial, failure: str) -> bool:
    if example.options.get(doctest.SKIP) or not example.want.strip() or trial.case != trial.base:
        return True
    if example.exc_msg or failure:
        named = (example.exc_msg or example.want).partition(":")[0].strip().rpartition(".")[2]
        return named == failure.partition(":")[0] or failure.startswith("NameError")
    with suppress(Exception):
        shown = [trial.printed + (form(trial.value) if trial.value is not None else "") for form in (repr, str)]
        if any(doctest.OutputChecker().check_output(example.want, f"{each.rstrip()}\n", _LENIENT) for each in shown):
            return True
        # From the days of Python 2, when bytes were shown as text.
        if re.sub(r"\b[bu](?=['\"])", "", shown[0]) == re.sub(r"\b[bu](?=['\"])", "", example.want.strip()):
            return True
    is_equal = _equals(example.want.strip(), trial)
    # What is no expression, such as <Thing at 0x10>, is often only a sketch of the result.
    return is_equal if is_equal is not None else not trial.printed


def _equals(expected: str, trial: Trial) -> bool | None:
    try:
        value = eval(expected, trial.scope)
        is_near = type(value) is float and abs(value - trial.value) <= 1e-9 * abs(value)
        return bool(is_near or value == trial.value) and trial.error is None
    except Exception:
        return None


def _act_of(statement: str) -> str:
    """Of `x = f()` it is the call that is tested."""
    node = ast.parse(statement).body[0] if statement else None
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], (ast.Name, ast.Tuple)):
        return ast.unparse(node.value)
    return statement


def _pries(statement: str) -> bool:
    """A test that sets or reads a private field breaks when the class is rearranged."""
    nodes = list(ast.walk(ast.parse(statement)))
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    fields = [node for node in nodes if isinstance(node, ast.Attribute) and node not in called]
    return any(is_private(node.attr) and last_name(node.value) != "self" for node in fields)


def _needed(earlier: list[str], act: str) -> Case:
    variables = set(bound_names(earlier))
    wanted = set(names_in(act)[0])
    kept: set[int] = set()
    for _ in range(2):
        live = set(wanted)
        for at in reversed(range(len(earlier))):
            uses, binds = names_in(earlier[at])
            if binds & live or (
                (not binds or earlier[at].startswith("class ")) and uses & live & (variables | {"tmp_path"})
            ):
                kept.add(at)
                live = (live - binds) | uses
                wanted |= uses - binds if not binds else set()
    return tuple(earlier[at] for at in sorted(kept))


class _Respelling(ast.NodeTransformer):
    def __init__(self, names: Names, aliases: dict[str, str], own: set[str]) -> None:
        self._names, self._aliases, self._own = names, aliases, own
        self._awaits = True

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id == "result":
            return ast.Name("outcome", node.ctx)
        return expression(self._aliases[node.id]) if node.id in self._aliases and node.id not in self._own else node

    def visit_Await(self, node: ast.Await) -> ast.expr:
        inner = self.visit(node.value)
        return expression(f"{self._names.usual('asyncio')}.run({ast.unparse(inner)})") if self._awaits else node

    def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> ast.AST:
        self._awaits = False
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        """`module.function` becomes `function`, and `datetime.date` holds whatever `datetime` stands for."""
        if ast.unparse(node.value) == self._names.module.__name__ not in self._own and isinstance(node.ctx, ast.Load):
            return ast.Name(node.attr, ast.Load())
        self.generic_visit(node)
        name = last_name(node.value)
        if isinstance(node.value, ast.Name) and name not in self._own and self._names.resolve(name):
            owner = self._names.values.get(name)
            if inspect.isclass(owner) and owner.__module__ == name:
                owner = __import__(name)
            if owner is self._names.module and isinstance(node.ctx, ast.Load):
                return ast.Name(node.attr, ast.Load())
            if inspect.ismodule(owner) and inspect.isclass(kind := getattr(owner, node.attr, None)):
                return expression(self._names.refer(kind) or ast.unparse(node))
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        name = last_name(node.func)
        if isinstance(node.func, ast.Name) and name not in self._own and self._names.resolve(name):
            module = self._names.values.get(name)
            if inspect.ismodule(module) and hasattr(module, name):
                node.func = ast.Attribute(node.func, name, ast.Load())
        return node
