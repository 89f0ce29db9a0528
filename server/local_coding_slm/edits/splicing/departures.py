"""Whether what is absent from the new text was meant to go. The splice and the final guard ask the same questions."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from local_coding_slm.edits.intent import Intent
from local_coding_slm.edits.splicing.pairing import Pairing, likeness
from local_coding_slm.languages.document import Document, document_of
from local_coding_slm.languages.imports import bindings_of, imported_names
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.parser import REMARKS

Arrivals = Mapping[str, str]
"""The short names that the same answer defines anew in other files, each with its file."""

_SCAFFOLDING = frozenset("⇥ ⇤ { } ( ) [ ] ; : , ! = => return new pass ... … end".split())
_DEFAULTS = frozenset(['""', "''", *"None null nil nullptr NULL undefined default 0 0.0 false False true True".split()])
_GIVES_UP = frozenset({"raise", "throw", "panic", "todo", "unimplemented", "fatalError", "TODO", "abort"})
_TWINS = 0.7


def arrivals_in(written: Iterable[tuple[str, str]], before: Mapping[str, str], *, besides: str) -> Arrivals:
    return {
        name: path
        for path, text in written
        if path != besides
        for name in _defined(path, text) - _defined(path, before.get(path, ""))
    }


def _defined(path: str, text: str) -> set[str]:
    document = document_of(path, text)
    return {part.short_name for part in document.definitions} if document else set()


class Departures:
    def __init__(self, pairing: Pairing, intent: Intent, arrivals: Arrivals) -> None:
        self._pairing, self._intent, self._arrivals = pairing, intent, arrivals
        self._old, self._new = pairing.old, pairing.new
        self._newcomers = [part for part in pairing.added if part.is_definition]
        self._newcomer_names = {part.short_name for part in self._newcomers}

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

    def _reason(self, part: Part) -> str | None:
        intent, name = self._intent, part.short_name
        # Without a task that moves, a definition that turns up elsewhere is a copy.
        may_move = intent.moves or intent.rewrites or intent.merges
        if may_move and name in self._arrivals:
            return f"moved to {self._arrivals[name]}"
        if name in self._newcomer_names and (may_move or intent.renames or self._leaves_its_class(part)):
            return "moved within the file"
        if intent.moves and part.kind == "value" and self.reappears(part):
            return "moved within the file"
        if intent.asks_to_move(part) and not self._new.text:
            return None
        if intent.asks_away(part, in_use=self._is_used(part)) and not self._is_too_much_for_dead_code():
            return "removed"
        is_emptied = part.kind == "type" and may_move and self._all_have_moved(part)
        return "removed" if is_emptied or self._has_successor(part) or self._was_recast(part) else None

    def _leaves_its_class(self, part: Part) -> bool:
        """As for `Make f a plain function`: its class, or the file's top level, is there without it."""
        owners = [each for each in self._pairing.now if each.name == part.scope]
        arrives_in_a_known_class = any(new.short_name == part.name and new.scope for new in self._newcomers)
        is_there = bool(owners) if part.scope else arrives_in_a_known_class and "." not in part.name
        return is_there and self._intent.names(part) and self._intent.mentions("function", "method", "static")

    def _all_have_moved(self, part: Part) -> bool:
        names = {member.short_name for member in _definitions_in(part)}
        return bool(names) and names <= self._newcomer_names | self._arrivals.keys()

    def _was_recast(self, part: Part) -> bool:
        """Whether it is a member of a class that the task has turned into something else."""
        recast = (old for old, new in self._pairing.now.items() if old.kind == "type" != new.kind)
        return self._intent.rewrites and any(old.holds(part) and self._intent.asks_to_replace(old) for old in recast)

    def _is_too_much_for_dead_code(self) -> bool:
        """Any public function looks unused from inside its file, so this is more likely a partial answer."""
        if not self._intent.mentions("code") or self._intent.allow_removals:
            return False
        unnamed = [part for part in self._pairing.gone if part.is_definition and not self._intent.names(part)]
        return len(unnamed) > max(1, len(self._old.definitions) / 2)

    def _has_successor(self, part: Part) -> bool:
        if self._intent.asks_to_replace(part) and (self._newcomers or self._arrivals):
            return not self._intent.renames or any(map(self._intent.names, self._newcomers))
        if not self._intent.merges or part.kind != "function" or self._is_used(part):
            return False
        code = self._old.code(part.head, part.end)
        return any(likeness(code, self._new.code(other.head, other.end)) > _TWINS for other in self._new.definitions)

    def _is_used(self, part: Part) -> bool:
        return part.short_name in self._new.used_names

    def reappears(self, part: Part) -> bool:
        """Whether its code stands somewhere else now, as inside a new function."""
        code = "\0".join(self._old.code(part.code_start, part.end))
        return f"\0{code}\0" in self._new_code

    @cached_property
    def _new_code(self) -> str:
        return "\0".join(["", *self._new.code(0, len(self._new.text) + 1), ""])

    def became_stub(self, old: Part, new: Part) -> bool:
        """Unless the task asks for that."""
        if self._intent.keeps_code or self._old.source(old) == self._new.source(new):
            return False
        is_alias = new.kind == "value" and self._new.code(new.head, new.end)[-1] not in _DEFAULTS | _SCAFFOLDING
        if old.kind == "value" or is_alias:
            return _elides(self._new, new) and not _elides(self._old, old)
        if (
            old.kind != "function"
            or self._new.has_fault_in(new)
            or _substance(self._new, new) >= _substance(self._old, old)
        ):
            return False
        intent = self._intent
        if intent.allow_removals or intent.mentions("stub", "stubs", "no-op", "noop", "abstract"):
            return False
        if _remarks(self._new, new) - _remarks(self._old, old):
            return True
        if not intent.names(old):
            # `Remove the print calls` may leave nothing of a body that was one such call.
            first = (
                next((word for word in self._old.code(*old.body) if word not in _SCAFFOLDING), "") if old.body else ""
            )
            return not (intent.removes and first in intent.words)
        body = set(self._new.code(*new.body)) - _SCAFFOLDING if new.body else set()
        spelt_out = all(word in intent.words or intent.mentions(word.lower()) for word in body if word[0].isalnum())
        return not (intent.removes or (bool(body) and spelt_out))

    def lost_imports(self) -> list[str]:
        """The imported names that the new text still uses, and no longer has."""
        has = imported_names(self._new) | {part.short_name for part in self._new.definitions}
        absent = (binding.name for part in self._old.imports for binding in bindings_of(self._old, part))
        return [name for name in dict.fromkeys(absent) if name not in has and self._new.uses_bare(name)]


def _definitions_in(part: Part) -> list[Part]:
    return [inner for member in part.members for inner in [member, *_definitions_in(member)] if inner.is_definition]


def _substance(document: Document, part: Part) -> int:
    """0 for a body that is empty or only gives up, 1 for one that returns a default, and 2 for any other."""
    tokens = [token for token in document.between(*part.body) if token.role not in REMARKS] if part.body else []
    words = [token for token in tokens if token.text not in _SCAFFOLDING or token.role == "name"]
    if not words:
        return 0
    if words[0].text in _GIVES_UP and document.line_at(words[0].start) == document.line_at(words[-1].start):
        return 0
    return 1 if all(word.text in _DEFAULTS for word in words) else 2


def _elides(document: Document, part: Part) -> bool:
    code = document.code(part.head, part.end)
    value = code[code.index("=") + 1 :] if "=" in code else ()
    return "..." in value and set(value) <= _SCAFFOLDING


def _remarks(document: Document, part: Part) -> set[str]:
    return {token.text for token in document.between(part.head, part.end) if token.role == "comment"}
