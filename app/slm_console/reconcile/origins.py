"""Which annotation gave an expression its type."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from local_coding_slm.edits.limits.annotations import Annotated
from local_coding_slm.edits.limits.expression_types import KEEP_THE_TYPE, Body
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.languages.annotations import RESULT, Signature

_DEEPEST = 4


class Place(NamedTuple):
    """A function, in any version of its file."""

    path: str
    name: str
    occurrence: int

    @classmethod
    def of(cls, path: str, signature: Signature) -> "Place":
        return cls(path, signature.name, signature.occurrence)

    @classmethod
    def of_module(cls, path: str) -> "Place":
        return cls(path, "", 0)

    def __str__(self) -> str:
        return f"{self.path}::{self.name}"

    @property
    def called_as(self) -> str:
        return self.name.removesuffix(".__init__").rpartition(".")[2]

    @property
    def owner(self) -> str:
        return "".join(self.name.split(".")[-2:-1])


class Origin(NamedTuple):
    place: Place
    slot: str
    """A parameter's name, `return`, or a place in the body, such as the variable `=name` or `=self.name`."""
    is_item: bool = False
    """Whether the expression is one of the things that the slot holds."""
    start: str = ""
    """The type to amend, for a variable that has no annotation yet."""


class Functions:
    """Those of a file, as the checker saw it."""

    def __init__(self, file: Annotated) -> None:
        self.file, self.bodies = file, dict[Place, Body]()
        self._at_line: dict[int, Place] = {}
        for signature in file.signatures:
            with suppress(Unusable):
                self.bodies[place := Place.of(file.path, signature)] = body = file.body_of(signature)
                first = min(each.lineno for each in (body.function, *body.function.decorator_list))
                self._at_line |= dict.fromkeys(range(first, (body.function.end_lineno or first) + 1), place)
        self._outermost, self._text = {place.name.split(".")[0] for place in self.bodies}, file.document.text
        self.places = {body.function: place for place, body in self.bodies.items()}

    def at(self, line: int) -> Place | None:
        return self._at_line.get(line)

    def meant_by(self, name: str, namesakes: Iterable[Place]) -> list[Place]:
        """Its own first. Another file's is meant only if it is a method, or if this file has no such function."""
        path, has_own = self.file.path, name in self._outermost
        near = (each for each in namesakes if each.path == path or not has_own or each.name.split(".")[0] != name)
        return sorted(near, key=lambda each: (each.path != path, PurePosixPath(each.path).stem not in self._text))


class Tracing:
    def __init__(self, functions: Functions, by_name: Mapping[str, Iterable[Place]]) -> None:
        """`by_name` has the functions whose types may change."""
        self._functions, self._by_name = functions, by_name

    def origins(self, value: ast.expr | None, body: Body, depth: int = 0) -> Iterator[Origin]:
        """The likeliest first."""
        parts: Iterable[ast.expr] = ()
        match value if depth < _DEEPEST else None:
            case ast.Name(name):
                yield from self._of_name(name, body, depth + 1)
            case ast.Attribute(receiver, name):
                yield from self._of_attribute(receiver, name, body, depth + 1)
            case ast.Call(ast.Attribute(receiver, name), arguments) if name in KEEP_THE_TYPE:
                parts = [receiver] if name != "join" else arguments
            case ast.Call(ast.Name(name) | ast.Attribute(_, name)) if name not in body.stores:
                yield from self._results_of(name)
            case ast.Subscript(inner, ast.Slice()) | ast.Await(inner) | ast.Starred(inner):
                parts = [inner]
            case ast.Subscript(whole):
                yield from _as_items(self.origins(whole, body, depth + 1))
            case ast.BinOp(one, _, other) | ast.IfExp(_, one, other):
                parts = [one, other]
            case ast.BoolOp(_, values):
                parts = values
        yield from (origin for part in parts for origin in self.origins(part, body, depth + 1))

    def _of_name(self, name: str, body: Body, depth: int) -> Iterator[Origin]:
        if any(isinstance(each, ast.arg) and each.arg == name for each in ast.walk(body.function.args)):
            yield Origin(self._functions.places[body.function], name)
        else:
            yield Origin(self._functions.places[body.function], f"={name}")
        for node in reversed(body.nodes):
            match node:
                case ast.Assign([ast.Name(target)], value) if target == name:
                    yield from self.origins(value, body, depth)
                case ast.For(ast.Name(target), whole) | ast.comprehension(ast.Name(target), whole) if target == name:
                    yield from _as_items(self.origins(whole, body, depth))

    def _of_attribute(self, receiver: ast.expr, name: str, body: Body, depth: int) -> Iterator[Origin]:
        mentions = body.module.mentions(body.owner, name) if body.owner and body.is_self(receiver) else ()
        stores = [(method, method.parents[node]) for method, node in mentions if isinstance(node.ctx, ast.Store)]
        stores.sort(key=lambda store: store[0].function.lineno)
        yield from (Origin(self._functions.places[method.function], f"=self.{name}") for method, _ in stores[:1])
        for method, statement in stores:
            yield from self.origins(statement.value, method, depth) if isinstance(statement, ast.Assign) else ()
        yield from self._results_of(name)

    def _results_of(self, name: str) -> Iterator[Origin]:
        places = self._functions.meant_by(name, self._by_name.get(name, ()))
        return (Origin(place, RESULT) for place in places if not place.name.endswith(".__init__"))


def _as_items(origins: Iterable[Origin]) -> Iterator[Origin]:
    return (origin._replace(is_item=True) for origin in origins if not origin.is_item)
