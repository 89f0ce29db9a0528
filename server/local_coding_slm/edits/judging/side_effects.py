"""What changed in a file though the task does not name it. Real models damage code beside their task."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from local_coding_slm.edits.judging.comparison import Comparison, called, code_of, listed
from local_coding_slm.edits.mandate import Mandate
from local_coding_slm.edits.splicing.pairing import shape
from local_coding_slm.edits.testing.tidying import FOCUS
from local_coding_slm.languages.document import Document
from local_coding_slm.languages.imports import bindings_of
from local_coding_slm.languages.outline import Part, flattened
from local_coding_slm.languages.table import is_test_file
from local_coding_slm.patches.alignment import is_subsequence, line_opcodes
from local_coding_slm.patches.problems import Problem

_BRANCHES = frozenset({"if", "elif", "else", "unless", "case", "except", "catch", "raise", "throw", "assert"})
_NO_OVERLOADS = ("Python", "JavaScript", "Go", "Ruby", "PHP", "shell")
_REOPENS_TYPES = ("Rust", "Swift", "Ruby", "C++", "C#")


class SideEffects:
    def __init__(self, comparison: Comparison, mandate: Mandate) -> None:
        self._of, self._mandate = comparison, mandate
        self._old, self._new = comparison.old, comparison.new
        self._added = [part for part in comparison.added if part.is_definition]
        self._named = set(filter(mandate.names, [*self._old.definitions, *self._added]))
        codes = ((old, new, code_of(self._old, old), code_of(self._new, new)) for old, new in comparison.changed)
        self._recoded = [row for row in codes if row[0].kind != "import" and row[2] != row[3]]

    def all(self) -> Iterator[Problem]:
        yield from (problem for _, problem in self.changes())
        yield from self._additions()
        yield from self._imports_swapped()
        yield from self._twins()
        yield from self._tests_silenced()

    def changes(self) -> Iterator[tuple[Part, Problem]]:
        for before, after, old, new in self._recoded:
            if what := self._damage(before, after, old, new) or self._beside_the_task(before, old, new):
                yield after, self._unasked(after, what.replace("{}", called(self._old, before)))

    def _unasked(self, part: Part, detail: str) -> Problem:
        return Problem("unasked", self._of.path, self._new.line_at(part.head), detail)

    def _damage(self, part: Part, after: Part, old: list[str], new: list[str]) -> str | None:
        mandate = self._mandate
        if mandate.allow_removals:
            return None
        if "async" in old[:4] and "async" not in new and "async" not in mandate.words:
            return "{} is no longer async"
        is_reshaped = (
            part.kind == "function" and part in self._of.renamed and shape(self._old, part) != shape(self._new, after)
        )
        if is_reshaped and not mandate.spells((set(old) ^ set(new)) - {part.short_name, after.short_name}):
            return "more than names changed in {}"
        had, has = _words(self._old, part), _words(self._new, after)
        gone = sorted(had - has - mandate.words - self._moved_out - self._followed)
        is_table = part.kind == "value" and not {"{", "[", "("}.isdisjoint(old)
        if is_table and had & has and len(gone) > len(has - had - mandate.words):
            return f"{{}} loses {listed(gone)}"
        return "part of {} is gone" if self._loses_a_branch(old, new) else None

    def _loses_a_branch(self, old: list[str], new: list[str]) -> bool:
        """Code may be recast, but then something takes its place. A branch may go if the task names what went."""
        dropped, gained = Counter(old) - Counter(new), Counter(new) - Counter(old)
        vanished = {text for text in set(old) - set(new) - _BRANCHES if text[-1].isalnum() or text[-1] in "\"'"}
        if not self._new_names.isdisjoint(gained):
            return False
        if "return" in vanished and "yield" not in new and "=>" not in gained and "return" not in self._mandate.words:
            return True
        for _, first, last, start, end in line_opcodes(old, new) if not _BRANCHES.isdisjoint(dropped) else ():
            run = old[first:last]
            if run != new[start:end] and not _BRANCHES.isdisjoint(run):
                went = vanished.intersection(run)
                is_cut = went and len(run) > 3 * (end - start + 1)
                asked = self._mandate.spells(word for word in went if len(word) > 3 and not self._new.called(word))
                if (is_cut or dropped.total() >= 2 * gained.total()) and not asked:
                    return True
        return False

    @cached_property
    def _new_names(self) -> set[str]:
        """Of what the answer defines anew, here or in another file."""
        return {part.short_name for part in self._added} | self._of.neighbours.arrivals.keys()

    @cached_property
    def _moved_out(self) -> set[str]:
        """The words of the new definitions, into which code may have been extracted."""
        return {word for part in self._added for word in _words(self._new, part)}

    def _beside_the_task(self, part: Part, old: list[str], new: list[str]) -> str | None:
        if not self._is_aimed or part in self._aimed_at:
            return None
        if renamed := self._of.renamed.get(part):
            follows = any(each.short_name.lower() in part.short_name.lower() for each in self._named)
            return None if follows or self._mandate.names(renamed) else "{} is renamed"
        follows = not (self._followed - {part.short_name}).isdisjoint([*old, *new])
        asked = self._mandate.spells(word for word in set(old) ^ set(new) if len(word) > 2)
        is_alike = bool(self._swept) and self._swept <= _dropped(old, new)
        return None if follows or asked or is_alike else "the code of {} changed"

    @cached_property
    def _swept(self) -> set[str]:
        """The signs and words that go from each named definition. Where they go from another, it is the same change."""
        dropped = [_dropped(old, new) for part, _, old, new in self._recoded if part in self._aimed_at]
        return set.intersection(*dropped) if dropped else set()

    @cached_property
    def _aimed_at(self) -> set[Part]:
        """A class that the task names beside one of its members only says where that member is."""
        scopes = {part.scope for part in self._named}
        return self._named | set(flattened(part for part in self._named if part.name not in scopes))

    @cached_property
    def _is_aimed(self) -> bool:
        """A name in the task is only an example if its definition stays as it is while several others change."""
        changed = {row[0] for row in self._recoded}
        touched = not self._aimed_at.isdisjoint([*changed, *self._added, *self._of.gone])
        return bool(self._named) and (touched or len(changed) < 2)

    @cached_property
    def _followed(self) -> set[str]:
        """What another definition may have to follow, or begin to use."""
        return {part.short_name for part in (*self._named, *self._of.removed, *self._of.renamed.values())}

    def _additions(self) -> Iterator[Problem]:
        """Small models copy a definition from the prompt's example, and show how to use their work."""
        if not (self._old.parts and self._named):
            return
        counts = Counter(token.text for token in self._new.tokens if token.role == "name")
        lost_one = any(part.kind == "statement" for part in self._of.gone)
        top = set(self._new.parts)
        for part in filter(top.__contains__, self._of.added):
            if part.kind == "statement" and not lost_one:
                own = self._new.names(part.code_start, part.end)
                if own & {"print", "console", "puts"} and not self._mandate.words & {
                    "print",
                    "console",
                    "puts",
                    "main",
                }:
                    yield self._unasked(part, "a statement that prints is added")
            elif part.body and "." not in part.name:
                if part in self._named and self._is_nested(part.name):
                    yield Problem("twice", self._of.path, self._new.line_at(part.head), part.name)
                elif (
                    counts[part.name] == 1 and part not in self._named and self._recoded and not self._new.is_test(part)
                ):
                    yield self._unasked(part, f"{part.name} is added")

    def _is_nested(self, name: str) -> bool:
        outer = (part for part in self._new.definitions if part.kind == "function" and name in self._new.source(part))
        return any(inner.name == name for part in outer for inner in self._new.nested_in(part))

    def _imports_swapped(self) -> Iterator[Problem]:
        """Within one package, a name may well have moved."""
        after, mandate = _origins(self._new), self._mandate
        for name, origin in _origins(self._old).items():
            now = after.get(name, origin)
            spelt = (word for each in now ^ origin for word in each.replace(".", "/").split("/"))
            is_swapped = now.isdisjoint(origin) and not mandate.spells([name, *spelt]) and name not in self._new_names
            if is_swapped or (any(part.name == name for part in self._added) and name not in mandate.words):
                yield Problem("unasked", self._of.path, detail=f"{name} no longer comes from where it was imported")

    def _tests_silenced(self) -> Iterator[Problem]:
        marks = [len(FOCUS.findall(each.text)) for each in (self._old, self._new)]
        if marks[1] > marks[0] and is_test_file(self._of.path) and "only" not in self._mandate.words:
            yield Problem("unasked", self._of.path, detail="a test is marked to run alone")

    def tests_changed(self) -> Iterator[Problem]:
        """For a call that writes tests: an older one that has lost something that it checked."""
        for before, after, old, new in self._recoded:
            if self._old.is_test(before) and before not in self._named and not is_subsequence(old, new):
                yield self._unasked(after, f"the older test {before.name} is changed")

    def _twins(self) -> Iterator[Problem]:
        before, after = _identities(self._old), _identities(self._new)
        had, has = Counter(before.values()), Counter(after.values())
        for part in self._added:
            if part in after and has[after[part]] > max(1, had[after[part]]) and part.name != "init":
                yield Problem("twice", self._of.path, self._new.line_at(part.head), part.name)


def _dropped(old: list[str], new: list[str]) -> set[str]:
    return {text for text in Counter(old) - Counter(new) if not (text[0].isdigit() or text[-1] in "\"'")}


def _words(document: Document, part: Part) -> set[str]:
    return {token.text.strip("\"'") for token in document.own_tokens(part) if token.role in ("name", "string")}


def _origins(document: Document) -> dict[str, frozenset[str]]:
    """Each imported name, with the words of its module's name."""
    origins: dict[str, frozenset[str]] = {}
    for part in document.imports:
        bindings = bindings_of(document, part)
        tokens = [token for token in document.between(part.code_start, part.end) if token.role in ("name", "string")]
        rest = [token for token in tokens if not any(each.start <= token.start < each.end for each in bindings)]
        origins |= {each.name: frozenset(token.text.strip("\"'") for token in rest) for each in bindings if rest}
    return origins


def _identities(document: Document) -> dict[Part, tuple[object, ...]]:
    """Two definitions of one identity cannot both be meant. Those under a condition can."""
    name, identities = document.language.name, {}
    scopes = [
        ("", document.parts),
        *((each.parameters, each.members) for each in document.all_parts if each.kind == "type"),
    ]
    for trait, parts in scopes:
        for part in parts:
            if part.body and not (part.kind == "type" and name in _REOPENS_TYPES):
                decorators = document.code(part.code_start, part.head)
                identity: tuple[object, ...] = (
                    trait,
                    part.name,
                    name not in _NO_OVERLOADS and part.parameters,
                    decorators,
                )
                identities[part] = identity
    return identities
