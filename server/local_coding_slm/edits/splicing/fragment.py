"""A block of an answer as a document, and the types that its loose members belong to."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from local_coding_slm.edits.mandate import Mandate
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.languages.document import Document, parsed
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.table import PYTHON

_ONLY_MEMBERS = ("Java", "C#")
_ELLIPSIS_LINE = re.compile(r"(?m)^([ \t]*)(\.\.\.|…)[ \t]*$")


@dataclass(frozen=True)
class Fragment:
    document: Document
    parts: tuple[Part, ...]
    """At its top level."""
    is_wrapped: bool = False
    """Whether it parses only inside a class."""

    def is_member(self, part: Part) -> bool | None:
        """None where its form does not tell."""
        if part.kind not in ("function", "value"):
            return None
        if self.is_wrapped:
            return True
        receiver = self.document.language.receiver
        if receiver and part.kind == "function" and re.match(receiver, part.parameters):
            return True
        if self.document.indent_at(part.start):
            return None
        return False if part.kind == "value" or self.document.language is PYTHON else None


def fragment_of(old: Document, block: str) -> Fragment:
    language = old.language
    if language is not PYTHON and not _ELLIPSIS_LINE.search(old.text):
        block = _ELLIPSIS_LINE.sub(rf"\1{language.comment} \2", block)
    if old.text.startswith("<?php") and "<?" not in block:
        block = f"<?php\n{block}"
    plain = parsed(language, block)
    loose = any(part.kind in ("function", "value", "statement") for part in plain.parts)
    needs_class = bool(plain.faults) or (loose and language.name in _ONLY_MEMBERS)
    if language.class_template and needs_class and any(part.kind == "type" for part in old.definitions):
        header = max((part.end for part in plain.parts if part.kind in ("import", "package")), default=0)
        wrapped = parsed(language, f"{block[:header]}\n{language.class_template % block[header:]}\n")
        members = wrapped.parts[-1].members if wrapped.parts else ()
        has_own_class = any(part.kind == "type" and old.called(part.short_name) for part in plain.parts)
        better = len(wrapped.faults) < len(plain.faults) or language.name in _ONLY_MEMBERS
        if better and not has_own_class and any(part.kind in ("function", "value") for part in members):
            return Fragment(wrapped, (*wrapped.parts[:-1], *members), is_wrapped=True)
    return Fragment(plain, plain.parts)


def homes_of(fragment: Fragment, old: Document, mandate: Mandate, within: list[Part]) -> dict[Part, Part]:
    """For each top-level part of the fragment that belongs inside a part of the file, that part.

    `within` holds the parts that the caller selected.
    """
    present = {part.own_name for part in fragment.parts if part.kind == "type"}
    owners = {member: owner for owner in old.all_parts for member in owner.members if member.is_definition}
    members, tops = _by_short_name(owners), _by_short_name(old.parts)
    named = [each for each in old.definitions if each.kind == "type" and mandate.names(each)]
    homes: dict[Part, Part] = {}
    homeless = []
    for part in filter(lambda part: part.is_definition, fragment.parts):
        is_member = fragment.is_member(part)
        nested = [
            member
            for member in members[part.short_name]
            if member.is_called(part.own_name) and (member.kind == "type") == (part.kind == "type")
            if is_member
            or (owners[member].own_name not in present and _could_be(old, member, owners[member], is_member))
        ]
        top = [] if is_member else [each for each in tops[part.short_name] if each.own_name == part.own_name]
        if any(old.source(each) == fragment.document.source(part) for each in top):
            continue
        if named and part.kind != "type" and not any(each.holds(member) for each in named for member in nested):
            nested = []
        # Where a method reads like a function, it is one if the task names a type that it does not use.
        is_unclear = is_member is None and part.kind == "function" and not (top or present or "." in part.name)
        stands_apart = old.language.class_template or any(
            each.short_name in fragment.document.source(part) for each in named
        )
        if nested:
            chosen = _choose([*top, *nested], part, owners, mandate, within)
            homes |= {part: owners[chosen]} if chosen in owners else {}
        elif not top and (suite := _suite_for(fragment, part, old)):
            homes[part] = suite
        elif (is_member or (is_unclear and named and not stands_apart)) and not (
            old.language is PYTHON and tops[part.short_name]
        ):
            homeless.append(part)
    types = [part for part in old.definitions if part.kind == "type"]
    if homeless and types:
        homes |= dict.fromkeys(homeless, _type_for(homeless[0], types, set(homes.values()), mandate, within))
    return homes


def _suite_for(fragment: Fragment, part: Part, old: Document) -> Part | None:
    """Rust keeps a file's tests in a module."""
    if not (old.language.holds_its_tests and fragment.document.is_test(part)):
        return None
    return next((each for each in old.parts if any(map(old.is_test, each.members))), None)


def _by_short_name(parts: Iterable[Part]) -> dict[str, list[Part]]:
    found = defaultdict(list)
    for part in parts:
        found[part.short_name].append(part)
    return found


def _could_be(old: Document, member: Part, owner: Part, is_member: bool | None) -> bool:
    if owner.kind != "type" or member.kind == "type" or is_member is None:
        return True
    return member.kind == "function" and not re.match(old.language.receiver, member.parameters)


def _choose(places: list[Part], part: Part, owners: dict[Part, Part], mandate: Mandate, within: list[Part]) -> Part:
    tests = (
        lambda place: any(selected.holds(place) for selected in within),
        mandate.names,
        lambda place: place in owners and owners[place].short_name in mandate.words,
        lambda place: place.parameters == part.parameters,
    )
    for test in tests:
        places = list(filter(test, places)) or places
    if len({owners.get(place) for place in places}) > 1:
        names = " or ".join(dict.fromkeys(place.name for place in places))
        raise Unusable(f"{part.own_name} comes without its class, and could be {names}")
    return places[0]


def _type_for(part: Part, types: list[Part], beside: set[Part], mandate: Mandate, within: list[Part]) -> Part:
    # A namespace holds types alone.
    types = [each for each in types if {member.kind for member in each.members} - {"import"} != {"type"}] or types
    tests = (
        lambda owner: any(owner.holds(selected) for selected in within),
        mandate.names,
        lambda owner: owner in beside,
        lambda owner: any(member.is_definition and mandate.names(member) for member in owner.members),
        lambda owner: not owner.parameters and not any(other is not owner and other.holds(owner) for other in types),
    )
    for test in tests:
        types = list(filter(test, types)) or types
    if len({owner.name for owner in types}) > 1:
        names = " or ".join(owner.name for owner in types[:4])
        raise Unusable(f"{part.own_name} comes without its class, and could belong to {names}")
    return types[0]
