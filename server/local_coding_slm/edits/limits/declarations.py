"""The classes and the typed signatures of a module, kept small so that those of a whole package can be held."""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from local_coding_slm.edits.limits.expression_types import Function
from local_coding_slm.edits.limits.unions import head_of

_DEEPEST_BASE = 8


@dataclass(frozen=True)
class Typed:
    """A signature, without its receiver. A slot that lacks a type has an empty text."""

    positional: tuple[str, ...]
    parameters: Mapping[str, str]
    result: str

    @classmethod
    def of(cls, function: Function, *, is_method: bool) -> "Typed":
        listed = function.args
        has_receiver = is_method and "staticmethod" not in map(ast.unparse, function.decorator_list)
        positional = [*listed.posonlyargs, *listed.args][has_receiver:]
        types = {each.arg: _text(each.annotation) for each in (*positional, *listed.kwonlyargs)}
        return cls(tuple(each.arg for each in positional), types, _text(function.returns))


@dataclass(frozen=True)
class Class:
    bases: tuple[str, ...]
    fields: Mapping[str, str]
    methods: Mapping[str, Typed]

    @classmethod
    def of(cls, node: ast.ClassDef) -> "Class":
        fields: dict[str, str] = {}
        own = {id(target) for each in node.body for target in _targets(each)}
        for each in ast.walk(node):
            for target in _targets(each):
                match target:
                    case ast.Attribute(ast.Name("self"), name):
                        pass
                    case ast.Name(name) if id(target) in own:
                        pass
                    case _:
                        continue
                fields[name] = fields.get(name) or _text(getattr(each, "annotation", None))
        return cls(tuple(map(head_of, node.bases)), fields, _functions_in(node))


@dataclass(frozen=True)
class Declarations:
    classes: Mapping[str, Class]
    functions: Mapping[str, Typed]
    aliases: frozenset[str]
    variables: frozenset[str]
    """Its type variables, which mean nothing in another signature."""

    @classmethod
    def of(cls, tree: ast.Module) -> "Declarations":
        classes = {node.name: Class.of(node) for node in tree.body if isinstance(node, ast.ClassDef)}
        values = {ast.unparse(name): getattr(node, "value", None) for node in tree.body for name in _targets(node)}
        aliases = (name for name, value in values.items() if isinstance(value, ast.Subscript | ast.BinOp))
        calls = ((name, value) for name, value in values.items() if isinstance(value, ast.Call))
        variables = (name for name, call in calls if head_of(call.func) in ("TypeVar", "ParamSpec"))
        named_as_types = (name for name in aliases if name.lstrip("_")[:1].isupper() and not name.isupper())
        return cls(classes, _functions_in(tree), frozenset(named_as_types), frozenset(variables))


class Package:
    """Some modules, by their names in an import. Where two declare one name, the earlier is meant."""

    def __init__(self, modules: dict[str, Declarations]) -> None:
        self._modules = modules

    @cached_property
    def homes(self) -> dict[str, str]:
        return {name: path for path, each in reversed(self._modules.items()) for name in (*each.classes, *each.aliases)}

    @cached_property
    def classes(self) -> dict[str, Class]:
        return {name: found for each in reversed(self._modules.values()) for name, found in each.classes.items()}

    @cached_property
    def variables(self) -> set[str]:
        return {name for each in self._modules.values() for name in each.variables}

    @cached_property
    def signatures(self) -> dict[str, list[Typed]]:
        """By the name with which they are called."""
        found: dict[str, list[Typed]] = {}
        for module in self._modules.values():
            for name, function in module.functions.items():
                found.setdefault(name, []).append(function)
            for owner, each in module.classes.items():
                for name, method in each.methods.items():
                    found.setdefault(owner if name == "__init__" else name, []).append(method)
        return found

    @cached_property
    def parameters(self) -> dict[str, Counter[str]]:
        """The types that parameters of each name have."""
        found: dict[str, Counter[str]] = {}
        for signature in (each for named in self.signatures.values() for each in named):
            for name, text in signature.parameters.items():
                found.setdefault(name, Counter()).update(filter(None, [text]))
        return found

    def ancestry(self, name: str, depth: int = 0) -> Iterator[str]:
        """The class and its bases, as far as they are the package's own."""
        if (found := self.classes.get(name)) and depth < _DEEPEST_BASE:
            yield name
            yield from (each for base in found.bases if base != name for each in self.ancestry(base, depth + 1))

    def lineage(self, name: str) -> list[Class]:
        return [self.classes[each] for each in self.ancestry(name)]

    def classes_with(self, attributes: set[str]) -> Sequence[str]:
        """Without those whose base has them all too."""
        holders = sorted((self._holders.get(each, set()) for each in attributes), key=len)
        fit = set.intersection(*holders) if holders else set()
        return sorted(name for name in fit if fit.isdisjoint(self.classes[name].bases))

    @cached_property
    def _holders(self) -> dict[str, set[str]]:
        """The classes that have each attribute."""
        holders: dict[str, set[str]] = {}
        for name in self.classes:
            for attribute in (at for each in self.lineage(name) for at in (*each.fields, *each.methods)):
                holders.setdefault(attribute, set()).add(name)
        return holders


def _functions_in(holder: ast.Module | ast.ClassDef) -> dict[str, Typed]:
    """Of a property, the getter."""
    functions = (node for node in reversed(holder.body) if isinstance(node, Function))
    single = (node for node in functions if "overload" not in map(head_of, node.decorator_list))
    return {node.name: Typed.of(node, is_method=isinstance(holder, ast.ClassDef)) for node in single}


def _targets(node: ast.AST) -> list[ast.expr]:
    return node.targets if isinstance(node, ast.Assign) else [node.target] if isinstance(node, ast.AnnAssign) else []


def _text(annotation: ast.expr | None) -> str:
    is_quoted = isinstance(annotation, ast.Constant) and isinstance(annotation.value, str)
    return ast.unparse(annotation).strip("'\"" * is_quoted) if annotation else ""
