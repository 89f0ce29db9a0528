"""What a finding of mypy says that an annotation should have been. Each gives its remedies, the likeliest first."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from local_coding_slm.edits.limits.declarations import Typed
from local_coding_slm.edits.limits.expression_types import Body, attributes_of_builtin
from local_coding_slm.edits.limits.unions import arguments_of, members_of
from local_coding_slm.languages.annotations import RESULT
from slm_console.reconcile.amending import (
    PROBE,
    Amendment,
    applied,
    are_strangers,
    joined,
    narrowed,
    of_items,
    printed_type,
    replaced,
    taking,
    text_for_bytes,
    widened,
    without,
)
from slm_console.reconcile.bodies import LAST_RETURN, NAMED_RESULT, returns_of
from slm_console.reconcile.origins import Functions, Origin, Place, Tracing
from slm_console.running.reports.checkers.checker import Diagnostic

Remedy = tuple[Origin, Amendment]
_Node = TypeVar("_Node", bound=ast.AST)
_FILLINGS = {"tuple": "object, ...", "callable": "..., object", "pattern": "str", "match": "str"}
_PLAIN_TYPES = ("str", "bytes", "int", "float")


@dataclass(frozen=True)
class Complaint:
    finding: Diagnostic
    functions: Functions
    by_name: Mapping[str, Sequence[Place]]
    bodies: Mapping[Place, Body]
    """Of the functions whose types may change."""
    seen: Mapping[Place, Mapping[str, str]]

    @property
    def place(self) -> Place | None:
        return self.functions.at(self.finding.line)

    @property
    def body(self) -> Body | None:
        return self.functions.bodies[self.place] if self.place else None

    def remedies(self) -> Iterator[Remedy]:
        for pattern, rule in _RULES.items():
            if found := re.search(pattern, self.finding.message):
                for origin, amendment in rule(self, *found.groups("")):
                    yield origin, of_items(amendment) if origin.is_item else amendment
                return

    def named(self, name: str) -> list[Place]:
        return self.functions.meant_by(name, self.by_name.get(name, ()))

    def may_be_about(self, place: Place, annotation: str) -> bool:
        """Another function is found by its name alone, so the finding must at least speak of its type."""
        own, said = ({word.lower() for word in re.findall(r"\w+", each)} for each in (annotation, self.finding.message))
        return bool(own and (place == self.place or own & said))

    def node(self, kind: type[_Node], test: Callable[[_Node], object] = bool) -> _Node | None:
        """The one that begins nearest to the finding, of those that hold its line."""
        line, column = self.finding.line, self.finding.column
        spans = {
            node: (line - getattr(node, "lineno", 0), abs(column - getattr(node, "col_offset", 0)))
            for node in (self.body.nodes if self.body else ())
            if isinstance(node, kind) and getattr(node, "lineno", 0) <= line <= getattr(node, "end_lineno", 0)
            if test(node)
        }
        return min(spans, key=spans.__getitem__, default=None)

    def behind(self, value: ast.expr | None, amendment: Amendment | None) -> Iterator[Remedy]:
        if self.body and amendment:
            origins = Tracing(self.functions, self.by_name).origins(value, self.body)
            yield from ((origin, amendment) for origin in origins)

    def own(self, slot: str, amendment: Amendment | None) -> Iterator[Remedy]:
        yield from [(Origin(self.place, slot), amendment)] if self.place and amendment else ()

    def slot_of(self, place: Place, which: str) -> str:
        if not which.isdigit():
            return which.strip('"')
        body = self.bodies[place]
        names = Typed.of(body.function, is_method=bool(body.owner)).positional
        return names[int(which) - 1] if int(which) <= len(names) else getattr(body.function.args.vararg, "arg", "")


def _by(amend: Callable[[ast.expr], Amendment], printed: str) -> Amendment | None:
    return amend(kind) if (kind := printed_type(printed)) else None


def _argument(at: Complaint, which: str, name: str, owner: str, given: str, wanted: str) -> Iterator[Remedy]:
    call = at.node(ast.Call, lambda call: re.search(rf"\b({name}|__init__)$", ast.unparse(call.func)))
    value = None
    if call := call or at.node(ast.Call):
        keywords = {f'"{each.arg}"': each.value for each in call.keywords}
        by_place = dict(enumerate([*call.args, *keywords.values()], 1))
        value = by_place.get(int(which)) if which.isdigit() else keywords.get(which)
    if call and which.isdigit() and not name and (kind := printed_type(given)):
        yield from at.behind(call.func, taking(int(which) - 1, kind))
    if call and isinstance(call.func, ast.Attribute) and PROBE in wanted and owner in ("list", "set", "deque"):
        is_one = wanted == PROBE
        amendment = _by(replaced, given if is_one else re.sub(r"^\w+\[(.+?)(, \.\.\.)?\]$", r"\1", given))
        yield from at.behind(call.func.value, amendment and of_items(amendment))
    callers = list(_made_to_fit(at, value, given, wanted))
    origins = [Origin(place, at.slot_of(place, which)) for place in at.named(name) if owner in ("", place.owner)]
    callees = [(origin, each) for origin in origins for each in _admitting(at, origin, given, wanted)]
    is_wider = wanted in ("object", PROBE) or set(wanted.split(" | ")) < set(given.split(" | ")) - {"None"}
    yield from callees + callers if is_wider else callers + callees


def _admitting(at: Complaint, parameter: Origin, given: str, wanted: str) -> list[Amendment]:
    """A guess that has nothing in common with the argument was most likely wrong, and not just too narrow."""
    if (argument := printed_type(given)) is None:
        return []
    guess = printed_type(wanted)
    is_wrong = guess and are_strangers(guess, argument) and not at.bodies[parameter.place].is_told_apart(parameter.slot)
    return [replaced(argument)] * bool(is_wrong) + [widened(argument), joined(argument)]


def _made_to_fit(at: Complaint, value: ast.expr | None, given: str, wanted: str) -> Iterator[Remedy]:
    kinds = [arguments_of(kind) if (kind := printed_type(text)) else [] for text in (given, wanted)]
    if isinstance(value, ast.Tuple) and len(value.elts) == len(kinds[0]) == len(kinds[1]):
        for part, is_now, should_be in zip(value.elts, *kinds, strict=True):
            yield from at.behind(part, narrowed(should_be)) if ast.dump(is_now) != ast.dump(should_be) else ()
    yield from at.behind(value, _by(narrowed, wanted))


def _result(at: Complaint, given: str, wanted: str) -> Iterator[Remedy]:
    yield from at.own(RESULT, _by(replaced, given) if given != "None" else None)
    yield from at.own(RESULT, _by(widened, given))
    if returned := at.node(ast.Return):
        yield from _made_to_fit(at, returned.value, given, wanted)


def _item(at: Complaint, given: str, wanted: str) -> Iterator[Remedy]:
    if at.node(ast.Return) or at.node(ast.Yield):
        amendments = filter(None, (_by(amend, given) for amend in (replaced, widened)))
        yield from (remedy for amendment in amendments for remedy in at.own(RESULT, of_items(amendment)))
    value = (
        yielded.value
        if (yielded := at.node(ast.Yield))
        else at.node(ast.Name, lambda node: node.col_offset == at.finding.column)
    )
    yield from _made_to_fit(at, value, given, wanted)


def _undeclared(at: Complaint, name: str, hint: str) -> Iterator[Remedy]:
    if at.place and (statement := at.node(ast.Assign)):
        slot, probe = f"={ast.unparse(statement.targets[0])}", hint.replace("<type>", PROBE)
        yield Origin(at.place, slot, start=at.seen.get(at.place, {}).get(slot, probe)), lambda kind: kind


def _unchecked_result(at: Complaint) -> Iterator[Remedy]:
    """Only where the tests saw the result, since the checker will take the type on trust."""
    if at.place and at.body and RESULT in at.seen.get(at.place, ()) and (returned := at.node(ast.Return)):
        yield Origin(at.place, f"{NAMED_RESULT}{returns_of(at.body).index(returned)}", start="None"), lambda kind: kind


def _falls_through(at: Complaint) -> Iterator[Remedy]:
    if at.place and "None" in at.seen.get(at.place, {}).get(RESULT, "").split(" | "):
        yield Origin(at.place, LAST_RETURN, start="None"), lambda kind: kind


def _default(at: Complaint, name: str, given: str) -> Iterator[Remedy]:
    return at.own(name, _by(widened, given))


def _assigned(at: Complaint, given: str, wanted: str) -> Iterator[Remedy]:
    if statement := at.node(ast.Assign):
        yield from at.behind(statement.value, _by(narrowed, wanted) if wanted != "None" else None)
        for origin, amendment in at.behind(statement.targets[0], _by(widened, given)):
            is_declarable = origin.slot == f"={ast.unparse(statement.targets[0])}" and printed_type(wanted)
            yield origin._replace(start=wanted if is_declarable else ""), amendment
        yield from at.behind(statement.targets[0], _by(replaced, given))


def _member(at: Complaint, member: str, attribute: str) -> Iterator[Remedy]:
    yield from at.behind(_receiver(at, attribute), without(member))
    yield from _attribute(at, attribute) if member != "None" else ()


def _attribute(at: Complaint, attribute: str) -> Iterator[Remedy]:
    receiver = _receiver(at, attribute)
    wanted = {attribute} | (at.body.attributes_of(receiver.id) if at.body and isinstance(receiver, ast.Name) else set())
    plain = [name for name in _PLAIN_TYPES if wanted <= attributes_of_builtin(name)]
    for name in [*plain, *at.functions.file.package.classes_with(wanted)]:
        yield from at.behind(receiver, replaced(ast.Name(name)))


def _receiver(at: Complaint, attribute: str) -> ast.expr | None:
    if found := at.node(ast.Attribute, lambda node: node.attr == attribute):
        return found.value
    return loop.iter if (loop := at.node(ast.For)) else None


def _operands(at: Complaint, left: str, right: str) -> Iterator[Remedy]:
    match at.node(ast.AST, lambda node: isinstance(node, ast.BinOp | ast.Compare | ast.AugAssign)):
        case ast.BinOp(one, _, other) | ast.Compare(one, _, [other, *_]) | ast.AugAssign(one, _, other):
            sides = [(one, left, right), (other, right, left)]
            yield from (remedy for side, own, _ in sides for remedy in at.behind(side, without(own)))
            yield from (remedy for side, _, theirs in sides for remedy in at.behind(side, _by(narrowed, theirs)))


def _index(at: Complaint, given: str, wanted: str) -> Iterator[Remedy]:
    if found := at.node(ast.Subscript):
        yield from at.behind(found.slice, _by(narrowed, wanted))
        if key := printed_type(given):
            yield from at.behind(found.value, lambda present: applied("dict", key, _last_argument(present)))


def _called(at: Complaint) -> Iterator[Remedy]:
    if call := at.node(ast.Call):
        yield from at.behind(call.func, lambda kind: applied("Callable", ast.Constant(...), _last_argument(kind)))


def _overloaded(at: Complaint, name: str) -> Iterator[Remedy]:
    if call := at.node(ast.Call, lambda call: ast.unparse(call.func).endswith(name)):
        for value in [*call.args, call.func.value] if isinstance(call.func, ast.Attribute) else call.args:
            yield from at.behind(value, text_for_bytes)


def _last_argument(kind: ast.expr) -> ast.expr:
    inner = [each for each in arguments_of(members_of(kind)[0]) if ast.unparse(each) != "..."]
    return inner[-1] if inner else members_of(kind)[0]


def _overridden_parameter(at: Complaint, which: str, name: str, base: str, wanted: str) -> Iterator[Remedy]:
    if at.place and at.place in at.bodies:
        amendment = replaced(ast.Name(wanted)) if wanted == "object" else _by(replaced, wanted)
        yield from at.own(at.slot_of(at.place, which), amendment)


def _overridden_result(at: Complaint, given: str, name: str, wanted: str, base: str) -> Iterator[Remedy]:
    bases = (Origin(place, RESULT) for place in at.named(name) if place.owner == base.rpartition(".")[2])
    yield from at.own(RESULT, _by(replaced, wanted))
    yield from ((origin, each) for origin in bases for amend in (replaced, widened) if (each := _by(amend, given)))


def _no_value(at: Complaint, name: str) -> Iterator[Remedy]:
    """Where the function that is said to give nothing does, its own finding then says what."""
    return at.own(RESULT, replaced(ast.Constant(None))) if at.node(ast.Return) else iter(())


def _bare_generic(at: Complaint, name: str) -> Iterator[Remedy]:
    inner = "object, object" if re.search("(?i)(dict|mapping)$", name) else _FILLINGS.get(name.lower(), "object")

    def amend(present: ast.expr) -> ast.expr:
        return ast.parse(re.sub(rf"\b{name}\b(?!\[)", f"{name}[{inner}]", ast.unparse(present)), mode="eval").body

    for slot in [*(at.body.stores if at.body else ()), RESULT]:
        yield from at.own(slot, amend)


_TYPE, _NAME = r'"([^"]+)"', r'"(\w+)"'
_RULES: dict[str, Callable[..., Iterable[Remedy]]] = {
    rf'^Argument (\d+|"\w+")(?: to {_NAME}(?: of {_NAME})?)? has \w+ type {_TYPE}; expected {_TYPE}': _argument,
    rf"^Incompatible return value type \(got {_TYPE}, expected {_TYPE}": _result,
    rf'^Incompatible types in "yield(?: from)?" \(actual type {_TYPE}, expected type {_TYPE}': _item,
    r"^(?:List item \d+|\w+ comprehension|Generator) has incompatible (?:item )?type (?:\w+\[)?\"?([^\";]+?)[\"\]]; "
    r"expected (?:\w+\[)?\"?(.+)[\"\]]": _item,
    rf"^Incompatible default for \w+ {_NAME} \(default has type {_TYPE}": _default,
    rf"^Incompatible types in assignment \(expression has type {_TYPE}, \w+ has type {_TYPE}": _assigned,
    rf'^Item {_TYPE} of "[^"]+" has no attribute {_NAME}': _member,
    rf'^"[^"]+" has no attribute {_NAME}': _attribute,
    rf"^Unsupported operand types for .+ \({_TYPE} and {_TYPE}": _operands,
    rf"^Non-overlapping \w+ check \(.*?type: {_TYPE}, .*?type: {_TYPE}": _operands,
    rf'^Invalid index type {_TYPE} for "[^"]+"; expected type {_TYPE}': _index,
    r'^"[^"]+" not callable|^(?:Too many|Too few) arguments$|^Unexpected keyword argument "\w+"$': _called,
    rf"^Argument (\d+) of {_NAME} is incompatible with supertype {_TYPE}; .* type as {_TYPE}": _overridden_parameter,
    rf"^Return type {_TYPE} of {_NAME} incompatible with return type {_TYPE} in supertype {_TYPE}": _overridden_result,
    rf'^Need type annotation for {_NAME}(?: \(hint: "\w+: (.+) = )?': _undeclared,
    "^Returning Any from function": _unchecked_result,
    "^Missing return statement": _falls_through,
    rf"^No overload variant of {_NAME}": _overloaded,
    rf"^{_NAME}.* does not return a value": _no_value,
    rf"^Missing type \w+ for generic type {_NAME}": _bare_generic,
}
