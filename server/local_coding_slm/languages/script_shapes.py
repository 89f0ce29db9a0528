"""What a JavaScript or TypeScript function takes: by its types, its JSDoc, or else by what it does with a parameter."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from local_coding_slm.languages.parser import parse, span_of, walk
from local_coding_slm.languages.script_calls import constant_of
from local_coding_slm.languages.table import TYPESCRIPT

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_DEEPEST = 4
_DOCUMENTED = re.compile(r"@param\s+\{(?P<type>.+?)=?\}\s+(?P<optional>\[)?(?P<name>[\w$.]+)")
_OF_STRINGS = """charAt charCodeAt codePointAt endsWith match matchAll normalize padEnd padStart repeat replace
    replaceAll split startsWith substr substring toLowerCase toUpperCase trim trimEnd trimStart""".split()
_OF_ARRAYS = """every filter find findIndex flat flatMap forEach join map pop push reduce reverse shift some sort
    splice unshift""".split()
_OF_BOTH = "at concat includes indexOf lastIndexOf length slice".split()
_MEMBERS = dict.fromkeys(_OF_STRINGS, "string") | dict.fromkeys(_OF_ARRAYS, "array")
_MEMBERS |= {"toFixed": "number", "getTime": "Date", "toISOString": "Date", "getFullYear": "Date", "test": "RegExp"}
_KINDS = {kind.lower(): kind for kind in "string number boolean bigint function array object Date RegExp Error".split()}
_KINDS |= {"map": "Map", "set": "Set", "undefined": "undefined", "void": "undefined", "null": "null"}
_LISTS = ("Array", "ReadonlyArray", "Iterable", "ArrayLike")
_ARITHMETIC = ("-", "*", "/", "%", "**", "<", "<=", ">", ">=", "<<", ">>", "&", "|")


@dataclass(frozen=True)
class Shape:
    kind: str
    """One of _KINDS, or any, constant, union, record, promise, tuple or instance."""
    inner: tuple["Shape", ...] = ()
    """A union's options, a tuple's places, or what a list, record or promise holds, or a function returns."""
    fields: tuple["Shape", ...] = ()
    name: str = ""
    """Of the parameter or field."""
    constant: str | float | None = None
    """A constant's value, or an instance's class."""
    optional: bool = False
    spread: bool = False


_ANY = Shape("any")


@dataclass
class Shapes:
    root: "SgNode"
    functions: Mapping[str, "SgNode"]
    declared: dict[str, "SgNode"] = field(init=False)
    _uses: dict[tuple[int, int], dict[str, list["SgNode"]]] = field(default_factory=dict)
    _seen: dict[tuple[tuple[int, int], str], Shape] = field(default_factory=dict)

    def __post_init__(self) -> None:
        types = (node for node in walk(self.root) if node.kind() in ("interface_declaration", "type_alias_declaration"))
        self.declared = {name.text(): node for node in types if (name := node.field("name"))}

    def of_parameters(self, function: "SgNode", comment: str) -> list[Shape]:
        documented = {found["name"]: found for found in _DOCUMENTED.finditer(comment)}
        shapes = [(self._of_pattern(each, function, 0), each.field("type")) for each in _parameters(function)]
        return [shape if typed else self._documented(shape, shape.name, documented) for shape, typed in shapes]

    def _documented(self, shape: Shape, name: str, documented: Mapping[str, re.Match[str]]) -> Shape:
        if (found := documented.get(name)) is None:
            return shape
        written = found["type"].replace(".<", "<").replace("*", "any").removeprefix("...").lstrip("?!")
        said = self._of_type(parse(TYPESCRIPT, f"type T = {written}").named_children()[0].field("value"), 0)
        options = shape.inner if shape.kind == "union" else (shape,)
        if said.kind == "object" and not said.fields:
            fields = {each.name: each for option in options for each in option.fields}
            keys = [*fields, *(each.removeprefix(f"{name}.") for each in documented if each.rpartition(".")[0] == name)]
            known = (
                self._documented(fields.get(key, Shape("any", name=key)), f"{name}.{key}", documented) for key in keys
            )
            said = Shape("object", fields=tuple(dict.fromkeys(known)))
        # Code that looks at an argument's type means to be given others than the documented ones.
        best = (
            shape if said.kind in ("any", "instance") else _one_of([said, *(o for o in options if o.kind == "other")])
        )
        return replace(best, name=shape.name, optional=shape.optional or bool(found["optional"]), spread=shape.spread)

    def _of_pattern(self, node: "SgNode", scope: "SgNode", depth: int) -> Shape:
        pattern = node.field("pattern") or node.field("left") or node
        default = node.field("right") or node.field("value")
        name, spread = pattern.text().removeprefix("..."), pattern.kind() == "rest_pattern"
        typed = self._of_type(node.field("type"), depth)
        if typed.kind != "any":
            shape = typed.inner[0] if spread and typed.inner else typed
        elif pattern.kind() == "object_pattern":
            name, shape = "options", Shape("object", fields=tuple(self._fields_of(pattern, scope, depth + 1)))
        elif default and (given := _of_literal(default)) and given.kind not in ("object", "null", "undefined"):
            shape = given
        else:
            shape = _ANY if spread else self._by_use(name, scope, depth)
        optional = shape.optional or spread or bool(default) or node.kind() == "optional_parameter"
        return replace(shape, name=name, optional=optional, spread=spread)

    def _fields_of(self, pattern: "SgNode", scope: "SgNode", depth: int) -> Iterator[Shape]:
        for child in pattern.named_children():
            if (key := child.field("key")) and (value := child.field("value")):
                yield replace(self._of_pattern(value, scope, depth), name=key.text())
            elif child.kind() not in ("comment", "rest_pattern"):
                yield self._of_pattern(child, scope, depth)

    def _of_type(self, node: "SgNode | None", depth: int) -> Shape:
        if node is None or depth > _DEEPEST:
            return _ANY
        kind, children = node.kind(), [child for child in node.named_children() if child.kind() != "comment"]
        if kind in ("type_annotation", "parenthesized_type", "readonly_type"):
            return self._of_type(children[0], depth)
        if kind == "literal_type" and (constant := constant_of(children[0])) is not None:
            return Shape("constant", constant=constant)
        if kind in ("object_type", "interface_body"):
            return Shape(
                "object", fields=tuple(self._member(each, depth + 1) for each in children if each.field("name"))
            )
        if kind == "function_type":
            return Shape("function", (self._of_type(node.field("return_type"), depth + 1),))
        if kind in ("union_type", "array_type", "tuple_type"):
            inner = [self._of_type(child, depth + (kind != "union_type")) for child in children]
            return _one_of(inner) if kind == "union_type" else Shape(kind.removesuffix("_type"), tuple(inner))
        return self._of_named_type(node, depth)

    def _of_named_type(self, node: "SgNode", depth: int) -> Shape:
        name, arguments = (node.field("name") or node).text(), node.field("type_arguments")
        inner = tuple(self._of_type(each, depth + 1) for each in (arguments.named_children() if arguments else ()))
        if declared := self.declared.get(name):
            return self._of_type(declared.field("value") or declared.field("body"), depth + 1)
        if inner and name in ("Partial", "Readonly", "Required"):
            optional = [replace(each, optional=True) for each in inner[0].fields if name == "Partial"]
            return replace(inner[0], fields=tuple(optional) or inner[0].fields)
        if inner and name in (*_LISTS, "Record", "Promise"):
            return Shape("array" if name in _LISTS else name.lower(), inner[-1:])
        if name in ("true", "false") or name.lower() in _KINDS:
            return Shape(_KINDS.get(name.lower(), "boolean"))
        return (
            Shape("instance", constant=name) if re.search(rf"\bclass {re.escape(name)}\b", self.root.text()) else _ANY
        )

    def _member(self, node: "SgNode", depth: int) -> Shape:
        if node.kind() == "method_signature":
            shape = Shape("function", (self._of_type(node.field("return_type"), depth),))
        else:
            shape = self._of_type(node.field("type"), depth)
        name = (node.field("name") or node).text().strip("'\"")
        return replace(shape, name=name, optional=any(child.kind() == "?" for child in node.children()))

    def _by_use(self, expression: str, scope: "SgNode", depth: int) -> Shape:
        scope = self.root if expression.startswith("this.") else scope
        if (key := (span_of(scope), expression)) not in self._seen and depth <= _DEEPEST:
            self._seen[key] = _ANY
            signs = [
                sign for use in self._uses_in(scope).get(expression, ()) for sign in self._signs(use, scope, depth)
            ]
            self._seen[key] = _concluded(signs)
        return self._seen.get(key, _ANY)

    def _uses_in(self, scope: "SgNode") -> dict[str, list["SgNode"]]:
        if (uses := self._uses.get(span_of(scope))) is None:
            uses = self._uses[span_of(scope)] = {}
            for node in walk(scope):
                if node.kind() in ("identifier", "member_expression"):
                    uses.setdefault(node.text().replace("?.", "."), []).append(node)
        return uses

    def _signs(self, use: "SgNode", scope: "SgNode", depth: int) -> Iterator[Shape]:
        parent = use.parent()
        assert parent is not None
        kind, is_first = parent.kind(), span_of(parent)[0] == span_of(use)[0]
        if kind == "member_expression" and (member := parent.field("property")):
            yield self._by_member(member.text(), parent, scope, depth)
        elif kind == "call_expression":
            is_awaited = (above := parent.parent()) and above.kind() == "await_expression"
            yield Shape("function", (Shape("promise", (_ANY,)) if is_awaited else _ANY,))
        elif kind in ("binary_expression", "unary_expression"):
            yield from _by_operator(parent, is_first)
        elif kind in ("parenthesized_expression", "ternary_expression") and _is_condition(use, parent):
            yield Shape("tested")
        elif (kind == "subscript_expression" and is_first) or kind == "for_in_statement":
            yield Shape("record", (_ANY,)) if any(c.kind() == "in" for c in parent.children()) else Shape("sequence")
        elif kind in ("variable_declarator", "assignment_expression") and not is_first:
            yield self._of_pattern(parent.named_children()[0], scope, depth + 1)
        elif kind == "arguments":
            yield from self._as_argument(use, parent, depth)

    def _by_member(self, member: str, access: "SgNode", scope: "SgNode", depth: int) -> Shape:
        if member in _MEMBERS or member in (*_OF_BOTH, "call", "apply", "toString"):
            return Shape(
                _MEMBERS.get(member)
                or {"call": "function", "apply": "function", "toString": "any"}.get(member, "sequence")
            )
        shape = self._by_use(access.text().replace("?.", "."), scope, depth + 1)
        return Shape(
            "object", fields=(replace(shape, name=member, optional=shape.optional or shape.kind == "boolean"),)
        )

    def _as_argument(self, use: "SgNode", arguments: "SgNode", depth: int) -> Iterator[Shape]:
        callee = (call.field("function") or call).text() if (call := arguments.parent()) else ""
        place = [span_of(each) for each in arguments.named_children()].index(span_of(use))
        if callee.startswith(("Math.", "Number.is")) or callee in ("isFinite", "isNaN"):
            yield Shape("number")
        elif callee.endswith((".exec", ".test")) or callee in ("parseInt", "parseFloat", "JSON.parse"):
            yield Shape("string")
        elif callee in ("Array.isArray", "Object.keys", "Object.entries", "Object.values"):
            yield Shape("array" if callee == "Array.isArray" else "record", (_ANY,))
        elif function := self.functions.get(callee.removeprefix("this.")):
            yield from (
                self._of_pattern(each, function, depth + 1) for each in _parameters(function)[place : place + 1]
            )


def _parameters(function: "SgNode") -> list["SgNode"]:
    if single := function.field("parameter"):
        return [single]
    listed = function.field("parameters")
    children = listed.named_children() if listed else []
    return [child for child in children if child.kind() != "comment" and not child.text().startswith("this:")]


def _is_condition(use: "SgNode", parent: "SgNode") -> bool:
    holders = (parent, parent.parent())
    spans = (span_of(use), span_of(parent))
    return any(each and (condition := each.field("condition")) and span_of(condition) in spans for each in holders)


def _of_literal(node: "SgNode") -> Shape | None:
    kinds = {"true": "boolean", "false": "boolean", "template_string": "string", "arrow_function": "function"}
    kind = kinds.get(node.kind(), node.kind())
    return Shape(kind) if kind in _KINDS else None


def _by_operator(operation: "SgNode", is_first: bool) -> Iterator[Shape]:
    operator = (operation.field("operator") or operation).text()
    other = operation.field("right" if is_first else "left")
    if operator == "typeof":
        compared = parent.field("right") if (parent := operation.parent()) else None
        yield Shape(_KINDS.get(str(constant_of(compared)), "any") if compared else "any")
        yield Shape("inspected")
    elif operator in _ARITHMETIC:
        yield Shape("number")
    elif operator == "instanceof" and other:
        yield (
            Shape(_KINDS[name.lower()])
            if (name := other.text()).lower() in _KINDS
            else Shape("instance", constant=name)
        )
        yield Shape("inspected")
    elif operator in ("!", "&&", "||", "??"):
        yield Shape("tested")
    if other and (literal := _of_literal(other)):
        yield literal


def _one_of(shapes: list[Shape]) -> Shape:
    options = tuple(
        dict.fromkeys(each for shape in shapes for each in (shape.inner if shape.kind == "union" else [shape]))
    )
    return options[0] if len(options) == 1 else Shape("union", options)


def _concluded(signs: list[Shape]) -> Shape:
    kinds = {sign.kind for sign in signs}
    optional = bool(kinds & {"tested", "undefined", "null"}) or any(sign.optional for sign in signs)
    fields = {each.name: each for sign in signs for each in sign.fields}
    options = [
        replace(sign, name="", optional=False)
        for sign in signs
        if sign.kind not in ("any", "object", "tested", "inspected", "sequence", "undefined")
    ]
    if "object" in kinds:
        options.insert(0, Shape("object", fields=tuple(fields.values())))
    if "sequence" in kinds and not kinds & {"string", "array"}:
        options += [Shape("array"), Shape("string")]
    if not options or {option.kind for option in options} == {"null"}:
        options.insert(0, Shape("boolean") if kinds == {"tested"} else _ANY)
    options += [Shape("other")] * ("inspected" in kinds)
    return replace(_one_of(options), optional=optional)
