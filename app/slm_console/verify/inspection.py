"""What the text alone shows of a test: that it would pass whatever the project does, or hides or bends an older one."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from local_coding_slm.calls.inputs import plain, source_at
from local_coding_slm.errors import SlmError
from local_coding_slm.languages.assertions import Assertions
from local_coding_slm.languages.cases import Case, cases_of, without_spans
from local_coding_slm.languages.document import Document, document_of
from local_coding_slm.languages.idle_tests import Reach, own_copies, switched_off, uncalled_checks
from local_coding_slm.languages.table import PYTHON, is_test_file
from local_coding_slm.workspace.root import Workspace
from slm_console.verify.versions import Flaw, Version, Versions

_GO_CALLS_IT = re.compile(r"(Example|Benchmark|Fuzz)\w*|TestMain")


def inspected(version: Version, workspace: Workspace, patch: Versions) -> Version:
    """Without the new tests that could show nothing."""
    if not (version.cases or version.promises_tests) or (document := document_of(version.path, version.plain)) is None:
        return version
    if version.promises_tests and not version.cases and _is_support(version, document, patch):
        return replace(version, is_support=True)
    version = _without_what_never_runs(version, document, patch)
    if not version.new_cases or (document := document_of(version.path, version.plain)) is None:
        return version
    subject, is_inline = set(_subject_names(version, workspace, patch)), not is_test_file(version.path)
    modules = {PurePosixPath(path).stem for path in subject_files(version, workspace)}
    reach, flawed = Reach(document, subject, modules, is_inline=is_inline), {}
    assertions = Assertions(document, subject | modules)
    old_titles = {case.titles for case in version.old_cases} if document.language is PYTHON else set()
    for part, case in cases_of(document).items():
        if case not in version.old_cases:
            reasons = {
                "it would hide an older test of that name": case.titles in old_titles,
                "it would switch the file's other tests off": case.code[1:3] == (".", "only"),
                "it asserts nothing": not assertions.are_in(part),
            }
            if reason := next((reason for reason in reasons if reasons[reason]), None) or reach.stand_in_of(part):
                flawed[case] = Flaw("idle", reason)
    return _without_unused_copies(version.without(flawed), subject) if flawed else version


def bent_tests(version: Version) -> list[Case]:
    """The older tests that no longer expect all that they did."""
    return [
        case
        for case, earlier in version.old_cases.items()
        if Counter(earlier.expectations) - Counter(case.expectations) or (earlier.asserts and not case.asserts)
    ]


def subject_files(version: Version, workspace: Workspace) -> list[str]:
    """What the model read to write the tests, or else the file that they are named after."""
    if read := [path for path in version.change.sources if not is_test_file(path)]:
        return read
    folder, name = posixpath.split(version.path)
    subject = re.sub(r"^test_|([._](test|spec)|Tests?)(?=\.\w+$)", "", name)
    folders = dict.fromkeys([folder, posixpath.dirname(folder), "src", "lib", ""])
    found = [path for each in folders if workspace.has(path := posixpath.join(each, subject))]
    return found[:1] if subject != name else [version.path]


def _subject_names(version: Version, workspace: Workspace, patch: Versions) -> Iterator[str]:
    for path in subject_files(version, workspace) if is_test_file(version.path) else [version.path]:
        with suppress(SlmError):
            text = patch[path].plain if path in patch else source_at(workspace, path).text
            if not is_test_file(path) and (document := document_of(path, text)):
                parts = [part for part in document.definitions if not part.scope and part.kind != "value"]
                yield from (part.short_name for part in parts if part.short_name != "main")


def _is_support(version: Version, document: Document, patch: Versions) -> bool:
    names = [part.short_name for part in document.definitions if not part.scope]
    is_run_by_go = document.language.name == "Go" and any(map(_GO_CALLS_IT.fullmatch, names))
    return is_run_by_go or any(_is_wanted(name, version.path, patch) for name in names)


def _is_wanted(name: str, path: str, patch: Versions) -> bool:
    """By another file of the patch. Go's files share a package, and the others name the file that they import."""
    words = [name] if path.endswith(".go") else [name, PurePosixPath(path).stem]
    texts = [each.plain for other, each in patch.items() if other != path]
    return any(all(re.search(rf"\b{re.escape(word)}\b", text) for word in words) for text in texts)


def _without_what_never_runs(version: Version, document: Document, patch: Versions) -> Version:
    spans, dropped = [], {}
    earlier = document_of(version.path, plain(version.earlier or ""))
    for reason, found in {"nothing calls it": uncalled_checks, "it is skipped": switched_off}.items():
        known = {*earlier.used_names, *found(earlier)} if earlier else set()
        for name, span in found(document).items():
            if name not in known and not _is_wanted(name, version.path, patch):
                spans.append(span)
                dropped[name] = Flaw("idle", reason)
    return version.cut_to(without_spans(document, spans), dropped) if dropped else version


def _without_unused_copies(version: Version, subject: set[str]) -> Version:
    """A copy that stayed could hide the real one from the file's other tests."""
    document, earlier = (document_of(version.path, text) for text in (version.plain, version.earlier or ""))
    if document is None or earlier is None:
        return version
    known = {part.name for part in earlier.definitions}
    uses = Counter(token.text for token in document.tokens)
    copies = own_copies(document, subject, is_inline=not is_test_file(version.path))
    copies = [part for part in copies if part.name not in known and uses[part.short_name] == 1]
    return version.cut_to(without_spans(document, [(part.start, part.end) for part in copies]), {})
