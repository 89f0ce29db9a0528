"""A draft under the caller's limits, and what may then be said of it."""

from collections.abc import Mapping
from dataclasses import replace

from local_coding_slm.edits.assignment import Assignment, Only
from local_coding_slm.edits.draft import Draft
from local_coding_slm.edits.limits.annotations import only_annotations
from local_coding_slm.edits.limits.comments import only_comments
from local_coding_slm.edits.limits.limited import Limited
from local_coding_slm.edits.limits.lines import only_additions, only_in_selection
from local_coding_slm.edits.question import Selections
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.languages.annotations import ANNOTATED
from local_coding_slm.languages.document import document_of, parsed

PROOFS: dict[Only, str] = {
    "comments": "Only comments and docstrings changed: the code is the same, byte for byte.",
    "annotations": "Only type annotations changed, with the imports that they need.",
    "additions": "Lines were only added: none is changed or removed.",
}


def check_provable(assignment: Assignment) -> None:
    if (only := assignment.only) in (None, "additions"):
        return
    writable = [source for source in assignment.sources if assignment.may_change(source.path)]
    if not any(_can_prove(only, source.path, source.text) for source in writable):
        which = "Python or TypeScript" if only == "annotations" else "a programming language that the server parses"
        names = ", ".join(source.path for source in writable) or "a new file"
        message = f"`only: {only}` cannot be proved for {names}: it needs a file in {which}."
        raise SlmError(Code.INVALID_INPUT, message, "Pass such a file, or leave `only` out.")


def limited(draft: Draft, assignment: Assignment, texts: Mapping[str, str], selections: Selections) -> Draft:
    files: dict[str, str | None] = {}
    left_out = 0
    for path, text in draft.files.items():
        old = texts.get(path)
        if text is None or old is None:
            whole_files = assignment.only is None or (
                assignment.only == "additions" and text and path not in draft.renamed
            )
            files |= {path: text} if whole_files else {}
            left_out += not whole_files
            continue
        steps = []
        if assignment.only:
            steps.append(_under(assignment.only, path, old, text, assignment))
        if path in selections:
            steps.append(only_in_selection(path, old, steps[-1].text if steps else text, selections[path]))
        if assignment.only and len(steps) > 1 and steps[0].text != steps[1].text:
            # The proof has to hold for the text that is saved.
            steps.append(_under(assignment.only, path, old, steps[1].text, assignment))
        files[path] = steps[-1].text if steps else text
        left_out += sum(step.left_out for step in steps)
    return replace(draft, files=files, renamed={} if assignment.only else draft.renamed, left_out=left_out)


def _can_prove(only: Only, path: str, text: str) -> bool:
    document = document_of(path, text)
    return document is not None and (only == "comments" or document.language in ANNOTATED)


def _under(only: Only, path: str, old: str, new: str, assignment: Assignment) -> Limited:
    if only == "additions":
        return only_additions(old, new)
    if not _can_prove(only, path, old) or (before := document_of(path, old)) is None:
        return Limited(old, int(old != new))
    after = parsed(before.language, new)
    if only == "comments":
        return only_comments(path, before, after, may_remove=assignment.allow_removals)
    return only_annotations(path, before, after, assignment.workspace)
