"""The smallest change that an answer stands for. A model drops comments, adds its own, and swaps quotes."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from local_coding_slm.jobs.kinds.excerpt import lines_of
from local_coding_slm.languages.document import Document
from local_coding_slm.languages.rewriting import lines_inside_strings
from local_coding_slm.patches.alignment import line_opcodes
from slm_console.fix.placing import indent_of


@dataclass
class _Line:
    text: str
    role: Literal["code", "comment", "docstring", "blank"]
    remark: str = ""
    """What follows the code, with the space before it."""

    @property
    def code(self) -> str:
        return self.text.removesuffix(self.remark)

    @property
    def likeness(self) -> str:
        return self.code.rstrip().replace("'", '"')


def smallest_change(old: Document, new: Document, marked: Collection[int]) -> str:
    """The answer's code among the file's own comments. Only if no code changes are its comments the fix."""
    before, after = _lines(old), _lines(new)
    lines = _Merge(before, marked).with_code([line for line in after if line.role == "code"])
    # A line is not made shorter, or made to match no more, by dropping the remark beside it.
    remarks = [sum(token.role == "comment" for token in each.tokens) for each in (old, new)]
    loses_a_remark = remarks[1] < remarks[0] and all(before[line - 1].role == "code" for line in marked)
    if lines == lines_of(old.text) and not loses_a_remark:
        lines = list(_changes_at(lines, lines_of(new.text), marked))
    return "".join(f"{line}\n" for line in lines)


class _Merge:
    def __init__(self, old: Sequence[_Line], marked: Collection[int]) -> None:
        self._old, self._marked, self._at = old, marked, 0
        self._written: list[str] = []

    def with_code(self, new: Sequence[_Line]) -> list[str]:
        old = self._old
        places = [at for at, line in enumerate(old) if line.role == "code"]
        opcodes = line_opcodes([old[at].likeness for at in places], [line.likeness for line in new])
        for tag, at, old_end, start, end in opcodes:
            olds, news = places[at:old_end], new[start:end]
            for place, line in zip(olds, news, strict=False):
                is_same = (tag == "equal" and place + 1 not in self._marked) or self._only_slid(place, line)
                self._catch_up(place, (indent_of(old[place].text), indent_of(line.text)))
                self._write(old[place].text if is_same else line.code + old[place].remark)
            for line in news[len(olds) :]:
                self._write(line.code)
            for place in olds[len(news) :]:
                self._catch_up(place)
                if news and self._written:
                    self._written[-1] += old[place].remark
                while self._at < len(old) and old[self._at].role == "blank" and self._written[-1:] == [""]:
                    self._at += 1
        self._catch_up(len(old))
        return self._written

    def _only_slid(self, place: int, line: _Line) -> bool:
        """Inside brackets a model indents as it likes, and no checker of syntax objects."""
        above = self._old[place - 1] if place else None
        goes_on = above and above.code.rstrip().endswith(("(", "[", ",")) and self._written[-1:] == [above.text]
        return bool(goes_on) and line.likeness.strip() == self._old[place].likeness.strip()

    def _catch_up(self, place: int, shift: tuple[str, str] = ("", "")) -> None:
        """Past the old line at `place`. The comments above it move sideways as it does."""
        for line in self._old[self._at : place]:
            self._written.append(shift[1] + line.text.removeprefix(shift[0]) if line.role == "comment" else line.text)
        self._at = place + 1

    def _write(self, text: str) -> None:
        """A docstring stays first in its body."""
        self._written.append(text)
        while text.rstrip().endswith(":") and self._at < len(self._old) and self._old[self._at].role == "docstring":
            self._written.append(self._old[self._at].text)
            self._at += 1


def _lines(document: Document) -> list[_Line]:
    text, in_strings = document.text, lines_inside_strings(document, 0, len(document.text))
    lines = [
        _Line(line, "code" if line.strip() or number in in_strings else "blank")
        for number, line in enumerate(lines_of(text), 1)
    ]
    for token in document.tokens:
        if token.role in ("comment", "directive", "docstring") and not text[token.end :].partition("\n")[0].strip():
            first, last = document.line_at(token.start), document.line_at(token.end - 1)
            if not (lead := text[document.line_start(token.start) : token.start]).strip():
                for line in lines[first - 1 : last]:
                    line.role = "docstring" if token.role == "docstring" else "comment"
            elif first == last and token.role != "docstring":
                lines[first - 1].remark = lines[first - 1].text[len(lead.rstrip()) :]
    return lines


def _changes_at(old: Sequence[str], new: Sequence[str], marked: Collection[int]) -> Iterator[str]:
    for tag, at, old_end, start, end in line_opcodes(old, new):
        is_meant = tag == "insert" or any(line + 1 in marked for line in range(at, old_end))
        yield from new[start:end] if is_meant else old[at:old_end]
