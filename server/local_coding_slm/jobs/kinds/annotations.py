"""The kind `annotations`. The model names one signature's types, and the server writes them into it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from local_coding_slm.backends.base import Message
from local_coding_slm.edits.limits.annotations import Annotated, Offer, offer_in
from local_coding_slm.edits.limits.limiting import PROOFS
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.edits.prompts import fenced
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.jobs.files import NO_CHANGE, Assembled, JobFile, says_no_change
from local_coding_slm.jobs.job import Candidate, Finding, NotNeeded, Outcome, Prompt, Reply, Unit, Verdict
from local_coding_slm.jobs.kinds.in_place import (
    InPlace,
    Placed,
    blocks_in,
    candidate_of,
    excerpt,
    parsed_file,
    swaps_in,
    unique,
)
from local_coding_slm.languages.annotations import ANNOTATED, RESULT, Signature
from local_coding_slm.languages.imports import imported_names
from local_coding_slm.languages.table import PYTHON

# Asked for a signature, a small model goes on to write the body.
_BRIEF = "You infer types. For each name that is asked for, reply with one line: the name, a colon and its type."
_EXAMPLES = {
    "python": (
        "def find(names, prefix):\n    return [n for n in names if n.startswith(prefix)]",
        "names: Iterable[str]\nprefix: str\nreturn: list[str]",
    ),
    "typescript": (
        "function find(names, prefix?) {\n  return names.filter((n) => n.startsWith(prefix ?? ''));\n}",
        "names: string[]\nprefix: string\nreturn: string[]",
    ),
}
_LINE = re.compile(
    r"(?m)^(?:[-*] |\d+\. )?[ `*.]*([^:`*\n]+?)[`*?]*: *`?(.+?)`?(?: = .*| +(?:#|//|- |\((?=\w+ )).*|[,;.])?$"
)
_NO_TYPES = Finding("unreadable", "The answer holds no types for it.")
_TOKENS, _TOKENS_A_SLOT = 30, 30
_MOST_CALLS, _MOST_TYPES, _LONGEST_LINE, _LONGEST_CALLEE = 2, 12, 160, 240


def _is_typed(signature: Signature) -> bool:
    return any(slot.present for slot in signature.slots.values())


def _is_short(signature: Signature) -> bool:
    return signature.end - signature.start <= _LONGEST_CALLEE


class _Surroundings:
    """What else in a file tells a function's types."""

    def __init__(self, file: Annotated) -> None:
        self._file, self._document = file, file.document

    def of(self, signature: Signature) -> list[str]:
        document = self._document
        is_constructor = signature.short_name in ("__init__", "constructor")
        called_as = signature.name.split(".")[-1 - is_constructor :][0]
        calls = [at for at in self._calls.get(called_as, ())[:8] if not signature.start <= at < signature.end]
        names = sorted(document.names(signature.start, signature.end) - {signature.short_name})
        # A small model takes a class that it is shown, for any name at all.
        words = {name.lower().strip("_s") for name in names}
        is_open = self._file.may_take_any_class(signature)
        types = [each for each in self._types if is_open or each.lower().strip("_s") in words]
        rows = {
            "In": [self._line(signature.owner_start)] if signature.owner_start is not None else [],
            "Types at hand": [", ".join(types[:_MOST_TYPES])] if types else [],
            "It uses": [self._callee(self._named[name]) for name in names if name in self._named][:_MOST_CALLS],
            "It is called as": list(dict.fromkeys(map(self._line, calls)))[:_MOST_CALLS],
        }
        return [f"{title}: {line}" for title, lines in rows.items() for line in lines]

    def _callee(self, signature: Signature) -> str:
        """One that has no types yet shows by its code what it takes and gives."""
        if _is_typed(signature):
            return self._line(signature.start)
        return "\n" + excerpt(self._document, signature.start, signature.end, _LONGEST_CALLEE * 2)

    def _line(self, offset: int) -> str:
        start = self._document.line_start(offset)
        return self._document.text[start : start + _LONGEST_LINE].partition("\n")[0].strip()

    @cached_property
    def _calls(self) -> dict[str, list[int]]:
        calls: dict[str, list[int]] = {}
        tokens = self._document.tokens
        for before, name, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if name.role == "name" and after.text == "(" and before.text not in ("def", "class", "function"):
                calls.setdefault(name.text, []).append(name.start)
        return calls

    @cached_property
    def _named(self) -> dict[str, Signature]:
        return {each.short_name: each for each in self._file.signatures if _is_typed(each) or _is_short(each)}

    @cached_property
    def _types(self) -> list[str]:
        """Without exceptions and constants."""
        document = self._document
        thrown = {name.text for word, name in pairwise(document.tokens) if word.text in ("raise", "except")}
        names = [*(part.name for part in document.parts if part.kind == "type"), *sorted(imported_names(document))]
        classes = (name for name in names if name.lstrip("_")[:1].isupper() and name not in thrown)
        return [name for name in classes if not (name.isupper() and len(name) > 4)]


@dataclass(frozen=True, eq=False)
class SignatureUnit(Placed):
    file: Annotated
    signature: Signature
    surroundings: _Surroundings
    given: Mapping[str, str] = field(default_factory=dict)
    """Types that are known from elsewhere, and so are not asked for."""


class Annotations(InPlace[SignatureUnit]):
    def units(self, file: JobFile) -> Mapping[SignatureUnit, Verdict | None]:
        document, path = parsed_file(file), file.source.path
        if document.language not in ANNOTATED:
            raise SlmError(Code.INVALID_INPUT, f"{path} is neither Python nor TypeScript.", "Leave this file out.")
        annotated = Annotated(path, document, None if file.source.inline else self.terms.workspace)
        surroundings, signatures = _Surroundings(annotated), annotated.signatures
        units = [
            SignatureUnit(path, name, signature.start, annotated, signature, surroundings, annotated.likely(signature))
            for signature, name in zip(signatures, unique(each.name for each in signatures), strict=True)
            if self.is_wanted(file, document, signature.start, signature.end)
        ]
        return {unit: self.without_asking(unit) for unit in units}

    def without_asking(self, unit: SignatureUnit) -> Verdict | None:
        try:
            if self._asked(unit):
                return None
        except Unusable as refusal:
            return Finding("syntax", f"It cannot be annotated: {refusal}.", final=True)
        return self._verdict(unit, Offer({}, {})) or NotNeeded()

    def _asked(self, unit: SignatureUnit) -> list[str]:
        computed, slots = {**unit.file.computed(unit.signature), **unit.given}, unit.signature.slots
        return [
            name for name, slot in slots.items() if slot.is_lacking or not self.terms.missing if name not in computed
        ]

    def prompt(self, group: Sequence[SignatureUnit], window: int, earlier: Sequence[Outcome]) -> Prompt:
        (unit,) = group
        document, signature, asked = unit.file.document, unit.signature, self._asked(unit)
        fence = "python" if document.language is PYTHON else "typescript"
        code, answer = _EXAMPLES[fence]
        example = f"{fenced(code, fence)}\nTypes of: names, prefix, return"
        brief = [Message("system", _BRIEF), Message("user", example), Message("assistant", answer)]
        lines = [unit.path, *unit.surroundings.of(signature)]
        lines += [fenced(excerpt(document, signature.start, signature.end, window), fence)]
        lines += [f"Known: {'; '.join(hints)}"] if (hints := [*unit.file.hints(signature, asked)]) else []
        lines += [NO_CHANGE] * (not any(slot.is_lacking for slot in signature.slots.values()))
        messages = self.messages(brief, "\n".join([*lines, f"Types of: {', '.join(asked)}"]))
        return Prompt(
            messages, min(_TOKENS + _TOKENS_A_SLOT * len(asked), window // 4), stop=("\n\nTask:", "\nTypes of")
        )

    def read(self, group: Sequence[SignatureUnit], reply: Reply) -> Sequence[Verdict]:
        offer = self.offer_for(unit := group[0], reply)
        is_confirmed = says_no_change(reply.text) or offer.types_for(unit.signature) is not None
        return [self._verdict(unit, offer) or (NotNeeded() if is_confirmed else _NO_TYPES)]

    def offer_for(self, unit: SignatureUnit, reply: Reply) -> Offer:
        text = reply.text.replace("\r\n", "\n")
        # A model that goes on after the types is cut off there, and they are whole all the same.
        text = text.rpartition("\n")[0] if reply.is_cut else text
        signature = unit.signature
        offer = offer_in(unit.file.document.language, "\n\n".join(blocks_in(text)) or text.strip().strip("`"))
        if not offer.types:
            pairs = [
                (RESULT if name.lower() in ("returns", "return type") else name, type_)
                for name, type_ in _LINE.findall(text)
            ]
            listed = {name: type_ for name, type_ in reversed(pairs) if name in signature.slots}
            offer = Offer({signature.name: [listed]} if listed else {}, offer.imports)
        return offer

    def _verdict(self, unit: SignatureUnit, offer: Offer) -> Verdict | None:
        """None if nothing changes."""
        types = {**(offer.types_for(unit.signature) or {}), **unit.given}
        taken = unit.file.taken(
            unit.signature, Offer({unit.signature.name: [types]}, offer.imports), missing=self.terms.missing
        )
        if taken.refusals:
            return Finding("unbound", f"The answer is not taken: {taken.refusals[0]}.")
        if taken.unanswered:
            slots = ", ".join("its result" if name == RESULT else f"`{name}`" for name in taken.unanswered)
            return Finding("unwritten", f"The answer has no type for {slots}.")
        return candidate_of(unit, taken.swaps, taken.imports) if taken.swaps else None

    def assemble(self, file: JobFile, good: Sequence[tuple[SignatureUnit, Candidate]]) -> Assembled:
        limited = good[0][0].file.proved([(swaps_in(unit, candidate), candidate.imports) for unit, candidate in good])
        refusal = Finding("syntax", "Its annotations would change how the code around them is read.")
        refused: dict[Unit, Finding] = {good[at][0]: refusal for at in limited.refused}
        return Assembled(limited.text, refused, proofs=(PROOFS["annotations"],))
