"""The types that a package has already written for a slot: in a base class, a field, a callee or a namesake."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from local_coding_slm.edits.limits.declarations import Package, Typed
from local_coding_slm.edits.limits.expression_types import CONTAINERS, SCALARS, Body, attributes_of_builtin
from local_coding_slm.edits.limits.python_types import Module
from local_coding_slm.languages.annotations import RESULT

_OF_BUILTINS = {name for kind in SCALARS | CONTAINERS for name in attributes_of_builtin(kind)}
_MOST_CLASSES = 3


class Precedents:
    def __init__(self, body: Body, module: Module) -> None:
        self._body, self._module, self._names = body, module, module.names
        self._own = Typed.of(body.function, is_method=bool(body.owner))
        self._lineage = self._package.lineage(body.owner.name) if body.owner else []

    @property
    def _package(self) -> Package:
        """Its files are read at the first use, which a plain function's `inherited` never makes."""
        return self._module.package

    def inherited(self) -> dict[str, str]:
        """A checker holds a method to the one that it overrides, though not a constructor."""
        name, own = self._body.function.name, self._own
        base = next((each.methods[name] for each in self._lineage[1:] if name in each.methods), None)
        if base is None or name in ("__init__", "__new__") or len(base.positional) != len(own.positional):
            return {}
        by_place = {mine: base.parameters[theirs] for mine, theirs in zip(own.positional, base.positional, strict=True)}
        return self._usable({**base.parameters, **by_place, RESULT: base.result})

    def likely(self) -> dict[str, str]:
        types = {
            slot: self._of_field(slot) or self._of_callees(slot) or self._of_name(slot) for slot in self._own.parameters
        }
        return self._usable(types | {RESULT: self._of_results()})

    def classes_for(self, slot: str) -> list[str]:
        """Those that have all that the function asks of it, where no builtin has."""
        attributes = self._body.attributes_of(slot)
        found = self._package.classes_with(attributes) if attributes - _OF_BUILTINS - {"__call__"} else ()
        return [name for name in found if name.lower().strip("_") == slot.replace("_", "")] or [*found][:_MOST_CLASSES]

    def _of_field(self, slot: str) -> str:
        for _, node, parent in self._body.uses(slot):
            match parent:
                case ast.Assign([ast.Attribute(ast.Name("self"), field)], ast.Name()) if node is parent.value:
                    return self._field(field)
                case ast.AnnAssign(_, annotation, ast.Name()) if node is parent.value:
                    return ast.unparse(annotation)
        return ""

    def _of_callees(self, slot: str) -> str:
        if self._body.stores[slot] > 1 or self._body.is_told_apart(slot):
            return ""
        return _only(self._taken_as(slot))

    def _taken_as(self, slot: str) -> Iterator[str]:
        for body, node, parent in self._body.uses(slot):
            call = body.parents[parent] if isinstance(parent, ast.keyword) else parent
            if isinstance(call, ast.Call) and (callee := self._callee(call)):
                names = dict(zip(call.args, callee.positional, strict=False)) | {k.value: k.arg for k in call.keywords}
                yield callee.parameters.get(names.get(node) or "", "")

    def _of_name(self, slot: str) -> str:
        counts = self._package.parameters.get(slot, Counter())
        usual = next((text for text, count in counts.items() if count * 3 >= counts.total() * 2), "")
        classes = self.classes_for(slot)
        return usual or (classes[0] if len(classes) == 1 else "")

    def _of_results(self) -> str:
        results = [self._of_result(value) for value in self._body.returned]
        return _only(iter(results)) if all(results) and not self._body.yields else ""

    def _of_result(self, value: ast.expr | None) -> str:
        match value:
            case ast.Await(ast.Call() as call) | (ast.Call() as call) if callee := self._callee(call):
                name = ast.unparse(call.func)
                return name if name in self._package.classes else callee.result
            case ast.Attribute(ast.Name("self"), field):
                return self._field(field)
        return ""

    def _callee(self, call: ast.Call) -> Typed | None:
        match call.func:
            case ast.Attribute(ast.Name("self"), name):
                return next((each.methods[name] for each in self._lineage if name in each.methods), None)
            case ast.Attribute(ast.Call(ast.Name("super")), name):
                return next((each.methods[name] for each in self._lineage[1:] if name in each.methods), None)
            case ast.Name(name) if name in self._names and name not in self._body.stores:
                name = self._names[name].origin.rpartition(".")[2] or name
            case ast.Attribute(_, name) if name not in _OF_BUILTINS:
                pass
            case _:
                return None
        named = self._package.signatures.get(name, ())
        return named[0] if len(named) == 1 and named[0] != self._own else None

    def _field(self, name: str) -> str:
        return next((text for each in self._lineage if (text := each.fields.get(name))), "")

    def _usable(self, types: dict[str, str]) -> dict[str, str]:
        vague = {"Any", "object", "Self", "ClassVar", "Final"}
        return {
            slot: text
            for slot, text in types.items()
            if text and text.rpartition(".")[2] not in vague
            # The values in these would reach a prompt from a file that the caller did not name.
            if {"Literal", "Annotated", *self._package.variables}.isdisjoint(re.findall(r"\w+", text))
        }


def _only(texts: Iterator[str]) -> str:
    distinct = set(texts) - {""}
    return distinct.pop() if len(distinct) == 1 else ""
