"""A file of the patch as it now stands: perhaps repaired, perhaps without its failing tests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from local_coding_slm.calls.inputs import plain
from local_coding_slm.languages.cases import Case, cases_in, has_assertions, without_cases
from local_coding_slm.languages.table import is_test_file, language_of
from local_coding_slm.patches.diffs import in_style_of
from local_coding_slm.patches.patch import Change
from slm_console.verify.failures import Failure


@dataclass(frozen=True)
class Version:
    change: Change
    text: str | None
    dropped: tuple[tuple[str, Failure], ...] = ()
    """Each test that was taken out, by name."""
    repair: tuple[str, str] | None = None
    """The text before the repair, and after it."""
    had_its_chance: bool = False
    """Once no repair is to come, a new test that breaks is dropped like one whose assertion fails."""

    @property
    def path(self) -> str:
        return self.change.path

    @cached_property
    def data(self) -> bytes | None:
        return None if self.text is None else self.text.encode(self.change.encoding)

    @cached_property
    def is_test(self) -> bool:
        return self.text is not None and is_test_file(self.path)

    @cached_property
    def cases(self) -> list[Case]:
        return cases_in(self.path, plain(self.text or "")) if self.is_test else []

    @cached_property
    def new_cases(self) -> list[Case]:
        if self.change.renamed_from or (self.change.before and self.change.base is None) or not self.cases:
            return []
        known = [case.titles for case in cases_in(self.path, plain(self.change.base or ""))]
        new = []
        for case in self.cases:
            if case.titles in known:
                known.remove(case.titles)
            else:
                new.append(case)
        return new

    @cached_property
    def is_spent(self) -> bool:
        """Whether it was to bring tests, and has none."""
        if self.dropped:
            return not self.new_cases
        name, language = self.path.rpartition("/")[2], language_of(self.path)
        is_new = self.is_test and not (self.change.before or self.change.renamed_from)
        promises_tests = is_new and language and is_test_file(name) and name != "conftest.py"
        return bool(promises_tests and not self.cases and not has_assertions(self.path, plain(self.text or "")))

    def without_failing_tests(self, failures: Sequence[Failure]) -> "Version":
        failing: dict[Case, Failure] = {}
        for failure in failures if self.is_test else ():
            if (failure.is_assertion or self.had_its_chance) and failure.is_in(self.path):
                case = failure.case_among(self.cases, self.path)
                if case and case in self.new_cases:
                    failing.setdefault(case, failure)
        if not failing or self.text is None:
            return self
        text = in_style_of(self.text, without_cases(self.path, plain(self.text), failing))
        dropped = tuple((case.name, failure) for case, failure in failing.items())
        return self if text == self.text else replace(self, text=text, dropped=self.dropped + dropped)


Versions = dict[str, Version]
"""The files that are in, by path."""
