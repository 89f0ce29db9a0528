"""A proposal as the agent reads it: what is wrong first, then the account, the diff, and the command."""

from collections.abc import Sequence

from local_coding_slm.calls.inputs import plain
from local_coding_slm.calls.requests import Answer
from local_coding_slm.config.settings import Folders
from local_coding_slm.edits.parsing.edits import has_edits
from local_coding_slm.edits.parsing.fences import split_blocks
from local_coding_slm.edits.parsing.hunks import is_diff
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.edits.prompts import fenced
from local_coding_slm.edits.proposal import Proposal
from local_coding_slm.languages.syntax import new_syntax_error
from local_coding_slm.languages.table import language_of_fence
from local_coding_slm.patches.building import file_diffs
from local_coding_slm.patches.commands import patch_command
from local_coding_slm.patches.diffs import unified_diff
from local_coding_slm.patches.patch import Patch
from local_coding_slm.patches.problems import Problem

_MOST_PROBLEMS = 12


def patch_reply(patch: Patch, proposal: Proposal, folders: Folders) -> Answer:
    problems, files = _sentences(proposal.problems), [f"- {diff}" for diff in file_diffs(patch.changes)]
    if patch.held:
        lines = [f"Held: patch {patch.id} does not parse, and is not offered for applying.", *problems]
        ending = [f'To have it mended, call again with "revise": "{patch.id}".']
    else:
        lines = ["Check before applying:", *problems] if problems else []
        ending = ["To apply it, run:", patch_command(folders, "apply", patch.id)]
    lines += [*proposal.account, *proposal.proofs, *_remarks(proposal), "Saved, not yet applied:", *files]
    syntax = [problem for problem in proposal.problems if problem.kind == "syntax"]
    text = "\n".join([*lines, fenced(plain(patch.diff), "diff"), *ending])
    return Answer(text, (f"Patch id: {patch.id}", *_sentences(syntax)))


def answer_reply(proposal: Proposal, *, saving: bool, is_limited: bool) -> Answer:
    """When no patch is saved: the model's own text, unless only a diff can show what would change."""
    if not proposal.changes:
        lead = "No patch was saved" if saving else "The answer cannot be applied as it is"
        return Answer(proposal.answer, (f"{lead}: {proposal.problems[0]}.", *_syntax_of_blocks(proposal)))
    notes = _sentences(proposal.problems)
    notes += [f"No longer defined: {', '.join(proposal.removed)}."] * bool(proposal.removed)
    if is_limited or proposal.draft.edited:
        diff = unified_diff([each.lines for each in file_diffs(proposal.changes)])
        return Answer(fenced(plain(diff), "diff"), (*notes, *proposal.proofs[:is_limited], *_remarks(proposal)))
    parts = [
        f"The answer holds only a part of {path}; do not write it over the file."
        for path in sorted(proposal.draft.partial)
    ]
    return Answer(proposal.answer, (*notes, *parts))


def _sentences(problems: Sequence[Problem]) -> list[str]:
    more = len(problems) - _MOST_PROBLEMS
    return [f"{problem}." for problem in problems[:_MOST_PROBLEMS]] + [f"There are {more} more problems."] * (more > 0)


def _remarks(proposal: Proposal) -> list[str]:
    left_out = [f"Other changes by the model that were left out: {proposal.left_out}."] if proposal.left_out else []
    return [*proposal.draft.kept, *left_out]


def _syntax_of_blocks(proposal: Proposal) -> list[str]:
    """For an answer whose files cannot be told apart, by each block's language."""
    try:
        blocks = split_blocks(proposal.answer, ())[0] if proposal.problems[0].kind == "unreadable" else []
    except Unusable:
        return []
    notes = []
    for number, block in enumerate(blocks, 1):
        language = language_of_fence(block.language)
        if language and not (has_edits(block.lines) or is_diff(block.lines) or language.name == "shell"):
            fault = new_syntax_error(f"block.{language.endings.split()[0]}", "", "\n".join([*block.lines, ""]))
            notes += [f"Syntax error in code block {number}: {fault.message} (line {fault.line})."] if fault else []
    return notes
