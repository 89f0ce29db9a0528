"""The kind `comments`. The model writes prose for one definition, and the server makes a comment of it."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from local_coding_slm.backends.base import Message
from local_coding_slm.calls.budget import estimate_prompt
from local_coding_slm.edits.limits.comments import Commented, doc_swaps, proved, swaps_from, wrapped
from local_coding_slm.edits.limits.limiting import PROOFS
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.edits.prompts import shown_file
from local_coding_slm.jobs.files import NO_CHANGE, Assembled, JobFile, says_no_change
from local_coding_slm.jobs.job import Candidate, Finding, NotNeeded, Outcome, Prompt, Reply, Unit, Verdict
from local_coding_slm.jobs.kinds.in_place import (
    InPlace,
    Placed,
    blocks_in,
    candidate_of,
    excerpt,
    left_out_of,
    parsed_file,
    swaps_in,
    unique,
)
from local_coding_slm.languages.doc_comments import Subject, prose_of, subjects_of
from local_coding_slm.languages.document import Document
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.parser import REMARKS
from local_coding_slm.languages.rewriting import Swap
from local_coding_slm.languages.table import PYTHON, Language

# There is no worked example: after one, a small model answers and then makes up further questions.
_BRIEF = "You write the text of doc comments, as plain prose. Write one sentence, unless the task asks for more."
_IF_PRESENT = (
    f"Keep all that a present comment says. {NO_CHANGE} "
    "Only if the task is about comments inside the code, reply with the code and those comments."
)
_PROSE_TOKENS = 400
_MOST_LISTED = 30
_LEADING_COMMENT = re.compile(r"""(?s)r?("{3}|'{3}).*?\1|/\*.*?\*/|(?:[ \t]*(?://|#)[^\n]*\n?)+""")
_PREAMBLE = re.compile(r"(?i)\A[^\n]*\b(?:docstring|comment)\b[^\n]*:\n+")
# The model speaks of itself, or to its reader, and not of the code.
_CHAT = re.compile(r"(?:^|[.,!] )I(?: [a-z]|'[a-z])|^(?:Sure|Sorry|Certainly|Here is|Here's|Please)\b|^Done\W*$|\?$")
_BEFORE_CODE = re.compile(r"(?s)([^`].*?[.。])\n\n(?:\S+\n)?```")
_NO_PLACE = Finding("unwritten", "It shares a line with other code, so its doc comment has no place.", final=True)
_NO_COMMENT = Finding("unwritten", "The answer holds no doc comment for it.")


@dataclass(frozen=True, eq=False)
class CommentUnit(Placed):
    file: Commented
    subject: Subject


class Comments(InPlace[CommentUnit]):
    def units(self, file: JobFile) -> Mapping[CommentUnit, Verdict | None]:
        document, missing = parsed_file(file), self.terms.missing
        commented = Commented(document)
        units: dict[CommentUnit, Verdict | None] = {}
        for subject, name in zip(commented.subjects, unique(each.name for each in commented.subjects), strict=True):
            if part := subject.part:
                # A selected method does not select its class.
                is_narrowed = part.members and (file.source.selection or self.terms.matching)
                is_wanted = self.is_wanted(
                    file, document, part.start, part.members[0].start if is_narrowed else part.end
                )
            else:
                is_wanted = (
                    bool(missing or subject.doc)
                    and not file.source.selection
                    and self._has_the_module(file, commented.doc_of(subject))
                )
            if is_wanted:
                unit = CommentUnit(file.source.path, name, part.start if part else 0, commented, subject)
                units[unit] = NotNeeded() if missing and subject.doc else _NO_PLACE if subject.at is None else None
        return units

    def _has_the_module(self, file: JobFile, doc: str) -> bool:
        """The files of a Go package share one comment."""
        path, workspace = file.source.path, self.terms.workspace
        if not self.terms.matches(doc):
            return False
        if not path.endswith(".go") or file.source.inline or workspace is None:
            return True
        own = workspace.locate(path).real
        return own.name == _home_of_package_comment(own.parent, own.parent.stat().st_mtime_ns)

    def prompt(self, group: Sequence[CommentUnit], window: int, earlier: Sequence[Outcome]) -> Prompt:
        (unit,), missing = group, self.terms.missing
        document, part = unit.file.document, unit.subject.part
        shown = _shown(unit, window)
        asked = f"What does `{part.name}` do?" if part else "What is this module for?"
        opening = " Begin with a verb." * bool(part and part.kind == "function")
        if document.language.name == "Go":
            name = part.short_name if part else f"Package {document.code(0, document.parts[0].end)[-1]}"
            opening = f' Begin with "{name}".'
        question = f"{shown_file(unit.path, shown)}\n{asked} Reply with its doc comment's words alone.{opening}"
        messages = self.messages([Message("system", _BRIEF if missing else f"{_BRIEF} {_IF_PRESENT}")], question)
        if missing:
            # After its prose, a small model goes on to copy the code out.
            return Prompt(messages, _PROSE_TOKENS, stop=("\n\n```", f"\n\n{unit.path}", "```\n\n"))
        return Prompt(messages, min(_PROSE_TOKENS + estimate_prompt([Message("user", shown)]), window // 4))

    def read(self, group: Sequence[CommentUnit], reply: Reply) -> Sequence[Verdict]:
        try:
            return [self._verdict(unit, reply) for unit in group]
        except Unusable as refusal:
            return [Finding("unreadable", f"The answer is not taken: {refusal}.")]

    def _verdict(self, unit: CommentUnit, reply: Reply) -> Verdict:
        file, subject, text = unit.file, unit.subject, reply.text.replace("\r\n", "\n")
        # A doc comment may say that its function makes no change.
        if says_no_change(text) and text.strip(" `*\n").lower().startswith("no"):
            return _NO_COMMENT if self.terms.missing else NotNeeded()
        code = "\n\n".join(blocks_in(text))
        answer = _as_code(file.document.language, code or text, in_class=bool(subject.part and subject.part.scope))
        lead = _BEFORE_CODE.match(text.strip()) if not subject.doc else None
        if answer and (other := answer.counterpart(subject, file)) and not (lead and not answer.doc_of(other)):
            return self._from_code(unit, answer, other, is_cut=reply.is_cut)
        if reply.is_cut and not lead:
            return Finding("output_limit", "The comment was cut off by its limit.")
        if lead and (answer or reply.is_cut):
            text, code, answer = lead[1], "", None
        prose = "" if answer else _bare_prose(text, code, file.document)
        if not prose:
            return _NO_COMMENT
        if file.doc_of(subject).split() != prose.split():
            prose = wrapped(prose, subject)
        swaps = doc_swaps(file, subject, prose)
        return candidate_of(unit, swaps) if swaps else NotNeeded()

    def _from_code(self, unit: CommentUnit, answer: Commented, other: Subject, *, is_cut: bool) -> Verdict:
        file, subject = unit.file, unit.subject
        own, written = (
            [t.text for t in tokens if t.role != "comment"]
            for tokens in (file.own_tokens(subject), answer.own_tokens(other))
        )
        changes_code = bool(subject.part) and own[: len(written)] != written and other.part is not None
        swaps: list[Swap] = []
        refusals: list[str] = []
        if not (self.terms.missing or is_cut):
            swaps, refusals = swaps_from(file, subject, answer, other, may_remove=False)
        elif prose := answer.doc_of(other) or answer.comment_above(other, file):
            swaps = doc_swaps(file, subject, prose)
        if swaps:
            return candidate_of(unit, swaps, left_out=len(refusals) + changes_code)
        if refusals or (changes_code and subject.doc):
            raise Unusable(refusals[0] if refusals else "it changes the code, and no comment")
        return NotNeeded() if subject.doc and not is_cut else _NO_COMMENT

    def assemble(self, file: JobFile, good: Sequence[tuple[CommentUnit, Candidate]]) -> Assembled:
        swaps = {unit: swaps_in(unit, candidate) for unit, candidate in good}
        limited = proved(file.source.path, parsed_file(file), list(swaps.values()))
        refusal = Finding("syntax", "Its comment would change how the code around it is read.")
        refused: dict[Unit, Finding] = {good[at][0]: refusal for at in limited.refused}
        left_out = sum(left_out_of(candidate) for _, candidate in good)
        return Assembled(limited.text, refused, proofs=(PROOFS["comments"],), left_out=left_out)


@lru_cache(maxsize=16)
def _home_of_package_comment(folder: Path, changed: int) -> str:
    """The file that has it, or else the one that should."""
    files = sorted(each for each in folder.glob("*.go") if not each.name.endswith("_test.go") and each.is_file())
    files.sort(key=lambda each: each.stem not in ("doc", folder.name))
    for each in files:
        with suppress(OSError), each.open("rb") as stream:
            if re.search(rb"(?m)^(// .*|.*\*/)\r?\npackage ", stream.read(1 << 16)):
                return each.name
    return files[0].name if files else ""


def _shown(unit: CommentUnit, window: int) -> str:
    """A function whole; of a class or a module, what it holds."""
    document, subject = unit.file.document, unit.subject
    part = subject.part
    if part and not (part.kind == "type" and part.members):
        return excerpt(document, part.start, part.end, window)
    inner = [each for each in (part.members if part else document.parts) if each.is_definition]
    present = [document.text[subject.doc[0].start : subject.doc[-1].end]] if subject.doc else []
    lines = [f"{document.indent_at(each.head)}{_first_line(document, each)}" for each in inner[:_MOST_LISTED]]
    if part is None:
        return "\n".join(
            [*present, *(lines or [excerpt(document, document.parts[0].code_start, len(document.text), window // 4)])]
        )
    header = document.indent_at(part.head) + _first_line(document, part)
    return "\n".join([*([header, *present] if document.language is PYTHON else [*present, header]), *lines])


def _first_line(document: Document, part: Part) -> str:
    return document.text[part.head : min(part.end, part.head + 120)].partition("\n")[0]


@lru_cache(maxsize=4)
def _as_code(language: Language, text: str, *, in_class: bool) -> Commented | None:
    """None if it defines nothing. A method may have come without its class, and a function without its body."""
    text = textwrap.dedent(text).strip("\n") + "\n"
    forms = [text, f"{text.rstrip().rstrip('{;')} {{}}\n"] if language is not PYTHON else [text]
    if in_class and language.class_template:
        forms = [text, *(language.class_template % form for form in forms), *forms[1:]]
    if language.name == "PHP" and "<?php" not in text:
        forms = [f"<?php\n{form}" for form in forms]
    readings = [each for form in forms if (each := Document(language, form)).definitions]
    # With enough faults, a grammar finds a definition in any sentence.
    sound = [each for each in readings if not each.faults or any(token.role in REMARKS for token in each.tokens)]
    sound = [each for each in sound if any(subject.name not in ("_", "(module)") for subject in subjects_of(each))]
    return Commented(min(sound, key=lambda each: len(each.faults))) if sound else None


def _bare_prose(answer: str, code: str, document: Document) -> str:
    """A comment in its marks, or plain words. Empty for code that has no comment."""
    for text in (answer.strip(), code.strip(), _PREAMBLE.sub("", answer.strip())):
        if found := _LEADING_COMMENT.match(text):
            return prose_of(found[0])
    is_only_a_block = code and (answer.lstrip().startswith("```") or _PREAMBLE.match(answer.strip()))
    text = textwrap.dedent(code).strip() if is_only_a_block else _PREAMBLE.sub("", answer.strip())
    text = text[1:-1] if re.fullmatch(r'"[^"]*"|`[^`]*`', text) else text
    first = text.partition("\n")[0]
    words = [word for word in first.split() if re.fullmatch(r"[(\"']?[^\W\d_]+\W{0,2}", word)]
    is_prose = 2 * len(words) > len(first.split()) or not first.isascii()
    is_code = first.endswith(("{", ";", "):")) or (" " in first and first in document.text and first[0].islower())
    return text if is_prose and not is_code and not _CHAT.search(first) and not text.startswith(('"""', "/*")) else ""
