"""Which part of the new text is which part of the old."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import pairwise

from local_coding_slm.edits.mandate import Mandate
from local_coding_slm.languages.document import Document
from local_coding_slm.languages.outline import Part

_OVERLOADING = ("Java", "C#", "C++", "Kotlin", "Swift")
_DECLARING = ("C", "C++", "TypeScript")
_ALIKE = 0.6
_CLEAR_LEAD = 0.1
_MOST_COMPARISONS = 40_000

_Key = Callable[[Document, Part], Hashable]


def likeness(old: Sequence[Hashable], new: Sequence[Hashable]) -> float:
    from rapidfuzz.distance import Indel

    return Indel.normalized_similarity(old, new)


class Pairing:
    """By name, then by parameters, then by body. `ambiguous` holds new parts that could be one of several."""

    def __init__(self, old: Document, new: Document, mandate: Mandate, new_parts: Sequence[Part] | None = None) -> None:
        self.old, self.new, self._mandate = old, new, mandate
        self.now: dict[Part, Part] = {}
        self.was: dict[Part, Part] = {}
        self.ambiguous: list[Part] = []
        self.pair_scope(old.parts, new.parts if new_parts is None else new_parts)

    @property
    def gone(self) -> list[Part]:
        return [part for part in self.old.all_parts if part not in self.now]

    @property
    def added(self) -> list[Part]:
        return [part for part in self.new.all_parts if part not in self.was]

    def pair_scope(self, old: Sequence[Part], new: Sequence[Part]) -> None:
        groups: dict[Hashable, tuple[list[Part], list[Part]]] = defaultdict(lambda: ([], []))
        for side, parts in enumerate((old, new)):
            for part in parts:
                groups[self._group(part)][side].append(part)
        for before, after in groups.values():
            if before and after:
                self._pair_namesakes(before, after)
        definitions = [part for part in old if part.is_definition]
        self._pair_renamed(*self._free(definitions, new), repeats_others=any(map(self.now.__contains__, definitions)))

    def _group(self, part: Part) -> Hashable:
        declared = part.kind == "function" and self.old.language.name in _DECLARING and part.body is None
        is_impl = part.kind == "type" and self.old.language.name == "Rust"
        return part.own_name or part.kind, declared, (part.parameters,) if is_impl else None

    def _join(self, old: Part, new: Part) -> None:
        self.now[old], self.was[new] = new, old
        self.pair_scope(old.members, new.members)

    def _free(self, old: Iterable[Part], new: Iterable[Part]) -> tuple[list[Part], list[Part]]:
        return [part for part in old if part not in self.now], [part for part in new if part not in self.was]

    def _pair_namesakes(self, old: list[Part], new: list[Part]) -> None:
        if len(old) == len(new) == 1 and old[0].name and not self._is_new_overload(old[0], new[0]):
            return self._join(old[0], new[0])
        self._pair_equal(old, new, lambda document, part: document.code(part.code_start, part.end))
        if old[0].kind == "function":
            self._pair_equal(old, new, _signature, only_if_alone=True)
        old, new = self._free(old, new)
        if old and new and old[0].kind != "import":
            fresh = [
                part for part in new if self._is_new_overload(old[0], part) or self._has_asked_parameters(old, part)
            ]
            self._pair_alike(old, [part for part in new if part not in fresh])
        return None

    def _pair_equal(self, old: list[Part], new: list[Part], key: _Key, *, only_if_alone: bool = False) -> None:
        old, new = self._free(old, new)
        waiting: dict[Hashable, list[Part]] = defaultdict(list)
        for part in reversed(old):
            waiting[key(self.old, part)].append(part)
        for part in new:
            if (same := waiting[key(self.new, part)]) and not (only_if_alone and len(same) > 1):
                self._join(same.pop(), part)

    def _is_new_overload(self, old: Part, new: Part) -> bool:
        """One that calls its namesake needs it. Any other with new parameters takes its place."""
        if self.old.language.name not in _OVERLOADING or new.kind != "function" or old.parameters == new.parameters:
            return False
        return _calls_namesake(self.new, new) and not _calls_namesake(self.old, old)

    def _has_asked_parameters(self, old: list[Part], new: Part) -> bool:
        """Among several overloads, one with a type that only the task spells is a further one."""
        known = {word for part in old for word in re.findall(r"\w+", part.parameters)}
        fresh = [word for word in re.findall(r"(\w+)[^\w,]+\w", new.parameters) if word not in known]
        return self.old.language.name in _OVERLOADING and len(old) > 1 and self._mandate.spells(fresh)

    def _pair_alike(self, old: list[Part], new: list[Part]) -> None:
        named = bool(old[0].name)
        is_bulk = len(old) * len(new) > _MOST_COMPARISONS
        if ((named or is_bulk) and len(old) == len(new)) or old[0].kind == "docstring":
            for before, after in zip(old, new, strict=False):
                self._join(before, after)
        elif not is_bulk:
            is_whole = len(new) >= len(old) > 1
            codes = {part: self.old.code(part.code_start, part.end) for part in old}
            for part in new:
                code = self.new.code(part.code_start, part.end)
                ranked = sorted(((likeness(codes[each], code), each) for each in codes), key=lambda row: -row[0])
                is_close = len(ranked) > 1 and ranked[0][0] - ranked[1][0] < _CLEAR_LEAD
                if named and is_close:
                    self.ambiguous.append(part)
                elif ranked and (named or (ranked[0][0] >= _ALIKE and self._may_be(ranked[0][1], part, is_whole))):
                    opens_alike = _first_line(self.old, ranked[0][1]) == _first_line(self.new, part)
                    if is_close and len(new) < len(old) and not opens_alike:
                        self.ambiguous.append(part)
                    else:
                        self._join(ranked[0][1], part)
                        del codes[ranked[0][1]]

    def _may_be(self, old: Part, new: Part, is_whole: bool) -> bool:
        """A statement's first string, such as a route, is its name. With another, it is a new statement."""
        had, has = _first_string(self.old, old), _first_string(self.new, new)
        return is_whole or had == has or had.strip("\"'`") in self._mandate.task

    def _pair_renamed(self, old: list[Part], new: list[Part], *, repeats_others: bool) -> None:
        """A definition is renamed if its body is the same but for the names that came and went."""
        new = [part for part in new if part.is_definition and part not in self.ambiguous]
        mandate = self._mandate
        if not (old and new):
            return
        masked = {part.short_name for part in (*old, *new)}
        # In a partial answer, a definition like an absent one may just as well be new.
        is_whole = len(old) <= len(new)
        if len(old) * len(new) > _MOST_COMPARISONS:
            if is_whole:
                self._pair_equal(old, new, lambda document, part: tuple(_masked(document, part, masked)))
            return
        bodies = {part: _masked(self.old, part, masked) for part in old}
        scores = []
        for after in new:
            body = _masked(self.new, after, masked)
            for before in old:
                if before.short_name != after.short_name and before.kind == after.kind:
                    score, asked = likeness(bodies[before], body), mandate.names(before) and mandate.names(after)
                    if self._is_renamed(before, after, score, is_whole=is_whole, repeats_others=repeats_others):
                        scores.append((-score - asked, before.start, after.start, before, after))
        for *_, before, after in sorted(scores, key=lambda row: row[:3]):
            if before not in self.now and after not in self.was:
                self._join(before, after)

    def _is_renamed(self, old: Part, new: Part, score: float, *, is_whole: bool, repeats_others: bool) -> bool:
        if not self._mandate.names(new):
            return is_whole and (score == 1 or (score > _ALIKE and shape(self.old, old) == shape(self.new, new)))
        return self._mandate.names(old) and (score == 1 or (score > _ALIKE and is_whole and repeats_others))


def shape(document: Document, part: Part) -> list[str]:
    """Its code without the names and strings that a rename may touch."""
    tokens = document.between(part.head, part.end)
    return [token.text for token in tokens if token.role in ("code", "block") and token.text not in ",:"]


def _calls_namesake(document: Document, part: Part) -> bool:
    code = document.code(*part.body) if part.body else ()
    return not {(part.short_name, "("), ("this", "(")}.isdisjoint(pairwise(code))


def _first_string(document: Document, part: Part) -> str:
    return next((token.text for token in document.between(part.head, part.end) if token.role == "string"), "")


def _signature(document: Document, part: Part) -> Hashable:
    return part.parameters.replace(" ", "")


def _masked(document: Document, part: Part, names: set[str]) -> list[str]:
    # A test that is a call has its title for a name.
    span = part.body if part.body and " " in part.short_name else (part.head, part.end)
    return ["" if text in names else text for text in document.code(*span)]


def _first_line(document: Document, part: Part) -> str:
    return document.text[part.head : part.end].partition("\n")[0].strip()
