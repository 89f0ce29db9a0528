"""The types that Python functions take and give while the project's tests run."""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from pydantic import TypeAdapter

from local_coding_slm.edits.limits.annotations import Annotated
from local_coding_slm.edits.limits.declarations import Package, Typed
from local_coding_slm.edits.limits.unions import arguments_of, head_of, members_of, union_of
from local_coding_slm.languages.annotations import RESULT
from slm_console.fix.drafts import Draft
from slm_console.reconcile.amending import with_common_bases
from slm_console.reconcile.origins import Functions, Place
from slm_console.running.runner import Runner
from slm_console.running.watching import Watch
from slm_console.verify.trials import Check

SeenTypes = Mapping[Place, Mapping[str, str]]
"""The type of each slot that was seen, and of each container as `=name`."""
_Kinds = Mapping[str, Set[str]]

_TRACER = Path(__file__).with_name("in-check") / "types_seen.py"
_NOTES = TypeAdapter(list[tuple[str, int, str, str]])
_MOST_MEMBERS, _LONGEST_TYPE, _MOST_KIN = 3, 70, 50
_SEQUENCES = {"list", "tuple"}
_AT_A_GLANCE = dict.fromkeys(_SEQUENCES, "Sequence[object]")
_AT_A_GLANCE |= dict.fromkeys(("set", "frozenset"), "AbstractSet[object]")
_WHEN_EMPTY = {name: f"{name}[object]" for name in ("list", "set", "frozenset", "collections.deque")} | {
    "dict": "dict[object, object]"
}


def seen_types(check: Check, runner: Runner, drafts: Mapping[str, Draft]) -> SeenTypes:
    """From one run on the untouched code. The run is not trusted: its types are judged as a model's are."""
    watch = Watch(runner, {path: check.real(path) for path in drafts}, _TRACER)
    runner.run(check.command, cwd=check.cwd, env=watch.variables, timeout=check.timeout)
    noted: dict[tuple[str, int], dict[str, set[str]]] = {}
    for path, line, slot, kind in chain.from_iterable(watch.notes(_NOTES)):
        noted.setdefault((path, line), {}).setdefault(slot, set()).add(kind)
    files = (
        Annotated(path, document, check.workspace) for path, draft in drafts.items() if (document := draft.document)
    )
    members = [member for file in files for member in _members_of(file, noted)]
    families: dict[tuple[str, str], list[_Member]] = {}
    for member in (each for each in members if each.ancestry):
        families.setdefault(member.family, []).append(member)
    return {each.place: dict(_types_of(each.with_kin(families.get(each.family, ())), each.package)) for each in members}


@dataclass(frozen=True)
class _Member:
    place: Place
    package: Package
    parameters: Sequence[str]
    ancestry: Sequence[str]
    """Of a method that may override or be overridden: its class, and the bases that have it too."""
    kinds: _Kinds

    @property
    def family(self) -> tuple[str, str]:
        return "".join(self.ancestry[-1:]), self.place.called_as

    def with_kin(self, family: Sequence["_Member"]) -> _Kinds:
        """A method takes all that any of its family takes, and gives all that those below it give."""
        kinds = {slot: set(each) for slot, each in self.kinds.items()}
        for other in (each for each in family[:_MOST_KIN] if len(each.parameters) == len(self.parameters)):
            results = [(RESULT, RESULT), ("yield", "yield")] * (self.ancestry[0] in other.ancestry)
            for mine, theirs in [*zip(self.parameters, other.parameters, strict=True), *results]:
                kinds[mine] = kinds.get(mine, set()) | other.kinds.get(theirs, set())
        return {slot: each for slot, each in kinds.items() if each}


def _members_of(file: Annotated, noted: Mapping[tuple[str, int], _Kinds]) -> Iterator[_Member]:
    yield _Member(Place.of_module(file.path), file.package, (), (), noted.get((file.path, 0), {}))
    for place, body in Functions(file).bodies.items():
        function, package = body.function, file.package
        is_inherited = body.owner and function.name not in ("__init__", "__new__")
        line_of_classes = package.ancestry(body.owner.name) if body.owner and is_inherited else ()
        ancestry = [name for name in line_of_classes if function.name in package.classes[name].methods]
        # Python gives a function's code the line of its first decorator.
        kinds = noted.get((file.path, next(iter(function.decorator_list), function).lineno), {})
        yield _Member(place, package, Typed.of(function, is_method=bool(body.owner)).positional, ancestry, kinds)


def _types_of(slots: _Kinds, package: Package) -> Iterator[tuple[str, str]]:
    for slot, kinds in slots.items():
        if union := _union(slot, kinds, package):
            yield (RESULT, f"Iterator[{union}]") if slot == "yield" else (slot, union)


def _union(slot: str, kinds: Set[str], package: Package) -> str:
    """Empty where the tests showed too little, or too much."""
    with suppress(SyntaxError, ValueError, RecursionError):
        trees = [ast.parse(kind, mode="eval").body for kind in sorted(kinds)]
        text = _merged(members_of(with_common_bases(union_of(trees), package)))
        if (text == "object" or len(text) > _LONGEST_TYPE) and slot != RESULT and "object" not in kinds:
            return _coarse(trees)
        if text != "object" and len(text) <= _LONGEST_TYPE and (text != "None" or slot == RESULT):
            return text
    return ""


def _coarse(kinds: Sequence[ast.expr]) -> str:
    """Of a parameter that took many kinds of thing. Left to a guess, it would get only one of them."""
    keys = [key for kind in kinds if head_of(kind) == "dict" for key in arguments_of(kind)[:1]]
    outlines = _AT_A_GLANCE | {"dict": f"Mapping[{_item(keys)}, object]"}
    names = {outlines.get(head_of(kind)) or ast.unparse(kind) for kind in kinds}
    text = " | ".join(sorted(names - {"int" * ("float" in names)}, key=lambda name: (name == "None", name)))
    return text if len(text) <= _LONGEST_TYPE else "object"


def _merged(kinds: Iterable[ast.expr]) -> str:
    """Containers of one kind become one. The tracer writes a union as a set, and an empty container as `list[()]`."""
    by_name: dict[str, list[list[ast.expr]]] = {}
    for kind in chain.from_iterable(each.elts if isinstance(each, ast.Set) else [each] for each in kinds):
        if isinstance(kind, ast.Subscript):
            inner = kind.slice.elts if isinstance(kind.slice, ast.Tuple) else [kind.slice]
            by_name.setdefault(ast.unparse(kind.value), []).extend(filter(None, [inner]))
        else:
            by_name[ast.unparse(kind)] = []
    items = [
        [item] for name in _SEQUENCES for row in by_name.get(name, ()) for item in row if ast.unparse(item) != "..."
    ]
    if items and by_name.keys() >= _SEQUENCES:
        by_name = {"Sequence": items} | {name: rows for name, rows in by_name.items() if name not in _SEQUENCES}
    if "float" in by_name:
        by_name.pop("int", None)
    if "object" in by_name or not 0 < len(by_name) <= _MOST_MEMBERS + ("None" in by_name):
        return "object"
    return " | ".join(
        _applied(name, by_name[name]) for name in sorted(by_name, key=lambda name: (name == "None", name))
    )


def _item(kinds: Iterable[ast.expr]) -> str:
    """A mix of containers and other things is a record or a tree, whose exact shape no union tells."""
    text = _merged(kinds)
    members = ast.parse(text.removesuffix(" | None"), mode="eval").body
    return "object" if isinstance(members, ast.BinOp) and "[" in text else text


def _applied(name: str, rows: Sequence[Sequence[ast.expr]]) -> str:
    if name == "tuple" and (len({len(row) for row in rows}) != 1 or any(ast.unparse(row[-1]) == "..." for row in rows)):
        return f"tuple[{_item(each for row in rows for each in row if ast.unparse(each) != '...')}, ...]"
    if rows:
        return f"{name}[{', '.join(map(_item, zip(*rows, strict=True)))}]"
    return _WHEN_EMPTY.get(name, name)
