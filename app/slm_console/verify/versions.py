"""A file of the patch as it now stands: perhaps repaired, perhaps without some of its new tests."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from local_coding_slm.calls.inputs import plain
from local_coding_slm.languages.cases import Case, cases_in, has_assertions, without_cases, without_orphaned_imports
from local_coding_slm.languages.document import document_of
from local_coding_slm.languages.imports import imported_names
from local_coding_slm.languages.outline import flattened
from local_coding_slm.languages.table import is_test_file, language_of
from local_coding_slm.patches.diffs import in_style_of
from local_coding_slm.patches.patch import Change

Cause = Literal["assertion", "error", "idle"]
"""An idle test never ran, or would pass whatever the project does."""

_LIKENESSES: list[Callable[[Case], object]] = [
    lambda case: (case.titles, case.code),
    lambda case: case.titles,
    lambda case: (case.titles[-1], case.expectations),
]


@dataclass(frozen=True)
class Flaw:
    cause: Cause
    message: str
    evidence: str = ""
    """What the runner said, for a repair."""


@dataclass(frozen=True)
class Version:
    change: Change
    text: str | None
    earlier: str | None
    """The file's text before the patch, under its old name if it is renamed."""
    dropped: tuple[tuple[str, Flaw], ...] = ()
    """Each test that was taken out, by name."""
    repair: tuple[str, str] | None = None
    """The text before the repair, and after it."""
    is_support: bool = False
    """Whether it has a use beside tests of its own, though it is named as a file of them."""

    @property
    def path(self) -> str:
        return self.change.path

    @cached_property
    def data(self) -> bytes | None:
        return replace(self.change, after=self.text).data

    @cached_property
    def plain(self) -> str:
        return plain(self.text or "")

    @cached_property
    def can_hold_tests(self) -> bool:
        language = language_of(self.path)
        return self.text is not None and (is_test_file(self.path) or bool(language and language.holds_its_tests))

    @cached_property
    def is_test(self) -> bool:
        """Whether it changes nothing but tests."""
        if not self.can_hold_tests or is_test_file(self.path):
            return self.can_hold_tests
        code = [_code_beside_tests(self.path, text) for text in (self.plain, plain(self.earlier or ""))]
        return bool(self.new_cases or self.dropped) and code[0] == code[1]

    @cached_property
    def cases(self) -> list[Case]:
        return cases_in(self.path, self.plain) if self.can_hold_tests else []

    @cached_property
    def earlier_cases(self) -> list[Case]:
        return cases_in(self.path, plain(self.earlier or ""))

    @cached_property
    def old_cases(self) -> dict[Case, Case]:
        """Each test that was there before, with what it was then."""
        earlier, pairs = self.earlier_cases if self.cases and self.earlier else [], {}
        # A test may have a new namesake, or have moved out of its class.
        for key in _LIKENESSES:
            waiting: dict[object, list[Case]] = {}
            for case in earlier:
                waiting.setdefault(key(case), []).append(case)
            for case in self.cases:
                if case not in pairs and (same := waiting.get(key(case))):
                    pairs[case] = same.pop(0)
            earlier = [case for same in waiting.values() for case in same]
        return pairs

    @cached_property
    def new_cases(self) -> list[Case]:
        return [case for case in self.cases if case not in self.old_cases]

    @cached_property
    def promises_tests(self) -> bool:
        """Whether it is a new file that is named as one of tests."""
        name, language = self.path.rpartition("/")[2], language_of(self.path)
        is_new = self.text is not None and self.earlier is None and not self.is_support
        return bool(is_new and language and language.has_definitions and is_test_file(name) and name != "conftest.py")

    @cached_property
    def is_script(self) -> bool:
        """Whether it is a new test that asserts as it loads, and has no cases."""
        return self.promises_tests and not self.cases and not self.dropped and has_assertions(self.path, self.plain)

    @property
    def brings_tests(self) -> bool:
        return bool(self.new_cases) or self.is_script

    @cached_property
    def has_no_tests_left(self) -> bool:
        """Whether it was to bring tests, and has none left."""
        if self.dropped:
            return self.is_test and not self.new_cases and not self._changes_what_was_there()
        return self.promises_tests and not self.cases and not self.is_script

    def _changes_what_was_there(self) -> bool:
        """As when its old tests follow a renamed function, which could not be kept without them."""
        texts = [plain(text or "") for text in (self.earlier, self.change.after)]
        documents = [document_of(self.path, text) for text in texts]
        earlier, proposed = (Counter(each.code(0, len(each.text)) if each else ()) for each in documents)
        return bool(earlier - proposed) or any(case.code != was.code for case, was in self.old_cases.items())

    def without(self, flawed: Mapping[Case, Flaw]) -> "Version":
        dropped = {case.name: flaw for case, flaw in flawed.items()}
        return self.cut_to(without_cases(self.path, self.plain, flawed), dropped) if flawed else self

    def repaired_to(self, text: str) -> "Version":
        """A new test that the repair leaves out counts as dropped, unless as many others have come."""
        version = replace(self, text=in_style_of(self.text or "", text), repair=(self.plain, text))
        names = {case.name for case in version.cases}
        gone = [case.name for case in self.new_cases if case.name not in names]
        gone = gone[: max(0, len(self.cases) - len(version.cases))]
        left_out = [(name, Flaw("error", "the repair left it out")) for name in gone]
        return replace(version, dropped=(*self.dropped, *left_out))

    def cut_to(self, text: str, dropped: Mapping[str, Flaw]) -> "Version":
        # An import that the file had, and did not use, is there for others.
        earlier = document_of(self.path, plain(self.earlier)) if self.earlier else None
        spared = imported_names(earlier) - earlier.used_names if earlier else ()
        text = in_style_of(self.text or "", without_orphaned_imports(self.path, self.plain, text, spared))
        return replace(self, text=text, dropped=(*self.dropped, *dropped.items()))


Versions = dict[str, Version]
"""The files that are in, by path."""


def live(versions: Versions) -> Versions:
    return {path: version for path, version in versions.items() if not version.has_no_tests_left}


def _code_beside_tests(path: str, text: str) -> list[tuple[str, ...]]:
    if (document := document_of(path, text)) is None:
        return []
    parts = [part for part in document.parts if part.kind != "import"]
    parts = [part for part in parts if not any(map(document.is_test, flattened([part])))]
    return [code for part in parts if "cfg(test)" not in "".join(code := document.code(part.start, part.end))]
