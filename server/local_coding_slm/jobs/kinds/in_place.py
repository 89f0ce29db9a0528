"""What the kinds that leave the code alone have in common: one short request a unit, and spans as its result."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from local_coding_slm.backends.base import Message
from local_coding_slm.edits.parsing.fences import split_blocks
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.edits.prompts import shown_file
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.jobs.files import JobFile, Terms
from local_coding_slm.jobs.job import Candidate, Unit
from local_coding_slm.languages.document import Document
from local_coding_slm.languages.rewriting import Swap

_MOST_SHOWN = 4000


@dataclass(frozen=True, eq=False)
class Placed(Unit):
    start: int


P = TypeVar("P", bound=Placed)


class InPlace(Generic[P]):
    def __init__(self, terms: Terms) -> None:
        self.terms = terms

    def groups(self, units: Sequence[P], window: int, attempt: int) -> Iterable[Sequence[P]]:
        return [[unit] for unit in units]

    def messages(self, brief: Sequence[Message], question: str) -> list[Message]:
        """All that a job's requests share comes first, so that a host's prefix cache serves it."""
        terms = self.terms
        shared = [shown_file(source.path, source.selected) for source in terms.context]
        shared += [f"Task: {terms.task}", *[f"Style: {terms.style}"] * bool(terms.style)]
        return [*brief, Message("user", "\n\n".join([*shared, question]))]

    def is_wanted(self, file: JobFile, document: Document, start: int, end: int) -> bool:
        first, last = document.line_at(start), document.line_at(end - 1)
        selection = file.source.selection
        is_selected = not selection or any(lines.first <= last and first <= lines.last for lines in selection)
        return is_selected and self.terms.matches(document.text[start:end])


def parsed_file(file: JobFile) -> Document:
    if file.document is None:
        message = f"{file.source.path} is not in a programming language that the server parses."
        raise SlmError(Code.INVALID_INPUT, message, "Leave this file out, or leave `only` out.")
    return file.document


def unique(names: Iterable[str]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} ({seen[name]})"


def excerpt(document: Document, start: int, end: int, window: int) -> str:
    """Without its indentation. Of a long one, the beginning and the end."""
    text, half = textwrap.dedent(document.text[document.line_start(start) : end]), min(window, _MOST_SHOWN) // 2
    if len(text) <= 2 * half:
        return text
    return "\n".join([text[:half].rpartition("\n")[0] or text[:half], "...", text[-half:].partition("\n")[2]])


def blocks_in(answer: str) -> list[str]:
    try:
        return ["\n".join(block.lines) for block in split_blocks(answer, ())[0]]
    except Unusable:
        return re.findall(r"(?ms)^```[^\n]*\n(.*?)(?:^```|\Z)", answer)


def candidate_of(unit: Placed, swaps: Iterable[Swap], imports: Iterable[str] = (), left_out: int = 0) -> Candidate:
    spans = [(swap.start - unit.start, swap.end - unit.start, swap.text) for swap in swaps]
    return Candidate(json.dumps({"spans": spans, "left_out": left_out}), tuple(dict.fromkeys(imports)))


def swaps_in(unit: Placed, candidate: Candidate) -> list[Swap]:
    return [
        Swap(unit.start + start, unit.start + end, text) for start, end, text in json.loads(candidate.text)["spans"]
    ]


def left_out_of(candidate: Candidate) -> int:
    return int(json.loads(candidate.text)["left_out"])
