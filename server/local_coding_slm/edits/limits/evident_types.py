"""What a Python function's own code shows of its types. That is not asked for, and an answer is held to it."""

import ast
import io
from collections.abc import Iterator
from functools import cached_property

from local_coding_slm.edits.limits.expression_types import (
    CONTAINERS,
    SCALARS,
    Body,
    attributes_of_builtin,
    may_fall_through,
)
from local_coding_slm.edits.limits.unions import arguments_of, head_of, members_of, union_of
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.languages.annotations import RESULT

_ALSO_FITS = {"bool": {"int", "float"}, "int": {"float"}}
_SPECIAL_RESULTS = {"__str__": "str", "__repr__": "str", "__format__": "str", "__bytes__": "bytes", "__init__": "None"}
_SPECIAL_RESULTS |= dict.fromkeys(("__len__", "__hash__", "__int__", "__index__"), "int")
_SPECIAL_RESULTS |= dict.fromkeys(("__bool__", "__contains__", "__eq__", "__ne__"), "bool")
_COMPARE_WITH_ANYTHING = ("__eq__", "__ne__")
_CONVERSIONS = {"encode": "bytes", "decode": "str"}
_YIELDING = ("Iterator", "Iterable", "Generator")


class Evidence:
    def __init__(self, body: Body) -> None:
        self._body, self._function, self._nodes, self._type_of = body, body.function, body.nodes, body.type_of
        self._yields, self._returned, self._defaults, self._stores = (
            body.yields,
            body.returned,
            body.defaults,
            body.stores,
        )
        listed = body.function.args
        self._parameters = [*body.positional, *(each.arg for each in listed.kwonlyargs)]
        self.starred = {each.arg: form for each, form in ((listed.vararg, "tuple"), (listed.kwarg, "dict")) if each}

    def computed(self) -> dict[str, str]:
        name, body = self._function.name, self._body
        types = {
            slot: kind + " | None" * (slot in self._compared_with_none or self._default_type(slot) == "None")
            for slot in self._parameters
            if (kind := body.parameter_type(slot))
        }
        types |= dict.fromkeys(body.positional[1:], "object") if name in _COMPARE_WITH_ANYTHING else {}
        results = {self._type_of(value) if value else "None" for value in self._returned}
        is_optional, results = "None" in results or may_fall_through(self._function.body), results - {"None"}
        if name in _SPECIAL_RESULTS and not self._yields:
            types[RESULT] = _SPECIAL_RESULTS[name]
        elif self._only_raises:
            types[RESULT] = "NoReturn"
        elif self._yields or self._is_placeholder:
            pass
        elif not any(self._returned):
            types[RESULT] = "None"
        elif len(results) == 1 and (only := results.pop()) and (only in SCALARS or only in body.module.classes):
            types[RESULT] = only + " | None" * is_optional
        return types

    def hints(self, slot: str) -> Iterator[str]:
        """What a small model overlooks in the code."""
        if slot == RESULT:
            kinds = set(map(self._type_of, self._returned))
        else:
            kinds = {self._default_type(slot), *self._body.module.arguments_of(self._body, slot)}
            if attributes := self._body.attributes_of(slot):
                yield f"{slot} has {', '.join(sorted(attributes)[:6])}"
        if known := sorted(filter(None, kinds - {"None"})):
            yield f"{slot} can be {' or '.join(known)}"

    @property
    def takes_objects(self) -> bool:
        """Whether it uses a parameter as no builtin can be used."""
        builtins = [attributes_of_builtin(name) for name in SCALARS | CONTAINERS]
        used = (self._body.attributes_of(slot) for slot in self._parameters if not self._body.is_self(ast.Name(slot)))
        return any(all(each - own for own in builtins) for each in used)

    def fitted(self, slot: str, annotation: ast.expr) -> ast.expr:
        """Mended where the code says how, and refused where it only says that this is wrong."""
        if slot in self.starred:
            is_whole = isinstance(annotation, ast.Subscript) and head_of(annotation) == self.starred[slot]
            inner = arguments_of(annotation)[0 if self.starred[slot] == "tuple" else -1] if is_whole else annotation
            return ast.Name("Any") if head_of(annotation) == self.starred[slot] and not is_whole else inner
        annotation = annotation if self._may_be_none(slot) else _without_none(annotation)
        annotation = self._wide_enough(slot, annotation)
        if slot == RESULT:
            return self._fitted_result(annotation)
        if self._function.name not in _COMPARE_WITH_ANYTHING:
            annotation = _having(annotation, self._body.attributes_of(slot), slot)
        for kind in self._body.module.arguments_of(self._body, slot):
            annotation = _admitting(annotation, kind, f"a caller's `{slot}`")
        return _admitting(annotation, self._default_type(slot), f"the default of `{slot}`")

    def _fitted_result(self, annotation: ast.expr) -> ast.expr:
        if self._yields:
            prefix = "Async" * isinstance(self._function, ast.AsyncFunctionDef)
            if head_of(annotation).removeprefix(prefix) in _YIELDING:
                return annotation
            if head_of(annotation) in ("None", *CONTAINERS):
                raise Unusable(f"it is a generator, so its result is an {prefix}Iterator")
            return ast.Subscript(ast.Name(f"{prefix}Iterator"), annotation)
        if self._is_placeholder:
            return annotation
        if head_of(annotation) == "None" and any(each and self._type_of(each) != "None" for each in self._returned):
            raise Unusable("it returns a value, so its result is not None")
        for value in self._returned:
            annotation = _admitting(annotation, self._type_of(value) if value else "None", "a result")
            if isinstance(value, ast.Tuple) and head_of(annotation) == "tuple" and not _has_length(annotation, value):
                raise Unusable(f"it returns a tuple of {len(value.elts)}")
        return _admitting(annotation, "None", "") if may_fall_through(self._function.body) else annotation

    def _wide_enough(self, slot: str, annotation: ast.expr) -> ast.expr:
        """Models write `tuple[int]` for a tuple of any length, and `Iterable` for what is indexed or measured."""
        members, written = [], members_of(annotation)
        for member in written:
            inner = arguments_of(member)
            is_counted = slot == RESULT and any(isinstance(each, ast.Tuple) for each in self._returned)
            if head_of(member) == "tuple" and len(inner) == 1 and not is_counted:
                member = ast.Subscript(ast.Name("tuple"), ast.Tuple([inner[0], ast.Constant(...)]))
            elif head_of(member) in ("Iterable", "Iterator") and inner and slot in self._indexed:
                member = ast.Subscript(ast.Name("Sequence"), inner[0])
            members.append(member)
        is_tidy = len(set(map(ast.unparse, members))) == len(members)
        if members == written and is_tidy and slot not in self._told_apart:
            return annotation
        heads = {head_of(member) for member in members}
        if slot in self._told_apart and heads <= {"None", *SCALARS}:
            members += [ast.Name(name) for name in self._told_apart[slot] if name not in heads]
        return union_of(members)

    @cached_property
    def _indexed(self) -> set[str]:
        names = set()
        for node in self._nodes:
            match node:
                case ast.Subscript(ast.Name(name)) | ast.Call(ast.Name("len" | "reversed"), [ast.Name(name)]):
                    names.add(name)
        return {name for name in names if self._stores[name] == 1}

    @cached_property
    def _told_apart(self) -> dict[str, list[str]]:
        """The plain types that a name is tested for, other than to refuse it. Text that is encoded may be bytes."""
        found: dict[str, list[str]] = {}
        for node in self._nodes:
            match node:
                case ast.If(ast.Call(ast.Name("isinstance"), [ast.Name(name), kinds]), body):
                    listed = map(ast.unparse, kinds.elts if isinstance(kinds, ast.Tuple) else [kinds])
                    own = [each for each in listed if each in SCALARS and not isinstance(body[0], ast.Raise)]
                    code = "\n".join(map(ast.unparse, body))
                    own += [kind for verb, kind in _CONVERSIONS.items() if own and f"{name}.{verb}(" in code]
                    found[name] = list(dict.fromkeys([*found.get(name, ()), *own]))
        return {name: kinds for name, kinds in found.items() if kinds}

    def _may_be_none(self, slot: str) -> bool:
        """Small models add None to every type, and a checker then refuses each use of the value."""
        if slot == RESULT:
            return self._yields or self._is_placeholder or not all(map(self._is_never_none, self._returned))
        default = self._defaults.get(slot)
        if slot in self._tested or (default and self._type_of(default) in (None, "None")):
            return True
        operands = (ast.Attribute, ast.Subscript, ast.BinOp, ast.For, ast.comprehension)
        uses = (child for node in self._nodes if isinstance(node, operands) for child in ast.iter_child_nodes(node))
        return not (default or any(isinstance(each, ast.Name) and each.id == slot for each in uses))

    def _is_never_none(self, value: ast.expr | None) -> bool:
        if isinstance(value, ast.Name) and value.id in self._body.positional and self._stores[value.id] == 1:
            return not self._may_be_none(value.id)
        added_to = (node.target for node in self._nodes if isinstance(node, ast.AugAssign))
        if isinstance(value, ast.Name) and any(ast.unparse(target) == value.id for target in added_to):
            return True
        return isinstance(value, ast.BinOp) or self._type_of(value) not in (None, "None")

    @cached_property
    def _tested(self) -> set[str]:
        """The names whose truth, identity or type the function asks for."""
        tested: list[ast.expr] = []
        for node in ast.walk(self._function):
            match node:
                case ast.If(test) | ast.IfExp(test) | ast.While(test) | ast.Assert(test) | ast.UnaryOp(ast.Not(), test):
                    tested.append(test)
                case ast.Compare(test, _, [ast.Constant(None)]) | ast.Call(ast.Name("isinstance"), [test, _]):
                    tested.append(test)
                case ast.BoolOp(_, values):
                    tested += values
        return {each.id for each in tested if isinstance(each, ast.Name)}

    @property
    def _only_raises(self) -> bool:
        """With what it was given. A method that raises whatever it gets is there to be overridden."""
        last = self._function.body[-1]
        if not isinstance(last, ast.Raise) or self._returned or self._yields or "NotImplemented" in ast.unparse(last):
            return False
        return any(next(self._body.uses(slot), None) for slot in self._parameters[bool(self._body.owner) :])

    @property
    def _is_placeholder(self) -> bool:
        """Whoever overrides it may return something."""
        if isinstance(self._function.body[-1], ast.Raise) and not self._returned:
            return True
        body = [each for each in self._function.body if not isinstance(each, ast.Pass)]
        idle = (each for each in body if isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
        return len(body) == len(list(idle))

    def _default_type(self, slot: str) -> str | None:
        return self._type_of(self._defaults.get(slot))

    @cached_property
    def _compared_with_none(self) -> set[str]:
        names = set()
        for node in self._nodes:
            match node:
                case ast.Compare(ast.Name(name), _, [ast.Constant(None)]):
                    names.add(name)
        return names


def _without_none(annotation: ast.expr) -> ast.expr:
    members = members_of(annotation)
    others = [member for member in members if head_of(member) != "None"]
    return union_of(others) if 0 < len(others) < len(members) else annotation


def _having(annotation: ast.expr, attributes: set[str], slot: str) -> ast.expr:
    """Models name what a file holds, or what a callback gives, in place of the file or the callback."""
    members = members_of(annotation)
    builtin = [member for member in members if head_of(member) in {*SCALARS, *CONTAINERS, "object"}]
    if not (unfit := [member for member in builtin if attributes - attributes_of_builtin(head_of(member))]):
        return annotation
    others = [member for member in members if member not in unfit]
    if any(head_of(member) != "None" for member in others):
        return union_of(others)
    if attributes == {"__call__"}:
        return union_of([ast.Subscript(ast.Name("Callable"), ast.Tuple([ast.Constant(...), unfit[0]])), *others])
    if attributes <= set(dir(io.BytesIO)) and head_of(unfit[0]) in ("str", "bytes"):
        return union_of([ast.Subscript(ast.Name("IO"), unfit[0]), *others])
    missing = min(attributes - attributes_of_builtin(head_of(unfit[0])))
    raise Unusable(f"the code uses `{slot}.{missing}`, which {head_of(unfit[0])} lacks")


def _has_length(annotation: ast.expr, value: ast.Tuple) -> bool:
    listed = [ast.unparse(each) for each in arguments_of(annotation)]
    is_open = not listed or "..." in listed or any(isinstance(each, ast.Starred) for each in value.elts)
    return is_open or len(listed) == len(value.elts)


def _admitting(annotation: ast.expr, evident: str | None, what: str) -> ast.expr:
    members = members_of(annotation)
    heads = {head_of(member) for member in members}
    if evident is None or heads & {evident, "Any", "object", *_ALSO_FITS.get(evident, ())}:
        return annotation
    if evident == "None":
        return union_of([*members, ast.Constant(None)])
    if not heads <= {"None", *SCALARS, *CONTAINERS} or evident not in SCALARS | CONTAINERS:
        return annotation
    if (
        len(members) == 1
        and heads <= {"list", "set"}
        and evident in ("list", "set", "tuple")
        and arguments_of(annotation)
    ):
        element = arguments_of(annotation)[0]
        return ast.Subscript(
            ast.Name(evident), ast.Tuple([element, ast.Constant(...)]) if evident == "tuple" else element
        )
    raise Unusable(f"{what} is of the type {evident}, not {ast.unparse(annotation)}")
