"""From a block of an answer to its file's new text. What the block lacks is kept, unless it was meant to go."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from local_coding_slm.edits.intent import Intent
from local_coding_slm.edits.judging.lines import is_placeholder
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.edits.splicing.departures import Arrivals, Departures
from local_coding_slm.edits.splicing.fragment import fragment_of, homes_of
from local_coding_slm.edits.splicing.imports import with_imports
from local_coding_slm.edits.splicing.pairing import Pairing
from local_coding_slm.edits.splicing.placing import insertion
from local_coding_slm.edits.splicing.replacing import Replacer
from local_coding_slm.languages.document import Document
from local_coding_slm.languages.imports import bindings_of, imported_names
from local_coding_slm.languages.outline import Part, flattened
from local_coding_slm.languages.rewriting import Swap, reindented, removal, swapped
from local_coding_slm.patches.problems import Problem


@dataclass(frozen=True)
class Spliced:
    text: str
    is_partial: bool
    """Whether the block was less than the whole file."""
    was_readable: bool = True
    """Whether the grammar could read the block as well as the file."""
    kept: tuple[str, ...] = ()
    """What is put back where the model may have meant it to go."""


def splice(path: str, old: Document, block: str, intent: Intent, arrivals: Arrivals, within: list[Part]) -> Spliced:
    return _Splice(path, old, block, intent, arrivals, within).result()


class _Splice:
    def __init__(
        self, path: str, old: Document, block: str, intent: Intent, arrivals: Arrivals, within: list[Part]
    ) -> None:
        self._path, self._old, self._intent, self._within = path, old, intent, within
        self._fragment = fragment = fragment_of(old, block)
        self._new = fragment.document
        self._homes = homes_of(fragment, old, intent, within)
        self._top = [part for part in fragment.parts if part not in self._homes]
        self._pairing = Pairing(old, self._new, intent, self._top)
        self._loose = {home: [part for part, at in self._homes.items() if at is home] for home in self._homes.values()}
        for home, members in self._loose.items():
            self._pairing.pair_scope([part for part in home.members if part not in self._pairing.now], members)
        self._fates = Departures(self._pairing, intent, arrivals)
        self._replacer = Replacer(old, self._new, intent)
        self._stubs = {old for old, new in self._pairing.now.items() if self._fates.became_stub(old, new)}
        self._kept = self._parts_to_keep()

    def result(self) -> Spliced:
        self._check()
        if not (self._kept or self._homes or self._stubs or self._drops_something_small()):
            return Spliced(self._new.text, is_partial=False)
        swaps = self._scope(None, self._top)
        for home, members in self._loose.items():
            swaps += self._scope(home, members, removes=home not in self._pairing.now)
        offered = [part for part in self._top if part.kind == "import"]
        text = with_imports(swapped(self._old.text, swaps), self._old, self._new, offered)
        return Spliced(
            text, bool(self._kept or self._homes), len(self._new.faults) <= len(self._old.faults), self._put_back()
        )

    def _put_back(self) -> tuple[str, ...]:
        absent = [part.name for part in self._fates.lost if part.is_definition and not self._within]
        # Of an answer that is mostly absent, nobody expects anything else.
        is_nearly_whole = len(absent) <= sum(part.is_definition for part in self._pairing.now)
        now = self._pairing.now.items()
        bare = [old.name for old, new in now if self._replacer.drops_decorators(old, new)]
        stubs = sorted(f"the body of {part.name}" for part in self._stubs)
        return *(absent if is_nearly_whole else ()), *stubs, *(f"the decorators of {name}" for name in bare)

    def _check(self) -> None:
        for part in self._pairing.ambiguous:
            what = "definitions of that name" if part.name else "statements"
            raise Unusable(f"{part.own_name or 'a statement'} could replace any of several {what} in {self._path}")
        for part in self._stubs:
            if self._intent.names(part):
                raise Unusable(Problem("stub", self._path, detail=part.name))
        statements = [part for part in self._top if part.kind == "statement" and not self._is_filler(part)]
        placed = any(part.is_definition or part in self._pairing.was for part in self._fragment.parts)
        appends = self._intent.only_adds and not any(self._new.indent_at(part.start) for part in statements)
        if self._fates.lost and statements and not (placed or (appends and not self._names_a_function)):
            raise Unusable(f"its block is a few loose lines, whose place in {self._path} cannot be told")

    @cached_property
    def _names_a_function(self) -> bool:
        return any(part.body and self._intent.names(part) for part in self._old.definitions)

    def _parts_to_keep(self) -> set[Part]:
        fates, intent = self._fates, self._intent
        unseen = [part for part in self._pairing.gone if self._within and not self._is_selected(part)]
        kept = {*fates.lost, *unseen}
        is_partial = bool(kept)
        going = {inner for part in fates.reasons if part not in kept for inner in flattened([part])}
        for part in self._pairing.gone:
            if part in going or part.is_definition:
                continue
            if part.kind == "docstring":
                kept |= set() if intent.removes and intent.about_comments and not is_partial else {part}
            elif part.kind == "statement" and not self._statement_may_go(part, is_partial):
                kept.add(part)
        return kept

    def _is_selected(self, part: Part) -> bool:
        return part.kind != "import" and any(selected.holds(part) for selected in self._within)

    def _statement_may_go(self, part: Part, is_partial: bool) -> bool:
        intent = self._intent
        if self._old.source(part) == "pass" or (intent.moves and self._fates.reappears(part)):
            return True
        if is_partial:
            return False
        if intent.removes and (self._has_statements or not self._names_a_function or self._uses_what_goes(part)):
            return True
        return intent.rewrites or part in self._rewritten

    def _uses_what_goes(self, part: Part) -> bool:
        return not self._old.names(part.start, part.end).isdisjoint(each.short_name for each in self._fates.reasons)

    @cached_property
    def _has_statements(self) -> bool:
        return any(part.kind == "statement" and not self._is_filler(part) for part in self._new.all_parts)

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
            counts = part.kind in ("statement", "value") or (part.is_definition and self._intent.moves)
            fresh[after] += counts and part not in self._pairing.was and not self._is_filler(part)
        rewritten = (parts for after, parts in gone.items() if 2 * fresh[after] > len(parts) - 1)
        return set() if self._intent.only_adds else {part for parts in rewritten for part in parts}

    def _is_filler(self, part: Part) -> bool:
        return self._new.code(part.code_start, part.end) in (("...",), ("…",), ("pass",))

    def _drops_something_small(self) -> bool:
        """A block with every definition may still lack imports, comments or the line that names its shell."""
        old, new, intent = self._old, self._new, self._intent
        about_imports = intent.mentions("import", "imports", "include", "includes", "using", "unused", "require")
        has = imported_names(new) | {part.short_name for part in new.definitions}
        for part in self._pairing.gone:
            if part.kind == "import":
                names = [binding.name for binding in bindings_of(old, part)]
                missing = [name for name in names if name not in has]
                never_used = not names or any(name not in old.used_names for name in missing)
                if any(map(new.uses_bare, missing)) or (never_used and not (about_imports or intent.rewrites)):
                    return True
        if any(self._replacer.drops_comments(before, after) for before, after in self._pairing.now.items()):
            return True
        if len(old.definitions) == 1 and any(self._replacer.drops_marks(*pair) for pair in self._pairing.now.items()):
            return True
        above = old.between(0, old.parts[0].start) if old.parts else ()
        kept = ("directive",) if intent.about_comments else ("directive", "comment")
        return any(
            token.role in kept and token.text not in new.text and token.text not in intent.task for token in above
        )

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
                and (part.kind != "package" or self._wants_package())
            ):
                swaps.append(insertion(self._old, owner, self._new, part, after, before))
        return swaps + (self._removals(siblings) if removes else [])

    def _wants_package(self) -> bool:
        return self._old.language.name in ("Java", "Kotlin") and self._intent.mentions("package")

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
        if not self._intent.about_comments or (not at and part.scope):
            return []
        place = siblings.index(before)
        if (self._pairing.was.get(parts[at - 1]) if at else None) is not (siblings[place - 1] if place else None):
            return []
        tokens = self._new.between(parts[at - 1].end if at else 0, part.start)
        indent = self._old.indent_at(before.start)
        fresh = [each for each in tokens if each.role == "comment" and each.text not in self._old.text]
        texts = [reindented(self._new, each.start, each.end, indent) for each in fresh if not is_placeholder(each.text)]
        return [Swap(before.start, before.start, f"\n{indent}".join(texts) + f"\n\n{indent}")] if texts else []
