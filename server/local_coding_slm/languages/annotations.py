"""The signatures of Python and TypeScript, and the places in them that take an annotation."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from local_coding_slm.languages.document import Document
from local_coding_slm.languages.parser import parse, span_of
from local_coding_slm.languages.rewriting import Swap
from local_coding_slm.languages.table import PYTHON, TSX, TYPESCRIPT

if TYPE_CHECKING:
    from ast_grep_py import SgNode

ANNOTATED = (PYTHON, TYPESCRIPT, TSX)
RESULT = "return"
_HOLDERS = ("variable_declarator", "public_field_definition")


@dataclass(frozen=True)
class Slot:
    """A parameter's type, or the result's."""

    start: int
    end: int
    present: str = ""
    form: str = "{}"
    """What takes the place of the span."""
    is_optional: bool = False
    """TypeScript infers the type of a parameter that has a default."""

    @property
    def is_lacking(self) -> bool:
        return not (self.present or self.is_optional)

    def filled(self, annotation: str) -> Swap:
        return Swap(self.start, self.end, self.form.format(annotation))


@dataclass(frozen=True, eq=False)
class Signature:
    name: str
    """With the names of the classes and functions around it."""
    occurrence: int
    """How many before it have the same name and parameters."""
    start: int
    body_start: int
    end: int
    owner_start: int | None
    slots: dict[str, Slot]

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


def signatures_of(document: Document) -> list[Signature]:
    language = document.language
    kinds = f"{language.functions} {language.types}".split() + ([] if language is PYTHON else list(_HOLDERS))
    nodes = parse(language, document.text).find_all(any=[{"kind": kind} for kind in kinds])
    signatures = []
    around: list[tuple[int, int, str, bool]] = []
    seen: Counter[tuple[str, ...]] = Counter()
    for outer in nodes:
        node = (None if outer.field("type") else outer.field("value")) if outer.kind() in _HOLDERS else outer
        is_type = outer.kind() in language.types.split()
        listed = node and node.field("parameters")
        if node is None or not (named := outer.field("name")) or not (is_type or listed):
            continue
        start, end = span_of(outer)
        while around and around[-1][1] <= start:
            around.pop()
        owner_start, _, scope, in_class = around[-1] if around else (None, 0, "", False)
        name = f"{scope}.{named.text()}".removeprefix(".")
        around.append((start, end, name, is_type))
        if is_type or not listed:
            continue
        slots = dict(
            _in_python(node, listed, document, in_class) if language is PYTHON else _in_typescript(node, listed)
        )
        body = node.field("body")
        key = (name, *sorted(slots))
        signatures.append(Signature(name, seen[key], start, span_of(body)[0] if body else end, end, owner_start, slots))
        seen[key] += 1
    return signatures


def _in_python(
    function: "SgNode", parameters: "SgNode", document: Document, in_class: bool
) -> Iterator[tuple[str, Slot]]:
    listed = [each for each in parameters.named_children() if each.kind().endswith(("parameter", "pattern", "ifier"))]
    decorators = function.prev_all() if (above := function.prev()) and above.kind() == "decorator" else []
    has_receiver = in_class and all(each.text() != "@staticmethod" for each in decorators)
    for parameter in listed[has_receiver and bool(listed) and not listed[0].text().startswith("*") :]:
        named = parameter.named_children()[0] if parameter.kind().endswith("parameter") else parameter
        name, end = named.text().lstrip("*"), span_of(named)[1]
        if written := parameter.field("type"):
            yield name, Slot(*span_of(written), written.text())
        elif document.text.startswith("=", end) and not document.text[end + 1].isspace():
            yield name, Slot(end, end + 1, form=": {} = ")
        else:
            yield name, Slot(end, end, form=": {}")
    end, written = span_of(parameters)[1], function.field("return_type")
    yield RESULT, Slot(*span_of(written), written.text()) if written else Slot(end, end, form=" -> {}")


def _in_typescript(function: "SgNode", parameters: "SgNode") -> Iterator[tuple[str, Slot]]:
    def slot(written: "SgNode | None", after: "SgNode", *, is_optional: bool = False) -> Slot:
        if written is None or written.find(kind="ERROR"):
            return Slot(span_of(after)[1], span_of(after)[1], "", ": {}", is_optional)
        return Slot(*span_of(written), written.text().removeprefix(":").strip(), ": {}")

    for parameter in parameters.named_children():
        if pattern := parameter.field("pattern"):
            last = next((each for each in parameter.children() if each.kind() == "?"), pattern)
            name = " ".join(pattern.text().removeprefix("...").split())
            yield name, slot(parameter.field("type"), last, is_optional=parameter.field("value") is not None)
    named, is_setter = function.field("name"), any(each.kind() == "set" for each in function.children())
    if not (is_setter or (named and named.text() == "constructor")):
        yield RESULT, slot(function.field("return_type"), parameters)
