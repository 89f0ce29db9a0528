"""An annotation changed so that it admits a type, or is one."""

import ast
import re
from collections.abc import Callable, Iterable
from contextlib import suppress

from local_coding_slm.edits.limits.declarations import Package
from local_coding_slm.edits.limits.expression_types import CONTAINERS, SCALARS
from local_coding_slm.edits.limits.python_types import expression
from local_coding_slm.edits.limits.unions import arguments_of, head_of, members_of, union_of
from local_coding_slm.edits.parsing.unusable import Unusable

Amendment = Callable[[ast.expr], ast.expr | None]

PROBE = "StopAsyncIteration"
"""Stands where no type is known. Nothing has this type, so each use and each caller draws a finding that names one."""
_MOST_MEMBERS = 4
_SEQUENCES = {"list", "tuple", "Sequence"}
_ITERABLES = {*_SEQUENCES, "set", "frozenset", "Iterable", "Iterator", "Generator", "Collection"}
_MAPPINGS = {"dict", "Mapping", "MutableMapping"}
# What a constant or a test of truth leaves behind, as against what someone declared.
_INFERRED_LITERAL = re.compile(r"Literal\[(?:[^\]]*\]\?|(?:b?''|0|True|False)\])")
_LITERALS = {"'": "str", "b": "bytes", "T": "bool", "F": "bool"}
# mypy's own names for what a builtin takes.
_PLAINLY = {"SupportsIndex": "int", "Buffer": "bytes", "SupportsInt": "int", "SupportsFloat": "float"}


def printed_type(text: str) -> ast.expr | None:
    """As mypy prints it. What it could not infer is left out, since `Any` would only silence it."""
    text = _INFERRED_LITERAL.sub(lambda found: _LITERALS.get(found[0][len("Literal[")], "int"), text)
    text = re.sub(r"\w+", lambda found: _PLAINLY.get(found[0], found[0]), text)
    text = re.sub(r"\bAny \| | \| Any\b", "", re.sub(r"^\*\w+\[(.+?)(?:, \.\.\.)?\]$", r"\1", text))
    with suppress(Unusable):
        # Nor is `object` passed on: it would spread from one vague slot to every type that depends on it.
        if text != "Any" and not re.search(rf"\b(object|{PROBE})\b|\[Never\b", text):
            return expression(re.sub(r"\bAny\b", "object", ast.unparse(_tidy(members_of(expression(text))))))
    return None


def widened(by: ast.expr) -> Amendment:
    def amend(present: ast.expr) -> ast.expr | None:
        members = [each for each in members_of(present) if head_of(each) not in ("object", PROBE)]
        for added in members_of(by):
            like = next((each for each in members if _common(each, added)), None)
            members = [_common(each, added) or each for each in members] if like else [*members, added]
        return _tidy(members) if len(members) <= _MOST_MEMBERS else None

    return amend


def joined(by: ast.expr) -> Amendment:
    """As `widened`, but two containers of one kind stay apart."""
    return lambda present: (
        _tidy(members) if len(members := members_of(present) + members_of(by)) <= _MOST_MEMBERS else None
    )


def taking(place: int, argument: ast.expr) -> Amendment:
    """For a callable."""

    def amend(present: ast.expr) -> ast.expr | None:
        whole, *others = members_of(present)
        match arguments_of(whole):
            case [ast.List(listed), result] if place < len(listed):
                taken = ast.List([*listed[:place], argument, *listed[place + 1 :]])
                return union_of([applied("Callable", taken, result), *others])
        return None

    return amend


def text_for_bytes(present: ast.expr) -> ast.expr:
    """And the other way round."""
    swaps = {"str": "bytes", "bytes": "str"}
    return expression(re.sub(r"\b(str|bytes)\b", lambda found: swaps[found[0]], ast.unparse(present)))


def are_strangers(one: ast.expr, other: ast.expr) -> bool:
    """Whether few functions would take both."""
    kin = [{"bytes", "bytearray", "memoryview"}, {"bool", "int", "float"}, {"str", "Path"}, _ITERABLES, _MAPPINGS]
    ours, theirs = ({head_of(each) for each in members_of(kind)} - {"None"} for kind in (one, other))
    return bool(theirs) and not (ours & theirs or any(ours & each and theirs & each for each in kin))


def with_common_bases(kind: ast.expr, package: Package) -> ast.expr:
    """Two of a project's classes that share a base stand for that base, also inside a container."""
    members = members_of(kind)
    lines = {name: list(package.ancestry(name)) for each in members if (name := ast.unparse(each)) in package.classes}

    def general(member: ast.expr) -> ast.expr:
        if isinstance(member, ast.Subscript) and head_of(member) in _ITERABLES - {"tuple"} and arguments_of(member):
            return ast.Subscript(member.value, with_common_bases(member.slice, package))
        own = lines.get(name := ast.unparse(member), ())
        shared = [base for base in own if any(base in line for other, line in lines.items() if other != name)]
        return (
            ast.Name(max(shared, key=lambda base: sum(base in line for line in lines.values()))) if shared else member
        )

    return _tidy(map(general, members))


def admits(annotation: ast.expr, seen: ast.expr) -> bool:
    """As far as names tell. A class may stand for any other, since either may be the other's base."""
    members = members_of(annotation)
    heads = {head_of(each) for each in members}
    heads |= {"int", "bool"} if "float" in heads else {"bool"} if "int" in heads else set()
    has_class = bool(heads - {"None", *SCALARS, *CONTAINERS})
    if head_of(seen) == "object":
        return "object" in heads
    return "object" in heads or all(
        head_of(each) in heads or (has_class and head_of(each) not in ("None", *SCALARS)) for each in members_of(seen)
    )


def replaced(by: ast.expr) -> Amendment:
    return lambda _: by


def narrowed(to: ast.expr) -> Amendment:
    """What it has of that type, or else that type."""

    def amend(present: ast.expr) -> ast.expr:
        wanted = {ast.unparse(each) for each in members_of(to)}
        shared = [each for each in members_of(present) if ast.unparse(each) in wanted - {"None"}]
        return _tidy(shared or [each for each in members_of(to) if head_of(each) != "None"] or [to])

    return amend


def without(name: str) -> Amendment:
    def amend(present: ast.expr) -> ast.expr | None:
        others = [each for each in members_of(present) if head_of(each).lower() != name.partition("[")[0].lower()]
        return _tidy(others) if any(head_of(each) != "None" for each in others) else None

    return amend


def of_items(amendment: Amendment) -> Amendment:
    def amend(present: ast.expr) -> ast.expr | None:
        whole, *others = members_of(present)
        if not (isinstance(whole, ast.Subscript) and (inner := list(arguments_of(whole)))):
            return None
        at = -1 if head_of(whole) in _MAPPINGS else 0
        if (item := amendment(inner[at])) is None:
            return None
        inner[at] = item
        return union_of([ast.Subscript(whole.value, ast.Tuple(inner) if inner[1:] else item), *others])

    return amend


def applied(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Subscript(ast.Name(name), ast.Tuple(list(arguments)) if arguments[1:] else arguments[0])


def _common(one: ast.expr, other: ast.expr) -> ast.expr | None:
    """For two containers of which a reader would expect one type. The later knows its items better."""
    heads, items = {head_of(one), head_of(other)}, [each for each in arguments_of(other) if ast.unparse(each) != "..."]
    if not (items and arguments_of(one)):
        return None
    if len(heads) == 1 and heads != {"tuple"}:
        known = arguments_of(one)[-1]
        if PROBE in ast.unparse(one) or not heads <= _ITERABLES | _MAPPINGS or _was_wrong(known, items[-1]):
            return other
        # A list of more kinds would take neither of the two lists.
        items[-1] = _tidy([*members_of(known), *members_of(items[-1])])
    if heads <= _ITERABLES and (head_of(other) != "tuple" or len(set(map(ast.unparse, items))) == 1):
        return applied("Sequence" if heads <= _SEQUENCES else "Iterable", items[0])
    return applied("Mapping", *items) if heads <= _MAPPINGS else other if heads == {"tuple"} else None


def _was_wrong(guess: ast.expr, found: ast.expr) -> bool:
    return head_of(guess) != "object" and are_strangers(guess, found)


def _tidy(members: Iterable[ast.expr]) -> ast.expr:
    listed = list(members)
    if any(head_of(each) == "object" for each in listed):
        return ast.Name("object")
    has_float = any(head_of(each) == "float" for each in listed)
    kept = (each for each in listed if not (has_float and head_of(each) == "int"))
    return union_of(sorted(kept, key=lambda each: head_of(each) == "None"))
