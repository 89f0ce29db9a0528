"""From an answer to the whole new text of each file that it changes."""

import posixpath
from collections.abc import Mapping, Sequence

from local_coding_slm.delegation.answers import omissions
from local_coding_slm.delegation.answers.edits import has_edits, parse_edits
from local_coding_slm.delegation.answers.fences import Block, split_blocks
from local_coding_slm.delegation.answers.hunks import is_diff, parse_hunks
from local_coding_slm.delegation.answers.targets import check_inside, is_test_file, name_of, sole_target
from local_coding_slm.delegation.answers.unusable import Unusable

# Blocks that show how to run something, unless they are named as a file.
_ASIDES = ("bash", "sh", "shell", "console", "powershell", "cmd", "output", "text", "plaintext")
_ENDINGS = {
    "python": (".py", ".pyi", ""),
    "json": (".json", ".jsonc", ".ipynb", ""),
    "toml": (".toml", ""),
    "javascript": (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ""),
    "bash": (".sh", ".bash", ""),
    "sh": (".sh", ".bash", ""),
}
_MAX_FENCES = 400


def read_answer(answer: str, given: Mapping[str, str], *, task: str, writes_tests: bool) -> dict[str, str]:
    """`given` holds the files as the model saw them. Raises Unusable rather than guess."""
    if answer.count("```") + answer.count("~~~") > _MAX_FENCES:
        raise Unusable("it has too many code blocks")
    blocks, tail = split_blocks(answer)
    files = _Files(given, task, writes_tests)
    unnamed: list[Block] = []
    for block in blocks:
        files.take_unfenced(block.lead)
        if not files.take(block):
            unnamed.append(block)
    files.take_unfenced(tail)
    code = [block for block in unnamed if block.language not in _ASIDES]
    if files.new and any(block.language for block in code):
        raise Unusable("a code block names no file, and its target cannot be told")
    if not files.new:
        files.take_only(code or unnamed)
    return files.checked()


class _Files:
    def __init__(self, given: Mapping[str, str], task: str, writes_tests: bool) -> None:
        self._given = given
        self._task = task
        self._writes_tests = writes_tests
        self.new: dict[str, str] = {}

    def take(self, block: Block) -> bool:
        """False if the block is a whole file with no name."""
        path, named_in_comment = name_of(block, self._given)
        if has_edits(block.lines):
            self._edit(block.lines, path)
        elif is_diff(block.lines) or block.language in ("diff", "patch"):
            self._patch(block.lines, path)
        elif path is None:
            return False
        else:
            is_label = named_in_comment and not self._given.get(path, "").startswith(block.lines[0])
            self._replace(path, block.lines[1:] if is_label else block.lines)
        return True

    def take_unfenced(self, lines: Sequence[str]) -> None:
        start = next((at for at, line in enumerate(lines) if line.startswith(("diff --git ", "--- "))), None)
        if has_edits(lines):
            self._edit(lines, None)
        elif start is not None and is_diff(lines[start:]):
            self._patch(lines[start:], None)

    def take_only(self, blocks: Sequence[Block]) -> None:
        if not blocks:
            raise Unusable("it holds no code block")
        if len(blocks) > 1:
            raise Unusable("it has several code blocks that name no file, so the target cannot be told")
        path, language = self._target(None), blocks[0].language
        ending = posixpath.splitext(path)[1]
        if ending not in _ENDINGS.get(language, (ending,)):
            raise Unusable(f"its only block is {language} and names no file, so it cannot be {path}")
        self._replace(path, blocks[0].lines)

    def checked(self) -> dict[str, str]:
        for path, text in self.new.items():
            old = self._given.get(path, "")
            omissions.check_no_placeholder(path, old, text)
            if self._writes_tests and not is_test_file(path):
                omissions.check_only_adds(path, old, text)
        return self.new

    def _target(self, path: str | None) -> str:
        path = path or sole_target(self._given, self._task, writes_tests=self._writes_tests)
        if path not in self._given:
            check_inside(path)
        return path

    def _current(self, path: str) -> str:
        return self.new.get(path, self._given.get(path, ""))

    def _replace(self, name: str, lines: Sequence[str]) -> None:
        path = self._target(name)
        text = "".join(f"{line}\n" for line in lines)
        old = self._given.get(path, "")
        # A model may show the file before its change; two different new versions are a guess.
        if self.new.get(path, old).strip() not in (old.strip(), text.strip()):
            raise Unusable(f"it has two different versions of {path}")
        omissions.check_no_placeholder(path, old, text)
        if not self._writes_tests or is_test_file(path):
            omissions.check_not_a_fragment(path, old, text, self._task)
        self.new[path] = text

    def _edit(self, lines: Sequence[str], default: str | None) -> None:
        for edit in parse_edits(lines, self._given):
            path = self._target(edit.path or default)
            self.new[path] = edit.applied_to(self._current(path), path)

    def _patch(self, lines: Sequence[str], default: str | None) -> None:
        for hunk in parse_hunks(lines, self._given):
            path = self._target(hunk.path or default)
            shift = self._current(path).count("\n") - self._given.get(path, "").count("\n")
            self.new[path] = hunk.applied_to(self._current(path), path, shift)
