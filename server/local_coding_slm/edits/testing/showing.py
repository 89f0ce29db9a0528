"""Which definitions get tests, and what the model must see of a file to write those of one."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from local_coding_slm.languages.document import Document
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.table import PYTHON, SCRIPTS

_CONSTRUCTORS = ("__init__", "constructor", "initialize", "__construct", "new", "init")
_LONGEST_WHOLE = 300
_MOST_AROUND = 1200


def public_definitions(document: Document, selected: Collection[Part] = ()) -> list[Part]:
    """The functions and methods, or a class that has none. What is selected counts even if it is private."""
    if selected:
        return [part for part in document.definitions if part in selected and part.kind == "function"] or [
            part for part in document.definitions if part in selected
        ]
    # A file with nothing public was named all the same.
    return list(_testable(document, document.parts, everything=False)) or list(
        _testable(document, document.parts, everything=True)
    )


def shown_for_testing(document: Document, part: Part) -> str:
    """The definition in its class, with the constructor, and the constants and signatures that it uses."""
    used, owners = document.names(part.head, part.end), [each for each in document.called(part.scope) if part.scope]
    room, shown = _MOST_AROUND, {part: document.source(part)}
    makers = [
        each for owner in owners for each in owner.members if each.short_name in (*_CONSTRUCTORS, owner.short_name)
    ]
    fields = [each for owner in owners for each in owner.members if each.kind == "value"]
    others = [each for name in sorted(used) for each in document.called(name) if each.scope in ("", part.scope)]
    for each in [*makers, *fields, *others]:
        text = _in_short(document, each)
        if each not in shown and not (each.holds(part) or part.holds(each)) and len(text) <= room:
            shown[each], room = text, room - len(text)
    shown |= {owner: _first_line(document, owner) for owner in owners if owner.holds(part)}
    return "\n".join(
        document.indent_at(each.start) + shown[each]
        for each in sorted(shown, key=lambda each: (bool(each.scope or each in owners), each.start))
    )


def _testable(document: Document, parts: Sequence[Part], *, everything: bool) -> Iterator[Part]:
    for part in parts:
        is_callable = part.kind in ("function", "type") and part.body and not document.is_test(part)
        if is_callable and part.short_name not in ("main", "tests") and (everything or _is_public(document, part)):
            members = [each for each in part.members if each.short_name not in (*_CONSTRUCTORS, part.short_name)]
            inner = list(_testable(document, members, everything=everything))
            has_code = part.kind == "function" or any(each.body for each in part.members)
            yield from inner or [part] * has_code


def _is_public(document: Document, part: Part) -> bool:
    language, name = document.language, part.short_name
    opening = document.text[part.head : part.body[0] if part.body else part.end].partition("(")[0]
    if name.startswith(("_", "#")) or re.search(r"\b(private|protected|fileprivate)\b", opening):
        return False
    if language in SCRIPTS and not part.scope:
        return opening.startswith("export") or name in _exported(document)
    if language.name == "Rust":
        return part.kind == "type" or opening.startswith("pub")
    return name[0].isupper() if language.name == "Go" else True


@lru_cache(maxsize=1)
def _exported(document: Document) -> set[str]:
    """The names that a script exports apart from their definitions."""
    listed = re.findall(r"\bexports\b[^;]*|\bexport (?:default \w+|\{[^}]*)", document.text)
    return set(re.findall(r"[\w$]+", " ".join(listed)))


def _in_short(document: Document, part: Part) -> str:
    if part.end - part.head <= _LONGEST_WHOLE:
        return document.text[part.head : part.end]
    return _first_line(document, part) + (" ..." if document.language is PYTHON or not part.body else " ... }")


def _first_line(document: Document, part: Part) -> str:
    end = part.body[0] + (document.text[part.body[0]] == "{") if part.body else part.head + _LONGEST_WHOLE // 3
    return document.text[part.head : end].rstrip()
