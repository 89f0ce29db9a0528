"""The kind `annotations`. The model writes one signature, and the server takes the types from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from local_coding_slm.backends.base import Message
from local_coding_slm.edits.limits.annotations import Annotated, offer_in
from local_coding_slm.edits.limits.limiting import PROOFS
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.edits.prompts import fenced
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.jobs.files import Assembled, JobFile
from local_coding_slm.jobs.job import Candidate, Finding, NotNeeded, Outcome, Prompt, Reply, Unit, Verdict
from local_coding_slm.jobs.kinds.in_place import (
    NO_CHANGE,
    InPlace,
    Placed,
    blocks_in,
    candidate_of,
    excerpt,
    parsed_file,
    says_no_change,
    swaps_in,
    unique,
)
from local_coding_slm.languages.annotations import ANNOTATED, RESULT, Signature
from local_coding_slm.languages.imports import imported_names
from local_coding_slm.languages.table import PYTHON

_BRIEF = (
    "You write type annotations. Reply with the function's signature alone, with a type for each parameter and for "
    "the result. Do not write its body or explain."
)
_EXAMPLES = {
    "python": (
        "def find(names, prefix=None):\n    return [n for n in names if n.startswith(prefix or '')]",
        "def find(names: list[str], prefix: str | None = None) -> list[str]:",
    ),
    "typescript": (
        "function find(names, prefix?) {\n  return names.filter((n) => n.startsWith(prefix ?? ''));\n}",
        "function find(names: string[], prefix?: string): string[]",
    ),
}
_TOKENS, _TOKENS_A_SLOT = 60, 25
_MOST_CALLS, _MOST_TYPES, _LONGEST_LINE = 2, 12, 160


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
        rows = {
            "In": [self._line(signature.owner_start)] if signature.owner_start is not None else [],
            "Types at hand": [", ".join(self._types[:_MOST_TYPES])] if self._types else [],
            "It uses": [self._line(self._typed[name].start) for name in names if name in self._typed][:_MOST_CALLS],
            "It is called as": list(dict.fromkeys(map(self._line, calls)))[:_MOST_CALLS],
        }
        return [f"{title}: {line}" for title, lines in rows.items() for line in lines]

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
    def _typed(self) -> dict[str, Signature]:
        typed = (each for each in self._file.signatures if any(slot.present for slot in each.slots.values()))
        return {each.short_name: each for each in typed}

    @cached_property
    def _types(self) -> list[str]:
        names = [part.name for part in self._document.parts if part.kind == "type"] + sorted(
            imported_names(self._document)
        )
        return [name for name in names if name.lstrip("_")[:1].isupper() and not name.isupper()]


@dataclass(frozen=True, eq=False)
class SignatureUnit(Placed):
    file: Annotated
    signature: Signature
    surroundings: _Surroundings


class Annotations(InPlace[SignatureUnit]):
    def units(self, file: JobFile) -> Mapping[SignatureUnit, Verdict | None]:
        document, path = parsed_file(file), file.source.path
        if document.language not in ANNOTATED:
            raise SlmError(Code.INVALID_INPUT, f"{path} is neither Python nor TypeScript.", "Leave this file out.")
        annotated = Annotated(path, document, None if file.source.inline else self.terms.workspace)
        surroundings, signatures = _Surroundings(annotated), annotated.signatures
        units = [
            SignatureUnit(path, name, signature.start, annotated, signature, surroundings)
            for signature, name in zip(signatures, unique(each.name for each in signatures), strict=True)
            if self.is_wanted(file, document, signature.start, signature.end)
        ]
        return {unit: self._without_asking(unit) for unit in units}

    def _without_asking(self, unit: SignatureUnit) -> Verdict | None:
        slots = unit.signature.slots
        wanted = {name for name, slot in slots.items() if slot.is_lacking or not self.terms.missing}
        try:
            if wanted and wanted - unit.file.computed(unit.signature).keys():
                return None
        except Unusable as refusal:
            return Finding("syntax", f"It cannot be annotated: {refusal}.", final=True)
        return self._verdict(unit, "") if wanted else NotNeeded()

    def prompt(self, group: Sequence[SignatureUnit], window: int, earlier: Sequence[Outcome]) -> Prompt:
        (unit,) = group
        document, signature = unit.file.document, unit.signature
        fence = "python" if document.language is PYTHON else "typescript"
        question, answer = _EXAMPLES[fence]
        may_stay = not self.terms.missing and not any(slot.is_lacking for slot in signature.slots.values())
        brief = [Message("system", _BRIEF), Message("user", fenced(question, fence)), Message("assistant", answer)]
        shown = f"{unit.path}\n" + "".join(f"{line}\n" for line in unit.surroundings.of(signature))
        shown += fenced(excerpt(document, signature.start, signature.end, window), fence) + f"\n{NO_CHANGE}" * may_stay
        header = (signature.body_start - signature.start) // 3
        return Prompt(
            self.messages(brief, shown), min(_TOKENS + header + _TOKENS_A_SLOT * len(signature.slots), window // 4)
        )

    def read(self, group: Sequence[SignatureUnit], reply: Reply) -> Sequence[Verdict]:
        # A model that goes on to the body is cut off there, and its signature is whole all the same.
        text = reply.text.rpartition("\n")[0] if reply.is_cut else reply.text
        return [self._verdict(unit, "\n\n".join(blocks_in(text)) or text.strip().strip("`")) for unit in group]

    def _verdict(self, unit: SignatureUnit, code: str) -> Verdict:
        offer = offer_in(unit.file.document.language, code.replace("\r\n", "\n"))
        taken = unit.file.taken(unit.signature, offer, missing=self.terms.missing)
        if taken.refusals:
            return Finding("unbound", f"The answer is not taken: {taken.refusals[0]}.")
        if taken.unanswered:
            slots = ", ".join("its result" if name == RESULT else f"`{name}`" for name in taken.unanswered)
            return Finding("unwritten", f"The answer has no type for {slots}.")
        if taken.swaps:
            return candidate_of(unit, taken.swaps, taken.imports)
        is_confirmed = says_no_change(code) or offer.types_for(unit.signature) is not None
        return NotNeeded() if is_confirmed else Finding("unreadable", "The answer does not hold its signature.")

    def assemble(self, file: JobFile, good: Sequence[tuple[SignatureUnit, Candidate]]) -> Assembled:
        limited = good[0][0].file.proved([(swaps_in(unit, candidate), candidate.imports) for unit, candidate in good])
        refusal = Finding("syntax", "Its annotations would change how the code around them is read.")
        refused: dict[Unit, Finding] = {good[at][0]: refusal for at in limited.refused}
        return Assembled(limited.text, refused, proofs=(PROOFS["annotations"],))
