"""What a repair may not do, though the check would then pass."""

import re
from collections import Counter
from collections.abc import Sequence

from local_coding_slm.calls.inputs import plain
from local_coding_slm.languages.cases import expectations, stated_in
from local_coding_slm.languages.document import document_of
from local_coding_slm.patches.alignment import line_opcodes
from slm_console.verify.versions import Flaw, Version

_EXPECTED_ERROR = re.compile(r"(?:[Rr]aises|[Tt]hrows?|rejects)\w*\(\s*(?:\w+\.)*(\w*)|should_panic")


def objection_to(version: Version, text: str, flaws: Sequence[Flaw], only: str | None) -> str:
    """The end of a sentence about the answer, or nothing."""
    base = plain(version.earlier or "")
    if version.earlier is not None and text == base:
        return "only takes the change back"
    changes = {tag for tag, *_ in line_opcodes(base.split("\n"), text.split("\n"))} if only == "additions" else set()
    if changes - {"equal", "insert"}:
        return "does more than add lines"
    if _bends_a_test(version, text, flaws):
        return "changes what a test expects"
    # A new test that is at fault may go, or get another name.
    may_go = {case.titles[-1] for case in version.new_cases if _is_at_fault(case.titles[-1], version, flaws)}
    lost = _names(version.path, version.plain, version.promises_tests) - _names(version.path, text, False) - may_go
    return f"removes {min(lost)}" if lost else ""


def _bends_a_test(version: Version, text: str, flaws: Sequence[Flaw]) -> bool:
    """A test is never made to fit the code: neither a value that it got, nor an exception."""
    if not (version.is_test or version.cases):
        return False
    earlier = [version.plain, plain(version.earlier or "")]
    if all(Counter(_EXPECTED_ERROR.findall(text)) - Counter(_EXPECTED_ERROR.findall(each)) for each in earlier):
        return True
    if version.cases and all(flaw.cause == "error" and not flaw.message.startswith("the check ") for flaw in flaws):
        # The runner said that no assertion failed, so the inputs may change, but not what is expected of them.
        known = sum((Counter(stated_in(version.path, each)) for each in earlier), Counter[str]())
        return bool(Counter(stated_in(version.path, text)) - known)
    expected = expectations(version.path, text)
    return expected is None or all(expected != expectations(version.path, each) for each in earlier)


def _is_at_fault(title: str, version: Version, flaws: Sequence[Flaw]) -> bool:
    named = [case for case in version.cases if any(case.titles[-1] in flaw.evidence for flaw in flaws)]
    return not named or any(case.titles[-1] == title for case in named)


def _names(path: str, text: str, only_tests: bool) -> set[str]:
    document = document_of(path, text)
    parts = [part for part in document.definitions if not only_tests or document.is_test(part)] if document else []
    return {part.short_name.removeprefix("it ") for part in parts}
