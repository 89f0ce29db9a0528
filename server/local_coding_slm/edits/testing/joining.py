"""Adding tests to a file. No line of the file changes, and nothing new takes the name of something old."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from local_coding_slm.edits.splicing.imports import with_added_imports
from local_coding_slm.edits.splicing.placing import into_empty
from local_coding_slm.languages.document import Document, parsed
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.rewriting import Swap, reindented, swapped
from local_coding_slm.languages.table import PYTHON

_RUNS_THE_TESTS = re.compile(r"if\W+(__name__|require\.main|import\.meta|__FILE__)|(unittest|pytest)\.main\(")
_ONE_CLASS_A_FILE = ("Java", "C#", "Kotlin", "Swift", "PHP", "Rust")


def with_tests(old: Document, blocks: Iterable[str]) -> str:
    """Each block is a test file by itself. What the file has already is not added again."""
    joiner = _Joiner(old)
    for block in blocks:
        joiner.add(parsed(old.language, block))
    return joiner.text()


def are_all_there(old: Document, block: Document) -> bool:
    """Whether the file has each of the block's tests already."""
    bodies = [block.code(*part.body) for part in block.tests if part.body]
    namesakes = (each for part in block.tests for each in old.called(part.short_name) if each.body)
    return bool(bodies) and {old.code(*each.body) for each in namesakes if each.body}.issuperset(bodies)


def is_main_block(document: Document, part: Part) -> bool:
    return part.kind == "statement" and bool(_RUNS_THE_TESTS.match(document.text, part.head))


def holder_in(document: Document) -> Part | None:
    """The last class or module that holds tests, or else that could."""
    types = [part for part in document.definitions if part.kind == "type"]
    return next(
        (part for part in reversed(types) if any(map(document.is_test, part.members))), types[-1] if types else None
    )


class _Joiner:
    def __init__(self, old: Document) -> None:
        self._old = old
        self._types = {part.short_name: part for part in old.definitions if part.kind == "type"}
        self._names = {part.name for part in old.definitions}
        self._known = {_identity(old, part, part.scope) for part in old.all_parts}
        self._imports: dict[str, None] = {}
        self._clashes: Counter[str] = Counter()
        self._swaps: list[Swap] = []
        self._ends = {None: _last_before_main(old)} | {
            part: (part.members or [None])[-1] for part in self._types.values()
        }

    def add(self, new: Document) -> None:
        placed = list(self._placed(new, new.parts, None))
        renamed: dict[str, str] = {}
        texts = []
        for part, owner in placed:
            end = self._ends[owner]
            text = reindented(new, part.start, part.end, self._old.indent_at(end.start) if end else "")
            if part.is_definition and (name := self._free_name(part, owner)) != part.short_name:
                if " " in name:
                    text = re.sub(r"""(["'`])(.*?[^\\])\1""", rf"\1\2 {name.rpartition(' ')[2]}\1", text, count=1)
                else:
                    renamed[part.short_name] = name
                self._call_from_main(part, owner, name)
            texts.append(text)
        for (part, owner), text in zip(placed, texts, strict=True):
            self._insert(new, part, owner, re.sub(r"[\w$]+", lambda word: renamed.get(word[0], word[0]), text))

    def text(self) -> str:
        old = self._old
        offered = parsed(old.language, "<?php\n" * (old.language.name == "PHP") + "\n".join([*self._imports, ""]))
        return with_added_imports(parsed(old.language, swapped(old.text, self._swaps)), offered, offered.imports)

    def _placed(self, new: Document, parts: Sequence[Part], owner: Part | None) -> Iterable[tuple[Part, Part | None]]:
        """What is to be added, each with the type of the file that it goes into."""
        for part in parts:
            identity = _identity(new, part, owner.name if owner else "")
            if identity in self._known or part.kind in ("package", "docstring") or is_main_block(new, part):
                continue
            if (twin := self._types.get(part.short_name)) and part.kind == "type" and self._can_share(new, part, twin):
                yield from self._placed(new, part.members, twin)
                continue
            self._known.add(identity)
            if part.kind == "import" and owner is None:
                self._imports[new.text[part.code_start : part.end]] = None
            # Such a mark would hold for the older tests too.
            elif part.short_name not in ("pytestmark", "TestMain"):
                yield part, owner

    def _can_share(self, new: Document, part: Part, twin: Part) -> bool:
        """With another set-up, a suite has to stand beside its namesake, where the language allows that."""
        set_up = (member for member in part.members if member.kind != "docstring" and not new.is_test(member))
        same = all(_identity(new, member, twin.name) in self._known or member.kind == "type" for member in set_up)
        return same or new.language.name in _ONE_CLASS_A_FILE

    def _free_name(self, part: Part, owner: Part | None) -> str:
        scope, name = f"{owner.name}." if owner else "", part.short_name
        joint = " " if " " in name else "_" * ("_" in name or name[-1].isdigit())
        free = name
        while scope + free in self._names:
            self._clashes[name] += 1
            free = f"{name}{joint}{self._clashes[name] + 1}"
        self._names.add(scope + free)
        return free

    def _call_from_main(self, part: Part, owner: Part | None, name: str) -> None:
        """Java's tests may have no runner but their own `main`, which then has to call the newcomer's."""
        mains = [each for each in owner.members if each.short_name == "main" == part.short_name] if owner else []
        if mains and mains[0].body and self._old.language.name == "Java":
            at = len(self._old.text[: mains[0].body[1] - 1].rstrip())
            self._swaps.append(Swap(at, at, f"\n{self._old.indent_at(at - 1)}{name}(new String[0]);"))

    def _insert(self, new: Document, part: Part, owner: Part | None, text: str) -> None:
        old, gap = self._old, "\n\n\n" if self._old.language is PYTHON and owner is None else "\n\n"
        if end := self._ends[owner]:
            self._swaps.append(Swap(end.end, end.end, f"{gap}{old.indent_at(end.start)}{text}"))
        elif owner is None and old.parts:
            self._swaps.append(Swap(old.parts[0].start, old.parts[0].start, text + gap))
        else:
            self._swaps.append(into_empty(old, owner, new, part))


def _last_before_main(document: Document) -> Part | None:
    return next(
        reversed(list(itertools.takewhile(lambda part: not is_main_block(document, part), document.parts))), None
    )


def _identity(document: Document, part: Part, scope: str) -> tuple[str, ...]:
    """A test is the same under any name. Small models repeat themselves."""
    if part.body and document.is_test(part):
        return scope, "test", *document.code(part.code_start, part.head), *document.code(*part.body)
    return scope, *document.code(part.code_start, part.end)
