"""`only: annotations`. Of an answer, only the types in its signatures are taken, with the imports that they need.

Variables and attributes are left alone, since a dataclass or a model would take an annotated attribute for a field.
"""

import ast
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from local_coding_slm.edits.limits.declarations import Package
from local_coding_slm.edits.limits.evident_types import Evidence
from local_coding_slm.edits.limits.expression_types import Body, Definitions, Function
from local_coding_slm.edits.limits.limited import Limited, provable
from local_coding_slm.edits.limits.precedents import Precedents
from local_coding_slm.edits.limits.python_names import Bound, Neighbours, bound_in
from local_coding_slm.edits.limits.python_types import FUTURE, Module, Scopes, Speller, expression
from local_coding_slm.edits.limits.type_imports import import_swaps
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.languages.annotations import RESULT, Signature, signatures_of
from local_coding_slm.languages.document import Document, parsed
from local_coding_slm.languages.imports import bindings_of
from local_coding_slm.languages.python import syntax_tree
from local_coding_slm.languages.rewriting import Swap, swapped
from local_coding_slm.languages.syntax import new_syntax_error
from local_coding_slm.languages.table import PYTHON, Language
from local_coding_slm.patches.alignment import line_opcodes
from local_coding_slm.workspace.root import Workspace

_OPENING = re.compile(r"(?m)^([ \t]*)`?((?:async )?(?:def|class) +(\w+))")
_IMPORT = re.compile(r"(?m)^[ \t]*(from [\w.]+ import (?:\([^)]*\)|.+)|import .+)")
_LONGEST_HEADER = 5000
_NAME = re.compile(r"(?<![\w$.'\"])[A-Za-z_$][\w$]*")


@dataclass(frozen=True)
class Offer:
    """The signatures of an answer, and the names that it brings."""

    types: Mapping[str, Sequence[Mapping[str, str]]]
    """By a function's name, for each function of that name: the type of each slot, or an empty text."""
    imports: Mapping[str, Bound]
    """In TypeScript, an origin is the import of that name alone, and is empty for a name that the answer defines."""

    def types_for(self, signature: Signature) -> Mapping[str, str] | None:
        named = self.types.get(signature.name) or self.types.get(signature.short_name) or ()
        alike = [each for each in named if set(each) - {"self", "cls"} == set(signature.slots) - {"self", "cls"}]
        return next(iter(alike[signature.occurrence :] or alike or (named if len(named) == 1 else ())), None)

    def changes(self, signature: Signature) -> bool:
        types = self.types_for(signature) or {}
        return any(
            _squeezed(types.get(name, "")) not in ("", _squeezed(slot.present))
            for name, slot in signature.slots.items()
        )


@dataclass
class Taken:
    swaps: list[Swap] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    unanswered: list[str] = field(default_factory=list)
    """The slots that still lack a type."""


class Annotated:
    """A file, and what an answer may do to its signatures."""

    def __init__(self, path: str, document: Document, workspace: Workspace | None) -> None:
        self.path, self.document, self.workspace = path, document, workspace
        self.signatures = signatures_of(document)

    def computed(self, signature: Signature) -> dict[str, str]:
        """The types that it lacks and that its code shows."""
        if self.document.language is PYTHON:
            types = self._evidence(signature).computed() | self.writable(
                signature, self._precedents(signature).inherited()
            )
        else:
            words = {token.text for token in self.document.between(signature.start, signature.end)}
            has_block = self.document.text.startswith("{", signature.body_start)
            is_void = has_block and words.isdisjoint(("return", "throw", "yield", "async"))
            types = {RESULT: "void"} if is_void and signature.end - signature.body_start > 2 else {}
        return {name: types[name] for name, slot in signature.slots.items() if slot.is_lacking and name in types}

    def likely(self, signature: Signature) -> dict[str, str]:
        """The types that it lacks and that its package has for the like. They are right more often than a model's."""
        with suppress(Unusable):
            if self.document.language is PYTHON and any(slot.is_lacking for slot in signature.slots.values()):
                return self.writable(signature, self._precedents(signature).likely())
        return {}

    def hints(self, signature: Signature, slots: Sequence[str]) -> Iterator[str]:
        for slot in slots if self.document.language is PYTHON else ():
            yield from self._evidence(signature).hints(slot)
            if classes := self._precedents(signature).classes_for(slot):
                yield f"{slot} can be {' or '.join(classes)}"

    @property
    def package(self) -> Package:
        return _python_reading(self).module.package

    def may_take_any_class(self, signature: Signature) -> bool:
        return self.document.language is not PYTHON or self._evidence(signature).takes_objects

    def taken(self, signature: Signature, offer: Offer, *, missing: bool) -> Taken:
        taken, types = Taken(), {**(offer.types_for(signature) or {}), **self.computed(signature)}
        is_python = self.document.language is PYTHON
        starred = self._evidence(signature).starred if is_python else {}
        for name, slot in signature.slots.items():
            text = types.get(name) or ("Any" if name in starred and slot.is_lacking else "")
            taken.unanswered += [name] * (slot.is_lacking and not text)
            if not text or (missing and slot.present) or _squeezed(text) == _squeezed(slot.present):
                continue
            try:
                text, imports = (self._in_python if is_python else self._in_typescript)(signature, name, text, offer)
            except Unusable as refusal:
                taken.refusals.append(refusal.problem.detail)
                continue
            if _squeezed(text) != _squeezed(slot.present):
                taken.swaps.append(slot.filled(text))
                taken.imports += imports
        return taken

    def spelt(self, signature: Signature, annotation: ast.expr, offer: Offer) -> tuple[str, list[str]]:
        """In Python: its text, and the imports that it needs."""
        return self._spelt(*_python_reading(self).function(signature), annotation, offer)

    def spelt_at(self, line: int, annotation: ast.expr) -> tuple[str, list[str]]:
        """The same, for a variable."""
        stand_in = syntax_tree("def _(): ...").body[0]
        assert isinstance(stand_in, Function)
        return self._spelt(ast.increment_lineno(stand_in, line - 1), (), annotation, Offer({}, {}))

    def _spelt(self, function: Function, scopes: Scopes, annotation: ast.expr, offer: Offer) -> tuple[str, list[str]]:
        python = _python_reading(self)
        speller = Speller(python.module, function, scopes, offer.imports)
        text = speller.spelt(annotation)
        if not speller.must_wait or python.module.defers:
            return text, speller.imports
        # That import would also change the annotations that are there, which a program may read.
        if "annotations" in offer.imports and not python.has_annotations:
            return text, [FUTURE, *speller.imports]
        return f'"{text}"' if not re.search(r'["\\]', text) else repr(text), speller.imports

    def body_of(self, signature: Signature) -> Body:
        python = _python_reading(self)
        function, scopes = python.function(signature)
        owner = next((each for each in scopes[-1:] if isinstance(each, ast.ClassDef)), None)
        return python.definitions.body(function, owner)

    def proved(self, changes: Sequence[tuple[Sequence[Swap], Sequence[str]]]) -> Limited:
        """Each change comes with the imports that it needs."""
        old = self.document
        bare = _without_annotations(old, self.signatures)

        def holds(text: str) -> bool:
            new = parsed(old.language, text)
            is_same = _without_annotations(new, signatures_of(new)) == bare
            return is_same and not new_syntax_error(self.path, old.text, text)

        limited = provable(old.text, [swaps for swaps, _ in changes], holds)
        imports = [line for at, (_, lines) in enumerate(changes) if at not in limited.refused for line in lines]
        if not imports:
            return limited
        text = swapped(limited.text, import_swaps(parsed(old.language, limited.text), imports))
        if new_syntax_error(self.path, old.text, text):
            return Limited(old.text, len(changes), frozenset(range(len(changes))))
        return replace(limited, text=text)

    def _in_python(self, signature: Signature, slot: str, text: str, offer: Offer) -> tuple[str, list[str]]:
        return self.spelt(signature, self._evidence(signature).fitted(slot, expression(text)), offer)

    def writable(self, signature: Signature, types: Mapping[str, str]) -> dict[str, str]:
        """In Python: those that it lacks and can be given, as they would be written."""
        writable = {}
        for name, text in types.items():
            with suppress(Unusable):
                if name in signature.slots and signature.slots[name].is_lacking:
                    writable[name] = self._in_python(signature, name, text, Offer({}, {}))[0]
        return writable

    def _in_typescript(self, signature: Signature, slot: str, text: str, offer: Offer) -> tuple[str, list[str]]:
        if re.search(r"//|/\*", text):
            raise Unusable(f"the type of `{slot}` holds a comment")
        imports = []
        for name in set(_NAME.findall(text)) - self._names:
            origin = offer.imports[name].origin if name in offer.imports else None
            is_invented = origin == "" or (
                len(name) == 1 and name.isupper() and not re.search(rf"[<\[]{name}\b.*(=>|in )", text)
            )
            if is_invented or (origin and not self._is_there(origin.split()[-1].strip("'\";"))):
                raise Unusable(f"`{name}` is not a type that this module has or can import")
            imports += [origin] if origin else []
        return text, imports

    def _is_there(self, module: str) -> bool:
        stem = posixpath.normpath(posixpath.join(posixpath.dirname(self.path), re.sub(r"\.[cm]?js$", "", module)))
        paths = [f"{stem}{ending}" for ending in ("", ".ts", ".tsx", ".mts", ".cts", ".d.ts", ".js")]
        return not module.startswith(".") or not self.workspace or any(map(self.workspace.has, paths))

    @cached_property
    def _names(self) -> set[str]:
        return {token.text for token in self.document.tokens if token.role == "name"}

    def _evidence(self, signature: Signature) -> Evidence:
        return Evidence(self.body_of(signature))

    def _precedents(self, signature: Signature) -> Precedents:
        return Precedents(self.body_of(signature), _python_reading(self).module)


class _PythonReading:
    def __init__(self, file: Annotated) -> None:
        self._document = document = file.document
        try:
            tree = syntax_tree(document.text)
        except (SyntaxError, ValueError, RecursionError):
            tree = ast.Module([], [])
        self.module = Module(tree, document.used_names, Neighbours(file.workspace, file.path))
        self.definitions = Definitions(tree, self.module.classes, self.module.names.keys())
        self.has_annotations = any(
            getattr(node, "annotation", getattr(node, "returns", None)) for node in ast.walk(tree)
        )
        self._by_line: dict[int, tuple[Function, Scopes]] = {}
        waiting: list[tuple[ast.AST, Scopes]] = [(tree, ())]
        while waiting:
            node, scopes = waiting.pop()
            if isinstance(node, Function):
                self._by_line[node.lineno] = node, scopes
            scopes = (*scopes, node) if isinstance(node, Function | ast.ClassDef) else scopes
            waiting += [(child, scopes) for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]

    def function(self, signature: Signature) -> tuple[Function, Scopes]:
        if (found := self._by_line.get(self._document.line_at(signature.start))) is None:
            raise Unusable("the file does not parse as it is")
        return found


# A job holds thousands of files, and works on a few at a time.
_python_reading = lru_cache(maxsize=32)(_PythonReading)


def _squeezed(annotation: str) -> str:
    return re.sub(r"""[\s'"]""", "", annotation).replace(",]", "]")


def _without_annotations(document: Document, signatures: Sequence[Signature]) -> list[str]:
    slots = [slot for signature in signatures for slot in signature.slots.values() if slot.present]
    inside = {token.start for slot in slots for token in document.between(slot.start, slot.end)}
    if document.language is PYTHON:
        inside |= {document.between(max(slot.start - 200, 0), slot.start)[-1].start for slot in slots}
    return [token.text for token in document.tokens if token.start not in inside or token.role == "block"]


@lru_cache(maxsize=4)
def offer_in(language: Language, code: str) -> Offer:
    """The code may be a whole file, one function, or only a header."""
    types: dict[str, list[Mapping[str, str]]] = {}
    imports: dict[str, Bound] = {}
    if language is PYTHON:
        for name, slots in _python_headers(code):
            types.setdefault(name, []).append(slots)
        for statement in _IMPORT.findall(code):
            with suppress(SyntaxError, ValueError):
                imports |= bound_in(ast.parse(statement).body)
        return Offer(types, imports)
    header = code.rstrip().rstrip("{;").rstrip()
    forms = (code, f"{header} {{}}", f"class _ {{\n{code}\n}}", f"class _ {{\n{header} {{}}\n}}", f"{header} => {{}}")
    readings = (Document(language, form) for form in forms)
    document = next((each for each in readings if not each.faults and signatures_of(each)), parsed(language, code))
    for signature in signatures_of(document):
        slots = {name: slot.present for name, slot in signature.slots.items()}
        types.setdefault(signature.name.removeprefix("_."), []).append(slots)
    imports = {part.short_name: Bound("class") for part in document.definitions if not part.scope}
    for part in document.imports:
        source = next((each.text for each in document.between(part.code_start, part.end) if each.role == "string"), "")
        for binding in bindings_of(document, part):
            entry = document.text[binding.start : binding.end].removeprefix("type ")
            entry = f"{{ {entry} }}" if "{" in document.text[part.code_start : binding.start] else entry
            # The compiler erases such an import, so it does nothing at run time.
            imports[binding.name] = Bound("imported", f"import type {entry} from {source};")
    return Offer(types, imports)


def _python_headers(code: str) -> Iterator[tuple[str, dict[str, str]]]:
    around: list[tuple[int, str]] = []
    for found in _OPENING.finditer(code):
        around = [*(each for each in around if each[0] < len(found[1])), (len(found[1]), found[3])]
        if not found[2].startswith("class") and (
            function := _header(code[found.start(2) : found.end() + _LONGEST_HEADER])
        ):
            listed = function.args
            every = filter(None, [*listed.posonlyargs, *listed.args, listed.vararg, *listed.kwonlyargs, listed.kwarg])
            written = {each.arg: each.annotation for each in every} | {RESULT: function.returns}
            name = ".".join(name for _, name in around)
            yield name, {slot: ast.unparse(each) if each else "" for slot, each in written.items()}


def _header(code: str) -> Function | None:
    for end in re.finditer(r"[:\n`]|\Z", code):
        header = code[: end.start()]
        if ")" in header and header.count("(") <= header.count(")"):
            with suppress(SyntaxError, ValueError, RecursionError):
                function = syntax_tree(f"{header}: ...").body[0]
                return function if isinstance(function, Function) else None
    return None


def only_annotations(path: str, old: Document, new: Document, workspace: Workspace | None) -> Limited:
    file, offer = Annotated(path, old, workspace), offer_in(old.language, new.text)
    taken = [file.taken(signature, offer, missing=False) for signature in file.signatures if offer.changes(signature)]
    limited = file.proved([(each.swaps, each.imports) for each in taken])
    hunks = line_opcodes(*(code_without_types(each) for each in (old, new)))
    left_out = sum(len(each.refusals) for each in taken) + sum(tag != "equal" for tag, *_ in hunks)
    return Limited(limited.text, limited.left_out + left_out)


def code_without_types(document: Document) -> list[str]:
    """Its tokens, less its imports and the annotations of its signatures."""
    guards = [
        part for part in document.parts if re.match(r"if (\w+\.)?TYPE_CHECKING:", document.text[part.head : part.end])
    ]
    bare = parsed(
        document.language, swapped(document.text, [Swap(p.start, p.end, "") for p in (*document.imports, *guards)])
    )
    return _without_annotations(bare, signatures_of(bare))
