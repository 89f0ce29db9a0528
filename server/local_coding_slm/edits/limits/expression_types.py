"""The type that a Python expression evidently has, by its outermost name: `list` for `[a]`. None is for unknown."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from functools import cached_property

Function = ast.FunctionDef | ast.AsyncFunctionDef

SCALARS = frozenset({"str", "bytes", "bytearray", "bool", "int", "float"})
CONTAINERS = frozenset({"list", "tuple", "set", "dict"})
_TEXT = ("str", "bytes", "bytearray")
_DISPLAYS: dict[type, str] = {ast.JoinedStr: "str", ast.Tuple: "tuple", ast.List: "list", ast.ListComp: "list"}
_DISPLAYS |= {ast.Set: "set", ast.SetComp: "set", ast.Dict: "dict", ast.DictComp: "dict"}
_BUILTIN_RESULTS = {name: name for name in SCALARS | CONTAINERS} | {"sorted": "list", "repr": "str", "chr": "str"}
_BUILTIN_RESULTS |= dict.fromkeys(("len", "hash", "ord", "id"), "int")
_BUILTIN_RESULTS |= dict.fromkeys(("isinstance", "issubclass", "hasattr", "callable", "all", "any"), "bool")
KEEP_THE_TYPE = frozenset("join format strip lstrip rstrip lower upper title replace zfill ljust rjust".split())
_TEXT_RESULTS = {"encode": "bytes", "decode": "str", "startswith": "bool", "endswith": "bool"}
_TEXT_RESULTS |= dict.fromkeys(("split", "rsplit", "splitlines"), "list")
_TEXT_RESULTS |= dict.fromkeys(("find", "rfind", "index", "count"), "int")
_TAKE_THEIR_OWN_TYPE = frozenset("startswith endswith split rsplit strip lstrip rstrip partition rpartition".split())
_SEARCHES = ("match", "fullmatch", "search", "findall", "finditer", "split", "sub")
_DEEPEST, _MOST_WAYS = 7, 8


class Definitions:
    """A module's constants, functions and calls."""

    def __init__(self, tree: ast.Module, classes: Set[str], rebound: Set[str]) -> None:
        """`classes` are the module's own; `rebound` are all of its names, which may hide a builtin."""
        self.classes, self.rebound, self._tree = classes, rebound, tree
        shared = {name for node in ast.walk(tree) if isinstance(node, ast.Global) for name in node.names}
        self.constants = {name: values for name, values in _assignments(own_nodes(tree)).items() if name not in shared}
        self._bodies: dict[Function, Body] = {}
        self._members: dict[ast.AST, dict[str, list[Function]]] = {}
        self._fields: dict[ast.ClassDef, dict[str, list[tuple[Body, ast.Attribute]]]] = {}

    def body(self, function: Function, owner: ast.ClassDef | None) -> "Body":
        return self._bodies.get(function) or self._bodies.setdefault(function, Body(function, owner, self))

    def function(self, name: str, owner: ast.ClassDef | None) -> "Body | None":
        """A decorator, or a second definition, may make it something else."""
        found = self._functions_in(owner or self._tree).get(name, ())
        return self.body(found[0], owner) if len(found) == 1 and not found[0].decorator_list else None

    def mentions(self, owner: ast.ClassDef, field: str) -> list[tuple["Body", ast.Attribute]]:
        """Each `self.field` of a class."""
        if owner not in self._fields:
            fields: dict[str, list[tuple[Body, ast.Attribute]]] = {}
            for body in self._bodies_in(owner):
                for node in body.nodes:
                    if isinstance(node, ast.Attribute) and body.is_self(node.value):
                        fields.setdefault(node.attr, []).append((body, node))
            self._fields[owner] = fields
        return self._fields[owner].get(field, [])

    def arguments_of(self, callee: "Body", parameter: str) -> Iterator[str | None]:
        for caller, call in self._calls.get(callee.function, [])[:_MOST_WAYS]:
            if argument := callee.bound(call).get(parameter):
                yield caller.type_of(argument)

    @cached_property
    def _calls(self) -> dict[Function, list[tuple["Body", ast.Call]]]:
        calls: dict[Function, list[tuple[Body, ast.Call]]] = {}
        for owner in (None, *(node for node in self._tree.body if isinstance(node, ast.ClassDef))):
            for body in self._bodies_in(owner):
                for node in body.nodes:
                    if isinstance(node, ast.Call) and (callee := body.callee(node)):
                        calls.setdefault(callee.function, []).append((body, node))
        return calls

    def _bodies_in(self, owner: ast.ClassDef | None) -> Iterator["Body"]:
        return (self.body(each, owner) for named in self._functions_in(owner or self._tree).values() for each in named)

    def _functions_in(self, holder: ast.Module | ast.ClassDef) -> dict[str, list[Function]]:
        if holder not in self._members:
            members: dict[str, list[Function]] = {}
            for node in own_nodes(holder):
                if isinstance(node, Function):
                    members.setdefault(node.name, []).append(node)
            self._members[holder] = members
        return self._members[holder]


class Body:
    def __init__(self, function: Function, owner: ast.ClassDef | None, module: Definitions) -> None:
        self.function, self.owner, self.module = function, owner, module
        self.nodes = list(own_nodes(function))
        self.yields = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in self.nodes)
        self.returned = [node.value for node in self.nodes if isinstance(node, ast.Return)]
        self.parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        listed = function.args
        self.positional = [each.arg for each in (*listed.posonlyargs, *listed.args)]
        self._declared = {each.arg: each.annotation for each in (*listed.posonlyargs, *listed.args, *listed.kwonlyargs)}
        keywords = zip((each.arg for each in listed.kwonlyargs), listed.kw_defaults, strict=True)
        pairs = [*zip(self.positional[::-1], listed.defaults[::-1], strict=False), *keywords]
        self.defaults = {name: default for name, default in pairs if default}
        self._assigned = _assignments(self.nodes)
        self.stores = Counter(node.arg for node in ast.walk(listed) if isinstance(node, ast.arg))
        self._loads: dict[str, list[ast.expr]] = {}
        for node in self.nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self.stores[node.id] += 1
            elif isinstance(node, ast.Name):
                self._loads.setdefault(node.id, []).append(node)
        self._shared = {name for node in ast.walk(function) if isinstance(node, ast.Nonlocal) for name in node.names}
        self.stores.update(self._shared)

    def is_self(self, value: ast.expr) -> bool:
        return bool(self.owner) and isinstance(value, ast.Name) and [value.id] == self.positional[:1] == ["self"]

    def callee(self, call: ast.Call) -> "Body | None":
        match call.func:
            case ast.Name(name) if name not in self.stores:
                return self.module.function(name, None)
            case ast.Attribute(receiver, name) if self.is_self(receiver):
                return self.module.function(name, self.owner)
        return None

    def bound(self, call: ast.Call) -> dict[str, ast.expr]:
        is_spread = any(isinstance(each, ast.Starred) for each in call.args)
        by_place = zip(self.positional[bool(self.owner) :], () if is_spread else call.args, strict=False)
        return dict(by_place) | {each.arg: each.value for each in call.keywords if each.arg}

    def uses(self, parameter: str) -> Iterator[tuple["Body", ast.expr, ast.AST]]:
        """Each reading of it, also through the field that keeps it, with the node around that."""
        for node in self._loads.get(parameter, ()):
            yield self, node, (parent := self.parents[node])
            match parent:
                case ast.Assign([ast.Attribute(receiver, field)]) if self.owner and self.is_self(receiver):
                    yield from ((body, at, body.parents[at]) for body, at in self.module.mentions(self.owner, field))

    def is_told_apart(self, parameter: str) -> bool:
        asking = ("isinstance", "type", "hasattr", "callable")
        calls = (parent for *_, parent in self.uses(parameter) if isinstance(parent, ast.Call))
        return any(isinstance(call.func, ast.Name) and call.func.id in asking for call in calls)

    def attributes_of(self, parameter: str) -> set[str]:
        """What any value of it must have."""
        if self.stores[parameter] > 1 or self.is_told_apart(parameter):
            return set()
        names = set()
        for _, node, parent in self.uses(parameter):
            names |= {parent.attr} if isinstance(parent, ast.Attribute) else set()
            names |= {"__call__"} if isinstance(parent, ast.Call) and parent.func is node else set()
        return names

    def parameter_type(self, name: str, depth: int = 0) -> str | None:
        """Leaving None aside. A number as the default says little, since a fraction may be given for it."""
        if declared := self._declared.get(name):
            return self._plain(declared)
        if depth > _DEEPEST or self.is_told_apart(name):
            return None
        default = self.type_of(self.defaults.get(name), depth + 1)
        if default not in (None, "None"):
            return default if default in ("bool", "str", "bytes") else None
        demands = {body._demand(node, parent, depth + 1) for body, node, parent in self.uses(name)} - {None}
        is_converted = self.stores[name] > 1 and not all(map(self._is_own_method, self._assigned.get(name, ())))
        only = demands.pop() if len(demands) == 1 and not is_converted else None
        return only if only and self.attributes_of(name) <= attributes_of_builtin(only) else None

    def type_of(self, value: ast.expr | None, depth: int = 0) -> str | None:
        if depth > _DEEPEST:
            return None
        match value:
            case ast.Constant(constant) if constant is not ...:
                return "None" if constant is None else type(constant).__name__
            case ast.Call():
                return self._result_of(value, depth + 1)
            case ast.Name(name):
                return self.owner.name if self.owner and self.is_self(value) else self._type_of_name(name, depth + 1)
            case ast.Attribute(receiver, field) if self.owner and self.is_self(receiver):
                return self._type_of_field(self.owner, field, depth + 1)
        return _DISPLAYS.get(type(value)) or self._type_of_operation(value, depth)

    def _type_of_operation(self, value: ast.expr | None, depth: int) -> str | None:
        match value:
            case ast.UnaryOp(ast.Not()) | ast.Compare(ops=[ast.Is() | ast.IsNot() | ast.In() | ast.NotIn()]):
                return "bool"
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return type(number).__name__
            case ast.Compare(left) if self.type_of(left, depth + 1) in SCALARS:
                return "bool"
            case ast.BoolOp(_, values):
                return self._common(values, depth)
            case ast.IfExp(_, one, other):
                return self._common([one, other], depth)
            case ast.BinOp(left, ast.Add() | ast.Mod()) if (text := self.type_of(left, depth + 1)) in _TEXT:
                return text
            case ast.BinOp(left, operator, right) if not isinstance(operator, ast.Div | ast.Pow):
                return "int" if self._common([left, right], depth) == "int" else None
            case ast.Subscript(whole, ast.Slice()):
                return kind if (kind := self.type_of(whole, depth + 1)) in (*_TEXT, "list") else None
        return None

    def _result_of(self, call: ast.Call, depth: int) -> str | None:
        if (callee := self.callee(call)) and isinstance(callee.function, ast.FunctionDef) and not callee.yields:
            if callee.function.returns:
                return self._plain(callee.function.returns)
            return None if may_fall_through(callee.function.body) else callee._common(callee.returned, depth)
        match call.func:
            case ast.Name(name) if name not in self.stores:
                is_builtin = name not in self.module.rebound
                return _BUILTIN_RESULTS.get(name) if is_builtin else name if name in self.module.classes else None
            case ast.Attribute(receiver, method) if method in KEEP_THE_TYPE or method in _TEXT_RESULTS:
                return _TEXT_RESULTS.get(method, text) if (text := self.type_of(receiver, depth)) in _TEXT else None
        return None

    def _type_of_name(self, name: str, depth: int) -> str | None:
        if name in self._shared:
            return None
        if name not in self.stores:
            return self._common(self.module.constants.get(name, ()), depth)
        if name not in self._declared:
            return self._common(self._assigned.get(name, ()), depth)
        is_optional = name in self.defaults and self.type_of(self.defaults[name], depth) == "None"
        is_kept = all(map(self._is_own_method, self._assigned.get(name, ())))
        return self.parameter_type(name, depth) if is_kept and not is_optional else None

    def _type_of_field(self, owner: ast.ClassDef, field: str, depth: int) -> str | None:
        found = set()
        for body, node in self.module.mentions(owner, field):
            if isinstance(node.ctx, ast.Store) and not isinstance(parent := body.parents[node], ast.AugAssign):
                found.add(body.type_of(parent.value, depth) if isinstance(parent, ast.Assign) else None)
                if None in found or len(found) > 1:
                    return None
        return next(iter(found), None)

    def _demand(self, node: ast.expr, parent: ast.AST, depth: int) -> str | None:
        """The one type that this use of a value takes."""
        match parent, self.parents.get(parent):
            case ast.Attribute(_, "encode"), ast.Call():
                return "str"
            case ast.Attribute(_, method), ast.Call(_, [ast.Constant(str() | bytes() as text), *_]):
                return type(text).__name__ if method in _TAKE_THEIR_OWN_TYPE else None
            case ast.Call(ast.Name("range")), _:
                return "int"
            case ast.List() | ast.Tuple(), ast.Call(ast.Attribute(ast.Constant(str() | bytes() as text), "join")):
                return type(text).__name__
            case ast.Call(ast.Attribute(searcher, method), arguments), _ if method in _SEARCHES:
                is_module = ast.unparse(searcher) == "re"
                if arguments[is_module + (method == "sub") :][:1] == [node]:
                    return self._searched_by(arguments[0] if is_module else searcher)
            case ast.Call() as call, _ if callee := self.callee(call):
                name = next((name for name, given in callee.bound(call).items() if given is node), "")
                return kind if name and (kind := callee.parameter_type(name, depth + 1)) in _TEXT else None
        return None

    def _searched_by(self, pattern: ast.expr) -> str | None:
        match self.module.constants.get(pattern.id) if isinstance(pattern, ast.Name) else [pattern]:
            case [ast.Call(ast.Attribute(ast.Name("re"), "compile"), [source, *_])] | [source]:
                return kind if (kind := self.type_of(source, _DEEPEST)) in _TEXT else None
        return None

    @staticmethod
    def _is_own_method(value: ast.expr | None) -> bool:
        """As in `name = name.strip()`, which leaves the type as it was."""
        match value:
            case ast.Call(ast.Attribute(ast.Name(), method)):
                return method in KEEP_THE_TYPE
        return False

    def _common(self, values: Iterable[ast.expr | None], depth: int) -> str | None:
        found = None
        for number, value in enumerate(values):
            kind = self.type_of(value, depth + 1)
            if not kind or found not in (None, kind) or number == _MOST_WAYS:
                return None
            found = kind
        return found

    def _plain(self, annotation: ast.expr) -> str | None:
        name = ast.unparse(annotation)
        return name if name in SCALARS or name in self.module.classes else None


def attributes_of_builtin(name: str) -> set[str]:
    kinds = (str, bytes, bytearray, bool, int, float, list, tuple, set, dict, object)
    return {attribute for kind in kinds if kind.__name__ == name for attribute in dir(kind)}


def own_nodes(holder: Function | ast.Module | ast.ClassDef) -> Iterator[ast.AST]:
    waiting: list[ast.AST] = list(holder.body)
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, Function | ast.Lambda | ast.ClassDef):
            waiting += ast.iter_child_nodes(node)


def may_fall_through(body: list[ast.stmt]) -> bool:
    """Only where that is plain: a call, an endless loop or a match may never end."""
    match body[-1:]:
        case [ast.If(body=then, orelse=otherwise)]:
            return may_fall_through(then) or may_fall_through(otherwise)
        case [ast.With(body=inner) | ast.AsyncWith(body=inner)]:
            return may_fall_through(inner)
        case [ast.For(orelse=otherwise) | ast.AsyncFor(orelse=otherwise)]:
            return may_fall_through(otherwise)
        case [ast.Try(body=inner, handlers=handlers, orelse=otherwise, finalbody=[])]:
            return any(map(may_fall_through, [otherwise or inner, *(handler.body for handler in handlers)]))
    return not body or isinstance(body[-1], ast.Pass | ast.Assign | ast.AugAssign)


def _assignments(nodes: Iterable[ast.AST]) -> dict[str, list[ast.expr | None]]:
    """A parent comes before its children. None stands for a binding that shows no value, as a loop's."""
    given: dict[ast.AST, ast.expr | None] = {}
    found: dict[str, list[ast.expr | None]] = {}
    added_to = set()
    for node in nodes:
        if isinstance(node, ast.Assign):
            given |= dict.fromkeys(node.targets, node.value)
        elif isinstance(node, ast.AugAssign) and isinstance(node.op, ast.Add) and _is_whole_or_text(node.value):
            added_to.add(node.target)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node not in added_to:
            found.setdefault(node.id, []).append(given.get(node))
    return found


def _is_whole_or_text(value: ast.expr) -> bool:
    """Adding anything else may turn a whole number into a fraction."""
    return isinstance(value, ast.JoinedStr) or (isinstance(value, ast.Constant) and not isinstance(value.value, float))
