"""A model's annotation, spelt so that the module imports as before and each name means what was meant.

A type is refused if it names nothing that the module has or can import, has the wrong number of arguments or holds a
call. So is a guarded import for a function whose decorator may evaluate annotations, as FastAPI's do. Unions are
quoted where `requires-python` allows a Python before 3.10.
"""

import ast
import builtins
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from local_coding_slm.edits.limits.declarations import Declarations, Package
from local_coding_slm.edits.limits.expression_types import Function
from local_coding_slm.edits.limits.python_names import (
    UNKNOWN,
    Bound,
    Neighbours,
    bound_in,
    is_standard,
    is_type,
    standard_object,
    standard_types,
)
from local_coding_slm.edits.parsing.unusable import Unusable

Scopes = tuple[ast.ClassDef | Function, ...]
"""The definitions around a function, the outermost first."""

FUTURE = "from __future__ import annotations"
GUARDED = "if TYPE_CHECKING: "
# The server's Python may have these where the user's has not.
_LATER_THAN_3_10 = re.compile(r"\.(Never|LiteralString|Unpack|(Not)?Required|TypeIs|ReadOnly|Buffer|\w*[a-z]Enum)$")
_LEAVE_ANNOTATIONS_ALONE = re.compile(
    r"(\w+\.)*(\w*method|\w*property|[gs]etter|deleter|wraps|(lru_)?cache|\w*contextmanager|override|overload|final)\b"
)


def expression(text: str) -> ast.expr:
    """Without quotes, and with `[int]` and `(int, str)` as the types that they stand for."""
    try:
        with warnings.catch_warnings(action="ignore"):
            node = ast.parse(f"({text})", mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        raise Unusable(f"`{text[:60]}` is not a type") from None
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return expression(node.value)
    if isinstance(node, ast.Tuple) or (isinstance(node, ast.List) and len(node.elts) == 1):
        inner = node if isinstance(node, ast.Tuple) else node.elts[0]
        return ast.Subscript(ast.Name(type(node).__name__.lower()), inner)
    return node


class Module:
    def __init__(self, tree: ast.Module, used: frozenset[str], neighbours: Neighbours) -> None:
        self.neighbours, self._tree = neighbours, tree
        pairs = list(bound_in(tree.body))
        # Under try and except, the first of two is the one that is meant.
        self.names = dict(pairs[::-1]) | {name: bound for name, bound in pairs if bound.is_certain}
        self.classes = {name for name, bound in self.names.items() if bound.what == "class"}
        self.defers = self.names.get("annotations", Bound("value")).origin == "__future__.annotations"
        self.by_origin = {bound.origin: name for name, bound in self.names.items() if bound.origin}
        self.by_letters = {
            name.lower(): name for name, bound in self.names.items() if bound.what in ("class", "imported")
        }
        self.used = used
        self.sources = list(dict.fromkeys(_split(each.origin)[0] for _, each in pairs if each.what == "imported"))
        self._inner: dict[Scopes, dict[str, Bound]] = {(): {}}

    @cached_property
    def package(self) -> Package:
        return Package({"": Declarations.of(self._tree), **dict(self.neighbours.declarations())})

    def inner_names(self, scopes: Scopes) -> Mapping[str, Bound]:
        """What hides the module's names from an annotation: those of its class, and of the functions around it."""
        if scopes not in self._inner:
            seen = [each for each in scopes if each is scopes[-1] or not isinstance(each, ast.ClassDef)]
            lists = (each.args for each in seen if not isinstance(each, ast.ClassDef))
            names = {node.arg: Bound("value") for each in lists for node in ast.walk(each) if isinstance(node, ast.arg)}
            self._inner[scopes] = names | dict(pair for each in seen for pair in bound_in(each.body))
        return self._inner[scopes]


@dataclass
class Speller:
    """For one annotation."""

    module: Module
    function: Function
    scopes: Scopes
    offered: Mapping[str, Bound]
    """What the answer imports."""
    imports: list[str] = field(default_factory=list)
    must_wait: bool = False
    """Whether it could fail if Python evaluated it with the definition."""

    def spelt(self, node: ast.expr) -> str:
        text, _ = self._type(node)
        is_old = self.module.neighbours.oldest_python < (10 if "|" in text else 9 if "[" in text else 0)
        self.must_wait |= is_old
        decorators = (ast.unparse(each) for each in self.function.decorator_list)
        reader = next((each for each in decorators if not _LEAVE_ANNOTATIONS_ALONE.match(each)), None)
        if reader and any(each.startswith(GUARDED) for each in self.imports):
            raise Unusable(f"@{reader[:40]} may evaluate `{text}`, which cannot safely be imported at run time")
        return text

    def _type(self, node: ast.expr) -> tuple[str, Any]:
        """Its text, and what it evaluates to; `object` stands in for the project's classes."""
        match node:
            case ast.Constant(None) | ast.Name("NoneType" | "void" | "none"):
                return "None", None
            case ast.Constant(str(text)):
                return self._type(expression(text))
            case ast.Name("Self") if self.scopes and "Self" not in self.module.names:
                return self._named([self.scopes[-1].name])
            case ast.Name() | ast.Attribute() if re.fullmatch(r"[\w.]+", path := ast.unparse(node)):
                return self._named(path.split("."))
            case ast.BinOp(left, ast.BitOr(), right) | ast.BoolOp(ast.Or(), [left, right]):
                (first, one), (second, other) = self._type(left), self._type(right)
                self.must_wait |= one is UNKNOWN or other is UNKNOWN
                return (first, one) if first == second else (f"{first} | {second}", object)
            case ast.Subscript(value, inner):
                return self._applied(*self._type(value), inner.elts if isinstance(inner, ast.Tuple) else [inner])
        raise Unusable(f"`{ast.unparse(node)[:60]}` is not a type")

    def _applied(self, name: str, generic: Any, arguments: list[ast.expr]) -> tuple[str, Any]:
        if name.endswith("Literal") and not any(
            isinstance(n, ast.Call | ast.Name) for a in arguments for n in ast.walk(a)
        ):
            return f"{name}[{', '.join(map(ast.unparse, arguments))}]", object
        if name.endswith("Callable") and arguments[1:] and not isinstance(arguments[0], ast.List | ast.Constant):
            is_named = ast.unparse(arguments[0]) in self.module.package.variables
            arguments = arguments if is_named else [ast.Constant(...), arguments[-1]]
        pairs = [self._argument(each) for each in arguments]
        text = f"{name}[{', '.join(text for text, _ in pairs) or '()'}]"
        if generic is UNKNOWN or (generic is object and name != "object"):
            self.must_wait = True
            return text, object
        values = tuple(object if value is UNKNOWN else value for _, value in pairs)
        # The builtins take any number of arguments at run time, and their namesakes in typing count them.
        counter = standard_object(f"typing.{getattr(generic, '__name__', '')[:1].upper()}{name.rpartition('.')[2][1:]}")
        try:
            for each in (generic, *([counter] if is_type(counter) else [])):
                each[values[0] if len(values) == 1 else values]
        except (TypeError, ValueError):
            raise Unusable(f"`{text[:60]}` is not a type") from None
        return text, object

    def _argument(self, node: ast.expr) -> tuple[str, Any]:
        if isinstance(node, ast.List):
            return f"[{', '.join(self._type(each)[0] for each in node.elts)}]", [object] * len(node.elts)
        if isinstance(node, ast.Tuple):
            return self._type(ast.Subscript(ast.Name("tuple"), node))
        return ("...", ...) if isinstance(node, ast.Constant) and node.value is ... else self._type(node)

    def _named(self, path: list[str]) -> tuple[str, Any]:
        name, module = path[0], self.module
        member, bound, offered = (
            module.inner_names(self.scopes).get(name),
            module.names.get(name),
            self.offered.get(name),
        )
        if any(
            name == each.name for owner in (self.function, *self.scopes) for each in getattr(owner, "type_params", ())
        ):
            return ".".join(path), UNKNOWN
        if not (bound or offered or member) and name.lower() not in standard_types():
            # A type variable that nothing declares; or one of the module's own types, in other letters.
            meant = "Any" if re.fullmatch(r"[A-Z]\d?", name) else module.by_letters.get(name.lower())
            if meant and len(path) == 1:
                return self._named([meant])
        # The module may have something else of that name, as with a function `uuid` that returns a `uuid.UUID`.
        is_namesake = len(path) > 1 and is_standard(name) and bound and not bound.origin and bound.what != "class"
        member, bound = (None, None) if is_namesake else (member, bound)
        if member and member.what == "class":
            bound = member
        elif member and bound and not is_standard(bound.origin):
            raise Unusable(f"`{name}` means something else where the function is defined")
        if bound and not is_standard(bound.origin) and not (bound.what == "value" and name in standard_types()):
            return self._in_scope(path, bound)
        if not bound and not offered and "*" in module.names and name in module.used and name not in standard_types():
            self.must_wait = True
            return ".".join(path), UNKNOWN
        for origin in self._origins(path, bound, offered):
            thing = standard_object(origin)
            if is_type(thing) or (thing is UNKNOWN and self._may_exist(origin)):
                return self._imported(origin), thing
        raise _no_type(path)

    def _in_scope(self, path: list[str], bound: Bound) -> tuple[str, Any]:
        if bound.what == "value" or (bound.what == "module" and len(path) == 1):
            raise _no_type(path)
        if bound.origin and not self._may_exist(".".join([bound.origin, *path[1:]]), is_imported=True):
            raise _no_type(path)
        # A module's attribute may be missing while two modules import each other.
        self.must_wait |= len(path) > 1 or not self._is_there(bound)
        return ".".join(path), object if bound.what == "class" and len(path) == 1 else UNKNOWN

    def _origins(self, path: list[str], bound: Bound | None, offered: Bound | None) -> list[str]:
        """What it may mean, the likeliest first."""
        name, last = path[0], path[-1]
        standard = standard_types()
        told = [".".join([each.origin, *path[1:]]) for each in (bound, offered) if each and each.origin]
        if not bound and standard.get(last, "").startswith(("builtins.", "collections.abc.")):
            told = [origin for origin in told if not origin.startswith("typing.")]
        if bound and bound.what == "module" and len(path) == 1:
            told.pop(0)
        dotted = (
            [".".join(path)] if len(path) > 1 and (is_standard(name) or self.module.neighbours.names_in(name)) else []
        )
        exact = [standard[last]] if last in standard else []
        near = [
            f"{source}{'.' * bool(source.strip('.'))}{last}"
            for source in ([] if exact and exact[0].startswith("builtins.") else self.module.sources)
            if not is_standard(source)
            and (self.module.neighbours.names_in(source) or {}).get(last, Bound("value")).what in ("class", "alias")
        ]
        home = "" if near or exact or dotted else self.module.package.homes.get(last)
        far = [f"{home}{'.' * bool(home.strip('.'))}{last}"] if home else []
        return [*told, *dotted, *near, *exact, *far, *filter(None, [standard.get(last.lower())])]

    def _may_exist(self, origin: str, *, is_imported: bool = False) -> bool:
        source, name = _split(origin)
        neighbours = self.module.neighbours
        if is_standard(origin) or not source:
            return bool(source)
        if (names := neighbours.names_in(source)) is None:
            is_ours = source.startswith(".") or neighbours.names_in(source.partition(".")[0]) is not None
            return is_imported or not (is_ours and neighbours.can_be_read)
        return names[name].what not in ("value", "module") if name in names else "*" in names or "__getattr__" in names

    def _imported(self, origin: str) -> str:
        """By a name that the module has for it, or else by a new import that hides nothing."""
        module, members = self.module, self.module.inner_names(self.scopes)
        source, name = _split(origin)
        is_safe = standard_object(origin) is not UNKNOWN and not _LATER_THAN_3_10.search(origin)
        # A project's own types.py or numbers.py may hide the standard one.
        is_safe &= source in ("typing", "collections.abc") or module.neighbours.names_in(source) is None
        is_taken = name in module.names or name in members
        if source == "builtins" and not is_taken:
            return name
        twins = (origin, f"typing.{name}") if source == "collections.abc" else (origin,)
        for prefix in (*twins, *(_split(twin)[0] for twin in twins)):
            if (local := module.by_origin.get(prefix)) and local not in members:
                self.must_wait |= not (is_safe and self._is_there(module.names[local]))
                return local if prefix in twins else f"{local}.{name}"
        if is_taken or ("*" in module.names and name in module.used) or name in vars(builtins):
            top = source.partition(".")[0]
            if not top or top in members or module.names.get(top, Bound("module", top)).origin != top:
                raise Unusable(f"`{name}` means something else in this module")
            line, name = f"import {source}", origin
            if top not in module.names and standard_types().get(top) == f"{top}.{top}":
                # Another annotation may import the class that has its module's name.
                line, name = f"import {top} as {top}_module", origin.replace(top, f"{top}_module", 1)
        else:
            line = f"from {source} import {name}"
        # An import that only a type checker follows can neither fail nor close a cycle.
        self.imports.append(line if is_safe else GUARDED + line)
        self.must_wait |= not is_safe
        return name

    def _is_there(self, bound: Bound) -> bool:
        return bound.is_certain and bound.line < self.function.lineno


def _no_type(path: list[str]) -> Unusable:
    return Unusable(f"`{'.'.join(path)[:60]}` is not a type that this module has or can import")


def _split(origin: str) -> tuple[str, str]:
    source, _, name = origin.rpartition(".")
    return (source if source.strip(".") or "." not in origin else f"{source}."), name
