"""The request for an assignment: what is shown of each file, and the form of answer that is quickest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from local_coding_slm.backends.base import Message
from local_coding_slm.calls import budget
from local_coding_slm.edits import prompts
from local_coding_slm.edits.assignment import Assignment
from local_coding_slm.edits.limits.lines import moved_with
from local_coding_slm.edits.parsing.paths import paths_in
from local_coding_slm.edits.rework import reworked_lines
from local_coding_slm.edits.selection import (
    is_whole_definitions,
    named_definitions,
)
from local_coding_slm.edits.views import view_of
from local_coding_slm.errors import SlmError
from local_coding_slm.languages.document import document_of
from local_coding_slm.languages.import_hint import import_hint
from local_coding_slm.languages.table import PYTHON, is_test_file, language_of
from local_coding_slm.workspace.selectors import Lines, how_to_select, joined, outline_in_words

Selections = Mapping[str, Sequence[Lines]]

# A rewrite needs room for the change too, and the estimate can be low.
_REWRITE_SHARE = 0.75
_WORTH_SPLICING_TOKENS = 400
_MOST_HINTS = 3


@dataclass(frozen=True)
class Question:
    messages: tuple[Message, ...]
    max_tokens: int
    selections: Selections
    form: prompts.Form


def question_for(assignment: Assignment, texts: Mapping[str, str], selections: Selections, window: int) -> Question:
    """Raises if it does not fit the window, even with long files cut down to the definitions that the task names."""
    max_tokens = assignment.max_tokens or budget.answer_cap(window)
    longest_first = sorted((path for path in texts if path not in selections), key=lambda path: -len(texts[path]))
    needed = 0
    for with_users, path in product((True, False), [None, *longest_first]):
        if path is not None:
            if not (meant := _meant(assignment, path, texts[path], with_users)):
                continue
            selections = {**selections, path: meant}
        question = _question(assignment, texts, selections, max_tokens)
        if (needed := budget.estimate_prompt(question.messages)) + max_tokens <= window:
            return question
    whole = next((path for path in longest_first if path not in selections), None)
    raise _too_large(needed, max_tokens, window, whole, texts)


def _meant(assignment: Assignment, path: str, text: str, with_users: bool) -> Sequence[Lines]:
    base = assignment.texts.get(assignment.first_draft.renamed.get(path, path), text)
    document = document_of(path, base)
    named = named_definitions(document, assignment.mandate, with_users=with_users) if document else ()
    # Feedback seldom names a definition again: it is about what the patch changed.
    return named if base == text else joined([*moved_with(named, base, text), *reworked_lines(path, base, text)])


def _question(assignment: Assignment, texts: Mapping[str, str], selections: Selections, max_tokens: int) -> Question:
    views = {path: view_of(path, text, selections.get(path, ())) for path, text in texts.items()}
    writable = {path: views[path] for path in texts if assignment.may_change(path)}
    form = _form(assignment, writable, texts, selections, max_tokens) if assignment.brief.writes_files else "files"
    named = (("Language", assignment.language), ("Style", assignment.style), ("Task", assignment.wording))
    terms = [f"{name}: {value}" for name, value in named if value]
    context = [view_of(source.path, source.text, source.selection) for source in assignment.context]
    # The task comes last, where a small model heeds it best and a repeated file stays in the host's cache.
    parts = [*context, *views.values(), *terms]
    opening = assignment.brief.opening(form, assignment.only)
    parts[-1] = "\n".join([parts[-1], *_closing_lines(assignment, form, writable, texts, selections)])
    return Question((*opening, Message("user", "\n\n".join(parts))), max_tokens, selections, form)


def _form(
    assignment: Assignment, views: Mapping[str, str], texts: Mapping[str, str], selections: Selections, max_tokens: int
) -> prompts.Form:
    mandate = assignment.mandate
    tokens = sum(map(budget.estimate_tokens, views.values()))
    fits = tokens <= max_tokens * _REWRITE_SHARE
    # A reply that is not saved goes to the agent as it is, and a whole file is of more use there.
    is_short = sum(budget.estimate_tokens(texts[path]) for path in views) < _WORTH_SPLICING_TOKENS if fits else False
    if fits and (is_short or not assignment.workspace or views.keys() <= selections.keys()):
        return "files"
    documents = {path: document_of(path, texts[path]) for path in views}
    functions = [
        (document, part)
        for document in filter(None, documents.values())
        for part in document.definitions
        if part.kind == "function"
    ]
    named = [document.source(part) for document, part in functions if mandate.names(part)]
    by_lines = any(
        doc and path in selections and not is_whole_definitions(doc, selections[path])
        for path, doc in documents.items()
    )
    too_long = sum(map(budget.estimate_tokens, named)) > max_tokens * _REWRITE_SHARE
    if len(functions) < 2 or by_lines or too_long or not all(documents.values()):
        return "files" if fits else "edits"
    touches_everything = not named and assignment.only in ("comments", "annotations")
    return "files" if fits and touches_everything else "definitions"


def _closing_lines(
    assignment: Assignment,
    form: prompts.Form,
    views: Mapping[str, str],
    texts: Mapping[str, str],
    selections: Selections,
) -> list[str]:
    lines = []
    if assignment.target:
        lines.append(f"{'Add to' if assignment.target in texts else 'Write'} {assignment.target}.")
    if assignment.brief.writes_tests:
        lines += _import_hints(assignment, texts)
    if assignment.only:
        lines.append(prompts.LIMITS[assignment.only])
    if form == "definitions":
        lines.append(prompts.ONLY_DEFINITIONS)
    elif form == "files" and assignment.brief.writes_files and views.keys() & selections.keys():
        lines.append(prompts.ONLY_THE_PART)
    if assignment.brief.writes_files and len(fence := prompts.fence_for("\n".join(texts[path] for path in views))) > 3:
        lines.append(prompts.LONG_FENCE.format(fence))
    return lines


def _import_hints(assignment: Assignment, texts: Mapping[str, str]) -> list[str]:
    tests = [path for path in (assignment.target, *paths_in(assignment.task), *texts) if path and is_test_file(path)]
    tested = [source.path for source in assignment.sources if not is_test_file(source.path) and not source.inline]
    # Only Python's imports are the same from wherever the test will be.
    tested = [path for path in tested if tests or language_of(path) is PYTHON][:_MOST_HINTS]
    exists = assignment.workspace.has if assignment.workspace else texts.__contains__
    hints = [import_hint(path, tests[0] if tests else "", exists) for path in tested]
    # Without a workspace, the package around a file is not known.
    return [
        hint for path, hint in zip(tested, hints, strict=True) if hint and (assignment.workspace or "/" not in path)
    ]


def _too_large(needed: int, max_tokens: int, window: int, longest: str | None, texts: Mapping[str, str]) -> SlmError:
    message = (
        f"The prompt is about {needed:,} tokens, and with {max_tokens:,} for the answer "
        f"it does not fit the window of {window:,}."
    )
    advice = "Send fewer or smaller files, or lower max_tokens. local_task can summarize long input."
    if longest is None:
        return budget.too_large(message, advice)
    document = document_of(longest, texts[longest])
    if document and document.definitions:
        message += f" The lines of {longest}: {outline_in_words(document)}."
    return budget.too_large(message, f"{how_to_select(longest)} {advice}")
