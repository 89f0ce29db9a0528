"""Continuing from a saved patch: its files as it would leave them, against the same base."""

from collections.abc import Collection
from dataclasses import replace
from itertools import starmap

from local_coding_slm.calls.budget import too_large
from local_coding_slm.calls.inputs import Source, plain, source_at
from local_coding_slm.edits.assignment import Assignment, Earlier, Only
from local_coding_slm.edits.draft import Draft
from local_coding_slm.edits.proposal import Proposal
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.secrets import check_file
from local_coding_slm.patches.patch import Change, Patch
from local_coding_slm.patches.targets import check_change
from local_coding_slm.workspace.root import Workspace
from local_coding_slm.workspace.selectors import Lines

_ONLY: dict[str | None, Only] = {"comments": "comments", "annotations": "annotations", "additions": "additions"}


def continued(
    assignment: Assignment, patch: Patch, workspace: Workspace, named: Collection[str], most_files: int
) -> tuple[Assignment, list[Change]]:
    """Of a large patch only the `named` files are revised; the others come back, to be carried over unchanged."""
    if patch.workspace != workspace.root:
        raise SlmError(Code.INVALID_INPUT, f"Patch {patch.id} was made for another workspace.", "Revise it from there.")
    for change in patch.changes:
        try:
            check_change(workspace, change)
        except SlmError as error:
            advice = "Undo it first if it is applied, or ask for the change without `revise`."
            raise SlmError(error.code, f"Patch {patch.id} cannot be revised: {error.message}", advice) from None
    if assignment.only not in (None, patch.only):
        # Its proof would be said of the whole patch, of which the earlier part was made without that limit.
        message = f"Patch {patch.id} was not made under `only: {assignment.only}`, so a revision cannot prove that."
        raise SlmError(Code.INVALID_INPUT, message, "Leave `only` out, or apply the patch and make a new call.")
    sources = {source.path: source for source in assignment.sources}
    chosen = [change for change in patch.changes if {change.path, *change.sources[:1]} & {*sources, *named}]
    revised = chosen if chosen and len(patch.changes) > most_files else list(patch.changes)
    if len(revised) > most_files:
        message = f"Patch {patch.id} has {len(revised)} files, and one call revises {most_files} at most."
        raise too_large(message, "Name in `files` the ones to revise. The others are carried over.")
    wanted = [change.path for change in revised if change.before]
    wanted += [path for change in revised for path in change.sources][: most_files - len(revised)]
    for path in wanted:
        sources.setdefault(path, _guarded(source_at(workspace, path)))
    for change in revised:
        check_file(change.path, plain(change.after or ""))
        if change.selection and not sources[change.path].selection:
            sources[change.path] = replace(sources[change.path], selection=tuple(starmap(Lines, change.selection)))
    draft = Draft(
        {change.path: change.after and plain(change.after) for change in revised},
        {change.path: change.renamed_from for change in revised if change.renamed_from},
    )
    earlier = Earlier(patch.task, draft, frozenset(name.partition("::")[2] for name in patch.removed))
    only, style = assignment.only or _ONLY.get(patch.only), assignment.style or patch.style
    revision = replace(assignment, sources=tuple(sources.values()), earlier=earlier, only=only, style=style)
    return revision, [change for change in patch.changes if change not in revised]


def with_carried(proposal: Proposal, parent: Patch, carried: list[Change]) -> Proposal:
    """With the files that were not revised, and what the parent says of them. A proof must hold for both."""
    if not carried:
        return proposal
    paths = {change.path for change in carried}
    return replace(
        proposal,
        changes=tuple(sorted([*proposal.changes, *carried], key=lambda change: change.path)),
        problems=(*proposal.problems, *(problem for problem in parent.problems if problem.path in paths)),
        account=(*proposal.account, *(line for line in parent.account if line.partition(": ")[0] in paths)),
        removed=(*proposal.removed, *(name for name in parent.removed if name.partition("::")[0] in paths)),
        proofs=tuple(proof for proof in proposal.proofs if proof in parent.proofs),
    )


def _guarded(source: Source) -> Source:
    check_file(source.path, source.text)
    return source
