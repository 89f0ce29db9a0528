"""The reply to a search: lines copied from the files, and an account of what was and was not read."""

from collections.abc import Sequence

from local_coding_slm.edits.prompts import fenced
from local_coding_slm.tasks.find.corpus import Corpus
from local_coding_slm.tasks.find.passages import Passage
from local_coding_slm.tasks.find.words import Query
from local_coding_slm.tasks.fitting import clipped, some_of

LONGEST_REPLY = 4000
_LIST_BYTES = 160
_POINTERS = 3
_LINE_CHARACTERS = 240


def account(corpus: Corpus, shown: int, withheld: Sequence[Passage], passed_over: Sequence[Passage]) -> str:
    files = f"{len(corpus.sizes):,} file{'s' * (len(corpus.sizes) != 1)}"
    lines = [f"Read {files}, {corpus.lines:,} lines in all; passages shown to the model: {shown}."]
    if passed_over:
        places = [_place(each) + f" ({each.title})" * bool(each.title) for each in passed_over[:_POINTERS]]
        lines.append(f"Not chosen, but high by their words: {some_of(places, 2 * _LIST_BYTES)}.")
    if withheld:
        lines.append(f"Withheld for holding a secret: {some_of(list(map(_place, withheld)), _LIST_BYTES)}.")
    lines += [f"Skipped, {reason}: {some_of(names, _LIST_BYTES)}." for reason, names in corpus.skipped.items()]
    return "\n".join(lines)


def quotes(passages: Sequence[Passage], query: Query, room: int) -> list[str]:
    """Short passages leave their share of the room to long ones."""
    quoted: dict[Passage, str] = {}
    for done, passage in enumerate(sorted(passages, key=lambda passage: len(passage.text))):
        quoted[passage] = _quote(passage, query, room // (len(passages) - done) - 2)
        room -= len(quoted[passage].encode()) + 2
    return [quoted[passage] for passage in passages if quoted[passage]]


def _quote(passage: Passage, query: Query, room: int) -> str:
    """The run of lines that fits and has the most terms. Its heading gives exactly those lines."""
    terms = [frozenset(query.hits(line).counts) for line in passage.lines]
    lines = [_around_a_term(line, query) for line in passage.lines]
    best, most, end = "", (-1, -1), 0
    for start in range(len(lines)):
        end = max(end, start)
        while end < len(lines) and len(_written(passage, lines, start, end + 1).encode()) <= room:
            end += 1
        worth = len(frozenset().union(*terms[start:end])), sum(map(len, terms[start:end]))
        if end > start and worth > most:
            best, most = _written(passage, lines, start, end), worth
    return best


def _written(passage: Passage, lines: Sequence[str], start: int, end: int) -> str:
    remarks = [clipped(passage.title, 80)]
    if end - start < len(lines):
        remarks.append(f"part of lines {passage.first} to {passage.last}")
    if tuple(lines[start:end]) != passage.lines[start:end]:
        remarks.append("long lines cut at …")
    if passage.repeats > 1:
        remarks.append(f"{passage.repeats:,} times but for numbers and ids, last at line {passage.last_seen}")
    about = "; ".join(filter(None, remarks))
    heading = f"{passage.path}:{passage.first + start}-{passage.first + end - 1}" + f" ({about})" * bool(about)
    return heading + "\n" + fenced("".join(f"{line}\n" for line in lines[start:end]))


def _around_a_term(line: str, query: Query) -> str:
    if len(line) <= 2 * _LINE_CHARACTERS:
        return line
    starts = range(0, len(line), _LINE_CHARACTERS // 2)
    start = max(starts, key=lambda at: len(query.hits(line[at : at + _LINE_CHARACTERS]).counts))
    end = start + _LINE_CHARACTERS
    return "…" * bool(start) + line[start:end] + "…" * (end < len(line))


def _place(passage: Passage) -> str:
    return f"{passage.path} line {passage.first}"
