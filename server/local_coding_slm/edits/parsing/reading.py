"""From an answer to the new text of each file that it changes. A block becomes a file only on evidence."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from local_coding_slm.edits.assignment import Assignment
from local_coding_slm.edits.draft import Draft
from local_coding_slm.edits.judging.comparison import listed
from local_coding_slm.edits.judging.lines import fragment_of_file, has_only_remarks, only_adds
from local_coding_slm.edits.parsing import debris, look
from local_coding_slm.edits.parsing.blocks import placed
from local_coding_slm.edits.parsing.edits import has_edits, parse_edits
from local_coding_slm.edits.parsing.fences import Block, split_blocks
from local_coding_slm.edits.parsing.file_removals import FileRemovals
from local_coding_slm.edits.parsing.hunks import is_diff, is_marked_up, parse_hunks
from local_coding_slm.edits.parsing.paths import paths_in
from local_coding_slm.edits.parsing.targets import Targets, is_aside, is_copy
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.edits.question import Selections
from local_coding_slm.edits.removals import Stated, stated_in
from local_coding_slm.edits.splicing.neighbours import Neighbours, defined_in
from local_coding_slm.edits.splicing.splice import splice
from local_coding_slm.edits.testing.frameworks import framework_for
from local_coding_slm.edits.testing.joining import with_tests
from local_coding_slm.edits.testing.tidying import tidied
from local_coding_slm.languages.document import document_of, parsed
from local_coding_slm.languages.syntax import new_syntax_error
from local_coding_slm.languages.table import is_test_file, language_of
from local_coding_slm.patches.problems import Problem

_COMMAND_LANGUAGES = ("bash", "sh", "shell", "console", "powershell", "cmd", "output")
_MAX_FENCES = 400


def read_answer(answer: str, assignment: Assignment, texts: Mapping[str, str], selections: Selections) -> Draft:
    """`texts` holds the files as the model saw them. Raises Unusable rather than guess."""
    if answer.count("```") + answer.count("~~~") > _MAX_FENCES:
        raise Unusable("it has too many code blocks")
    stated = stated_in(answer, texts)
    blocks, tail = split_blocks(stated.answer, texts.values())
    reader = _Reader(assignment, texts, selections, stated, [*(line for block in blocks for line in block.lead), *tail])
    unnamed: list[Block] = []
    for block in blocks:
        reader.take_unfenced(block.lead)
        if not reader.take(block):
            unnamed.append(block)
    reader.take_unfenced(tail)
    code = [block for block in unnamed if not _shows_usage(block)]
    if reader.has_files and code:
        raise Unusable("a code block names no file, and its target cannot be told")
    if not reader.has_files and (code or not (stated.removed or reader.removes_files)):
        reader.take_only(code or unnamed)
    return reader.draft()


def asks_back(answer: str) -> bool:
    return "?" in answer and "```" not in answer and not has_edits(answer.split("\n"))


def _shows_usage(block: Block) -> bool:
    lead = " ".join(block.lead[-2:])
    if block.language in _COMMAND_LANGUAGES:
        return not block.lines[:1] or not (block.lines[0].startswith("#!") or any(".sh" in p for p in paths_in(lead)))
    return is_aside(block.lead) and "test" not in lead.lower()


class _Reader:
    def __init__(
        self, assignment: Assignment, texts: Mapping[str, str], selections: Selections, stated: Stated, prose: list[str]
    ) -> None:
        self._assignment, self._selections, self._prose = assignment, selections, prose
        self._mandate = replace(assignment.mandate, outright=stated.removed)
        self._seen, self._targets = dict(texts), Targets(assignment, texts)
        self._removals = FileRemovals(self._mandate, texts)
        for name in stated.removed:
            if (path := self._targets.resolve(name)) and path in texts:
                self._removals.delete(path)
        for new, old in stated.renamed.items():
            self._rename(self._targets.resolve(old) or old, self._targets.resolve(new) or new)
        self._outright, self._doubts = set(stated.removed), list[str]()
        self._blocks: list[tuple[str, str]] = []
        self._new: dict[str, str] = {}
        self._partial: set[str] = set()
        self._kept: list[str] = []
        self._last_edited: str | None = None

    @property
    def has_files(self) -> bool:
        return bool(self._blocks or self._new)

    @property
    def removes_files(self) -> bool:
        return bool(self._removals)

    def _rename(self, old: str, new: str) -> None:
        # A bare name stays in its folder.
        new = new if "/" in new else posixpath.join(posixpath.dirname(old), new)
        self._removals.rename(old, self._targets.settle(new))
        self._seen[new] = self._seen[old]

    def take(self, block: Block) -> bool:
        """False if the block is code with no name."""
        path, lines = self._targets.of_block(block)
        if has_edits(lines):
            self._edit(lines, path or (None if any(map(str.strip, block.lead)) else self._last_edited))
        elif is_diff(lines):
            self._patch(lines, path)
        elif block.language in ("diff", "patch") or is_marked_up(lines, self._seen.values()):
            self._patch(["@@", *lines], path)
        elif path is None:
            return False
        else:
            self._hold(self._targets.settle(path), block, lines)
        return True

    def take_unfenced(self, lines: Sequence[str]) -> None:
        start = next((at for at, line in enumerate(lines) if line.startswith(("diff --git ", "--- "))), None)
        if has_edits(lines):
            self._edit(lines, None)
        elif start is not None and is_diff(lines[start:]):
            end = max(at for at, line in enumerate(lines) if line.startswith(("+", "-", " ", "@@", "diff")))
            self._patch(lines[start : end + 1], None)

    def take_only(self, blocks: Sequence[Block]) -> None:
        if not blocks:
            raise Unusable("it holds no code block")
        if len(blocks) > 1:
            raise Unusable("it has several code blocks that name no file, so the target cannot be told")
        if any(line.rstrip().endswith("?") for line in blocks[0].lead):
            raise Unusable("it asks a question")
        self._hold(self._targets.settle(None, blocks[0].language), blocks[0], blocks[0].lines)

    def draft(self) -> Draft:
        successors = self._successors()
        for new, old in successors.items():
            if old in self._removals.deleted:
                self._rename(old, new)
            else:
                self._doubts.append(old)
        for path, block in self._blocks:
            self._place(path, block)
        self._remove_from_the_other_files()
        files: dict[str, str | None] = {}
        for path, written in self._new.items():
            old = self._seen.get(path, self._targets.given.get(path, ""))
            text = written if not old or look.is_all_that_changes(old, written) else look.in_look_of(path, old, written)
            debris.check_no_debris(path, old, text, self._mandate.task)
            if path not in self._targets.given or (path in self._seen and self._assignment.may_change(path)):
                files[path] = text
            elif text.strip() != self._targets.given[path].strip():
                self._check_may_grow(path, text)
                files[path] = text
        return Draft(
            self._removals.carried_out(files),
            self._removals.renamed,
            frozenset(self._partial),
            self._last_edited is not None,
            tuple(self._kept),
            outright=frozenset(self._outright),
            doubts=tuple(self._doubts),
        )

    def _successors(self) -> dict[str, str]:
        """Each new file that may be a given one under another name: it defines only what that one does, or reads so."""
        written = dict(self._blocks)
        absent = [path for path in self._seen if path not in written and self._removals.may_go(path)]
        return {
            new: old
            for new, block in written.items()
            for old in absent
            if new not in self._seen and self._assignment.may_change(old) and not self._assignment.only
            if is_copy(self._seen[old], block) or (old in self._removals.deleted and self._is_part_of(old, new, block))
        }

    def _is_part_of(self, old: str, new: str, block: str) -> bool:
        return language_of(old) is language_of(new) and set() < defined_in(new, block) <= defined_in(
            old, self._seen[old]
        )

    def _remove_from_the_other_files(self) -> None:
        """An answer may consist of nothing but what it removes."""
        for path, text in self._seen.items():
            untouched = (
                path not in self._new and path not in self._removals.deleted and self._assignment.may_change(path)
            )
            document = document_of(path, text) if untouched and self._mandate.outright else None
            # An import alone goes only from the one file that can be meant.
            if document and (any(map(self._mandate.removes, document.definitions)) or len(self._seen) == 1):
                self._new[path] = splice(document, "", self._mandate, self._neighbours(path), []).text
                self._partial.add(path)

    def _neighbours(self, path: str) -> Neighbours:
        return Neighbours(path, self._seen, self._blocks, self._assignment.workspace)

    def _check_may_grow(self, path: str, text: str) -> None:
        """Tests may be added to the file that they test, if it comes back whole."""
        if not self._assignment.brief.writes_tests or self._assignment.target or path not in self._seen:
            raise Unusable(f"it would change {path}, which is only to be read")
        if path in self._partial or not only_adds(self._seen[path], text):
            raise Unusable(f"it would replace {path}, the code under test; name the test file in the task")

    def _current(self, path: str) -> str:
        return self._new.get(path, self._seen.get(path, ""))

    def _hold(self, path: str, block: Block, lines: Sequence[str]) -> None:
        """Blocks are placed once all are known, since a definition may move from one to another."""
        old = self._seen.get(path, "")
        text = "".join(
            f"{line}\n" for line in debris.without_line_numbers(path, old, debris.without_label(path, old, lines))
        )
        debris.check_is_file_content(path, old, text, self._mandate.task)
        _check_is_not_an_example(path, block)
        path = self._targets.by_content(path, text)
        for line in lines:
            other = self._targets.named_by(line) if line.startswith(("#", "//")) and line not in old else None
            if other in self._targets.known - {path, self._removals.renamed.get(path)}:
                raise Unusable(f"its block for {path} also holds another file ({line[:60]!r})")
        self._blocks.append((path, text))

    def _place(self, path: str, block: str) -> None:
        old, mandate = self._seen.get(path, self._targets.given.get(path, "")), self._mandate
        if has_only_remarks(block) and not has_only_remarks(old):
            if not block.strip() and path not in self._removals.deleted:
                if not self._removals.may_go(path):
                    raise Unusable(f"its block for {path} is empty")
                self._doubts.append(path)
            return
        if look.is_all_that_changes(old, block):
            self._new[path] = block
            return
        block = look.with_indentation_of(path, old, block)
        selection, current = self._selections.get(path, ()), self._new.get(path, old)
        if not selection and (extended := self._with_tests(path, current, block)):
            self._new[path] = extended
            self._partial |= {path} if not only_adds(extended, block) and old else set()
            return
        result = placed(path, current, block, mandate, self._neighbours(path), selection)
        # A model may show the file before its change, or send its definitions one by one.
        earlier = set(current.split("\n")) - set(old.split("\n"))
        if earlier and (not earlier <= set(result.text.split("\n")) or not result.is_partial):
            if block.strip() not in (old.strip(), current.strip()):
                raise Unusable(f"it has two different versions of {path}")
            return
        document = document_of(path, old)
        if old.strip() and not selection and not (document and document.definitions):
            others = [text for other, text in self._blocks if other != path]
            _refuse(fragment_of_file(path, old, result.text, mandate, others, "\n".join(self._prose)))
        self._new[path] = result.text
        self._partial |= {path} if result.is_partial else set()
        self._doubts += result.doubts
        if result.kept and not mandate.keeps_code:
            self._kept.append(f"Kept in {path}, though the answer lacks it: {listed(list(result.kept))}.")

    def _with_tests(self, path: str, text: str, block: str) -> str | None:
        """Tests for other code are only added, unless the task names one that is there, or a draft is being mended."""
        assignment, old = self._assignment, document_of(path, text)
        has_subject = assignment.brief.writes_tests and not all(map(is_test_file, assignment.texts))
        is_draft = self._seen.get(path) != assignment.texts.get(path)
        if not (has_subject and old and is_test_file(path)) or is_draft or assignment.allow_removals:
            return None
        framework = framework_for(old.language, [text, block])
        is_named = any(self._mandate.names(part) for part in old.definitions if old.is_test(part))
        if framework is None or is_named or new_syntax_error(path, text, block):
            return None
        tests = tidied(parsed(old.language, block), path, old, framework)
        return with_tests(old, [tests.text]) if old.parts else tests.text

    def _edit(self, lines: Sequence[str], default: str | None) -> None:
        for edit in parse_edits(lines, self._targets):
            path = self._last_edited = self._targets.settle(edit.path or default)
            self._change(path, edit.applied_to(self._current(path), path, self._selections.get(path, ())))

    def _patch(self, lines: Sequence[str], default: str | None) -> None:
        for hunk in parse_hunks(lines, self._targets, self._removals):
            path = self._targets.settle(hunk.path or default)
            self._seen |= {new: self._seen[old] for new, old in self._removals.renamed.items()}
            shift = self._current(path).count("\n") - self._seen.get(path, "").count("\n")
            self._change(path, hunk.applied_to(self._current(path), path, shift))

    def _change(self, path: str, text: str) -> None:
        """An edit or a hunk spells out the lines that it deletes, which is to say so outright."""
        deleted = set(self._current(path).split("\n")) - set(text.split("\n"))
        self._outright |= {word for line in deleted for word in re.findall(r"[\w$]+", line)}
        self._new[path] = text


def _check_is_not_an_example(path: str, block: Block) -> None:
    """A document that comes with no fence around it has blocks of its own."""
    language = language_of(path)
    if language and language.is_prose and block.language not in language.fences.split():
        named_at = next((at for at, line in enumerate(block.lead) if path.rpartition("/")[2] in line), -1)
        is_introduced = named_at < 0 and path not in block.info and any(map(str.strip, block.lead))
        if is_introduced or any(re.match(r"#{1,6} |[=-]{3,}$", line) for line in block.lead[named_at + 1 :]):
            raise Unusable(f"{path} comes with no fence around it, so where it ends cannot be told")


def _refuse(problem: Problem | None) -> None:
    if problem:
        raise Unusable(problem)
