"""From a block of an answer to its file's new text. What the block lacks is kept, unless it was meant to go."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from local_coding_slm.edits.judging.comparison import called, code_of
from local_coding_slm.edits.judging.lines import is_placeholder
from local_coding_slm.edits.mandate import Mandate
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.edits.splicing.departures import Departures
from local_coding_slm.edits.splicing.fragment import fragment_of, homes_of
from local_coding_slm.edits.splicing.imports import with_imports
from local_coding_slm.edits.splicing.neighbours import Neighbours
from local_coding_slm.edits.splicing.pairing import Pairing, likeness
from local_coding_slm.edits.splicing.placing import insertion
from local_coding_slm.edits.splicing.replacing import Replacer
from local_coding_slm.languages.document import Document
from local_coding_slm.languages.imports import bindings_of, imported_names
from local_coding_slm.languages.outline import Part, flattened
from local_coding_slm.languages.rewriting import Swap, reindented, removal, swapped
from local_coding_slm.patches.problems import Problem

_SAME_LINE = 0.7


@dataclass(frozen=True)
class Spliced:
    text: str
    is_partial: bool
    """Whether the block was less than the whole file."""
    was_readable: bool = True
    """Whether the grammar could read the block as well as the file."""
    kept: tuple[str, ...] = ()
    """What is put back where the model may have meant it to go."""
    doubts: tuple[str, ...] = ()
    """The definitions among that which the caller would let go."""


def splice(old: Document, block: str, mandate: Mandate, neighbours: Neighbours, within: list[Part]) -> Spliced:
    return _Splice(old, block, mandate, neighbours, within).result()


class _Splice:
    def __init__(self, old: Document, block: str, mandate: Mandate, neighbours: Neighbours, within: list[Part]) -> None:
        self._path, self._old, self._mandate, self._within = neighbours.path, old, mandate, set(flattened(within))
        self._fragment = fragment = fragment_of(old, block)
        self._new = fragment.document
        self._homes = homes_of(fragment, old, mandate, within)
        self._top = [part for part in fragment.parts if part not in self._homes]
        self._pairing = Pairing(old, self._new, mandate, self._top)
        self._loose: dict[Part, list[Part]] = {}
        for part, home in self._homes.items():
            self._loose.setdefault(home, []).append(part)
        for home, members in self._loose.items():
            self._pairing.pair_scope([part for part in home.members if part not in self._pairing.now], members)
        self._departures = Departures(self._pairing, mandate, neighbours, self._homes)
        self._code_is_same = not any(map(self._is_new_code, flattened(fragment.parts)))
        self._replacer = Replacer(old, self._new, mandate, code_is_same=self._code_is_same)
        self._stubs = {old for old, new in self._pairing.now.items() if self._departures.became_stub(old, new)}
        self._kept = self._parts_to_keep()

    def _is_new_code(self, part: Part) -> bool:
        if part.kind in ("import", "docstring") or self._is_filler(part):
            return False
        was = self._pairing.was.get(part)
        return was is None or code_of(self._old, was) != code_of(self._new, part)

    def result(self) -> Spliced:
        self._check()
        old, unwanted = self._old, self._unwanted_imports()
        small = list(self._small_things_dropped(unwanted))
        if not (self._kept or self._homes or self._stubs or small):
            return Spliced(self._new.text, is_partial=False)
        swaps = self._scope(None, self._top)
        for home, members in self._loose.items():
            swaps += self._scope(home, members, removes=home not in self._pairing.now)
        offered = [part for part in self._top if part.kind == "import"]
        text = with_imports(swapped(old.text, swaps), old, self._new, offered, unwanted, self._departures.others_need)
        is_partial = bool(self._kept or self._homes)
        # Where nothing else changes, what was put back is all that the answer did.
        is_undone = text == old.text and not (self._departures.lost or self._within)
        small += [called(old, part) for part in self._kept if part.kind == "statement"] if is_undone else []
        kept = (*self._put_back(), *(dict.fromkeys(small) if is_undone else ()))
        doubts = [
            name for name in self._departures.doubts if not self._within or self._within.intersection(old.called(name))
        ]
        return Spliced(text, is_partial, len(self._new.faults) <= len(old.faults), kept, tuple(doubts))

    def _put_back(self) -> tuple[str, ...]:
        # Of an answer that is mostly absent, nobody expects anything else.
        lost = self._departures.lost if self._departures.is_whole and not self._within else []
        now = self._pairing.now.items()
        bare = [old.name for old, new in now if self._replacer.drops_decorators(old, new)]
        stubs = sorted(f"the body of {part.name}" for part in self._stubs)
        return (
            *(part.name for part in lost if part.is_definition),
            *stubs,
            *(f"the decorators of {name}" for name in bare),
        )

    def _check(self) -> None:
        for part in self._pairing.ambiguous:
            what = "definitions of that name" if part.name else "statements"
            raise Unusable(f"{part.own_name or 'a statement'} could replace any of several {what} in {self._path}")
        for part in self._stubs:
            if self._mandate.names(part):
                raise Unusable(Problem("stub", self._path, detail=part.name))
        statements = [part for part in self._top if part.kind == "statement" and not self._is_filler(part)]
        placed = any(part.is_definition or part in self._pairing.was for part in self._fragment.parts)
        if self._departures.lost and not placed and any(map(self._is_from_a_body, statements)):
            raise Unusable(f"its block is a few loose lines, whose place in {self._path} cannot be told")

    def _is_from_a_body(self, statement: Part) -> bool:
        functions = [part for part in self._old.definitions if part.body]
        if self._new.indent_at(statement.start) or any(map(self._mandate.names, functions)):
            return True
        first = self._new.source(statement).partition("\n")[0]
        lines = {line.strip() for part in functions for line in self._old.source(part).split("\n")}
        return any(likeness(first, line) > _SAME_LINE for line in lines)

    def _parts_to_keep(self) -> set[Part]:
        departures, gone = self._departures, self._pairing.gone
        unseen = [part for part in gone if self._within and (part.kind == "import" or part not in self._within)]
        kept = {*departures.lost, *unseen}
        is_partial = bool(kept)
        going = set(flattened(part for part in departures.reasons if part not in kept))
        for part in gone:
            if part.kind == "docstring" and part not in going and (is_partial or not self._replacer.may_drop_comments):
                kept.add(part)
            if part.kind == "statement" and part not in going and not self._statement_may_go(part, is_partial):
                kept.add(part)
        return kept

    def _statement_may_go(self, part: Part, is_partial: bool) -> bool:
        if self._old.source(part) == "pass":
            return True
        if is_partial:
            return False
        if self._departures.reappears(part):
            return True
        names = self._old.names(part.start, part.end)
        if part in self._rewritten or not names.isdisjoint(each.short_name for each in self._departures.reasons):
            return True
        is_allowed = self._mandate.allow_removals or self._mandate.spells(
            name for name in names - self._old_names if len(name) > 2
        )
        return is_allowed and not self._is_one_part

    @cached_property
    def _old_names(self) -> set[str]:
        return {part.short_name for part in self._old.definitions}

    @property
    def _is_one_part(self) -> bool:
        """In a file with one function, that is both a whole answer and the least that an answer can be."""
        return len(self._fragment.parts) == 1 and not self._code_is_same

    @cached_property
    def _rewritten(self) -> set[Part]:
        """The absent statements in whose place, after the same part, stand about as many new ones."""
        gone: dict[Part | None, list[Part]] = defaultdict(list)
        fresh: Counter[Part | None] = Counter()
        after = None
        for part in self._old.all_parts:
            if part in self._pairing.now:
                after = part
            elif part.kind == "statement":
                gone[after].append(part)
        after = None
        for part in self._new.all_parts:
            after = self._pairing.was.get(part, after)
            counts = part.kind == "statement" or (part.kind == "value" and not self._is_one_part)
            fresh[after] += counts and part not in self._pairing.was and not self._is_filler(part)
        rewritten = (parts for after, parts in gone.items() if 2 * fresh[after] > len(parts) - 1)
        return {part for parts in rewritten for part in parts}

    def _is_filler(self, part: Part) -> bool:
        return self._new.code(part.code_start, part.end) in (("...",), ("…",), ("pass",))

    @cached_property
    def _lists_the_imports(self) -> bool:
        """Whether the answer stands for all of the file's imports, so that one which it lacks is meant to go."""
        has_some = any(part.kind == "import" for part in self._top)
        if all(part.kind in ("import", "package") for part in self._top) and not self._homes:
            return has_some and all(part in self._pairing.was or not self._brings_a_name(part) for part in self._top)
        return not self._departures.lost and not self._within and (has_some or self._code_is_same)

    def _brings_a_name(self, part: Part) -> bool:
        return not {each.name for each in bindings_of(self._new, part)} <= imported_names(self._old)

    def _unwanted_imports(self) -> set[str]:
        absent = self._departures.absent_imports()
        return {name for name in absent if self._lists_the_imports or name in self._mandate.outright}

    def _small_things_dropped(self, unwanted: set[str]) -> Iterator[str]:
        """A block with every definition may still lack imports, comments or the line that names its shell."""
        old, new, mandate, now = self._old, self._new, self._mandate, self._pairing.now
        idle = {name for name in self._departures.absent_imports() if name not in old.used_names} - unwanted
        yield from (f"the import of {name}" for name in [*self._departures.lost_imports(), *sorted(idle)])
        for part in self._pairing.gone:
            # What an include or a wildcard brings is not known, so neither is whether it is unused.
            if part.kind == "import" and not bindings_of(old, part):
                is_allowed = mandate.allow_removals or mandate.spells(re.findall(r"\w+", old.source(part))[1:])
                yield from [f"`{old.source(part)}`"] * (not (is_allowed and self._lists_the_imports))
        yield from (f"the comment of {old.name}" for old, new in now.items() if self._replacer.drops_comments(old, new))
        if len(old.definitions) == 1 and any(self._replacer.drops_marks(*pair) for pair in now.items()):
            yield "the marks before its definition"
        had, has = (each.between(0, each.parts[0].start) if each.parts else () for each in (old, new))
        for token in had:
            is_free = self._replacer.may_drop_comments or any(
                likeness(token.text, each.text) > _SAME_LINE for each in has
            )
            is_kept = token.role == "directive" or (token.role == "comment" and not is_free)
            if is_kept and token.text not in new.text and token.text not in mandate.task:
                yield "the comment at its top"

    def _scope(self, owner: Part | None, parts: Sequence[Part], *, removes: bool = True) -> list[Swap]:
        was, swaps = self._pairing.was, []
        siblings = owner.members if owner else self._old.parts
        following: list[Part | None] = [None]
        for part in reversed(parts[1:]):
            following.append(was.get(part) or following[-1])
        after: Part | None = None
        for at, (part, before) in enumerate(zip(parts, reversed(following), strict=False)):
            if part in was:
                swaps += [*self._free_comments(parts, at, siblings), *self._replacement(was[part], part)]
                after = was[part]
            elif (
                part.kind != "import"
                and not self._is_filler(part)
                and (part.kind != "package" or self._wants_package(part))
            ):
                swaps.append(insertion(self._old, owner, self._new, part, after, before))
        return swaps + (self._removals(siblings) if removes else [])

    def _wants_package(self, part: Part) -> bool:
        name = "".join(self._new.code(part.code_start, part.end)[1:]).removesuffix(";")
        return self._old.language.name in ("Java", "Kotlin") and name in self._mandate.task

    def _replacement(self, before: Part, after: Part) -> list[Swap]:
        inner = set(flattened(before.members))
        if before in self._stubs or before.kind == "import":
            return []
        if before.kind == after.kind == "type" and (inner & (self._kept | self._stubs) or self._loses_comments(inner)):
            return self._replacer.header(before, after) + self._scope(before, after.members)
        return self._replacer.whole(before, after)

    def _loses_comments(self, parts: set[Part]) -> bool:
        now = self._pairing.now
        return any(self._replacer.drops_comments(part, now[part]) for part in parts if part in now)

    def _removals(self, siblings: Sequence[Part]) -> list[Swap]:
        swaps = []
        for part in siblings:
            if part in self._pairing.now or part in self._loose or part.kind == "import":
                continue
            if part in self._kept or any(member in self._pairing.now for member in flattened(part.members)):
                swaps += self._removals(part.members) if part.kind == "type" else []
            elif self._old.source(part) != "pass":
                swaps.append(removal(self._old, part.start, part.end))
        return swaps

    def _free_comments(self, parts: Sequence[Part], at: int, siblings: Sequence[Part]) -> list[Swap]:
        """New comments between parts that are neighbours in the file too. Any other stands for what is absent."""
        part, before = parts[at], self._pairing.was[parts[at]]
        if not self._code_is_same or (not at and part.scope):
            return []
        place = bisect_left(siblings, before.start, key=lambda each: each.start)
        if (self._pairing.was.get(parts[at - 1]) if at else None) is not (siblings[place - 1] if place else None):
            return []
        tokens = self._new.between(parts[at - 1].end if at else 0, part.start)
        indent = self._old.indent_at(before.start)
        fresh = [each for each in tokens if each.role == "comment" and each.text not in self._old.text]
        texts = [reindented(self._new, each.start, each.end, indent) for each in fresh if not is_placeholder(each.text)]
        return [Swap(before.start, before.start, f"\n{indent}".join(texts) + f"\n\n{indent}")] if texts else []
