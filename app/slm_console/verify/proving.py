"""`--prove`: plant small bugs in a copy of the code under test, and count those that the new tests catch."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from local_coding_slm.calls.inputs import plain
from local_coding_slm.errors import SlmError
from local_coding_slm.languages.cases import cases_in, has_assertions, without_cases
from local_coding_slm.languages.document import document_of
from local_coding_slm.languages.planting import Bug, bugs_for, can_plant_in, wrecked
from local_coding_slm.languages.table import is_test_file
from local_coding_slm.workspace.root import Workspace
from slm_console.verify.command import as_argument
from slm_console.verify.receipt import Score, Unseen
from slm_console.verify.running import Check, Run
from slm_console.verify.scratch import Scratch, scratch_copy
from slm_console.verify.versions import Version, Versions

_BUGS_A_FILE = range(2, 11)
_BUGS_IN_ALL = 120
# Bugs are ASCII, so the other bytes of a file need only come through unchanged.
_BYTE_FOR_BYTE = "latin-1"


def prove_tests(workspace: Workspace, kept: Versions, check: Check, tell: Callable[[str], None]) -> list[Score]:
    tests = [each for each in kept.values() if each.new_cases or (each.is_test and _is_a_script_of_asserts(each))]
    if not tests:
        return []
    most = max(_BUGS_A_FILE[0], min(_BUGS_A_FILE[-1], _BUGS_IN_ALL // len(tests)))
    scores: list[Score] = []
    try:
        with scratch_copy(workspace.root) as scratch:
            for version in tests:
                tell(f"Planting bugs for {version.path}")
                scores.append(_Proof(workspace, scratch, check, version).score(most))
    except (OSError, SlmError) as error:
        reason = "it was stopped" if isinstance(error, SlmError) else f"the project cannot be copied: {error}"
        scores += [Score(version.path, unproved=reason) for version in tests[len(scores) :]]
    return scores


class _Proof:
    """Of one test file."""

    def __init__(self, workspace: Workspace, scratch: Scratch, check: Check, version: Version) -> None:
        self._workspace, self._scratch, self._version = workspace, scratch, version
        self._name = workspace.locate(version.path).real_name
        # Without it, uv would point the project's own environment at the copy.
        environ = {**check.environ, "UV_NO_SYNC": "1"}
        if paths := environ.get("PYTHONPATH"):
            environ["PYTHONPATH"] = os.pathsep.join(str(scratch.counterpart(Path(p))) for p in paths.split(os.pathsep))
        cwd = scratch.counterpart(check.cwd)
        self._check = replace(check, cwd=cwd if cwd.is_relative_to(scratch.root) else scratch.root, environ=environ)
        self._argument = as_argument(scratch.root / self._name, self._check.cwd)
        text = plain(version.text or "")
        self._text = without_cases(self._name, text, [c for c in version.cases if c not in version.new_cases])
        self._cases = cases_in(self._name, self._text)

    def score(self, most: int) -> Score:
        path, sources = self._version.path, {name: self._read(name) for name in self._sources()}
        if not sources or self._name not in self._scratch.files:
            return Score(path, unproved="the code under test is not a known file of Python, JavaScript or TypeScript")
        with ExitStack() as stack:
            if not self._leave_only_the_new_tests(stack):
                return Score(path, unproved="the check does not pass in a copy of the project")
            seen = [name for name, text in sources.items() if self._is_seen(name, text)]
            if not seen:
                return Score(path, unproved=f"the check passes even with {next(iter(sources))} wrecked in the copy")
            bugs = self._chosen([(name, bug) for name in seen for bug in bugs_for(name, sources[name])], sources, most)
            if not bugs:
                return Score(path, unproved=f"{seen[0]} has no place for a bug")
            unseen = [
                Unseen(name, bug.line, bug.description)
                for name, bug in bugs
                if not self._is_caught(self._run_with(name, bug.planted_in(sources[name])))
            ]
        return Score(path, len(bugs), len(bugs) - len(unseen), tuple(unseen))

    def _sources(self) -> list[str]:
        """Of the files that the model read: those that the test is named after, or else speaks of."""
        known = []
        for path in self._version.change.sources:
            with suppress(SlmError):
                known.append(self._workspace.locate(path).real_name)
        files = [name for name in self._scratch.files if can_plant_in(name) and not is_test_file(name)]
        known = [name for name in known if name in files]
        subject = re.sub(r"^test_|[._](test|spec)$", "", PurePosixPath(self._name).stem)
        words = set(re.findall(r"[\w-]+", self._text))
        namesakes = [name for name in known or files if _module_of(name) == subject]
        return (namesakes or [name for name in known if _module_of(name) in words] or known[:1])[:5]

    def _leave_only_the_new_tests(self, stack: ExitStack) -> bool:
        """So that no other test earns the score. Returns whether the check then passes."""
        for others in self._ways_to_silence_other_tests():
            with ExitStack() as trial:
                trial.enter_context(self._scratch.changed({**others, self._name: self._encoded(self._text)}))
                if (control := self._check.run(self._argument)).passed:
                    # A planted bug can make a loop endless.
                    self._check = replace(self._check, timeout=min(self._check.timeout, 5 + 5 * control.seconds))
                    stack.push(trial.pop_all())
                    return True
        return False

    def _ways_to_silence_other_tests(self) -> Iterator[dict[str, bytes | None]]:
        names = [] if self._check.is_per_file else self._scratch.files
        names = [n for n in names if n != self._name and can_plant_in(n) and _runs_as_a_test(n)]
        yield dict.fromkeys(names)
        if names:
            # The command may name them, or the new tests may import from them.
            texts = {name: self._read(name) for name in names}
            yield {n: without_cases(n, text, cases_in(n, text)).encode(_BYTE_FOR_BYTE) for n, text in texts.items()}

    def _is_seen(self, name: str, text: str) -> bool:
        if not self._run_with(name, wrecked(name, text)).passed:
            return True
        # An editable install leads to the project's own module, unless the copy's comes first on the path.
        folders = (self._scratch.root / name).parents
        top = next(folder for folder in folders if not (folder / "__init__.py").exists())
        first = [top, *(folder for folder in folders if folder.name == "src"), self._scratch.root]
        paths = [*map(str, first), *filter(None, [self._check.environ.get("PYTHONPATH")])]
        earlier = self._check
        self._check = replace(earlier, environ={**earlier.environ, "PYTHONPATH": os.pathsep.join(paths)})
        still_passes = name.endswith(".py") and self._run_with(name, text).passed
        if still_passes and not self._run_with(name, wrecked(name, text)).passed:
            return True
        self._check = earlier
        return False

    def _chosen(self, bugs: list[tuple[str, Bug]], sources: dict[str, str], most: int) -> list[tuple[str, Bug]]:
        """Spread evenly, so that each run has the same; most of them in the functions that the tests name."""
        words = set(re.findall(r"[\w$]+", self._text))
        named = {name: list(_functions_called(words, name, text)) for name, text in sources.items()}
        near = [(name, bug) for name, bug in bugs if any(bug.start in span for span in named[name])]
        far = [(name, bug) for name, bug in bugs if not any(bug.start in span for span in named[name])]
        far = _spread(far, max(most // 4, most - len(near)))
        return sorted([*_spread(near, most - len(far)), *far], key=lambda each: (each[0], each[1].start))

    def _is_caught(self, run: Run) -> bool:
        """A bug can crash a test that asserts nothing, and that is luck."""
        asserting = [case for case in self._cases if case.asserts]
        if run.passed or not (asserting if self._cases else has_assertions(self._name, self._text)):
            return False
        failed = [failure.case_among(self._cases, self._name) for failure in run.failures]
        return not failed or any(case is None or case.asserts for case in failed)

    def _run_with(self, name: str, text: str) -> Run:
        with self._scratch.changed({name: text.encode(_BYTE_FOR_BYTE)}):
            return self._check.run(self._argument)

    def _read(self, name: str) -> str:
        data = (self._scratch.root / name).read_bytes()
        return plain(data.removeprefix(BOM_UTF8).decode(_BYTE_FOR_BYTE))

    def _encoded(self, text: str) -> bytes | None:
        return (
            self._version.data
            if text == plain(self._version.text or "")
            else text.encode(self._version.change.encoding)
        )


def _is_a_script_of_asserts(version: Version) -> bool:
    return not version.cases and version.change.before is None and _runs_as_a_test(version.path)


def _runs_as_a_test(path: str) -> bool:
    name = PurePosixPath(path).name
    in_a_folder_of_tests = not name.endswith(".py") and {"test", "__tests__"} & set(
        PurePosixPath(path).parent.parts[-1:]
    )
    return name != "conftest.py" and (is_test_file(name) or bool(in_a_folder_of_tests))


def _module_of(name: str) -> str:
    path = PurePosixPath(name)
    return path.parent.name if path.stem in ("__init__", "index") and path.parent.name else path.stem


def _functions_called(words: set[str], name: str, text: str) -> Iterator[range]:
    document = document_of(name, text)
    for part in document.definitions if document else ():
        if part.kind != "type" and part.short_name in words:
            yield range(part.start, part.end)


def _spread(bugs: Sequence[tuple[str, Bug]], count: int) -> list[tuple[str, Bug]]:
    count = min(count, len(bugs))
    return [bugs[(2 * step + 1) * len(bugs) // (2 * count)] for step in range(count)]
