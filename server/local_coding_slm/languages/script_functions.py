"""The outermost functions of a JavaScript or TypeScript file, each with what a caller must know of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from local_coding_slm.languages.parser import parse, span_of, walk
from local_coding_slm.languages.script_calls import constant_of
from local_coding_slm.languages.script_shapes import Shape, Shapes
from local_coding_slm.languages.table import Language

if TYPE_CHECKING:
    from ast_grep_py import SgNode

FUNCTIONS = frozenset(
    """function_declaration generator_function_declaration function_expression generator_function arrow_function
    method_definition""".split()
)
_CLASSES = ("class", "class_declaration", "abstract_class_declaration")
_NAMED_BY = {"variable_declarator": "name", "assignment_expression": "left", "pair": "key"}
_NAMED_BY |= {"public_field_definition": "name", "field_definition": "property"}
_HOLDERS = ("program", "class_body", "statement_block", "object")


@dataclass(frozen=True)
class ScriptFunction:
    owner: str
    """Its class or object, if it has one."""
    name: str
    lines: range
    code: str
    """Without comments."""
    head: str
    comment: str
    parameters: list[Shape]
    constants: list[str | float]
    mentions: frozenset[str]

    @property
    def whole_name(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name


@dataclass(frozen=True)
class Script:
    functions: list[ScriptFunction]
    constants: list[str | float]
    """With the keys of its tables."""
    private: list[str]
    """The members that TypeScript hides."""
    types: dict[str, str]
    """The text of its interfaces and aliases."""
    is_module: bool
    """Whether it has `import` or `export`, and so is not CommonJS."""


def script_of(language: Language, text: str) -> Script:
    root = parse(language, text)
    nodes = dict(_outermost(root))
    shapes = Shapes(root, {name: node for (_, name, _), node in nodes.items()})
    functions = [_described(owner, name, node, shapes) for (owner, name, _), node in nodes.items()]
    hiding = (node for node in walk(root) if node.kind() == "accessibility_modifier" and node.text() != "public")
    members = (parent.field("name") or parent.field("pattern") for node in hiding if (parent := node.parent()))
    return Script(
        functions,
        _constants(root),
        sorted({member.text() for member in members if member}),
        {name: _without_comments(node) for name, node in shapes.declared.items()},
        any(child.kind() in ("import_statement", "export_statement") for child in root.children()),
    )


def _outermost(root: "SgNode") -> Iterator[tuple[tuple[str, str, int], "SgNode"]]:
    waiting = [(root, "")]
    while waiting:
        node, owner = waiting.pop()
        if node.kind() in FUNCTIONS and (name := _name_of(node)):
            prototype_of, _, name = name.rpartition(".")
            yield (prototype_of or owner, name, span_of(node)[0]), node
            continue
        if node.kind() in (*_CLASSES, "object"):
            owner = _name_of(node).removesuffix(".prototype")
            owner = "" if owner == "default" and node.kind() == "object" else owner
        waiting += [(child, owner) for child in reversed(node.named_children())]


def _name_of(node: "SgNode") -> str:
    """Empty for a function that is called on the spot, such as the wrapper around a whole file."""
    own, parent = node.field("name"), node.parent()
    while parent and parent.kind() in ("arguments", "call_expression", "as_expression", "satisfies_expression"):
        parent = parent.parent()
    given = parent.field(_NAMED_BY[parent.kind()]) if parent and parent.kind() in _NAMED_BY else None
    name = re.sub(r"^(module\.)?exports\b\.?|\.prototype(?=\.)", "", given.text()).strip("'\"") if given else ""
    is_exported = bool(given or (parent and parent.kind() == "export_statement"))
    return name or (own.text() if own else "default" * is_exported)


def _described(owner: str, name: str, node: "SgNode", shapes: Shapes) -> ScriptFunction:
    statement = node
    while (parent := statement.parent()) and parent.kind() not in _HOLDERS:
        statement = parent
    above = statement.prev()
    comment = above.text() if above and above.kind() == "comment" else ""
    place, body = node.range(), node.field("body")
    head = statement.text()[: span_of(body)[0] - span_of(statement)[0]] if body else name
    return ScriptFunction(
        owner,
        name,
        range(place.start.line + 1, place.end.line + 2),
        _without_comments(statement),
        " ".join(head.split()),
        comment,
        shapes.of_parameters(node, comment),
        _constants(node),
        frozenset(each.text() for each in walk(node) if each.kind().endswith("identifier")),
    )


def _without_comments(node: "SgNode") -> str:
    """Its lines keep their places."""
    text, start = node.text(), span_of(node)[0]
    for comment in reversed([each for each in walk(node) if each.kind() == "comment"]):
        begin, end = (offset - start for offset in span_of(comment))
        text = text[:begin] + "\n" * comment.text().count("\n") + text[end:]
    return " " * node.range().start.column + text


def _tests_a_type(node: "SgNode") -> bool:
    sides = node.named_children() if node.kind() == "binary_expression" else []
    return any(side.kind() == "unary_expression" and side.text().startswith("typeof") for side in sides)


def _constants(root: "SgNode") -> list[str | float]:
    found: dict[str | float, None] = {}
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.kind() == "pair" and (key := node.field("key")) and key.kind() == "property_identifier":
            found[key.text()] = None
        if (constant := constant_of(node)) is not None and len(str(constant)) < 30:
            found[constant] = None
        elif node.kind() not in ("throw_statement", "import_statement", "export_clause") and not _tests_a_type(node):
            waiting += reversed(node.named_children())
    return [constant for constant in found if constant != "use strict"]
