"""Any other change: to the definitions that are selected or match, or else to the file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

from pydantic import BaseModel

from local_coding_slm.backends.base import Message
from local_coding_slm.calls import budget
from local_coding_slm.edits import prompts
from local_coding_slm.edits.answers import proposal_from
from local_coding_slm.edits.assignment import Assignment, Only
from local_coding_slm.edits.judging.names import Files, name_problems
from local_coding_slm.edits.limits.limiting import check_provable
from local_coding_slm.edits.proposal import Proposal
from local_coding_slm.edits.removals import REPLY_TOKENS, question_about, with_reply
from local_coding_slm.edits.views import view_of
from local_coding_slm.jobs.files import NO_CHANGE, Assembled, JobFile, Terms, says_no_change
from local_coding_slm.jobs.job import Candidate, Finding, NotNeeded, Outcome, Prompt, Reply, Unclear, Unit, Verdict
from local_coding_slm.jobs.kinds.excerpt import Excerpt, Hunk, applied, frame_of, lines_of, with_blank_lines
from local_coding_slm.jobs.kinds.pieces import EditedFile, Piece, pieces_of
from local_coding_slm.languages.document import document_of
from local_coding_slm.languages.import_hint import import_hint
from local_coding_slm.languages.syntax import new_syntax_error
from local_coding_slm.languages.table import is_test_file
from local_coding_slm.patches.problems import Problem
from local_coding_slm.workspace.selectors import joined

# Of an answer's limit. A rewrite needs room for the change too, and the estimate can be low.
_WHOLE_SHARE, _GROUP_SHARE = 0.75, 0.55
_SHORT_TASK_CHARACTERS = 400
_CUT = Finding("output_limit", "The answer was cut off by its limit.")
_ABSENT = Finding("left_out", "The answer leaves it out.")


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
        source, shared = file.source, EditedFile(file)
        whole = Piece(source.path, "", shared)
        if file.target != source.path:
            is_needed = (
                source.text.strip()
                and self.terms.matches(source.selected)
                and not (self.terms.missing and file.existing)
            )
            return {whole: None if is_needed else NotNeeded()}
        check_provable(self._assignment([whole])[0])
        fits = budget.estimate_tokens(source.text) <= budget.answer_cap(self.terms.window) * _WHOLE_SHARE
        if fits and not source.selection and not (self.terms.matching and file.document):
            return {whole: None}
        pieces = [piece for piece in pieces_of(shared) if self.terms.matches(piece.text)]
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
        if _is_excerpted(group):
            shown = [prompts.shown_file(file.target, excerpt.text), group[0].file.about(group)]
        parts = [*context, terms.style and f"Style: {terms.style}", task, *shown, "\n".join(filter(None, closing))]
        question = Message("user", "\n\n".join(filter(None, parts)))
        prompt = Prompt((*assignment.brief.opening("files", terms.only), question), cap)
        if (tokens := budget.estimate_prompt(prompt.messages)) + cap > window:
            message = f"Its prompt is about {tokens:,} tokens, and with {cap:,} for the answer does not fit {window:,}."
            raise budget.too_large(message, "Select a part of the file.")
        return prompt

    def read(self, group: Sequence[Piece], reply: Reply) -> Sequence[Verdict]:
        file = group[0].file
        if reply.is_cut:
            return [_CUT] * len(group)
        if says_no_change(reply.text) and file.job.target == group[0].path:
            return [NotNeeded()] * len(group)
        proposal, excerpt = self._proposal(group, reply)
        for problem in proposal.problems:
            if problem.kind != "no_change":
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
        edited = good[0][0].file
        edits = {unit: _Edit.model_validate_json(candidate.text) for unit, candidate in good}
        kept: list[Piece] = []
        refused: dict[Unit, Finding] = {}

        def text_with(units: Sequence[Piece]) -> str | None:
            return applied(
                edited.lines, (hunk for unit in units for hunk in edits[unit].hunks), max([0, *edited.header])
            )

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

    def _proposal(self, group: Sequence[Piece], reply: Reply) -> tuple[Proposal, Excerpt]:
        file = group[0].file
        assignment, excerpt = self._assignment(group)
        proposal = proposal_from(reply.text, assignment)
        if _is_excerpted(group) and _needs_the_rest(file, excerpt, proposal):
            assignment, excerpt = self._assignment(group, whole=True)
            proposal = proposal_from(reply.text, assignment)
        if doubts := proposal.draft.doubts:
            if reply.clarification is None:
                raise Unclear(question_about(doubts), REPLY_TOKENS)
            proposal = proposal_from(with_reply(reply.text, doubts, reply.clarification), assignment)
        return proposal, excerpt

    def _fault_in(self, file: JobFile, text: str | None) -> Finding | None:
        """Each answer was judged alone, and maybe against an excerpt."""
        path, old = file.source.path, file.source.text
        if text is None:
            return Finding("conflict", "It changes a line that another unit changes otherwise.")
        if fault := new_syntax_error(path, old, text):
            return Finding("syntax", f"{Problem('syntax', path, fault.line, fault.message)}.")
        if document := document_of(path, text):
            before, after = (
                Counter(p.name + p.parameters for p in each.definitions)
                for each in (file.document or document, document)
            )
            if twice := next((name for name, count in after.items() if count > max(1, before[name])), None):
                return Finding("twice", f"{Problem('twice', path, detail=twice)}.")
            on_disk = self.terms.workspace.has if self.terms.workspace else None
            for problem in name_problems(
                path, old, document, Files({path: text}, on_disk), Files({path: old}, on_disk)
            ):
                return Finding(problem.kind, f"{problem}.")
        return None

    def _assignment(self, group: Sequence[Piece], *, whole: bool = False) -> tuple[Assignment, Excerpt]:
        file, terms = group[0].file, self.terms
        source, target, workspace = file.job.source, file.job.target, terms.workspace
        excerpt = Excerpt(file.lines, range(1, len(file.lines) + 1))
        if selection := [unit.lines for unit in group if unit.lines]:
            if not whole and _is_excerpted(group):
                around = {part for unit in group for part in unit.around or ()}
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


def _is_excerpted(group: Sequence[Piece]) -> bool:
    return all(unit.lines and unit.around is not None for unit in group)


def _needs_the_rest(file: EditedFile, excerpt: Excerpt, proposal: Proposal) -> bool:
    """Whether a name may go, and whether one is defined, only the whole file can tell."""
    text = proposal.draft.files.get(file.job.target) or excerpt.text
    changes_imports = not {file.lines[number - 1] for number in file.header} <= set(lines_of(text))
    names_are_at_issue = any(problem.kind in ("unbound", "import") for problem in proposal.problems)
    return bool(changes_imports or names_are_at_issue or proposal.removed or proposal.draft.doubts)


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
