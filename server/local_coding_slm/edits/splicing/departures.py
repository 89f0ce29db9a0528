"""Whether what is absent from the new text was meant to go. The splice and the final guard ask the same questions.

A definition is renamed or moved if a new one has its body, or another file or class of the answer gains it. An import
goes if nothing in the file uses it, and the answer lists the file's imports or changes nothing else; one that others
need goes only if the task names it. An include, a wildcard or a loose statement goes if the answer is the whole file,
and the task names something in it or removals are allowed. A doc comment or a file's top comment goes if removals are
allowed and the answer changes no code.
"""

from collections.abc import Collection
from functools import cached_property

from local_coding_slm.edits.mandate import Mandate
from local_coding_slm.edits.splicing.neighbours import Neighbours
from local_coding_slm.edits.splicing.pairing import Pairing
from local_coding_slm.languages.document import Document
from local_coding_slm.languages.imports import bindings_of, imported_names
from local_coding_slm.languages.outline import Part, flattened
from local_coding_slm.languages.parser import REMARKS

_SCAFFOLDING = frozenset("⇥ ⇤ { } ( ) [ ] ; : , ! = => return new pass ... … end".split())
_DEFAULTS = frozenset(['""', "''", *"None null nil nullptr NULL undefined default 0 0.0 false False true True".split()])
_GIVES_UP = frozenset({"raise", "throw", "panic", "todo", "unimplemented", "fatalError", "TODO", "abort"})


class Departures:
    def __init__(
        self, pairing: Pairing, mandate: Mandate, neighbours: Neighbours, loose: Collection[Part] = ()
    ) -> None:
        """`loose` holds the members that came without their class. They say nothing of their namesakes elsewhere."""
        self._pairing, self._mandate, self._neighbours = pairing, mandate, neighbours
        self._old, self._new = pairing.old, pairing.new
        self._newcomers = {part.short_name: part for part in pairing.added if part.is_definition and part not in loose}
        self._present = {part.name for part in pairing.now}

    @cached_property
    def reasons(self) -> dict[Part, str]:
        """For each absent definition that may go: `removed`, or where it moved. Members go with their type."""
        reasons: dict[Part, str] = {}
        for part in self._pairing.gone:
            if part.is_definition and part not in reasons and (reason := self._reason(part)):
                reasons[part] = reason
                if reason == "removed":
                    reasons |= dict.fromkeys(_definitions_in(part), reason)
        return reasons

    @cached_property
    def lost(self) -> list[Part]:
        """The definitions and package lines that are absent for no reason."""
        counted = [part for part in self._pairing.gone if part.is_definition or part.kind == "package"]
        return [part for part in counted if part not in self.reasons]

    @cached_property
    def is_whole(self) -> bool:
        """Whether the new text reads as the whole file: it repeats a definition unchanged, or lacks few."""
        paired = [(old, new) for old, new in self._pairing.now.items() if old.is_definition and not old.members]
        absent = sum(part.is_definition and not part.members for part in self._pairing.gone)
        return absent <= len(paired) or any(self._old.source(old) == self._new.source(new) for old, new in paired)

    @property
    def doubts(self) -> list[str]:
        """What is only left out, though the caller would let it go and nothing uses it any more."""
        lost = [part for part in self.lost if part.is_definition] if self.is_whole or len(self.lost) == 1 else []
        asked = [part for part in lost if self._mandate.may_remove(part) and not self._is_used(part)]
        scopes = {part.name for part in asked}
        return list(dict.fromkeys(part.name for part in asked if part.scope not in scopes))

    def _reason(self, part: Part) -> str | None:
        mandate, name, arrivals = self._mandate, part.short_name, self._neighbours.arrivals
        # Beside a partial answer, a definition that turns up elsewhere is a copy.
        if name in arrivals and (self.is_whole or mandate.names(part) or mandate.removes(part)):
            return f"moved to {arrivals[name]}"
        is_elsewhere = name in self._newcomers and self._newcomers[name].name != part.name
        if is_elsewhere and (part.scope in self._present if part.scope else self.is_whole):
            return "moved within the file"
        if part.kind == "value" and mandate.names(part) and self._newcomers and self.reappears(part):
            return "moved within the file"
        # A file that is deleted while its definitions move would take along one that the answer forgot.
        if not self._new.text and arrivals and mandate.names(part):
            return None
        members = {member.short_name for member in _definitions_in(part)}
        is_emptied = members and members <= self._newcomers.keys() | arrivals.keys() and not self._is_used(part)
        return "removed" if mandate.removes(part) or (part.kind == "type" and is_emptied) else None

    def _is_used(self, part: Part) -> bool:
        return part.short_name in self._new.used_names

    def reappears(self, part: Part) -> bool:
        """Whether its code stands somewhere else now, as inside a new function. `def f()` is no call of f."""
        code = "\0".join(["", *self._old.code(part.code_start, part.end), ""])
        old, new = self._codes
        return new.count(code) >= old.count(code)

    @cached_property
    def _codes(self) -> list[str]:
        return ["\0".join(["", *each.code(0, len(each.text) + 1), ""]) for each in (self._old, self._new)]

    def became_stub(self, old: Part, new: Part) -> bool:
        """Unless the task spells out the new body, or the one call that the old one was."""
        mandate = self._mandate
        if mandate.keeps_code or self._old.source(old) == self._new.source(new):
            return False
        is_alias = new.kind == "value" and self._new.code(new.head, new.end)[-1] not in _DEFAULTS | _SCAFFOLDING
        if old.kind == "value" or is_alias:
            return _elides(self._new, new) and not _elides(self._old, old)
        if old.kind != "function" or self._new.has_fault_in(new):
            return False
        had, has = _body(self._old, old), _body(self._new, new)
        if _substance(has) >= _substance(had):
            return False
        if _remarks(self._new, new) - _remarks(self._old, old):
            return True
        if not mandate.names(old):
            return not (len(had) == 1 and len(had[0][0]) > 3 and had[0][0] in mandate.words)
        words = [word for line in has for word in line if word[0].isalnum()]
        return not (mandate.allow_removals or (bool(has) and mandate.words.issuperset(words)))

    def absent_imports(self) -> dict[str, Part]:
        """The imported names that the new text neither imports nor defines."""
        has = imported_names(self._new) | {part.short_name for part in self._new.parts}
        bound = {each.name: part for part in self._old.imports for each in bindings_of(self._old, part)}
        return {name: part for name, part in bound.items() if name not in has}

    def lost_imports(self) -> list[str]:
        """Those of them that the new text still uses, or that others need."""
        absent = self.absent_imports().items()
        return [name for name, part in absent if self._new.uses_bare(name) or self.others_need(part, name)]

    def others_need(self, part: Part, name: str) -> bool:
        is_asked_away = name in self._mandate.words or not self._new.text
        return not is_asked_away and self._neighbours.need(self._old, part, name)


def _definitions_in(part: Part) -> list[Part]:
    return [member for member in flattened(part.members) if member.is_definition]


def _body(document: Document, part: Part) -> list[list[str]]:
    """The words of each line that has any."""
    lines: dict[int, list[str]] = {}
    for token in document.between(*part.body) if part.body else ():
        if token.role not in REMARKS and (token.text not in _SCAFFOLDING or token.role == "name"):
            lines.setdefault(document.line_at(token.start), []).append(token.text)
    return list(lines.values())


def _substance(body: list[list[str]]) -> int:
    """0 for a body that is empty or only gives up, 1 for one that returns a default, and 2 for any other."""
    if not body or (len(body) == 1 and body[0][0] in _GIVES_UP):
        return 0
    return 1 if all(word in _DEFAULTS for line in body for word in line) else 2


def _elides(document: Document, part: Part) -> bool:
    code = document.code(part.head, part.end)
    value = code[code.index("=") + 1 :] if "=" in code else ()
    return "..." in value and set(value) <= _SCAFFOLDING


def _remarks(document: Document, part: Part) -> set[str]:
    return {token.text for token in document.between(part.head, part.end) if token.role == "comment"}
