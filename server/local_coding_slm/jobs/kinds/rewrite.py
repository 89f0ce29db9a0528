"""Any other change: to the definitions that are selected or match, or else to the file."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

from pydantic import BaseModel

from local_coding_slm.backends.base import Message
from local_coding_slm.calls import budget
from local_coding_slm.edits import prompts
from local_coding_slm.edits.answers import proposal_from
from local_coding_slm.edits.assignment import Assignment, Only
from local_coding_slm.edits.judging.names import Files, name_problems
from local_coding_slm.edits.limits.limiting import check_provable
from local_coding_slm.edits.views import view_of
from local_coding_slm.jobs.files import NO_CHANGE, Assembled, JobFile, Terms, says_no_change
from local_coding_slm.jobs.job import Candidate, Finding, NotNeeded, Outcome, Prompt, Reply, Unit, Verdict
from local_coding_slm.jobs.kinds.excerpt import Excerpt, Hunk, applied, frame_of, lines_of, with_blank_lines
from local_coding_slm.jobs.loop import with_findings
from local_coding_slm.languages.document import Document, document_of
from local_coding_slm.languages.import_hint import import_hint
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.syntax import new_syntax_error
from local_coding_slm.languages.table import is_test_file
from local_coding_slm.patches.problems import Problem
from local_coding_slm.workspace.selectors import Lines, joined

# Of an answer's limit. A rewrite needs room for the change too, and the estimate can be low.
_WHOLE_SHARE, _GROUP_SHARE = 0.75, 0.55
_LONG_FILE_LINES = 400
_SHORT_TASK_CHARACTERS = 400
_SHARED_LINES = 12
_CUT = Finding("output_limit", "The answer was cut off by its limit.")
_ABSENT = Finding("left_out", "The answer leaves it out.")


@dataclass(frozen=True, eq=False)
class _File:
    job: JobFile

    @cached_property
    def lines(self) -> list[str]:
        """Of the target."""
        return lines_of(self.job.existing.text if self.job.existing else "")

    @cached_property
    def header(self) -> list[int]:
        document = self.job.document
        parts = [part for part in document.parts if part.kind in ("import", "package")] if document else []
        return [number for part in parts if document for number in Lines(*document.lines_of(part)).numbers]


@dataclass(frozen=True, eq=False)
class Piece(Unit):
    file: _File
    lines: Lines | None = None
    """None for the whole file."""
    around: tuple[Part, ...] = ()
    """The types that hold it."""
    stands_alone: bool = True
    """An import or a loose line seldom makes sense without the code that uses it."""

    @property
    def text(self) -> str:
        return "\n".join(self.file.lines[self.lines.first - 1 : self.lines.last]) if self.lines else ""


class _Edit(BaseModel, defer_build=True):
    """A candidate's text is this, as JSON."""

    hunks: list[Hunk]
    account: tuple[str, ...]
    removed: tuple[str, ...]
    proofs: tuple[str, ...]
    left_out: int


@dataclass(frozen=True)
class Rewrite:
    terms: Terms

    def units(self, file: JobFile) -> Mapping[Piece, Verdict | None]:
        source, shared = file.source, _File(file)
        whole = Piece(source.path, "", shared)
        if file.target != source.path:
            is_needed = source.text.strip() and self.terms.matches(source.selected)
            return {whole: None if is_needed else NotNeeded()}
        check_provable(self._assignment([whole])[0])
        fits = budget.estimate_tokens(source.text) <= budget.answer_cap(self.terms.window) * _WHOLE_SHARE
        if fits and not source.selection and not (self.terms.matching and file.document):
            return {whole: None}
        pieces = [piece for piece in _pieces(shared) if self.terms.matches(piece.text)]
        # A match can lie in a comment, or run across definitions.
        return dict.fromkeys(pieces) or {whole: None if fits and not source.selection else NotNeeded()}

    def groups(self, units: Sequence[Piece], window: int, attempt: int) -> Iterator[Sequence[Piece]]:
        """A file's units often need one another. Alone, after a failure, a hard one spoils no other."""
        if attempt > (0 if all(unit.stands_alone for unit in units) else 1):
            yield from ([unit] for unit in units)
            return
        group: list[Piece] = []
        size = 0
        for unit in units:
            if (size := size + (cost := budget.estimate_tokens(unit.text))) > budget.answer_cap(window) * _GROUP_SHARE:
                yield from [group] * bool(group)
                group, size = [], cost
            group.append(unit)
        yield group

    def prompt(self, group: Sequence[Piece], window: int, earlier: Sequence[Outcome]) -> Prompt:
        """What all requests share comes first, where the host's cache serves it."""
        assignment, excerpt = self._assignment(group)
        file, terms, cap = group[0].file.job, self.terms, budget.answer_cap(window)
        task = f"Task: {terms.task}"
        closing = [task if len(task) <= _SHORT_TASK_CHARACTERS else "Do the task above."]
        if assignment.target:
            closing.append(f"{'Add to' if file.existing else 'Write'} {file.target}.")
        if assignment.brief.writes_tests and terms.workspace:
            closing.append(import_hint(file.source.path, file.target, terms.workspace.has))
        closing += [prompts.LIMITS[terms.only]] if terms.only else []
        closing += [prompts.ONLY_THE_PART] * bool(group[0].lines)
        if len(fence := prompts.fence_for(excerpt.text)) > 3:
            closing.append(prompts.LONG_FENCE.format(fence))
        closing += [NO_CHANGE] * (not assignment.target)
        context, shown = (
            [view_of(source.path, source.text, source.selection) for source in sources]
            for sources in (assignment.context, assignment.sources)
        )
        parts = [*context, terms.style and f"Style: {terms.style}", task, *shown, "\n".join(filter(None, closing))]
        question = Message("user", "\n\n".join(filter(None, parts)))
        prompt = Prompt((*assignment.brief.opening("files", terms.only), question), cap)
        if (tokens := budget.estimate_prompt(prompt.messages)) + cap > window:
            message = f"Its prompt is about {tokens:,} tokens, and with {cap:,} for the answer does not fit {window:,}."
            raise budget.too_large(message, "Select a part of the file.")
        # Only the model can say whether it meant to remove what it left out. Any other failure gets a fresh sample.
        asked_back = [each for each in earlier if cast(Finding, each.verdict).error == "lost"]
        return with_findings(prompt, asked_back, window)

    def read(self, group: Sequence[Piece], reply: Reply) -> Sequence[Verdict]:
        assignment, excerpt = self._assignment(group)
        file = group[0].file
        if reply.is_cut:
            return [_CUT] * len(group)
        if says_no_change(reply.text) and not assignment.target:
            return [NotNeeded()] * len(group)
        proposal = proposal_from(reply.text, assignment)
        is_discarded = not proposal.changes and bool(proposal.left_out or proposal.draft.kept)
        for problem in proposal.problems:
            # The rest of the file may define what an excerpt lacks.
            is_elsewhere = problem.kind == "unbound" and file.job.document and file.job.document.called(problem.detail)
            if problem.kind == "no_change" and is_discarded:
                return [Finding("discarded", f"{problem}.")] * len(group)
            if problem.kind != "no_change" and not (is_elsewhere and len(excerpt.numbers) < len(file.lines)):
                return [Finding(problem.kind, f"{problem}.")] * len(group)
        if stray := next((change.path for change in proposal.changes if change.path != file.job.target), None):
            return [Finding("unasked", f"The answer writes {stray}, not only {file.job.target}.")] * len(group)
        if (text := proposal.draft.files.get(file.job.target, excerpt.text)) is None:
            return [Finding("unasked", "The answer deletes the file.")] * len(group)
        own = _by_unit(group, excerpt.hunks(text) if proposal.changes else ())
        verdicts: list[Verdict] = []
        left_out = proposal.left_out
        for unit in group:
            if own[unit]:
                facts = {"account": proposal.account, "removed": proposal.removed, "proofs": proposal.proofs}
                verdicts.append(Candidate(_Edit(hunks=own[unit], left_out=left_out, **facts).model_dump_json()))
                left_out = 0
            else:
                is_there = len(group) == 1 or all(line.strip() in reply.text for line in unit.text.split("\n")[:2])
                verdicts.append(NotNeeded() if is_there else _ABSENT)
        return verdicts

    def assemble(self, file: JobFile, good: Sequence[tuple[Piece, Candidate]]) -> Assembled:
        lines = good[0][0].file.lines
        edits = {unit: _Edit.model_validate_json(candidate.text) for unit, candidate in good}
        kept: list[Piece] = []
        refused: dict[Unit, Finding] = {}

        def text_with(units: Sequence[Piece]) -> str | None:
            return applied(lines, (hunk for unit in units for hunk in edits[unit].hunks))

        def admit(units: Sequence[Piece]) -> None:
            if not (units[0].lines and (finding := self._fault_in(file, text_with([*kept, *units])))):
                kept.extend(units)
            elif len(units) == 1:
                refused[units[0]] = finding
            else:
                admit(units[: len(units) // 2])
                admit(units[len(units) // 2 :])

        admit(list(edits))
        taken = [edits[unit] for unit in kept]
        return Assembled(
            text_with(kept) or "",
            refused,
            tuple(dict.fromkeys(line for edit in taken for line in edit.account)),
            tuple(dict.fromkeys(name for edit in taken for name in edit.removed)),
            tuple(proof for edit in taken[:1] for proof in edit.proofs if all(proof in each.proofs for each in taken)),
            sum(edit.left_out for edit in taken),
        )

    def _fault_in(self, file: JobFile, text: str | None) -> Finding | None:
        """Each answer was judged alone, and maybe against an excerpt."""
        path, old = file.source.path, file.source.text
        if text is None:
            return Finding("conflict", "It changes a line that another unit changes otherwise.")
        if fault := new_syntax_error(path, old, text):
            return Finding("syntax", f"{Problem('syntax', path, fault.line, fault.message)}.")
        if document := document_of(path, text):
            on_disk = self.terms.workspace.has if self.terms.workspace else None
            for problem in name_problems(
                path, old, document, Files({path: text}, on_disk), Files({path: old}, on_disk)
            ):
                return Finding(problem.kind, f"{problem}.")
        return None

    def _assignment(self, group: Sequence[Piece]) -> tuple[Assignment, Excerpt]:
        file, terms = group[0].file, self.terms
        source, target, workspace = file.job.source, file.job.target, terms.workspace
        excerpt = Excerpt(file.lines, range(1, len(file.lines) + 1))
        if selection := [unit.lines for unit in group if unit.lines]:
            if len(file.lines) > _LONG_FILE_LINES:
                around = {part for unit in group for part in unit.around}
                frame = frame_of(file.job.document, around) if file.job.document else ()
                numbers = [*file.header, *frame, *(number for lines in selection for number in lines.numbers)]
                excerpt = Excerpt(file.lines, with_blank_lines(file.lines, numbers))
                # An excerpt is not what the disk holds.
                source, workspace = replace(source, exact=excerpt.text), None
            source = replace(source, selection=joined(map(excerpt.within, selection)))
        is_edit = target == source.path
        tool = "local_code" if is_edit or not is_test_file(target) else "local_generate_tests"
        return Assignment(
            terms.task,
            (source, *file.job.sources[1:]),
            tool=tool,
            context=tuple(each for each in terms.context if each.path not in (source.path, target)),
            target=None if is_edit else target,
            only=cast(Only | None, terms.only),
            style=terms.style,
            workspace=workspace,
        ), excerpt


def _pieces(file: _File) -> Iterator[Piece]:
    """The file's smallest parts, or its paragraphs, as far as they are selected."""
    source, document = file.job.source, file.job.document
    if document and document.parts:
        spans = _leaves(document, document.parts, ())
    else:
        runs = itertools.groupby(enumerate(file.lines, 1), lambda line: bool(line[1].strip()))
        paragraphs = ([number for number, _ in run] for has_text, run in runs if has_text)
        cut = (each[at : at + _SHARED_LINES] for each in paragraphs for at in range(0, len(each), _SHARED_LINES))
        spans = ((None, Lines(each[0], each[-1]), ()) for each in cut)
    taken: set[str] = set()
    found = [(part, lines, around) for part, lines, around in spans]
    for chosen in source.selection or [Lines(1, len(file.lines))]:
        inside = [each for each in found if chosen.first <= each[1].first and each[1].last <= chosen.last]
        cuts = (
            [each for each in found if each not in inside and {*each[1]} & {*chosen.numbers}]
            if source.selection
            else []
        )
        if cuts or not inside or (source.selection and any(each[2] for each in inside)):
            holders = [each for each in found if each[1].first <= chosen.last and chosen.first <= each[1].last]
            # Lines that are not whole definitions stay together, in a definition that parses.
            inside = [
                (inside[0][0] if len(inside) == 1 and not cuts else None, chosen, holders[0][2] if holders else ())
            ]
        for part, lines, around in inside:
            name = part.name if part and part.name and part.name not in taken else "lines {}-{}".format(*lines)
            taken.add(name)
            yield Piece(source.path, name, file, lines, around, bool(part and part.kind in ("function", "type")))


def _leaves(
    document: Document, parts: Sequence[Part], around: tuple[Part, ...]
) -> Iterator[tuple[Part | None, Lines, tuple[Part, ...]]]:
    last = 0
    for part in parts:
        lines = Lines(*document.lines_of(part))
        if part.kind == "type" and any(member.kind == "function" for member in part.members):
            inner = list(_leaves(document, part.members, (*around, part)))
            if lines.first < inner[0][1].first:
                yield None, Lines(lines.first, inner[0][1].first - 1), (*around, part)
                yield from inner
                continue
        if lines.last > last:
            yield part, Lines(max(lines.first, last + 1), lines.last), around
        last = lines.last


def _by_unit(group: Sequence[Piece], hunks: Iterable[Hunk]) -> dict[Piece, list[Hunk]]:
    """What lies in no unit, such as an import, goes with each unit that changes."""
    own: dict[Piece, list[Hunk]] = {unit: [] for unit in group}
    shared: list[Hunk] = []
    for hunk in hunks:
        holders = (
            unit for unit in group if unit.lines and unit.lines.first - 1 <= hunk.start <= hunk.end <= unit.lines.last
        )
        (own[holder] if (holder := next(holders, None)) else shared).append(hunk)
    for unit in [unit for unit in group if own[unit]] or group[:1]:
        own[unit] += shared
    return own
