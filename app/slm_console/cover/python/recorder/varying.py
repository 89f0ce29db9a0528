"""Small changes to a case that worked, and making a case as plain as it can be."""

from __future__ import annotations

import ast
import dataclasses
import enum
import re
from collections.abc import Callable, Iterator
from functools import cache
from inspect import Parameter
from random import Random
from typing import Any, Optional
from unittest.mock import NonCallableMock

from .clock import later
from .composing import Composer
from .execution import Executor, Trial
from .hints import UNKNOWN
from .inventing import Draft, Inventor
from .messages import Case
from .observing import fake_parts
from .outside import makers
from .syntax import bound_names, expression, is_expression, last_name, names_in
from .targets import Target, parameters_of, result_hint
from .vocabulary import Words, sample_of

_LITERALS = (ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict)
_Callee = tuple[list[Parameter], Optional[Target]]
_fields_of = cache(parameters_of)
_TOKENS = re.compile(r"\d+|[^\W\d_]+|\s+|.", re.DOTALL)
_MARKS = (" ", "\n", "-", ".", ",", "_", "/", ":", "0", "1", "A", "\t", "é", '"', "\\")
_LONGEST_CASE, _LONGEST_TEXT = 10, 90


class Varier:
    def __init__(self, executor: Executor, inventor: Inventor, composer: Composer, random: Random) -> None:
        self._names, self._targets = executor.names, executor.targets
        self._inventor, self._composer, self._random = inventor, composer, random
        self._stoppers = set(executor.stoppers.values())

    def varied(self, trial: Trial, draft: Draft) -> Case:
        case, random = trial.base, self._random
        draft.taken = set(bound_names(case))
        chance = random.random()
        if chance < (0.7 if trial.fault else 0.3) and (changed := self._with_fake_set(trial, draft)):
            return changed
        if chance > 0.8 and len(case) < _LONGEST_CASE and (changed := self._with_earlier_step(trial, draft)):
            return changed
        if 0.7 < chance < 0.8 and len(case) < _LONGEST_CASE and (changed := self._with_made_argument(trial, draft)):
            return changed
        if chance > 0.6 and case[-1].startswith("with ") and case[-1].endswith("pass"):
            return (*case[:-1], f"{case[-1][:-4]}raise {self._an_error(draft)}")
        open_to_change = [at for at, each in enumerate(case) if not each.endswith("Mock()") and "(spec=" not in each]
        for _ in range(random.choice((1, 1, 1, 2, 3))):
            at = len(case) - 1 if random.random() < 0.4 else random.choice(open_to_change)
            tree, draft.setup = ast.parse(case[at]), []
            self._change(tree, case, draft)
            case = (*case[:at], *draft.setup, ast.unparse(tree), *case[at + 1 :])
            draft.taken |= set(bound_names(draft.setup))
        return case

    def _change(self, tree: ast.Module, case: Case, draft: Draft) -> None:
        _fold_signs(tree)
        random, nodes = self._random, list(ast.walk(tree))
        calls = [
            (node, target) for node in nodes if isinstance(node, ast.Call) and (target := self._callee(node, draft))
        ]
        places = [
            (node, put)
            for node, put in _places(tree)
            if isinstance(node, _LITERALS) or self._members(node) or _is_symbol(node, draft)
        ]
        if calls and (not places or random.random() < 0.4):
            self._change_argument(*random.choice(calls), draft)
        elif places:
            node, put = random.choice(places)
            alike = [each for each in _constants(case) if type(each) is type(getattr(node, "value", None))]
            if alike[1:] and random.random() < 0.12:
                put(ast.Constant(random.choice(alike)))
            else:
                put(self._changed(node, draft))

    def _callee(self, call: ast.Call, draft: Draft) -> _Callee | None:
        name = last_name(call.func)
        if found := self._targets.by_name.get(name):
            target = next((each for each in found if each.owner is draft.target.owner), found[0])
            return target.parameters, target
        kind = self._names.values.get(name)
        return (_fields_of(kind), None) if isinstance(kind, type) and dataclasses.is_dataclass(kind) else None

    def _change_argument(self, call: ast.Call, callee: _Callee, draft: Draft) -> None:
        parameters, target = callee
        if not (public := [each for each in parameters if not each.name.startswith("_")]):
            return
        parameter = self._random.choice(public)
        at, value = (
            parameters.index(parameter),
            expression(self._inventor.value(parameter, target, draft, bool(not target))),
        )
        name = parameter.name
        if parameter.kind is parameter.VAR_KEYWORD:
            name = self._random.choice([key for key in draft.words.keys if key.isidentifier()] or ["a", "b"])
        others = [each for each in call.keywords if each.arg != name]
        if parameter.kind is parameter.VAR_POSITIONAL:
            call.args[at + self._random.randrange(3) :] = [value] * (self._random.random() < 0.8)
        elif at < len(call.args) and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD:
            call.args[at] = value
        elif len(others) < len(call.keywords) and self._random.random() < 0.3:
            call.keywords = others
        else:
            call.keywords = [*others, ast.keyword(name, value)]

    def _members(self, node: ast.AST) -> list[str]:
        kind = self._names.values.get(last_name(node.value)) if isinstance(node, ast.Attribute) else None
        return list(kind.__members__) if isinstance(kind, enum.EnumMeta) else []

    def _changed(self, node: Any, draft: Draft) -> ast.expr:
        if members := self._members(node):
            return ast.Attribute(node.value, self._random.choice(members), ast.Load())
        if _is_symbol(node, draft):
            return expression(self._names.own(self._random.choice(draft.words.symbols)))
        if not isinstance(node, ast.Constant):
            return self._changed_collection(node, draft)
        value = node.value
        if isinstance(value, bool):
            return ast.Constant(not value)
        if value is None or self._random.random() < 0.04:
            draft.oddness += 1
            return expression(self._inventor.anything("", draft, 2))
        if isinstance(value, (int, float)):
            return expression(repr(self._changed_number(value, draft)))
        if isinstance(value, bytes):
            return ast.Constant(self._changed_text(value.decode("latin-1"), draft).encode("latin-1", "replace"))
        return ast.Constant(self._changed_text(value, draft)) if isinstance(value, str) else node

    def _changed_number(self, value: float, draft: Draft) -> float:
        other = self._inventor.number(draft.words)
        options = (
            other,
            other,
            other,
            value + 1,
            value - 1,
            -value,
            0,
            value * 10,
            value * 1000,
            value * other,
            value / 2,
        )
        changed = self._random.choice(options)
        changed = changed if abs(changed) < 1e40 else 0
        return int(changed) if isinstance(value, int) else float(f"{changed:.6g}")

    def _changed_text(self, text: str, draft: Draft) -> str:
        random, tokens = self._random, _TOKENS.findall(text)
        draft.oddness += 0.1
        word = self._inventor.text(draft.words) if random.random() < 0.75 else random.choice(_MARKS)
        at = random.randrange(len(tokens) + 1)
        before, token, after = "".join(tokens[:at]), "".join(tokens[at : at + 1]), "".join(tokens[at + 1 :])
        other = str(int(self._inventor.number(draft.words))) if token.isdigit() else word
        options = (
            *(word, word, text + word, word + text, f"{text} {word}", word + text + word),
            *(before + other + after, before + other + after, before + word + token + after, before + after),
            *(before, token + after, text[:-1], text + text, "", text.upper(), text.lower(), text.title()),
        )
        return random.choice(options)[:_LONGEST_TEXT]

    def _changed_collection(self, node: Any, draft: Draft) -> ast.expr:
        random = self._random
        columns: list[list[Any]] = [node.keys, node.values] if isinstance(node, ast.Dict) else [node.elts]
        count, chance = len(columns[0]), random.random()
        if count and chance < 0.45:
            at = random.randrange(count)
            for column in columns:
                column[:] = [] if chance < 0.12 else column[::-1] if chance < 0.2 else column[:at] + column[at + 1 :]
        elif isinstance(node, ast.Dict):
            key = random.choice(draft.words.keys) if draft.words.keys else self._inventor.text(draft.words)
            if key not in [getattr(each, "value", None) for each in node.keys]:
                node.keys.append(ast.Constant(key))
                node.values.append(self._another(node.values, draft))
        elif count < 8:
            node.elts.insert(random.randint(0, count), self._another(node.elts, draft))
        return expression("set()") if isinstance(node, ast.Set) and not node.elts else node

    def _another(self, items: list[ast.expr], draft: Draft) -> ast.expr:
        if not items or self._random.random() < 0.15:
            draft.oddness += 0.3
            return expression(self._inventor.anything("", draft, 2))
        twin = expression(ast.unparse(self._random.choice(items)))
        return self._changed(twin, draft) if isinstance(twin, _LITERALS) and self._random.random() < 0.7 else twin

    def _with_earlier_step(self, trial: Trial, draft: Draft) -> Case | None:
        """Another method is called first, on an object that the case has."""
        case, random = trial.base, self._random
        steps = [
            (name, target)
            for name in trial.variables
            if name not in bound_names(case[-1:])
            for target in self._targets.methods_of(type(trial.scope.get(name)))
        ]
        stopped = [each for each in trial.case if each in self._stoppers]
        if stopped and case[1:] and random.random() < 0.5:
            return (*case[:-1], later(random.choice(stopped)), case[-1])
        if not steps:
            return None
        if case[1:] and is_expression(case[-1]) and random.random() < 0.25:
            return (*case[:-1], trial.case[-1], case[-1])
        name, target = random.choice(steps)
        step = self._composer.call_on(name, target, draft)
        if isinstance(target.node, ast.AsyncFunctionDef):
            step = f"{self._names.usual('asyncio')}.run({step})"
        return (*case[:-1], *draft.setup, step, case[-1])

    def _with_made_argument(self, trial: Trial, draft: Draft) -> Case | None:
        """What one function gives may be what another takes, as with `dumps` and `loads`."""
        tree, own = ast.parse(trial.base[-1]), draft.target.node.name
        calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and last_name(node.func) == own)
        if not (call := next(calls, None)) or not call.args or not draft.target.parameters:
            return None
        receiver = last_name(call.func.value) if isinstance(call.func, ast.Attribute) else ""
        if not (others := [each for each in makers(trial.scope.get(receiver), self._names) if each[0] != own]):
            return None
        name, parameter = self._random.choice(others)
        maker = f"{receiver}.{name}" if receiver else self._names.own(name)
        made = f"{maker}({self._inventor.value(parameter, None, draft)})"
        call.args[0] = expression(self._inventor.variable(draft.target.parameters[0].name, made, draft))
        draft.oddness += 0.2
        return (*trial.base[:-1], *draft.setup, ast.unparse(tree))

    def _with_fake_set(self, trial: Trial, draft: Draft) -> Case | None:
        """Something that the code asked of a fake gets an answer."""
        fakes = [
            (name, value) for name in trial.variables if isinstance(value := trial.scope.get(name), NonCallableMock)
        ]
        parts = [(path, part) for name, fake in fakes for path, part in fake_parts(name, fake)]
        parts = [(path, part) for path, part in parts if getattr(part, "called", False) or _is_leaf(path, part)]
        if not parts:
            return None
        path, part = self._random.choice(parts)
        name = path.rpartition(".")[2]
        owner = getattr(part._mock_parent, "_spec_class", None)
        hint = result_hint(getattr(owner, name, None))
        draft.oddness += 0.1
        is_free = hint is UNKNOWN
        value = self._inventor.anything(name, draft, 1) if is_free else self._inventor.of_type(hint, "", draft, 1)
        if not getattr(part, "called", False):
            place = path
        elif self._random.random() < 0.4 * any(issubclass(each, BaseException) for each in draft.words.classes):
            error = self._an_error(draft)
            place, value = f"{path}.side_effect", self._random.choice((error, f"[{error}, {value}]"))
        else:
            place = f"{path}.return_value"
            if part.call_count > 1 and (moved := self._moved_on(part.return_value, draft)):
                return (*trial.base[:-1], f"{place} = {moved}", trial.base[-1])
        return _with_setting(trial.base, place, draft.setup, value)

    def _moved_on(self, earlier: Any, draft: Draft) -> str:
        """A fake that was asked in the set-up too, as a clock is, may answer otherwise the second time."""
        is_number = type(earlier) in (int, float) and self._random.random() < 0.6
        return repr(type(earlier)(earlier + self._inventor.number(draft.words) + 1)) if is_number else ""

    def _an_error(self, draft: Draft) -> str:
        caught = [kind for kind in draft.words.classes if issubclass(kind, Exception) and kind is not Exception]
        return f"{self._names.refer(self._random.choice(caught or [ValueError]))}('boom')"


def _is_symbol(node: ast.AST, draft: Draft) -> bool:
    return isinstance(node, (ast.Name, ast.Attribute)) and ast.unparse(node) in draft.words.symbols


def _is_leaf(path: str, fake: Any) -> bool:
    return "." in path and not path.endswith(".return_value") and not fake._mock_children


def _with_setting(case: Case, place: str, setup: list[str], value: str) -> Case:
    """After the fake's other settings, and in place of those that it overrules."""
    fake = place.partition(".")[0]
    kept = [each for each in case[:-1] if not each.startswith((f"{place} =", f"{place}."))]
    at = max((n + 1 for n, each in enumerate(kept) if each.startswith((f"{fake} =", f"{fake}."))), default=0)
    return (*kept[:at], *setup, f"{place} = {value}", *kept[at:], case[-1])


def _fold_signs(tree: ast.AST) -> None:
    """So that a negative number is one constant."""
    for node, put in list(_places(tree)):
        is_negative = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub)
        if is_negative and isinstance(number := getattr(vars(node)["operand"], "value", None), (int, float)):
            put(ast.Constant(-number))


def _constants(case: Case) -> list[Any]:
    return [node.value for each in case for node in ast.walk(ast.parse(each)) if isinstance(node, ast.Constant)]


def _places(tree: ast.AST) -> Iterator[tuple[ast.AST, Callable[[ast.expr], None]]]:
    """Each expression, and the way to put another in its place."""
    for parent in ast.walk(tree):
        if isinstance(parent, (ast.JoinedStr, ast.Raise)):
            continue
        for name, child in ast.iter_fields(parent):
            if isinstance(child, ast.expr):
                yield child, lambda new, parent=parent, name=name: setattr(parent, name, new)  # type: ignore[misc]
            elif isinstance(child, list):
                for at, each in enumerate(child):
                    if isinstance(each, ast.expr):
                        yield each, lambda new, child=child, at=at: child.__setitem__(at, new)  # type: ignore[misc]


def substitutions(case: Case, words: Words, random: Random, *, joins: bool) -> Iterator[Case]:
    """Each constant of the case in turn becomes each of the words, or with `joins` also gains it."""
    texts = [*words.texts, *(sample_of(each, random) for each in words.patterns for _ in range(2)), ""]
    numbers = [number + step for number in words.numbers for step in (0, 1, -1)]
    # A limit is often on the difference of two values, such as what is in stock and what is ordered.
    own = [each for each in _constants(case) if type(each) in (int, float)]
    limits = [sign * each for each in [*words.numbers[:2], 0] for sign in (1, -1)]
    numbers += [each + limit for each in own[-3:] for limit in limits if joins and own[1:]] + [0, -1]
    for at in reversed(range(max(0, len(case) - 6), len(case))):
        tree = ast.parse(case[at])
        _fold_signs(tree)
        for node in [node for node in ast.walk(tree) if isinstance(node, ast.Constant)][:4]:
            value = node.value
            for node.value in dict.fromkeys(_in_place_of(value, texts, numbers, joins)):
                yield (*case[:at], ast.unparse(tree), *case[at + 1 :])
            node.value = value


def _in_place_of(value: Any, texts: list[str], numbers: list[float], joins: bool) -> list[Any]:
    if isinstance(value, (str, bytes)):
        words: list[Any] = texts if isinstance(value, str) else [each.encode("latin-1", "replace") for each in texts]
        return [each for word in words for each in (word, value + word, word + value)[: 3 if joins else 1]]
    if isinstance(value, bool):
        return [not value]
    return list(map(type(value), numbers)) if isinstance(value, (int, float)) else []


def plainest(case: Case, still_does: Callable[[Case], bool], tries: int = 40) -> Case:
    is_shorter = True
    while is_shorter:
        is_shorter = False
        for shorter in _shorter(case):
            if (tries := tries - 1) < 0:
                break
            if is_shorter := still_does(shorter):
                case = shorter
                break
    for name in bound_names(case):
        if name.startswith("other_") and not re.search(rf"(?<![\w.]){name[6:]}\b(?!=)", "\n".join(case)):
            case = tuple(re.sub(rf"\b{name}\b", name[6:], each) for each in case)
    return case


def _shorter(case: Case) -> Iterator[Case]:
    for at in reversed(range(len(case) - 1)):
        bound = names_in(case[at])[1]
        # A fake that is told nothing gives a true value too, but no reader would guess it.
        is_told = ".return_value = " in case[at] and not any(".side_effect = " in each for each in case)
        rest = tuple(each for each in case[at + 1 : -1] if not bound & names_in(each)[0])
        if not bound & names_in(case[-1])[0] and not is_told:
            yield (*case[:at], *rest, case[-1])
    for at in reversed(range(len(case))):
        for number in range(sum(1 for _ in _cuts(ast.parse(case[at])))):
            list(_cuts(tree := ast.parse(case[at])))[number]()
            yield (*case[:at], ast.unparse(tree), *case[at + 1 :])


def _cuts(tree: ast.AST) -> Iterator[Callable[[], object]]:
    def without(at: int, *columns: list[Any]) -> Callable[[], object]:
        return lambda: [column.pop(at) for column in columns]

    def set_to(node: ast.Constant, value: object) -> Callable[[], object]:
        return lambda: setattr(node, "value", value)

    _fold_signs(tree)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, (int, float)) and not 0 <= node.value < 1e4:
            yield from (
                set_to(node, type(node.value)(each))
                for each in dict.fromkeys((1, abs(node.value)))
                if each != node.value
            )
        elif isinstance(node, ast.Call):
            yield from (
                without(at, node.keywords)
                for at, each in enumerate(node.keywords)
                if each.arg not in ("spec", "return_value")
            )
        elif isinstance(node, ast.Dict) and len(node.keys) > 1:
            yield from (without(at, node.keys, node.values) for at in range(len(node.keys)))
        elif isinstance(node, (ast.List, ast.Set)) and len(node.elts) > 1:
            is_plain = len(node.elts) < 4 and len({type(getattr(each, "value", each)) for each in node.elts}) == 1
            is_short = len(ast.unparse(node)) < 30
            yield from (without(at, node.elts) for at in range(len(node.elts)) if not (is_plain and is_short))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and len(node.value) > 24:
            tokens = _TOKENS.findall(node.value)
            half = len(tokens) // 2
            parts = [tokens[:half], tokens[half:], tokens[1:], tokens[:-1]] if half else []
            yield from (set_to(node, "".join(part)) for part in parts)
