"""What the server makes of an answer, without a server."""

from local_coding_slm.calls.inputs import Source
from local_coding_slm.edits.answers import proposal_from
from local_coding_slm.edits.assignment import Assignment
from local_coding_slm.edits.draft import Draft
from local_coding_slm.workspace.selectors import joined, select


class Refused(Exception):
    pass


def block(path, text):
    return f"{path}\n````\n{text.removesuffix(chr(10))}\n````\n"


def propose(answer, files, task, selectors=None, **terms):
    sources = tuple(Source(path, text, inline=False) for path, text in files.items())
    selections = {path: joined(select(path, files[path], text)) for path, text in (selectors or {}).items()}
    return proposal_from(answer, Assignment(task, sources, **terms), Draft(), selections)


def read_files(answer, files, task, **terms):
    """The new text of each file that changes."""
    proposal = propose(answer, files, task, **terms)
    if not proposal.changes:
        raise Refused(str(proposal.problems[0]))
    return {change.path: change.after for change in proposal.changes}
