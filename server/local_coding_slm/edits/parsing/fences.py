"""Splitting an answer into its fenced blocks."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from local_coding_slm.edits.parsing.paths import paths_in
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.languages.syntax import new_syntax_error
from local_coding_slm.languages.table import Language, language_of, language_of_fence

_FENCE = re.compile(r"(?P<indent> *)(?P<marks>`{3,}|~{3,})(?P<info>[^`]*)")
_LONGEST_HEADING = 400


@dataclass(frozen=True)
class Block:
    info: str
    """What follows the opening fence."""
    lines: tuple[str, ...]
    lead: tuple[str, ...]
    """The lines between the previous block and this one."""

    @property
    def language(self) -> str:
        return re.split(r"[\s:{]", self.info, maxsplit=1)[0].lower()


@dataclass(frozen=True)
class _Fence:
    indent: int
    marks: str
    info: str


def split_blocks(answer: str, files: Iterable[str]) -> tuple[list[Block], list[str]]:
    """The blocks, and the lines after the last one. `files` are those that the model saw."""
    lines = answer.replace("\r\n", "\n").split("\n")
    fences = [_fence(line) for line in lines]
    known = {
        pair
        for text in files
        if "```" in text or "~~~" in text
        for pair in pairwise(text.split("\n"))
        if _fence(pair[0])
    }
    blocks: list[Block] = []
    position = lead_start = 0
    while position < len(lines):
        if (opening := fences[position]) is None:
            position += 1
            continue
        lead = tuple(lines[lead_start:position])
        end = _Opened(lines, position, opening, _language(opening, lead), known).closing(fences)
        body = tuple(line.removeprefix(" " * opening.indent) for line in lines[position + 1 : end])
        blocks.append(Block(opening.info, body, lead))
        position = lead_start = end + 1
    return blocks, lines[lead_start:]


def _fence(line: str) -> _Fence | None:
    match = _FENCE.fullmatch(line)
    return _Fence(len(match["indent"]), match["marks"], match["info"].strip()) if match else None


def _language(opening: _Fence, lead: tuple[str, ...]) -> Language | None:
    heading = next((line for line in reversed(lead) if line.strip()), "")[:_LONGEST_HEADING]
    named = paths_in(f"{opening.info[:_LONGEST_HEADING]} {heading}")
    return (language_of(named[0]) if named else None) or language_of_fence(Block(opening.info, (), ()).language)


@dataclass(frozen=True)
class _Opened:
    """Models nest fences of equal length, which Markdown does not allow, so they are paired up here."""

    lines: list[str]
    start: int
    opening: _Fence
    language: Language | None
    known: set[tuple[str, str]]
    """Each fence in the files that the model saw, with the line below it."""

    def closing(self, fences: list[_Fence | None]) -> int:
        peers = [
            (index, fence)
            for index, fence in enumerate(fences[self.start + 1 :], self.start + 1)
            if fence and fence.marks.startswith(self.opening.marks) and fence.indent <= self.opening.indent
        ]
        nested = False
        for place, (index, fence) in enumerate(peers):
            following = peers[place + 1 : place + 3]
            if fence.info or nested:
                nested = bool(fence.info)
            elif len(following) == 2 and not following[0][1].info and self._opens_a_block(index, following[0][0]):
                nested = True
            else:
                return index
        raise Unusable("a code block is never closed, so its file may be incomplete")

    def _opens_a_block(self, at: int, partner: int) -> bool:
        """For a bare fence that could end this block, or begin one inside it. Raises if nothing tells."""
        body, between = self.lines[self.start + 1 : at], self.lines[at + 1 : partner]
        if between and between[0].strip() and (self.lines[at], between[0]) in self.known:
            return True
        last = next((line for line in reversed(between) if line.strip()), "")[:_LONGEST_HEADING]
        names_a_file = bool(re.fullmatch(r"\W*(\w+: )?\S+\.\w+\W*|\W*[A-Z]\w*file\W*", last))
        ending = self.language.endings.split()[0] if self.language and self.language.has_definitions else ""
        # In code, a fence stands inside a string or a comment, so the code up to it is not whole.
        if ending and not names_a_file and new_syntax_error(f"block.{ending}", "", "\n".join([*body, ""])):
            return True
        is_prose = bool(self.language and self.language.is_prose)
        above = next((line for line in reversed(body) if line.strip()), "")
        if is_prose and between and between[0].strip() and (above.endswith(":") or not (body and body[-1].strip())):
            return True
        is_apart = not (between and between[0].strip())
        if names_a_file or (not is_prose and (is_apart or last.endswith(":"))):
            return False
        if is_prose and not is_apart and not last.endswith(":"):
            return True
        raise Unusable("a fence inside a block looks like its end; put a longer fence around each file")
