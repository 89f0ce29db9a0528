"""`only: comments`. The model's comments are moved into the user's text; its code is never taken."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from local_coding_slm.edits.judging.lines import is_placeholder
from local_coding_slm.edits.limits.limited import Limited, counterparts, provable
from local_coding_slm.edits.mandate import Mandate
from local_coding_slm.edits.splicing.pairing import Pairing
from local_coding_slm.languages.document import Document, parsed
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.parser import REMARKS, Token
from local_coding_slm.languages.rewriting import Swap, reindented, removal, swapped
from local_coding_slm.languages.syntax import new_syntax_error
from local_coding_slm.languages.table import PYTHON
from local_coding_slm.patches.alignment import line_opcodes

# Compilers end a comment at these, join the next line to it, or decode them first; and some reorder what a reader sees.
_ESCAPES = re.compile(r"[\r\f\v\x00\x1a\x85\u2028\u2029\u202a-\u202e\u2066-\u2069]|(\\|\?\?/)[ \t]*$", re.MULTILINE)
_ESCAPES_IN = {"Java": "\\u", "PHP": "?>", "Kotlin": "\\u"}


@dataclass
class _Line:
    code: list[Token] = field(default_factory=list)
    above: list[Token] = field(default_factory=list)
    beside: list[Token] = field(default_factory=list)

    @property
    def key(self) -> tuple[str, ...]:
        return tuple('"""' if token.role == "docstring" else token.text for token in self.code)


def only_comments(path: str, old: Document, new: Document, mandate: Mandate) -> Limited:
    def holds(text: str) -> bool:
        return has_same_code(old, parsed(old.language, text)) and not new_syntax_error(path, old.text, text)

    before, after = _lines(old), _lines(new)
    before_keys, after_keys = ([line.key or ("",) for line in lines] for lines in (before, after))
    places = counterparts(before_keys, after_keys)
    commented = provable(old.text, list(_comment_swaps(old, new, before, after, places, mandate)), holds)
    current = parsed(old.language, commented.text)
    documented = provable(current.text, list(_docstring_swaps(current, new, mandate)), holds)
    code = ([key for key in keys if key != ('"""',)] for keys in (before_keys, after_keys))
    hunks = [hunk for hunk in line_opcodes(*code) if hunk[0] != "equal"]
    changed = sum(max(old_end - old_start, end - start) for _, old_start, old_end, start, end in hunks)
    return Limited(documented.text, changed + commented.left_out + documented.left_out)


def has_same_code(old: Document, new: Document) -> bool:
    """The proof: the same tokens, and without comments and blank lines, the same bytes."""
    same_tokens = old.code(0, len(old.text) + 1) == new.code(0, len(new.text) + 1)
    return same_tokens and len(new.faults) <= len(old.faults) and _bare_lines(old) == _bare_lines(new)


def _bare_lines(document: Document) -> list[str]:
    bare = swapped(document.text, [Swap(each.start, each.end, "") for each in document.tokens if each.role in REMARKS])
    return [line.rstrip() for line in bare.split("\n") if line.strip()]


def _lines(document: Document) -> list[_Line]:
    """The lines of code with their comments; the last has no code, and holds the comments at the end."""
    lines, end = [_Line()], None
    for token in document.tokens:
        if token.role == "block":
            continue
        if lines[-1].code and "\n" in document.text[end : token.start]:
            lines.append(_Line())
        line, end = lines[-1], token.end
        if token.role == "comment":
            (line.beside if line.code else line.above).append(token)
        else:
            line.code.append(token)
            line.beside.clear()
    return [*lines, _Line()] if lines[-1].code else lines


def _comment_swaps(
    old: Document, new: Document, before: list[_Line], after: list[_Line], places: dict[int, int], mandate: Mandate
) -> Iterator[Swap]:
    for at, to in places.items():
        line, model = before[at], after[to]
        # Where code is missing above it, a comment stands for that code.
        follows_on = at == 0 or at - 1 in places or before[at - 1].key == ('"""',) or bool(line.above)
        # Rust refuses a doc comment that has nothing to document.
        dangles = old.language.name == "Rust" and line.key[:1] in ((), ("}",))
        if follows_on and not dangles and _differ(line.above, model.above, mandate) and _may_precede(old, before, at):
            yield _above(old, new, line, model)
        if line.code and _differ(line.beside, model.beside, mandate) and line.code[-1].role != "directive":
            end = line.beside[-1].end if line.beside else line.code[-1].end
            text = new.text[model.code[-1].end : model.beside[-1].end] if model.beside else ""
            if "\n" not in text and _is_safe(old, text) and not line.code[-1].text.endswith("\\"):
                yield Swap(line.code[-1].end, end, text)


def _differ(old: list[Token], new: list[Token], mandate: Mandate) -> bool:
    had, has = ([" ".join(token.text.split()) for token in tokens] for tokens in (old, new))
    if set(has) <= set(had):
        return has != had and mandate.allow_removals
    return not any(is_placeholder(text) for text in has if text not in had)


def _may_precede(document: Document, lines: list[_Line], at: int) -> bool:
    line, previous = lines[at], lines[at - 1].code if at else []
    if line.code and line.above and document.line_at(line.above[-1].end) == document.line_at(line.code[0].start):
        return False
    if line.key == ("import", '"C"') or (previous and previous[-1].text.endswith("\\")):
        return False
    # A file's first directives must stay first; any other applies to the line below it.
    if line.code and line.code[0].role == "directive" and _is_on_top(document, line.code[0]):
        return False
    return not (previous and previous[0].role == "directive" and not _is_on_top(document, previous[0]))


def _is_on_top(document: Document, directive: Token) -> bool:
    return document.line_at(directive.start) <= 2 and directive.text.startswith(("#", "//go:build", "// swift"))


def _above(old: Document, new: Document, line: _Line, model: _Line) -> Swap:
    end = line.code[0].start if line.code else len(old.text)
    start = line.above[0].start if line.above else end
    if not model.above or not _is_safe(old, new.text[model.above[0].start : model.above[-1].end]):
        return Swap(start, end, "") if not model.above else Swap(end, end, "")
    indent = old.indent_at(end) if line.code else ""
    deeper = new.indent_at(model.above[0].start).removeprefix(new.indent_at(model.code[0].start) if model.code else "")
    text = reindented(new, model.above[0].start, model.above[-1].end, indent + deeper)
    apart = model.code and new.text.count("\n", model.above[-1].end, model.code[0].start) > 1
    return Swap(old.line_start(start), end, f"{indent}{deeper}{text}\n" + ("\n" if apart else "") + indent)


def _is_safe(document: Document, comment: str) -> bool:
    return not _ESCAPES.search(comment) and _ESCAPES_IN.get(document.language.name, "\0") not in comment


def _docstring_swaps(old: Document, new: Document, mandate: Mandate) -> Iterator[Swap]:
    if old.language is not PYTHON:
        return
    pairs = [pair for pair in Pairing(old, new, mandate).now.items() if pair[0].body and pair[1].body]
    for before, after in [(None, None), *pairs, *_nested_pairs(old, new, pairs)]:
        first, written = _first_statement(old, before), _first_statement(new, after)
        if first is None or old.text[old.line_start(first.start) : first.start].strip():
            continue
        indent = old.indent_at(first.start)
        if written is None or written.role != "docstring":
            if first.role == "docstring" and mandate.allow_removals:
                yield removal(old, first.start, first.end)
        elif written.text.split() != first.text.split() and not re.search("[\r\f\0\u202a-\u202e]", written.text):
            text = reindented(new, written.start, written.end, indent)
            if first.role == "docstring":
                yield Swap(first.start, first.end, text)
            else:
                yield _new_docstring(old, before, first, text)


def _new_docstring(document: Document, owner: Part | None, first: Token, text: str) -> Swap:
    """Directly below its definition's header; or in a module, below the comments that open the file."""
    if owner is None:
        above = next((part.start for part in document.parts if part.code_start == first.start), first.start)
        start = first.start if document.line_at(above) <= 2 else above
        return Swap(start, start, f"{text}\n\n")
    colon = next(token for token in reversed(document.between(owner.head, first.start)) if token.text == ":")
    end = document.text.index("\n", colon.end)
    is_apart = owner.kind == "function" or not document.text[end + 1 : end + 200].partition("\n")[0].strip()
    return Swap(end, end, f"\n{document.indent_at(first.start)}{text}" + ("" if is_apart else "\n"))


def _nested_pairs(old: Document, new: Document, pairs: list[tuple[Part, Part]]) -> Iterator[tuple[Part, Part]]:
    for before, after in pairs:
        if before.kind == "function":
            inner = {part.name: part for part in new.nested_in(after)}
            yield from ((part, inner[part.name]) for part in old.nested_in(before) if part.name in inner)


def _first_statement(document: Document, owner: Part | None) -> Token | None:
    tokens = document.between(*owner.body) if owner and owner.body else document.tokens
    return next((token for token in tokens if token.role not in ("block", "comment", "directive")), None)
