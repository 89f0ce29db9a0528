"""Tests for a source's public definitions. The model writes the cases; the product writes the rest of the file.

It asks for several tests of one assertion each, since `verify` drops a failing test as a whole.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from local_coding_slm.backends.base import Message
from local_coding_slm.calls import budget
from local_coding_slm.calls.inputs import source_at
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.edits.prompts import fenced
from local_coding_slm.edits.selection import parts_touched
from local_coding_slm.edits.testing.frameworks import framework_for
from local_coding_slm.edits.testing.joining import are_all_there, with_tests
from local_coding_slm.edits.testing.showing import public_definitions, shown_for_testing
from local_coding_slm.edits.testing.subject import Subject
from local_coding_slm.edits.testing.taking import tests_in, tests_of
from local_coding_slm.edits.views import view_of
from local_coding_slm.errors import SlmError
from local_coding_slm.jobs.files import Assembled, JobFile, Terms
from local_coding_slm.jobs.job import Candidate, Finding, NotNeeded, Outcome, Prompt, Reply, Unit, Verdict
from local_coding_slm.languages.document import parsed
from local_coding_slm.languages.import_hint import imported_as
from local_coding_slm.languages.outline import Part, flattened
from local_coding_slm.languages.syntax import new_syntax_error
from local_coding_slm.languages.table import PYTHON, SCRIPTS, is_test_file, language_of
from local_coding_slm.workspace.expansion import expand
from local_coding_slm.workspace.root import Workspace

_ROLE = (
    "You write unit tests. Write 6 short tests with different inputs, simple ones first. Each test has one assertion. "
    "Reply with one fenced code block that holds only the tests: no comments, no docstrings, no explanations."
)
_ANSWER_TOKENS = 500
_LONGEST_EXAMPLE = 500
_MOST_TEST_FILES = 20_000
_PYTEST_SETTINGS = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")
_PYTHON_PATH = re.compile(r"(?m)^pythonpath *= *(\[[^\]]*\]|.*)")
_MANIFESTS = ("package.json", "pom.xml", "build.gradle", "build.gradle.kts", "Gemfile")


@dataclass(frozen=True, eq=False)
class TestedUnit(Unit):
    part: Part
    subject: Subject
    target: str


class Tests:
    def __init__(self, terms: Terms) -> None:
        self._terms = terms

    @staticmethod
    def serves(source: str, target: str) -> bool:
        """C and shell have no runner that finds tests, so such a file has to be written as a whole."""
        language, written = language_of(source), language_of(target)
        is_same = language is written or (language in SCRIPTS and written in SCRIPTS)
        return source != target and is_same and is_test_file(target) and framework_for(written) is not None

    def units(self, file: JobFile) -> Mapping[TestedUnit, Verdict | None]:
        if (source := file.document) is None:
            return {}
        subject, selection = self._subject(file), file.source.selection
        chosen = set(flattened(parts_touched(source, selection)))
        units: dict[TestedUnit, Verdict | None] = {}
        seen: Counter[str] = Counter()
        for part in public_definitions(source, chosen):
            seen[part.name] += 1
            name = part.name if seen[part.name] == 1 else f"{part.name} ({seen[part.name]})"
            is_tested = self._terms.missing and part.short_name in subject.old.used_names
            is_wanted = self._terms.matches(source.source(part)) and not is_tested
            units[TestedUnit(file.source.path, name, part, subject, file.target)] = None if is_wanted else NotNeeded()
        return units

    def groups(self, units: Sequence[TestedUnit], window: int, attempt: int) -> Iterable[Sequence[TestedUnit]]:
        return [[unit] for unit in units]

    def prompt(self, group: Sequence[TestedUnit], window: int, earlier: Sequence[Outcome]) -> Prompt:
        [unit] = group
        subject, fence = unit.subject, unit.subject.old.language.fences.split()[0]
        # What is the same for the whole job comes first, and then for the file, so that the host's cache serves it.
        parts = [
            *self._shared,
            _form_of_tests(subject, fence),
            f"{unit.path}\n{fenced(shown_for_testing(subject.source, unit.part), fence)}",
        ]
        imported = subject.import_of([unit.part.name.partition(".")[0]])
        parts.append(
            f"Write the tests of {unit.part.name} for {unit.target}." + f" It has: `{imported}`" * bool(imported)
        )
        messages = [Message("system", _ROLE), Message("user", "\n\n".join(parts))]
        if (needed := budget.estimate_prompt(messages) + _ANSWER_TOKENS) > window:
            raise budget.too_large(
                f"Tests for {unit.name} need about {needed:,} tokens, and the window has {window:,}."
            )
        return Prompt(messages, _ANSWER_TOKENS)

    def read(self, group: Sequence[TestedUnit], reply: Reply) -> Sequence[Verdict]:
        [unit] = group
        try:
            block = tests_in(reply.text, unit.target, unit.subject, is_cut=reply.is_cut)
        except Unusable as reason:
            return [Finding("output_limit" if reply.is_cut else "unreadable", f"The answer cannot be used: {reason}.")]
        old = unit.subject.old
        return [NotNeeded() if are_all_there(old, parsed(old.language, block)) else Candidate(block)]

    def assemble(self, file: JobFile, good: Sequence[tuple[TestedUnit, Candidate]]) -> Assembled:
        old, blocks = good[0][0].subject.old, [candidate.text for _, candidate in good]
        text = with_tests(old, blocks) if old.text.strip() else with_tests(parsed(old.language, blocks[0]), blocks[1:])
        text = good[0][0].subject.with_one_import(text)
        if fault := new_syntax_error(file.target, old.text, text):
            refusal = Finding("syntax", f"Its tests do not parse in {file.target}: {fault.message}.")
            return Assembled(old.text, dict.fromkeys((unit for unit, _ in good), refusal))
        added = len(tests_of(parsed(old.language, text))) - len(tests_of(old))
        return Assembled(text, account=(f"{file.target}: tests added: {added}",), proofs=("It adds no syntax error.",))

    @cached_property
    def _shared(self) -> list[str]:
        terms = self._terms
        context = [view_of(source.path, source.text, source.selection) for source in terms.context]
        return [*context, *[f"Style: {terms.style}"] * bool(terms.style), f"Task: {terms.task}"]

    def _subject(self, file: JobFile) -> Subject:
        path, language, terms = file.source.path, language_of(file.target), self._terms
        assert file.document and language
        old, told = parsed(language, file.existing.text if file.existing else ""), "\n".join(self._shared)
        manifests = (text for _, text in self._nearest(path, _MANIFESTS))
        framework = framework_for(language, [old.text, terms.task, terms.style, told, file.target, *manifests])
        assert framework
        subject = Subject(file.document, path, imported_as(path, file.target, self._has), old, framework, told)
        if language is PYTHON:
            return self._for_python(subject, file.target)
        if language in SCRIPTS or language.name == "Ruby":
            return subject
        return replace(subject, module=self._in_its_crate(path) if language.name == "Rust" else "")

    def _for_python(self, subject: Subject, target: str) -> Subject:
        """Outside a package, a module's name depends on how the tests are run."""
        source, stem = PurePosixPath(subject.path), subject.module.rpartition(".")[2]
        in_package = self._has(str(source.parent / "__init__.py"))
        roots = [
            PurePosixPath(posixpath.normpath(folder / entry))
            for folder, text in self._nearest(target, _PYTEST_SETTINGS)
            for entry in re.findall(r"[\w./-]+", " ".join(_PYTHON_PATH.findall(text)))
        ]
        roots += [source.parent] * (source.parent == PurePosixPath(target).parent)
        below = [source.relative_to(root).with_suffix("") for root in roots if source.is_relative_to(root)]
        # How the project's own tests import it is known to work.
        known = re.findall(
            rf"(?m)^from ([\w.]*\b{re.escape(stem)}) import", f"{subject.old.text}\n{subject.known_text}"
        )
        known += [".".join(each.parts) for each in below if not in_package]
        folders = [*source.parents, *PurePosixPath(target).parents]
        return replace(
            subject,
            module=known[0] if known else subject.module,
            is_certain=bool(known) or in_package,
            has_module=lambda name: any(self._has(f"{each / name}{end}") for each in folders for end in ("", ".py")),
        )

    def _has(self, path: str) -> bool:
        return bool(self._terms.workspace and self._terms.workspace.has(path))

    def _in_its_crate(self, path: str) -> str:
        for folder, text in self._nearest(path, ["Cargo.toml"]):
            if name := re.search(r'(?m)^name *= *"(.+)"', text):
                inner = PurePosixPath(path).relative_to(folder).with_suffix("").parts[1:]
                return "::".join([name[1].replace("-", "_"), *(part for part in inner if part not in ("lib", "mod"))])
        return ""

    def _nearest(self, path: str, names: Sequence[str]) -> Iterator[tuple[PurePosixPath, str]]:
        workspace = self._terms.workspace
        for folder in PurePosixPath(path).parents:
            for name in names:
                if workspace and workspace.has(str(folder / name)):
                    with suppress(SlmError):
                        yield folder, source_at(workspace, str(folder / name)).text


def distinct_targets(targets: Mapping[str, str], workspace: Workspace) -> dict[str, str]:
    """Outside a package, pytest cannot collect two files of one name. A new one gets its source's folder in it."""

    def is_bare(path: str) -> bool:
        return (
            path.endswith(".py")
            and is_test_file(path)
            and not workspace.has(posixpath.join(posixpath.dirname(path), "__init__.py"))
        )

    new = {source: target for source, target in targets.items() if is_bare(target) and not workspace.has(target)}
    present: list[str] = []
    with suppress(SlmError):
        present = expand(workspace, ["**/*test*.py"], _MOST_TEST_FILES) if new else []
    counts = Counter(posixpath.basename(path) for path in [*filter(is_bare, present), *new.values()])
    distinct = dict(targets)
    for source, target in new.items():
        folder, name = posixpath.split(target)
        folders = [re.sub(r"\W", "_", part) for part in PurePosixPath(source).parent.parts] or ["top"]
        prefix = "test_" * name.startswith("test_")
        longer = (
            f"{prefix}{'_'.join(folders[-depth:])}_{name.removeprefix(prefix)}" for depth in range(1, len(folders) + 1)
        )
        for other in longer:
            path = posixpath.join(folder, other)
            if workspace.has(path) or (counts[name] > 1 and not counts[other]):
                distinct[source] = path
                counts[other] += 1
                break
    return distinct


def _form_of_tests(subject: Subject, fence: str) -> str:
    old = subject.old
    example = next((part for part in old.tests if part.end - part.start <= _LONGEST_EXAMPLE), None)
    if example is None:
        return f"Use {subject.framework.name}, in this form:\n{fenced(subject.framework.shape, fence)}"
    header = "".join(f"{old.source(part)}\n" for part in old.imports)[:_LONGEST_EXAMPLE]
    return f"Write new tests in the form of this one:\n{fenced(header + old.source(example), fence)}"
