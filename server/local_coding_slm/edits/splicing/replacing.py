"""Replacing a definition by its namesake, and keeping what models drop from it: comments, decorators, `export`."""

import re

from local_coding_slm.edits.judging.lines import is_placeholder
from local_coding_slm.edits.mandate import Mandate
from local_coding_slm.edits.splicing.pairing import likeness
from local_coding_slm.languages.document import Document
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.parser import Token
from local_coding_slm.languages.rewriting import Swap, reindented
from local_coding_slm.patches.alignment import is_subsequence

_SAME_COMMENT = 0.5
_VISIBLE = re.compile(r"export (default )?|pub(\([\w: ]+\))? |template ?<[^\n]*>\n[ \t]*")


class Replacer:
    def __init__(self, old: Document, new: Document, mandate: Mandate, *, code_is_same: bool) -> None:
        """`code_is_same` tells that the answer changes only comments, and so means what it does to them."""
        self._old, self._new, self._mandate, self._code_is_same = old, new, mandate, code_is_same
        self.may_drop_comments = mandate.allow_removals and code_is_same

    def whole(self, before: Part, after: Part) -> list[Swap]:
        indent = self._old.indent_at(before.start)
        text = self._text(after, after.head, after.end, indent)
        if (kept := self.dropped_docstring(before, after)) and after.body:
            first = next((token for token in self._new.between(*after.body) if token.role != "block"), None)
            if first and self._new.line_at(first.start) > self._new.line_at(after.head):
                head = self._text(after, after.head, first.start, indent).rstrip(" \t")
                inner = indent + self._new.indent_at(first.start).removeprefix(self._new.indent_at(after.start))
                rest = self._text(after, first.start, after.end, indent)
                text = f"{head}{inner}{reindented(self._old, kept.start, kept.end, inner)}\n{inner}{rest}"
        return [*self._preamble(before, after), Swap(before.head, before.end, self._export(before, after) + text)]

    def header(self, before: Part, after: Part) -> list[Swap]:
        """Of a type whose members are spliced one by one. Models shorten the header of a type that they only quote."""
        swaps = self._preamble(before, after)
        if before.body and after.body:
            (old_end, old_code), (new_end, new_code) = _header(self._old, before), _header(self._new, after)
            if not is_subsequence(new_code, old_code):
                text = self._text(after, after.head, new_end, self._old.indent_at(before.start))
                swaps.append(Swap(before.head, old_end, self._export(before, after) + text))
        return swaps

    def dropped_docstring(self, before: Part, after: Part) -> Token | None:
        if before.kind != "function" or self.may_drop_comments or _docstring(self._new, after):
            return None
        return _docstring(self._old, before)

    def drops_comments(self, before: Part, after: Part) -> bool:
        dropped = before.start < before.code_start and after.start == after.code_start
        return (dropped and not self.may_drop_comments) or bool(self.dropped_docstring(before, after))

    def _preamble(self, before: Part, after: Part) -> list[Swap]:
        indent, swaps = self._old.indent_at(before.start), []
        comments = [each for each in self._new.between(after.start, after.code_start) if each.role != "block"]
        comments = [each for each in comments if each.text in self._old.text or not is_placeholder(each.text)]
        text = self._text(after, comments[0].start, after.code_start, indent) if comments else ""
        present = self._old.text[before.start : before.code_start]
        # An unasked comment in the place of another is most often the model's remark on its answer.
        is_wanted = self._code_is_same or not present or likeness(present, text) > _SAME_COMMENT
        if (text and is_wanted) or self.may_drop_comments:
            swaps.append(Swap(before.start, before.code_start, text))
        if not self.drops_decorators(before, after):
            swaps.append(Swap(before.code_start, before.head, self._text(after, after.code_start, after.head, indent)))
        return swaps

    def drops_marks(self, before: Part, after: Part) -> bool:
        return self.drops_decorators(before, after) or bool(self._export(before, after))

    def drops_decorators(self, before: Part, after: Part) -> bool:
        if before.code_start == before.head or after.code_start < after.head:
            return False
        return not self._mandate.spells(self._old.names(before.code_start, before.head) - {before.short_name})

    def _export(self, before: Part, after: Part) -> str:
        """The words at its start that make it visible or generic, if the model left them out."""
        had, has = (
            _VISIBLE.match(document.text, part.head) for document, part in ((self._old, before), (self._new, after))
        )
        return had[0] if had and not has and not self._mandate.spells(re.findall(r"\w+", had[0])[:1]) else ""

    def _text(self, part: Part, start: int, end: int, indent: str) -> str:
        """A span that ends at the start of a line keeps that line's indentation."""
        present = self._new.indent_at(part.start)
        text = reindented(self._new, start, end, indent, present=present)
        body, newline, last = text.rpartition("\n")
        moved = newline and not last.strip() and present != indent
        return f"{body}\n{indent}{last.removeprefix(present)}" if moved else text


def _header(document: Document, part: Part) -> tuple[int, tuple[str, ...]]:
    assert part.body
    tokens = [token for token in document.between(part.head, part.body[0]) if token.role in ("name", "code", "string")]
    return (tokens[-1].end if tokens else part.head), tuple(token.text for token in tokens)


def _docstring(document: Document, part: Part) -> Token | None:
    tokens = (token for token in document.between(*part.body) if token.role != "block") if part.body else iter(())
    first = next(tokens, None)
    return first if first and first.role == "docstring" else None
