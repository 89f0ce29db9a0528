"""Telling which file a block is meant for."""

import posixpath
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from local_coding_slm.edits.assignment import Assignment
from local_coding_slm.edits.parsing import paths
from local_coding_slm.edits.parsing.fences import Block
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.languages.table import is_test_file, language_of

_LABEL = re.compile(r"^(?:(?:new|updated|modified) )?(?:file ?name|file ?path|file|path|title)\s*[:=]\s*", re.I)
_HEADING_MARKS = re.compile(r"^(?:---|\+\+\+) [ab]/|^(?:[#*\s-]|\d+\.\s)+|\s+\([\w ]+\)[:*]*$")
_COMMENT = re.compile(r"(?:#|//|--|;|/\*|<!--)(?!!)(.*?)(?:\*/|-->)?")
_ASIDE = re.compile(r"\b(tests? (for|of)|us(e|ing|age)|example|run|call|output|preview|install)\b", re.IGNORECASE)
_LONGEST_HEADING = 400


class Targets:
    def __init__(self, assignment: Assignment, texts: Mapping[str, str]) -> None:
        self.given = given = assignment.context_texts | dict(texts)
        self._assignment, self._task = assignment, assignment.task
        self._writable = [path for path in texts if assignment.may_change(path)]
        in_task = [assignment.target] if assignment.target else paths.paths_in(assignment.task)
        # `a.py` is short for a given `src/a.py`, unless the task speaks of both.
        shortened = [known for known in given if known not in in_task]
        self._new = [path for path in in_task if path not in given and not _ending_in(path, shortened)]

    @property
    def known(self) -> set[str]:
        """The files that were sent or asked for."""
        return {*self.given, *self._new}

    def resolve(self, text: str) -> str | None:
        """`text` as a relative path, in the spelling of the file that it means; None if it is no path."""
        text = _LABEL.sub("", text[:_LONGEST_HEADING].strip(" \t*`\"'")).strip(" \t*`\"':")
        if self._assignment.workspace:
            text = self._assignment.workspace.relative_in(text)
        if text in self.given or text in self._new:
            return text
        spaced = "/" in text and text in self._task and paths.is_path(text.replace(" ", "-", 1))
        if not (spaced or paths.is_path(text)):
            return None
        path, known = paths.normal(text), [*self.given, *self._new]
        meant = [path] if path in known else _ending_in(path, known)
        if len(meant) > 1:
            raise Unusable(f"{path} could be any of {', '.join(meant)}")
        return meant[0] if meant else path

    def of_block(self, block: Block) -> tuple[str | None, Sequence[str]]:
        """The path from the fence line, the heading or the first line; and the lines, less one that only names it."""
        stated = self._in_fence_line(block.info) or self.in_lead(block.lead)
        first = block.lines[0] if block.lines else ""
        inner = self.named_by(first)
        if stated and (self.given.get(stated, "").startswith(first) or self._is_asked_for(stated, first)):
            return stated, block.lines
        if stated and inner in self.given and inner != stated:
            raise Unusable(f"one block is named both {stated} and {inner}")
        if inner is None or inner != (stated or inner):
            return stated, block.lines
        return inner, block.lines if self.given.get(inner, "").startswith(first) else block.lines[1:]

    def _is_asked_for(self, path: str, first_line: str) -> bool:
        """Whether a first line that names its file is content: the block has its name already."""
        language = language_of(path)
        is_comment = bool(language and language.name != "JSON" and first_line.startswith(language.comment))
        wanted = path not in self.given or first_line.strip() in self._task
        return is_comment and wanted and self.named_by(first_line) == path

    def by_content(self, path: str, text: str) -> str:
        """A name that was neither sent nor asked for may be a slip for one that was."""
        if path in self.given or path in self._new or path in self._task:
            return path
        if target := self._assignment.target:
            return target if language_of(path) is language_of(target) else path
        folder, name = posixpath.split(path)
        if name in self._new and folder in map(posixpath.dirname, self.given):
            return path
        asked = [each for each in self._new if posixpath.basename(each) == name]
        copied = [each for each, old in self.given.items() if is_copy(old, text, posixpath.basename(each) == name)]
        if copied and not asked and language_of(copied[0]) is language_of(path):
            if len(copied) > 1 or posixpath.basename(copied[0]) != name:
                raise Unusable(f"its block is named {path}, which was not asked for, but reads as {copied[0]}")
            return copied[0]
        return asked[0] if len(asked) == 1 else path

    def named_by(self, line: str) -> str | None:
        """The file that a line of a block names, alone or as a comment."""
        line = line.strip()[:_LONGEST_HEADING]
        if any(text.startswith(f"{line}\n") and line.split()[-1:] != [path] for path, text in self.given.items()):
            return None
        comment = _COMMENT.fullmatch(line)
        path = self.resolve(comment[1] if comment else line)
        return (
            path if path in self.given or path in self._new or (comment and paths.is_surely_path(path or "")) else None
        )

    def in_lead(self, lead: Sequence[str]) -> str | None:
        lines = [line.strip()[:_LONGEST_HEADING] for line in lead if line.strip()][-3:]
        if not lines:
            return None
        if path := self.resolve(_HEADING_MARKS.sub("", lines[-1])):
            return path
        if is_aside(lead):
            return None
        mentioned = paths.paths_in(lines[-1])
        if len(mentioned) == 1 and re.search(rf"(:|{re.escape(mentioned[0])}\W*)\**$", lines[-1]):
            return self.resolve(mentioned[0])
        heading = next((line for line in reversed(lines) if line.startswith("#")), None)
        return self.resolve(_HEADING_MARKS.sub("", heading)) if heading and not mentioned else None

    def settle(self, path: str | None, language: str = "") -> str:
        """The path if it stays inside; with none, the only file that the block can be."""
        path = path or self._only_candidate(language)
        if path not in self.given and (path.startswith(("/", "../")) or ":" in path):
            raise Unusable(f"the path {path} leaves the workspace")
        return path

    def _only_candidate(self, language: str) -> str:
        candidates = [*self._writable, *self._new]
        if self._assignment.brief.writes_tests and not self._assignment.target:
            # Tests must never replace the code that they test.
            candidates = (
                list(filter(is_test_file, self._new)) or list(filter(is_test_file, self._writable)) or self._writable
            )
        candidates = [path for path in candidates if paths.can_hold(path, language)]
        if len(candidates) != 1:
            raise Unusable("a code block names no file, and its target cannot be told; name the file in the task")
        return candidates[0]

    def _in_fence_line(self, info: str) -> str | None:
        """As in `src/a.py`, `python src/a.py`, `python:src/a.py` and `python title="src/a.py"`."""
        rest = re.sub(r"^[\w+#-]+[:\s]\s*", "", info[:_LONGEST_HEADING])
        return next((path for text in (rest, *rest.split()) if (path := self.resolve(text))), None)


def is_aside(lead: Sequence[str]) -> bool:
    """Whether the line above a block introduces how to use a file, and not the file itself."""
    line = next((line for line in reversed(lead) if line.strip()), "")[:_LONGEST_HEADING]
    return bool(_ASIDE.search(re.sub(r"\S*\w\.\w\S*", "", line)))


def _ending_in(path: str, known: Sequence[str]) -> list[str]:
    return [each for each in known if each.endswith(f"/{path}")]


def is_copy(old: str, block: str, has_its_name: bool = False) -> bool:
    """Whether most of the block is that file's."""
    had, has = (Counter(re.findall(r"\w+", text)) for text in (old, block))
    shared = (had & has).total()
    return shared > 0.5 * has.total() if has_its_name else shared > 0.8 * max(had.total(), has.total(), 10)
