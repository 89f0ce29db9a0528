"""From an answer to a proposal: read, place, limit, judge."""

from collections.abc import Mapping
from dataclasses import replace

from local_coding_slm.edits.assignment import Assignment
from local_coding_slm.edits.draft import Draft
from local_coding_slm.edits.judging.verdict import judge
from local_coding_slm.edits.limits.limiting import limited
from local_coding_slm.edits.limits.lines import moved_with
from local_coding_slm.edits.parsing.reading import read_answer
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.edits.proposal import Proposal
from local_coding_slm.edits.question import Selections
from local_coding_slm.edits.rework import added_definitions, without_broken_changes
from local_coding_slm.workspace.selectors import joined


def proposal_from(
    answer: str, assignment: Assignment, start: Draft | None = None, selections: Selections | None = None
) -> Proposal:
    """What the answer makes of the files as `start` left them. By default, the sources with their own selections."""
    start = start or assignment.first_draft
    if selections is None:
        selections = selections_of(assignment)
    proposal = _read(answer, assignment, start, selections)
    # Where a draft does not parse, its definitions run together, and a correct one cannot be put in its place.
    sound = without_broken_changes(start, assignment.texts)
    if not (broken := [path for path, text in start.files.items() if sound.files[path] != text]):
        return proposal
    shifted = moved(selections, start.over(assignment.texts), sound.over(assignment.texts))
    other = _read(answer, assignment, sound, shifted)
    mends_each = all(other.draft.files[path] != sound.files[path] for path in broken)
    return other if mends_each and other.badness <= proposal.badness else proposal


def better(first: Proposal, answer: str, assignment: Assignment, selections: Selections) -> Proposal:
    """Of a proposal and its repair, which is either the whole answer again, or only what mends the first one."""
    start = assignment.first_draft
    candidates = [proposal_from(answer, assignment, start, selections)]
    if first.changes:
        shifted = moved(selections, start.over(assignment.texts), first.draft.over(assignment.texts))
        mended = proposal_from(answer, assignment, first.draft, shifted)
        again = candidates[0].draft.files.keys() >= first.draft.files.keys()
        is_whole = again and not candidates[0].draft.partial
        # Alone, a mend that touches fewer files would drop the rest of the work.
        candidates = [*candidates, mended] if is_whole else [mended, *candidates * again]
    return min([first, *candidates], key=lambda proposal: proposal.badness)


def selections_of(assignment: Assignment) -> Selections:
    """The sources' own. In a revision they are where the draft has moved them, with the definitions that it adds."""
    selections = {source.path: source.selection for source in assignment.sources if source.selection}
    if not assignment.earlier:
        return selections
    base, texts = assignment.texts, assignment.first_draft.over(assignment.texts)
    shifted = moved(selections, base, texts).items()
    return {path: joined([*lines, *added_definitions(path, base[path], texts[path])]) for path, lines in shifted}


def _read(answer: str, assignment: Assignment, start: Draft, selections: Selections) -> Proposal:
    texts = start.over(assignment.texts)
    try:
        step = limited(read_answer(answer, assignment, texts, selections), assignment, texts, selections)
        return replace(judge(assignment, start, step), answer=answer)
    except Unusable as reason:
        return Proposal(answer, problems=(reason.problem,), draft=start)


def moved(selections: Selections, old: Mapping[str, str], new: Mapping[str, str]) -> Selections:
    return {path: moved_with(lines, old[path], new[path]) for path, lines in selections.items() if path in new}
