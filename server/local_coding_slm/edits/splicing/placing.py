"""Where a new definition belongs in a file."""

import itertools
import re
from collections.abc import Sequence

from local_coding_slm.languages.document import Document
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.rewriting import Swap, reindented
from local_coding_slm.languages.table import PYTHON

# Not the last `#endif`, which may be an include guard's.
_END_OF_CONDITION = re.compile(r"\s*#endif[^\n]*(?=\n\s*\S)")


def insertion(
    old: Document, owner: Part | None, new: Document, part: Part, after: Part | None, before: Part | None
) -> Swap:
    """`after` and `before` are the file's parts that stand around it in the answer."""
    siblings = owner.members if owner else old.parts
    if not siblings:
        return into_empty(old, owner, new, part)
    after, before = _neighbours(siblings, new, part, after, before)
    if part.kind == "statement" and (alike := _begun_alike(old, siblings, new, part)):
        after = alike[-1]
    if (
        after
        and old.language.name in ("C", "C++")
        and owner is None
        and part.short_name in old.source(after) + new.text[: part.start]
    ):
        # There, a function must be declared before it is used.
        after, before = None, after
    neighbour = after or before or siblings[0]
    indent = old.indent_at(neighbour.start)
    text, gap = reindented(new, part.start, part.end, indent), _gap(old, siblings, part, neighbour, owner)
    if after:
        end = closed.end() if (closed := _END_OF_CONDITION.match(old.text, after.end)) else after.end
        return Swap(end, end, f"{gap}{indent}{text}")
    return Swap(neighbour.start, neighbour.start, f"{text}{gap}{indent}")


def _begun_alike(old: Document, siblings: Sequence[Part], new: Document, part: Part) -> list[Part]:
    opening = new.code(part.head, part.end)[:3]
    return [each for each in siblings if each.kind == "statement" and old.code(each.head, each.end)[:3] == opening]


def _neighbours(
    siblings: Sequence[Part], new: Document, part: Part, after: Part | None, before: Part | None
) -> tuple[Part | None, Part | None]:
    if part.kind == "docstring":
        return None, siblings[0]
    needs = new.names(part.code_start, part.end) - {part.short_name}
    if part.kind == "value" and not (after and after.kind == "value"):
        # With the constants at the top, unless it needs something that comes later.
        header = siblings[: next((at for at, each in enumerate(siblings) if each.body), len(siblings))]
        if not any(each.short_name in needs for each in siblings[len(header) :]):
            known = [each for each in header if each.kind != "statement"]
            return (
                (known[-1], None)
                if known and before not in header
                else (None, before if before in header else siblings[0])
            )
    if after and after.kind not in ("import", "package", "docstring"):
        return after, None
    if before and before.kind not in ("import", "package", "docstring"):
        return None, before
    bodies = [each for each in siblings if each.body] if part.body else []
    return (bodies or siblings)[-1], None


def _gap(old: Document, siblings: Sequence[Part], part: Part, neighbour: Part, owner: Part | None) -> str:
    if not (part.body or neighbour.body):
        return "\n" if part.kind == neighbour.kind else "\n\n"
    for first, second in itertools.pairwise(siblings):
        if first.body and second.body and not old.text[first.end : second.start].strip():
            return "\n" * max(1, old.text.count("\n", first.end, second.start))
    return "\n\n\n" if old.language is PYTHON and owner is None else "\n\n"


def into_empty(old: Document, owner: Part | None, new: Document, part: Part) -> Swap:
    if owner is None or owner.body is None:
        return Swap(len(old.text), len(old.text), f"\n{reindented(new, part.start, part.end, '')}\n")
    outer = old.indent_at(owner.start)
    indent = outer + ("\t" if "\n\t" in old.text else "    ")
    at = len(old.text[: owner.body[1] - 1].rstrip())
    closing = "" if "\n" in old.text[at : owner.body[1]] else f"\n{outer}"
    return Swap(at, at, f"\n{indent}{reindented(new, part.start, part.end, indent)}{closing}")
