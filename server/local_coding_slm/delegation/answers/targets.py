"""Telling which file a block is meant for."""

import posixpath
import re
from collections.abc import Collection

from local_coding_slm.delegation.answers.fences import Block
from local_coding_slm.delegation.answers.unusable import Unusable

_PATH = re.compile(r"(?:[A-Za-z]:)?[\w.@+\[\]/\\-]{1,250}")
_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,11}$")
_BARE_NAMES = ("Makefile", "Dockerfile", "Gemfile", "Rakefile", "Justfile", "LICENSE")
_LABEL = re.compile(r"^(?:(?:new|updated|modified) )?(?:file ?name|file ?path|file|path|title)\s*[:=]\s*", re.I)
_COMMENT = re.compile(r"(?:#|//|--|;|/\*|<!--)(.*?)(?:\*/|-->)?")
_TEST_FILE = re.compile(r"(^|/)(tests?|__tests__|spec)/|(^|/)test_[^/]*$|[._](test|spec)\.\w+$|Tests?\.\w+$")
_LONGEST_HEADING = 400


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def name_of(block: Block, given: Collection[str]) -> tuple[str | None, bool]:
    """The path from the fence line, a first comment or the heading, and whether the comment only names it."""
    comment = _COMMENT.fullmatch(block.lines[0].strip()[:_LONGEST_HEADING]) if block.lines else None
    commented = as_path(comment[1], given) if comment and not comment[1].startswith("!") else None
    if commented and block.language in ("markdown", "md") and block.lines[0].startswith("#"):
        commented = commented if commented.lower().endswith(".md") else None
    stated = _in_fence_line(block.info, given) or in_heading(block.lead, given)
    if stated and commented and stated != commented:
        if stated in given and commented in given:
            raise Unusable(f"one block is named both {stated} and {commented}")
        # The fence line is deliberate; a sentence above may just mention another file.
        return (stated, False) if _in_fence_line(block.info, given) else (commented, True)
    return stated or commented, commented is not None


def _in_fence_line(info: str, given: Collection[str]) -> str | None:
    """As in `src/a.py`, `python src/a.py`, `python:src/a.py` and `python title="src/a.py"`."""
    info = info[:_LONGEST_HEADING]
    after_language = re.sub(r"^[\w+#-]+[:\s]\s*", "", info)
    candidates = (after_language, *after_language.split())
    return next((path for text in candidates if (path := as_path(text, given))), None)


def in_heading(lead: tuple[str, ...], given: Collection[str]) -> str | None:
    line = next((line.strip() for line in reversed(lead) if line.strip()), "")[:_LONGEST_HEADING]
    bare = re.sub(r"^(?:#+|[-*]|\d+\.)\s+|\s+\([\w ]+\):?$", "", line)
    if path := as_path(bare, given):
        return path
    # A sentence counts only if it introduces the file itself, unlike "Tests for `a.py`:".
    introduction = re.search(
        r"(?:updated|modified|refactored|revised|new|complete|full|here is|here's|create|update|save (?:\w+ )?as)"
        r"(?: the)?(?: file| version of| contents? of)? ([`*]*[^\s`*]+?[`*]*)(?: file)?[:.]?\**$",
        line,
        re.IGNORECASE,
    )
    return as_path(introduction[1], given) if introduction else None


def as_path(text: str, given: Collection[str]) -> str | None:
    """`text` as a relative path, in the spelling of the given file that it means; None if it is no path."""
    text = _LABEL.sub("", text.strip(" \t*`\"'")).strip(" \t*`\"':")
    if text in given:
        return text
    if not _PATH.fullmatch(text) or not (_EXTENSION.search(text) or posixpath.basename(text) in _BARE_NAMES):
        return None
    path = posixpath.normpath(text.replace("\\", "/"))
    if path in given:
        return path
    meant = [known for known in given if known.endswith(f"/{path}")]
    if len(meant) > 1:
        raise Unusable(f"{path} could be any of {', '.join(meant)}")
    return meant[0] if meant else path


def check_inside(path: str) -> None:
    if path.startswith(("/", "../")) or ":" in path:
        raise Unusable(f"the path {path} leaves the workspace")


def sole_target(given: Collection[str], task: str, *, writes_tests: bool) -> str:
    """The file that a block with no name must be, if only one is possible."""
    new_in_task = [path for path in paths_in(task) if not any(known.endswith(path) for known in given)]
    if writes_tests:
        # Tests must never replace the code that they test.
        candidates = [path for path in new_in_task if is_test_file(path)] or list(filter(is_test_file, given))
    elif given:
        kinds = {posixpath.splitext(path)[1] for path in given}
        candidates = [*given, *(path for path in new_in_task if posixpath.splitext(path)[1] in kinds)]
    else:
        candidates = new_in_task
    if len(candidates) != 1:
        raise Unusable("a code block names no file, and its target cannot be told; name the file in the task")
    return candidates[0]


def paths_in(task: str) -> list[str]:
    """Words that are file names. Unlike `os.path` or `e.g.`, those have a known ending or a folder."""
    endings = r"\.(py|[jt]sx?|[cm]js|go|rs|java|kt|rb|php|[ch](pp)?|cs|swift|sh|sql|md|json|toml|ya?ml|html|css|txt)$"
    words = (word.rstrip(".") for word in _PATH.findall(task))
    found = (as_path(word, ()) for word in words if "/" in word or re.search(endings, word))
    return list(dict.fromkeys(path for path in found if path))
