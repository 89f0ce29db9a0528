"""What the server makes of an answer, without a server."""

from local_coding_slm.calls.inputs import Source
from local_coding_slm.edits.answers import proposal_from
from local_coding_slm.edits.assignment import Assignment
from local_coding_slm.edits.draft import Draft
from local_coding_slm.edits.removals import with_reply
from local_coding_slm.workspace.selectors import joined, select


class Refused(Exception):
    pass


def block(path, text):
    return f"{path}\n````\n{text.removesuffix(chr(10))}\n````\n"


def propose(answer, files, task, selectors=None, reply="NO", **terms):
    """`reply` is what the model says if it is asked whether what it left out is to go."""
    sources = tuple(Source(path, text, inline=False) for path, text in files.items())
    selections = {path: joined(select(path, files[path], text)) for path, text in (selectors or {}).items()}
    assignment = Assignment(task, sources, **terms)
    proposal = proposal_from(answer, assignment, Draft(), selections)
    if doubts := proposal.draft.doubts:
        return proposal_from(with_reply(answer, doubts, reply), assignment, Draft(), selections)
    return proposal


def read_files(answer, files, task, **terms):
    """The new text of each file that changes."""
    proposal = propose(answer, files, task, **terms)
    if not proposal.changes:
        raise Refused(str(proposal.problems[0]))
    return {change.path: change.after for change in proposal.changes}
