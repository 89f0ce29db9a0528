"""The kind of job that a round of `fix` is: one request a spot."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from local_coding_slm.backends.base import Message
from local_coding_slm.calls.budget import answer_cap, estimate_tokens
from local_coding_slm.edits.prompts import fenced
from local_coding_slm.jobs.job import Candidate, Finding, Outcome, Prompt, Reply, Verdict
from local_coding_slm.jobs.kinds.excerpt import lines_of
from local_coding_slm.jobs.loop import heated
from local_coding_slm.languages.table import language_of
from local_coding_slm.workspace.selectors import Lines
from slm_console.fix.drafts import Fix
from slm_console.fix.examples import Examples
from slm_console.fix.offers import with_edits
from slm_console.fix.placing import indent_of, shifted
from slm_console.fix.reading import fix_in
from slm_console.fix.signatures import Signatures
from slm_console.fix.spots import MOST_LINES, Spot
from slm_console.running.reports.checkers.checker import Diagnostic

_BRIEF = (
    "You fix code. Reply with one code block that holds the fixed lines, and any import that they need. "
    "Keep the behaviour. Add no comment and no explanation."
)
_LINES_ABOVE, _LINES_BELOW, _MOST_FINDINGS, _LONGEST_LINE = 12, 4, 6, 300
_SPARE_TOKENS = 80
_LEFT_OUT = "\0"
_TOO_LONG = Finding("too_long", f"Its fix means writing out more than {MOST_LINES} lines, so no model was asked.")


class Questions:
    def __init__(self, signatures: Signatures, examples: Examples, task: str, seed: int) -> None:
        self._signatures, self._examples, self._task, self._seed = signatures, examples, task, seed
        self.fixes: dict[Spot, Fix] = {}
        # Reading takes the processor alone, and side by side it would parse each file many times.
        self._one_at_a_time = threading.Lock()

    def settle_the_evident(self, spots: Sequence[Spot]) -> dict[Spot, Outcome]:
        """The signatures whose types the code or its tests show, and what is too long to be asked for."""
        known = {spot: self._signatures.without_asking(spot) for spot in spots}
        known |= {spot: _TOO_LONG for spot in spots if spot.is_too_long}
        return {spot: Outcome(self.taken(spot, fix)) for spot, fix in known.items() if fix}

    def groups(self, units: Sequence[Spot], window: int, attempt: int) -> Iterable[Sequence[Spot]]:
        return ([unit] for unit in units)

    def prompt(self, group: Sequence[Spot], window: int, earlier: Sequence[Outcome]) -> Prompt:
        (spot,) = group
        with self._one_at_a_time:
            prompt = self._signatures.prompt(spot, window) if spot.wants_types else self._for_lines(spot, window)
        return heated(prompt, spot.attempt, self._seed) if spot.attempt else prompt

    def read(self, group: Sequence[Spot], reply: Reply) -> Sequence[Verdict]:
        (spot,) = group
        with self._one_at_a_time:
            fix = self._signatures.read(spot, reply) if spot.wants_types else fix_in(spot, reply, self._task)
        return [self.taken(spot, fix)]

    def taken(self, spot: Spot, fix: Fix | Finding) -> Verdict:
        if isinstance(fix, Finding):
            self.fixes.pop(spot, None)
            return fix
        self.fixes[spot] = fix
        return Candidate("")

    def _for_lines(self, spot: Spot, window: int) -> Prompt:
        language = language_of(spot.path)
        fence = language.fences.split()[0] if language else ""
        example = self._examples.nearest(spot, asked := _shown(spot, spot.asked))
        posed = f"Problem: {example.problem}" if example.problem else f"Task: {self._task}"
        lines = [f"Task: {self._task}"] * bool(self._task)
        proposal, around = _proposal(spot), _around(spot)
        if around != spot.asked:
            lines += [f"For context, in {spot.path}:", fenced(_shown(spot, around), fence)]
        lines += [*dict.fromkeys(_problems(spot, spot.findings[:_MOST_FINDINGS]))]
        if proposal:
            lines += ["The checker proposes this. Check that it keeps the behaviour:", fenced(proposal, fence)]
        messages = [
            Message("system", _BRIEF),
            Message("user", f"{posed}\nFix these lines:\n{fenced(example.wrong, example.fence or fence)}"),
            Message("assistant", fenced(example.right, example.fence or fence)),
            Message("user", "\n".join([*lines, "Fix these lines:", fenced(asked, fence)])),
        ]
        # A model that was asked for a statement may give its function.
        most = estimate_tokens(asked) * 3 // 2 + estimate_tokens(_shown(spot, around)) + _SPARE_TOKENS
        return Prompt(messages, min(most, answer_cap(window)))


def _problems(spot: Spot, findings: Sequence[Diagnostic]) -> Iterator[str]:
    """With no line numbers, which a small model cannot count."""
    for finding in findings:
        line = spot.draft.lines[min(finding.line, len(spot.draft.lines)) - 1].strip()[:_LONGEST_LINE]
        if not finding.is_match:
            place = f" in `{line}`" * (spot.asked.last > spot.asked.first)
            yield f"Problem{place}: {finding.message.rstrip('.')}. {finding.advice[:_LONGEST_LINE]}".strip()


def _proposal(spot: Spot) -> str:
    """The asked lines with the checker's unsafe edits, which a small model would often misplace by itself."""
    first, last = (spot.excerpt.numbers[line - 1] for line in spot.asked)
    offers = [
        replace(finding, edits=tuple(each for each in finding.unsafe_edits if first <= each.start[0] <= last))
        for finding in spot.findings
    ]
    hidden = {spot.excerpt.numbers[line - 1] for line in _docstring_lines(spot)}
    before = "".join(f"{_LEFT_OUT * (at in hidden) or spot.draft.lines[at - 1]}\n" for at in range(first, last + 1))
    after = with_edits(before, offers, first)[0]
    language = spot.document.language if spot.document else None
    kept = [line for line in lines_of(after) if _LEFT_OUT not in line]
    return "\n".join(shifted(language, kept, "")) if after != before else ""


def _around(spot: Spot) -> Lines:
    document, part = spot.document, spot.part
    whole = Lines(1, len(spot.excerpt.numbers))
    if document and part:
        whole = Lines(document.line_at(part.code_start), document.lines_of(part)[1])
    first, last = max(whole.first, spot.asked.first - _LINES_ABOVE), min(whole.last, spot.asked.last + _LINES_BELOW)
    return Lines(min(first, spot.asked.first), max(last, spot.asked.last))


def _docstring_lines(spot: Spot) -> set[int]:
    """Of those that have no finding. They are not shown: they cost tokens twice, and the product puts them back."""
    document, hidden = spot.document, set[int]()
    for token in document.tokens if document else ():
        if document and token.role == "docstring":
            own = set(range(document.line_at(token.start), document.line_at(token.end - 1) + 1))
            hidden |= set() if own & spot.marked else own
    return hidden


def _shown(spot: Spot, lines: Lines) -> str:
    document, hidden = spot.document, _docstring_lines(spot)
    text = lines_of(spot.excerpt.text)
    shown = [text[number - 1] for number in lines.numbers if number not in hidden]
    # The first line may lie deeper than those after it.
    margin = min((indent_of(line) for line in shown if line.strip() and line[0].isspace()), key=len, default="")
    is_deeper = len(indent_of(next(iter(shown), ""))) > len(margin)
    shown = shifted(document.language if document else None, [f"{margin}_"] * is_deeper + shown, "")
    return "\n".join(shown[is_deeper:])
