"""`only: annotations`. The model's annotations are moved into the user's text, with the imports that they need."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from local_coding_slm.edits.limits.limited import Limited, provable
from local_coding_slm.edits.splicing.imports import with_added_imports
from local_coding_slm.languages.annotations import annotation_spans
from local_coding_slm.languages.document import Document, parsed
from local_coding_slm.languages.imports import bindings_of, imported_names
from local_coding_slm.languages.parser import REMARKS, Token
from local_coding_slm.languages.rewriting import Swap
from local_coding_slm.languages.syntax import new_syntax_error
from local_coding_slm.languages.table import PYTHON
from local_coding_slm.patches.alignment import line_opcodes


class _Bare:
    """A file's code without its annotations and imports; and the annotation that follows each token."""

    def __init__(self, document: Document) -> None:
        self.document = document
        spans = annotation_spans(document.language, document.text)
        starts = [start for start, _ in spans]
        imported = {token.start for part in document.imports for token in document.between(part.code_start, part.end)}
        self.tokens: list[Token] = []
        self.annotations: dict[int, tuple[int, int]] = {}
        for token in document.tokens:
            at = bisect_right(starts, token.start) - 1
            if at >= 0 and token.start < spans[at][1]:
                self.annotations[len(self.tokens) - 1] = spans[at]
            elif token.role not in REMARKS and (token.role == "block" or token.start not in imported):
                self.tokens.append(token)
        self.code = [token.text for token in self.tokens]


def only_annotations(path: str, old: Document, new: Document) -> Limited:
    before, after = _Bare(old), _Bare(new)

    def holds(text: str) -> bool:
        return _Bare(parsed(old.language, text)).code == before.code and not new_syntax_error(path, old.text, text)

    opcodes = line_opcodes(before.code, after.code)
    swaps = [swap for tag, at, end, to, _ in opcodes if tag == "equal" for swap in _swaps(before, after, at, end, to)]
    # A type that only the model's other changes define is not to be had; nor may an import hide a name in use.
    unavailable = (set(after.code) - set(before.code)) | (imported_names(new) - imported_names(old)) & set(before.code)
    usable = [swap for swap in swaps if unavailable.isdisjoint(re.findall(r"[\w$]+", swap.text))]
    usable = [swap for swap in usable if not _makes_a_field(old, swap)]
    refused, swaps = len(swaps) - len(usable), usable
    annotated = provable(old.text, swaps, holds)
    needed = {name for swap in swaps for name in re.findall(r"[\w$]+", swap.text)}
    offered = [
        part
        for part in new.parts
        if part.kind == "import" and any(binding.name in needed for binding in bindings_of(new, part))
    ]
    if swaps and "import annotations" not in old.text:
        offered += [part for part in new.imports if new.source(part) == "from __future__ import annotations"]
    text = with_added_imports(
        parsed(old.language, annotated.text), new, offered, frozenset(imported_names(new) - needed)
    )
    left_out = annotated.left_out + refused + sum(tag != "equal" for tag, *_ in opcodes)
    return Limited(text if holds(text) else annotated.text, left_out)


def _makes_a_field(document: Document, swap: Swap) -> bool:
    """A dataclass, a model and their like take each annotated attribute for a field."""
    if document.language is not PYTHON or document.text.startswith(":", swap.start):
        return False
    owners = (part for part in document.definitions if part.kind == "type" and part.body)
    return any(
        member.kind == "value" and member.start <= swap.start < member.end
        for owner in owners
        if owner.code_start < owner.head or "(" in document.source(owner).partition(":")[0]
        for member in owner.members
    )


def _swaps(before: _Bare, after: _Bare, start: int, end: int, to: int) -> Iterator[Swap]:
    for at in range(start, end):
        if (written := after.annotations.get(at - start + to)) is None:
            continue
        text = after.document.text[written[0] : written[1]]
        token = before.tokens[at]
        if present := before.annotations.get(at):
            if before.document.code(*present) != after.document.code(*written):
                yield Swap(*present, text)
        elif before.document.language is PYTHON and before.document.text.startswith("=", token.end):
            yield Swap(token.end, before.tokens[at + 2].start, f"{text} = ")
        else:
            yield Swap(token.end, token.end, f" {text}" if text.startswith("->") else text)
