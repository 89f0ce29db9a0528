"""What changed in a file though the task does not ask for it. Real models damage code beside their task."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from local_coding_slm.edits.intent import Intent
from local_coding_slm.edits.judging.comparison import Comparison, called, code_of, listed
from local_coding_slm.languages.document import Document
from local_coding_slm.languages.imports import bindings_of
from local_coding_slm.languages.outline import Part
from local_coding_slm.patches.alignment import line_opcodes
from local_coding_slm.patches.problems import Problem

_A_STATEMENT = 3
"""Tokens."""
_BRANCHES = frozenset({"if", "elif", "else", "unless", "case", "except", "catch", "raise", "throw", "assert"})
_NO_OVERLOADS = ("Python", "JavaScript", "Go", "Ruby", "PHP", "shell")
_REOPENS_TYPES = ("Rust", "Swift", "Ruby", "C++", "C#")


class SideEffects:
    def __init__(self, comparison: Comparison, intent: Intent) -> None:
        self._of, self._intent = comparison, intent
        self._old, self._new = comparison.old, comparison.new
        self._added = [part for part in comparison.added if part.is_definition]
        self._named = list(filter(intent.names, [*self._old.definitions, *self._added]))
        self._may_shrink = intent.removes or intent.moves or intent.rewrites

    def all(self) -> Iterator[Problem]:
        yield from (problem for _, problem in self.changes())
        yield from self._statements_gone()
        yield from self._additions()
        yield from self._imports_swapped()
        yield from self._twins()

    def changes(self) -> Iterator[tuple[Part, Problem]]:
        for before, after in self._of.changed:
            old, new = code_of(self._old, before), code_of(self._new, after)
            if before.kind != "import" and old != new:
                what = self._damage(before, after, old, new) or self._beside_the_task(before, old, new)
                if what:
                    yield after, self._unasked(after, what.replace("{}", called(self._old, before)))

    def _unasked(self, part: Part | None, detail: str) -> Problem:
        return Problem("unasked", self._of.path, self._new.line_at(part.head) if part else None, detail)

    def _damage(self, part: Part, after: Part, old: list[str], new: list[str]) -> str | None:
        intent = self._intent
        if intent.only_comments:
            return "the code of {} changed"
        if intent.only_renames and part.kind == "function" and _shape(old) != _shape(new):
            return "more than names changed in {}"
        if self._may_shrink:
            return None
        had, has = _words(self._old, part), _words(self._new, after)
        gone = sorted(had - has - intent.words)
        if "async" in old[:4] and "async" not in new and "sync" not in intent.task.lower():
            return "{} is no longer async"
        if (
            part.kind == "value"
            and len(gone) > (0 if intent.only_adds else len(has - had))
            and had & has
            and {"{", "[", "("} & set(old)
        ):
            return f"{{}} loses {listed(gone)}"
        is_sweep = intent.is_wide or intent.mentions("hints", "annotations", "types", "test", "tests")
        # An annotation that is made more exact may lose a word, but a body may not.
        in_body = self._old.names(*part.body) if part.body else set()
        if intent.only_adds and is_sweep and in_body & set(gone) and part not in self._named:
            return f"{{}} loses {listed(gone)}"
        return "part of {} is gone" if self._loses_a_statement(part, old, new) else None

    def _loses_a_statement(self, part: Part, old: list[str], new: list[str]) -> bool:
        dropped, intent = Counter(old) - Counter(new), self._intent
        runs = [(first, last, end - start) for tag, first, last, start, end in line_opcodes(old, new) if tag != "equal"]
        if intent.only_adds or intent.renames:
            cut = dropped.total() >= _A_STATEMENT and any(b - a - 3 * back >= _A_STATEMENT for a, b, back in runs)
            return cut or len(old) - len(new) >= _A_STATEMENT
        # Under any other task code may be recast, but then something takes its place.
        loses_a_branch, gained = not _BRANCHES.isdisjoint(dropped), (Counter(new) - Counter(old)).total()
        if part not in self._named:
            return loses_a_branch and not gained
        if "return" in old and "return" not in new and "yield" not in new and not intent.mentions("return"):
            return True
        # A branch may go if the task names something that went with it.
        asked = {text for text in set(old) - set(new) - _BRANCHES if text.strip("\"'") in intent.words}
        unasked = (old[first:last] for first, last, _ in runs if asked.isdisjoint(old[first:last]))
        return loses_a_branch and dropped.total() >= 2 * gained and not all(map(_BRANCHES.isdisjoint, unasked))

    def _beside_the_task(self, part: Part, old: list[str], new: list[str]) -> str | None:
        intent = self._intent
        if not self._named or intent.is_wide:
            return None
        if renamed := self._of.renamed.get(part):
            follows = any(each.short_name.lower() in part.short_name.lower() for each in self._named)
            return None if follows or intent.names(renamed) else "{} is renamed"
        if any(each.holds(part) for each in self._owners):
            return None
        uses = (self._names_before & set(old) | self._names_after & set(new)) - {part.short_name}
        differing = set(old) ^ set(new)
        asked = any(word in intent.words for word in differing if len(word) > 2 and word not in self._names_before)
        return None if part in self._named or uses or asked else "the code of {} changed"

    @cached_property
    def _owners(self) -> list[Part]:
        """A class that the task names beside one of its members only says where that member is."""
        scopes = {part.scope for part in self._named}
        return [part for part in self._named if part not in self._added and part.name not in scopes]

    @cached_property
    def _names_before(self) -> set[str]:
        """What another definition may have to follow."""
        return {part.short_name for part in (*self._named, *self._of.removed)}

    @cached_property
    def _names_after(self) -> set[str]:
        """What it may begin to use."""
        shares = self._intent.moves or self._intent.merges or self._intent.rewrites
        fresh = [part for part in self._added if shares or part in self._named]
        named = self._named if shares or (self._intent.mentions("use", "call", "using") and self._intent.adds) else []
        return {part.short_name for part in (*fresh, *named, *self._of.renamed.values())}

    def _statements_gone(self) -> Iterator[Problem]:
        fates = self._of.fates
        gone = [part for part in self._of.gone if part.kind == "statement" and self._old.source(part) != "pass"]
        if not self._may_shrink and len(gone) > sum(part.kind == "statement" for part in self._of.added):
            for part in gone:
                if not fates.reappears(part) and not any(each.holds(part) for each in fates.reasons):
                    yield self._unasked(None, f"{called(self._old, part)} is gone")

    def _additions(self) -> Iterator[Problem]:
        """Small models copy a definition from the prompt's example, and show how to use their work."""
        intent = self._intent
        if not (self._old.parts and self._named) or intent.is_wide:
            return
        counts = Counter(token.text for token in self._new.tokens if token.role == "name")
        lost_one = any(part.kind == "statement" for part in self._of.gone)
        for part in (part for part in self._of.added if part in self._top):
            if part.kind == "statement" and not lost_one:
                own = self._new.names(part.code_start, part.end)
                if own & {"print", "console", "puts"} and not intent.mentions(
                    "print", "log", "main", "example", "call"
                ):
                    yield self._unasked(part, "a statement that prints is added")
            elif part.body and not (intent.adds or intent.moves) and "." not in part.name:
                namesakes = self._old.called(part.name) or self._is_nested(part.name)
                if namesakes and part in self._named and not self._of.fates.reasons:
                    yield Problem("twice", self._of.path, self._new.line_at(part.head), part.name)
                elif counts[part.name] == 1 and part not in self._named and not self._new.is_test(part):
                    yield self._unasked(part, f"{part.name} is added")

    @cached_property
    def _top(self) -> set[Part]:
        return set(self._new.parts)

    def _is_nested(self, name: str) -> bool:
        outer = (part for part in self._old.definitions if part.kind == "function" and name in self._old.source(part))
        return any(inner.name == name for part in outer for inner in self._old.nested_in(part))

    def _imports_swapped(self) -> Iterator[Problem]:
        intent = self._intent
        if self._may_shrink or intent.renames or intent.mentions("import", "imports", "instead", "require"):
            return
        before, after = _origins(self._old), _origins(self._new)
        defined = {part.name for part in self._added}
        for name, origin in before.items():
            now = after.get(name, origin)
            if name in defined or (now != origin and not (now - origin) & intent.words):
                yield self._unasked(None, f"{name} no longer comes from where it was imported")

    def _twins(self) -> Iterator[Problem]:
        before, after = _identities(self._old), _identities(self._new)
        had, has = Counter(before.values()), Counter(after.values())
        for part in self._added:
            if part in after and has[after[part]] > max(1, had[after[part]]) and part.name != "init":
                yield Problem("twice", self._of.path, self._new.line_at(part.head), part.name)


def _shape(code: list[str]) -> list[str]:
    """Without the words and strings that a rename may touch."""
    return [text for text in code if not (text[0].isalpha() or text[0] in "_$\"'`,:")]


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
