"""From a draft to a proposal. Whatever form the answer had, this is the one check that it cannot go around."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import PurePosixPath

from local_coding_slm.calls.inputs import Source, plain, source_at
from local_coding_slm.edits.assignment import Assignment
from local_coding_slm.edits.draft import Draft
from local_coding_slm.edits.judging.comparison import Comparison
from local_coding_slm.edits.judging.lines import dropped_runs, placeholder_in
from local_coding_slm.edits.judging.names import Files, name_problems, remaining_uses
from local_coding_slm.edits.judging.side_effects import SideEffects
from local_coding_slm.edits.limits.limiting import PROOFS
from local_coding_slm.edits.mandate import Mandate
from local_coding_slm.edits.parsing.paths import paths_in
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.edits.proposal import Proposal
from local_coding_slm.edits.splicing.neighbours import Neighbours
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.languages.document import Document, document_of, parsed
from local_coding_slm.languages.syntax import can_check_syntax, new_syntax_error
from local_coding_slm.languages.table import is_test_file, language_of
from local_coding_slm.patches.building import make_change
from local_coding_slm.patches.diffs import in_style_of
from local_coding_slm.patches.patch import Change
from local_coding_slm.patches.problems import Problem
from local_coding_slm.patches.targets import check_change, check_distinct
from local_coding_slm.workspace.root import Workspace

_PARSES = "It adds no syntax error."
_NOTHING_GOES = "No definition is removed."


def judge(assignment: Assignment, start: Draft, step: Draft) -> Proposal:
    """Raises Unusable for what rules a patch out. `step` is what the last answer did after `start`."""
    sources = {source.path: source for source in assignment.sources}
    base = assignment.texts
    draft, seen = start.then(step), start.over(base)
    for path, text in step.files.items():
        old = seen.get(step.renamed.get(path, path), "")
        if text and not assignment.only and (left_out := placeholder_in(path, old, text, assignment.mandate)):
            raise Unusable(left_out)
    files = {path: text for path, text in draft.files.items() if not _is_same(base.get(path), text)}
    if not files or (assignment.earlier and all(_is_same(seen.get(path), text) for path, text in step.files.items())):
        return Proposal("", problems=(_why_nothing_changes(step),), draft=draft)
    olds = {path: base.get(draft.renamed.get(path, path), "") for path in files}
    comparisons = _comparisons(assignment, files, olds, draft)
    broken = {problem.path: problem for problem in _syntax_errors(files, olds)}
    _check_nothing_is_lost(comparisons, broken)
    sound = [each for each in comparisons if each.path not in broken]
    problems = [*broken.values(), *_side_effects(assignment, sound), *_lines_gone(assignment, files, olds)]
    problems += [*_wrong_files(assignment, files, base), *_name_problems(assignment, base, files, sound, broken)]
    removed = [f"{draft.renamed.get(each.path, each.path)}::{part.name}" for each in sound for part in each.removed]
    proofs = [PROOFS[assignment.only]] if assignment.only else []
    if not broken and all(map(can_check_syntax, files)):
        proofs += [_PARSES, *[_NOTHING_GOES] * (not removed and len(comparisons) == len(files) and any(olds.values()))]
    return Proposal(
        "",
        _changes(assignment, files, draft.renamed, sources),
        tuple(problems),
        tuple(f"{each.path}: {each.account()}" for each in sound),
        tuple(dict.fromkeys(removed)),
        tuple(proofs),
        draft,
    )


def _why_nothing_changes(step: Draft) -> Problem:
    """An answer that was discarded says nothing of whether the file needs a change."""
    if not (step.left_out or step.kept or step.doubts):
        return Problem("no_change")
    why = f" that the limits allow (changes left out: {step.left_out})" if step.left_out else ""
    why += "".join(f". {remark}".removesuffix(".") for remark in step.kept)
    advice = ". It goes only if the task names it or allow_removals is set, and the answer says so" * bool(step.kept)
    return Problem("unreadable", detail=f"it changes nothing{why}{advice}")


def _is_same(old: str | None, new: str | None) -> bool:
    return old == new or (old is not None and new is not None and old.rstrip("\n") == new.rstrip("\n"))


def _comparisons(
    assignment: Assignment, files: Mapping[str, str | None], olds: Mapping[str, str], draft: Draft
) -> list[Comparison]:
    mandate, comparisons = replace(assignment.whole_mandate, outright=draft.outright), []
    written = [(path, text) for path, text in files.items() if text]
    for path, text in files.items():
        if path not in draft.renamed.values() and (old := document_of(path, olds[path])):
            names = frozenset(part.name for part in old.definitions)
            leave = replace(mandate, settled=names) if text is None else mandate
            neighbours = Neighbours(path, {**assignment.texts, **olds}, written, assignment.workspace)
            comparisons.append(Comparison(old, parsed(old.language, text or ""), leave, neighbours))
    return comparisons


def _side_effects(assignment: Assignment, comparisons: list[Comparison]) -> Iterator[Problem]:
    for each in comparisons:
        effects = SideEffects(each, assignment.whole_mandate)
        adds_tests = assignment.brief.writes_tests and not all(map(is_test_file, assignment.texts))
        found = [*effects.all(), *(effects.tests_changed() if adds_tests and not assignment.allow_removals else ())]
        if earlier := assignment.earlier:
            # Feedback that names a definition does not excuse a change that the revision leaves as it was.
            draft = earlier.draft.files.get(each.path) or ""
            before = SideEffects(each, Mandate(earlier.task)).changes()
            found += [problem for part, problem in before if each.new.source(part) in draft and problem not in found]
        yield from found


def _lines_gone(assignment: Assignment, files: Mapping[str, str | None], olds: Mapping[str, str]) -> Iterator[Problem]:
    """In a file with no definitions to give an account of."""
    mandate = assignment.whole_mandate
    for path, text in files.items():
        if text and not (mandate.allow_removals or document_of(path, olds[path])):
            lines, words = olds[path].split("\n"), set(re.findall(r"\w+", " ".join(filter(None, files.values()))))
            for run in dropped_runs(path, olds[path], text, more_than=1):
                vanished = {word for at in run for word in re.findall(r"\w+", lines[at - 1])} - words
                if (vanished or len(files) == 1) and not mandate.spells(vanished):
                    yield Problem("unasked", path, detail=f"lines {run[0]}-{run[-1]} are gone")


def _syntax_errors(files: Mapping[str, str | None], olds: Mapping[str, str]) -> Iterator[Problem]:
    for path, text in files.items():
        if text and (fault := new_syntax_error(path, olds[path], text)):
            yield Problem("syntax", path, fault.line, fault.message)


def _check_nothing_is_lost(comparisons: list[Comparison], broken: Mapping[str, Problem]) -> None:
    for comparison in comparisons:
        if comparison.path not in broken:
            for loss in comparison.losses():
                raise Unusable(loss)
        # The outline of a text that does not parse cannot be trusted, and `apply --force` would write it.
        elif absent := comparison.names_absent():
            raise Unusable(f"{Problem('lost', comparison.path, detail=absent)}. {broken[comparison.path]}")


def _wrong_files(assignment: Assignment, files: Mapping[str, str | None], base: Mapping[str, str]) -> Iterator[Problem]:
    """A new file that the task does not name is wrong in the place of one that it does, or if nothing refers to it."""
    known, workspace = [*base, *files, *assignment.context_texts], assignment.workspace
    unwritten = [
        path
        for path in paths_in(assignment.task)
        if workspace and not workspace.has(path) and not any(f"/{each}".endswith(f"/{path}") for each in known)
    ]
    edited = "\n".join(text for path, text in files.items() if text and path in base)
    for path in files:
        if path not in base and not _is_named(assignment, path):
            if meant := [each for each in unwritten if language_of(each) is language_of(path)]:
                yield Problem("unwritten", meant[0])
            elif edited and not is_test_file(path) and PurePosixPath(path).stem not in edited:
                yield Problem("unasked", path, detail="a new file is written")


def _name_problems(
    assignment: Assignment,
    base: Mapping[str, str],
    files: Mapping[str, str | None],
    comparisons: list[Comparison],
    broken: Mapping[str, Problem],
) -> Iterator[Problem]:
    if assignment.only == "comments":
        return
    known = assignment.context_texts | dict(base)
    on_disk = assignment.workspace.has if assignment.workspace else None
    before, after = Files(known, on_disk), Files({**known, **files}, on_disk)
    # A file that is only read can break too, but only if something has gone.
    shrinks = None in files.values() or any(each.removed for each in comparisons)
    documents: dict[str, Document] = {}
    for path, text in after.texts.items():
        if text and path not in broken and (path in files or shrinks) and (document := document_of(path, text)):
            documents[path] = document
            yield from name_problems(path, known.get(path), document, after, before)
    yield from remaining_uses(comparisons, documents)


def _is_named(assignment: Assignment, path: str) -> bool:
    if path == assignment.target or (assignment.earlier and path in assignment.earlier.draft.files):
        return True
    return bool(re.search(rf"(?<![\w./-]){re.escape(path)}(?![\w/-]|\.\w)", assignment.mandate.task))


def _changes(
    assignment: Assignment, files: Mapping[str, str | None], renamed: Mapping[str, str], sources: Mapping[str, Source]
) -> tuple[Change, ...]:
    workspace, changes = assignment.workspace, []
    read = [path for path, source in sources.items() if not source.inline and path not in files]
    try:
        for path, text in files.items():
            origin = sources.get(renamed.get(path, path))
            origin = _on_disk(origin, workspace) if origin and workspace else origin
            old = origin.exact if origin else None
            change = make_change(
                path,
                old if path in sources else None,
                text and in_style_of(old or "", text),
                named=path in sources or _is_named(assignment, path),
                encoding=origin.encoding if origin else "utf-8",
                renamed_from=renamed.get(path),
                sources=read,
            )
            changes.append(replace(change, selection=sources[path].selection) if path in sources else change)
        if workspace:
            check_distinct([check_change(workspace, change) for change in changes])
    except SlmError as refusal:
        raise Unusable(refusal.message.removesuffix(".").replace("It would", "it would")) from None
    return tuple(changes)


def _on_disk(source: Source, workspace: Workspace) -> Source | None:
    if not source.inline:
        return source
    try:
        found = source_at(workspace, source.path)
    except SlmError as error:
        if error.code is Code.FILE_NOT_FOUND:
            return None
        raise
    if plain(found.exact).strip() != source.text.strip():
        raise Unusable(f"it would overwrite {source.path}, which the model never saw: other content was passed for it")
    return found
