"""`only: comments`. Of an answer, only prose is taken, and it is written into the user's text as comments."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from local_coding_slm.edits.judging.lines import is_placeholder
from local_coding_slm.edits.limits.keeping import is_cut_short, must_stay, with_what_must_stay
from local_coding_slm.edits.limits.limited import Limited, counterparts, provable
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.languages.doc_comments import Subject, prose_of, subject_of, subjects_of, written
from local_coding_slm.languages.document import Document, parsed
from local_coding_slm.languages.parser import REMARKS, Token
from local_coding_slm.languages.rewriting import Swap, reindented, removal, swapped
from local_coding_slm.languages.syntax import new_syntax_error
from local_coding_slm.languages.table import DIRECTIVE, PYTHON
from local_coding_slm.patches.alignment import line_opcodes

# Compilers end a comment at these, join the next line to it, or decode them first; and some reorder what a reader sees.
_ESCAPES = re.compile(r"[\r\f\v\x00\x1a\x85\u2028\u2029\u202a-\u202e\u2066-\u2069]|(\\|\?\?/)[ \t]*$", re.MULTILINE)
_ESCAPES_IN = {"Java": "\\u", "PHP": "?>", "Kotlin": "\\u"}
_WIDTH = 79


class Commented:
    """A file, or an answer, with each comment put to its subject."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.subjects = subjects_of(document)

    @cached_property
    def _namesakes(self) -> dict[str, list[Subject]]:
        namesakes: dict[str, list[Subject]] = {}
        for subject in self.subjects:
            for name in {subject.name, subject.name.rpartition(".")[2]}:
                namesakes.setdefault(name, []).append(subject)
        return namesakes

    def counterpart(self, subject: Subject, home: "Commented") -> Subject | None:
        """Of a subject in `home`. A method may have come without its class, but not in another that `home` has."""
        part = subject.part
        found = [each for each in self._namesakes.get(subject.name, ()) if each.name == subject.name]
        peers = [each for each in home._namesakes[subject.name] if each.name == subject.name]
        if len(found) == len(peers):
            return found[peers.index(subject)]
        if part and not found:
            short = self._namesakes.get(part.short_name, ())
            found = [each for each in short if all(own.name != each.name for own in home._namesakes[part.short_name])]
        same = [each for each in found if part and each.part and each.part.parameters == part.parameters]
        return next(iter(same or (found if len(peers) == 1 else ())), None)

    def doc_of(self, subject: Subject) -> str:
        tokens = subject.doc or self._string_above(subject)
        if not subject.part and any(self._string_above(each) == tokens for each in self.subjects[1:2] if not each.doc):
            return ""
        return prose_of(self.document.text[tokens[0].start : tokens[-1].end]) if tokens else ""

    def comment_above(self, subject: Subject, home: "Commented") -> str:
        """One that is not in a doc comment's form, and that `home` does not have."""
        above = self.document.between(subject.part.start, subject.part.code_start) if subject.part else ()
        return prose_of(
            "\n".join(each.text for each in above if each.role == "comment" and each.text not in home._comments)
        )

    @cached_property
    def _comments(self) -> set[str]:
        return {token.text for token in self.document.tokens if token.role == "comment"}

    def _string_above(self, subject: Subject) -> Sequence[Token]:
        """Models put a docstring where other languages have their doc comments."""
        document = self.document
        if not subject.part or document.language is not PYTHON:
            return ()
        start = subject.part.code_start
        above = [token for token in document.between(max(start - 2000, 0), start) if token.role != "block"][-1:]
        if not above or above[0].role not in ("string", "docstring") or above[0] in self._docstrings_of_classes:
            return ()
        lead = document.text[document.line_start(above[0].start) : above[0].start]
        return above if document.text[above[0].end : start] == f"\n{lead}" else ()

    @cached_property
    def _docstrings_of_classes(self) -> set[Token]:
        return {token for subject in self.subjects if subject.part for token in subject.doc}

    def own_tokens(self, subject: Subject | None) -> list[Token]:
        """Without doc comments, and without the subjects inside it. None stands for the rest of the file."""
        return self._by_owner.get(subject if subject and subject.part else None, [])

    @cached_property
    def _by_owner(self) -> dict[Subject | None, list[Token]]:
        owners: dict[int, Subject] = {}
        for subject in self.subjects:
            if part := subject.part:
                # What stands above the place of its doc comment is the file's header.
                start = subject.at if subject.at is not None and subject.at <= part.code_start else part.start
                owners |= {token.start: subject for token in self.document.between(start, part.end)}
        docs = {token.start for subject in self.subjects for token in subject.doc}
        tokens: dict[Subject | None, list[Token]] = {}
        for token in self.document.tokens:
            if token.role not in ("block", "docstring") and token.start not in docs:
                tokens.setdefault(owners.get(token.start), []).append(token)
        return tokens


def doc_swaps(file: Commented, subject: Subject, prose: str, *, may_remove: bool = False) -> list[Swap]:
    """Empty if the subject has that doc comment already."""
    document = file.document
    present = prose_of(document.text[subject.doc[0].start : subject.doc[-1].end]) if subject.doc else ""
    prose = with_what_must_stay(present, prose)
    if prose.split() == present.split():
        return []
    if subject.at is None:
        raise Unusable("it shares a line with other code, so there is no place for its doc comment")
    if any(token.role == "directive" for token in subject.doc):
        raise Unusable("its doc comment holds a directive, which has to stay as it is")
    if not may_remove and is_cut_short(present, prose):
        raise Unusable("it leaves out part of the doc comment that is there")
    if not prose:
        return [removal(document, subject.doc[0].start, subject.doc[-1].end)]
    if not any(map(str.isalpha, prose)) or is_placeholder(f"# {prose}"):
        raise Unusable("its doc comment says nothing")
    swap = written(document, subject, prose)
    comments = [swap.text.strip()] if "/*" in swap.text[:80] else swap.text.split("\n")
    if document.language is not PYTHON and any(DIRECTIVE.search(each.strip()) for each in comments):
        raise Unusable("a tool would take its doc comment for a directive")
    return [swap]


def wrapped(prose: str, subject: Subject) -> str:
    """Models write a paragraph as one line. What is indented or is run may depend on its lines, and keeps them."""
    width = max(_WIDTH - len(subject.indent.expandtabs(4)) - 3, 40)
    if must_stay(prose):
        return prose
    return "\n".join(
        textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False) if line[:1].strip() else line
        for line in prose.split("\n")
    )


def swaps_from(
    file: Commented, subject: Subject | None, answer: Commented, other: Subject | None, *, may_remove: bool
) -> tuple[list[Swap], list[str]]:
    """What an answer in code does to one subject's comments; and why some of that is not taken."""
    swaps: list[Swap] = []
    refusals: list[str] = []
    pairs = [(subject, other)] if subject and other else []
    if subject and subject.part and other and other.part and subject.part.kind == "function":
        inner = {part.name: part for part in answer.document.nested_in(other.part)}
        nested = [part for part in file.document.nested_in(subject.part) if part.name in inner]
        pairs += [(subject_of(file.document, part), subject_of(answer.document, inner[part.name])) for part in nested]
    for own, model in pairs:
        try:
            if (prose := answer.doc_of(model)) or may_remove:
                swaps += doc_swaps(file, own, prose, may_remove=may_remove)
        except Unusable as refusal:
            refusals.append(refusal.problem.detail)
    old, new = file.document, answer.document
    before, after = _lines(old, file.own_tokens(subject)), _lines(new, answer.own_tokens(other))
    places = counterparts(*([line.key or ("",) for line in lines] for lines in (before, after)))
    for at, to in places.items():
        # Where code is missing above it, a comment stands for that code.
        follows_on = at == 0 or at - 1 in places or bool(before[at].above)
        for swap in _line_swaps(old, new, before, at, after[to], follows_on=follows_on, may_remove=may_remove):
            swaps.append(swap) if swap else refusals.append("it alters a comment that has to stay, or cuts one short")
    return swaps, refusals


def proved(path: str, old: Document, changes: Sequence[Sequence[Swap]]) -> Limited:
    def holds(text: str) -> bool:
        return has_same_code(old, parsed(old.language, text)) and not new_syntax_error(path, old.text, text)

    return provable(old.text, changes, holds)


def only_comments(path: str, old: Document, new: Document, *, may_remove: bool) -> Limited:
    file, answer = Commented(old), Commented(new)
    pairs: list[tuple[Subject | None, Subject | None]] = [
        (subject, other) for subject in file.subjects if (other := answer.counterpart(subject, file))
    ]
    if not any(subject and not subject.part for subject, _ in pairs):
        pairs.insert(0, (None, None))
    taken = [swaps_from(file, subject, answer, other, may_remove=may_remove) for subject, other in pairs]
    limited = proved(path, old, [[swap] for swaps, _ in taken for swap in swaps])
    code = (
        [line.key for line in _lines(each, [token for token in each.tokens if token.role not in (*REMARKS, "block")])]
        for each in (old, new)
    )
    hunks = [hunk for hunk in line_opcodes(*code) if hunk[0] != "equal"]
    changed = sum(max(old_end - old_start, end - start) for _, old_start, old_end, start, end in hunks)
    return Limited(limited.text, changed + limited.left_out + sum(len(refusals) for _, refusals in taken))


def has_same_code(old: Document, new: Document) -> bool:
    """The proof: the same tokens, and without comments and blank lines, the same bytes."""
    same_tokens = old.code(0, len(old.text) + 1) == new.code(0, len(new.text) + 1)
    return same_tokens and len(new.faults) <= len(old.faults) and _bare_lines(old) == _bare_lines(new)


def _bare_lines(document: Document) -> list[str]:
    bare = swapped(document.text, [Swap(each.start, each.end, "") for each in document.tokens if each.role in REMARKS])
    return [line.rstrip() for line in bare.split("\n") if line.strip()]


@dataclass
class _Line:
    code: list[Token] = field(default_factory=list)
    above: list[Token] = field(default_factory=list)
    beside: list[Token] = field(default_factory=list)

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(token.text for token in self.code)


def _lines(document: Document, tokens: Sequence[Token]) -> list[_Line]:
    """The lines of code with their comments; the last has no code, and holds the comments at the end."""
    lines, end = [_Line()], None
    for token in tokens:
        if lines[-1].code and document.text.find("\n", end, token.start) >= 0:
            lines.append(_Line())
        line, end = lines[-1], token.end
        if token.role == "comment":
            (line.beside if line.code else line.above).append(token)
        else:
            line.code.append(token)
            line.beside.clear()
    return [*lines, _Line()] if lines[-1].code else lines


def _line_swaps(
    old: Document, new: Document, lines: list[_Line], at: int, model: _Line, *, follows_on: bool, may_remove: bool
) -> Iterator[Swap | None]:
    """None for a change that is refused."""
    line = lines[at]
    # Rust refuses a doc comment that has nothing to document.
    dangles = old.language.name == "Rust" and line.key[:1] in ((), ("}",))
    has_place = (line.code or line.above) and _may_precede(old, lines, at) and not dangles
    if follows_on and has_place and _differ(line.above, model.above, may_remove):
        is_free = _may_replace(old, line.above, new, model.above, may_remove)
        yield _above(old, new, line, model) if is_free else _added_above(old, new, line, model)
    if line.code and _differ(line.beside, model.beside, may_remove) and line.code[-1].role != "directive":
        end = line.beside[-1].end if line.beside else line.code[-1].end
        text = new.text[model.code[-1].end : model.beside[-1].end] if model.beside else ""
        fits = "\n" not in text and not line.code[-1].text.endswith("\\")
        is_free = _may_replace(old, line.beside, new, model.beside, may_remove)
        yield Swap(line.code[-1].end, end, text) if fits and is_free else None


def _differ(old: list[Token], new: list[Token], may_remove: bool) -> bool:
    had, has = ([" ".join(token.text.split()) for token in tokens] for tokens in (old, new))
    if set(has) <= set(had):
        return has != had and may_remove
    return not any(is_placeholder(text) for text in has if text not in had)


def _may_replace(old: Document, present: list[Token], new: Document, offered: list[Token], may_remove: bool) -> bool:
    had, has = ("\n".join(token.text for token in tokens) for tokens in (present, offered))
    # The comments that open a file are its licence, whatever their words.
    is_header = bool(present) and old.line_at(present[0].start) <= 2 and re.search("(?i)licen[sc]e", had)
    is_whole = _is_one_run(old, present) and _is_one_run(new, offered) and _is_safe(old, has)
    return is_whole and not (is_header or must_stay(had)) and (may_remove or not is_cut_short(had, has))


def _is_one_run(document: Document, comments: list[Token]) -> bool:
    """With no doc comment or definition between them."""
    inside = document.between(comments[0].start, comments[-1].end) if comments else ()
    return sum(token.role != "block" for token in inside) == len(comments)


def _may_precede(document: Document, lines: list[_Line], at: int) -> bool:
    line, previous = lines[at], lines[at - 1].code if at else []
    if line.code and document.text[document.line_start(line.code[0].start) : line.code[0].start].strip():
        return False
    if line.key == ("import", '"C"') or (previous and previous[-1].text.endswith("\\")):
        return False
    # A file's first directives must stay first; any other applies to the line below it.
    if line.code and line.code[0].role == "directive" and _is_on_top(document, line.code[0]):
        return False
    return not (previous and previous[0].role == "directive" and not _is_on_top(document, previous[0]))


def _is_on_top(document: Document, directive: Token) -> bool:
    return document.line_at(directive.start) <= 2 and directive.text.startswith(("#", "//go:build", "// swift"))


def _added_above(old: Document, new: Document, line: _Line, model: _Line) -> Swap | None:
    """Below comments that have to stay, the answer's further ones."""
    count = len(line.above)
    further = model.above[count:]
    stay = [token.text for token in model.above[:count]] == [token.text for token in line.above]
    if stay and further and line.code and _may_replace(old, [], new, further, may_remove=False):
        return _above(old, new, _Line(line.code), _Line(model.code, further))
    return None


def _above(old: Document, new: Document, line: _Line, model: _Line) -> Swap:
    if not model.above:
        return removal(old, line.above[0].start, line.above[-1].end)
    first, last = model.above[0], model.above[-1]
    if line.above:
        start = line.above[0].start
        return Swap(start, line.above[-1].end, reindented(new, first.start, last.end, old.indent_at(start)))
    deeper = new.indent_at(first.start).removeprefix(new.indent_at(model.code[0].start) if model.code else "")
    indent, start = old.indent_at(line.code[0].start) + deeper, old.line_start(line.code[0].start)
    gap = "\n" if new.text.startswith("\n\n", last.end) else ""
    return Swap(start, start, f"{indent}{reindented(new, first.start, last.end, indent)}\n{gap}")


def _is_safe(document: Document, comment: str) -> bool:
    return not _ESCAPES.search(comment) and _ESCAPES_IN.get(document.language.name, "\0") not in comment
