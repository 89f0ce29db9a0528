"""`--prove`: plant small bugs in the copy of the code under test, and count those that the new tests catch."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from local_coding_slm.calls.inputs import Source, source_at
from local_coding_slm.errors import SlmError
from local_coding_slm.languages.cases import without_cases
from local_coding_slm.languages.document import document_of
from local_coding_slm.languages.planting import Bug, bugs_for, can_plant_in, wrecked
from slm_console.verify.inspection import subject_files
from slm_console.verify.receipt import Score, Unseen
from slm_console.verify.trials import Step, Trial, Trials
from slm_console.verify.versions import Version, Versions

_BUGS_A_FILE = range(2, 11)
_BUGS_IN_ALL = 120
_MOST_SOURCES = 5


def prove_tests(trials: Trials, kept: Versions) -> list[Score]:
    tests = [version for version in kept.values() if version.brings_tests]
    most = max(_BUGS_A_FILE[0], min(_BUGS_A_FILE[-1], _BUGS_IN_ALL // (len(tests) or 1)))
    scores: list[Score] = []
    try:
        for version in tests:
            trials.tell(f"Planting bugs for {version.path}")
            scores.append(_Proof(trials, kept, version).score(most))
    except SlmError as error:
        reason = error.message[0].lower() + error.message[1:].rstrip(".")
        scores += [Score(version.path, unproved=reason) for version in tests[len(scores) :]]
    return scores


class _Proof:
    """Of one test file."""

    def __init__(self, trials: Trials, kept: Versions, version: Version) -> None:
        self._trials, self._kept, self._version = trials, kept, version
        self._step = Step(trials.check.command, (version.path,) * trials.check.is_per_file)
        # The patch's other tests would only take time.
        code = {path: each for path, each in kept.items() if not each.promises_tests}
        alone = version.cut_to(without_cases(version.path, version.plain, version.old_cases), {})
        self._contents = trials.contents(code, self._step) | {version.path: alone.data}
        self._cases, self._timeout = alone.cases, trials.check.timeout

    def score(self, most: int) -> Score:
        path, sources = self._version.path, {source.path: source for source in self._sources()}
        if not sources:
            return Score(path, unproved="the code under test is not a known file of Python, JavaScript or TypeScript")
        control = self._trials.run(self._contents, self._step, self._timeout)
        if self._is_caught(control):
            return Score(path, unproved="its new tests do not pass without the others")
        if not control.report.runners and not self._step.paths and self._others_notice(next(iter(sources.values()))):
            return Score(path, unproved="the check gives no report, and so cannot tell its tests from the others")
        # A planted bug can make a loop endless.
        self._timeout = min(self._timeout, 5 + 5 * control.run.seconds)
        bugs = self._chosen(
            [(name, bug) for name, each in sources.items() for bug in bugs_for(name, each.text)], sources, most
        )
        if not bugs:
            return Score(path, unproved=f"{next(iter(sources))} has no place for a bug")
        unseen = [
            Unseen(name, bug.line, bug.description)
            for name, bug in bugs
            if not self._is_caught(self._run_with(sources[name], bug.planted_in(sources[name].text)))
        ]
        first = sources[bugs[0][0]]
        if len(unseen) == len(bugs) and not self._is_caught(self._run_with(first, wrecked(first.path, first.text))):
            return Score(path, unproved=f"the check passes even with {first.path} wrecked")
        return Score(path, len(bugs), len(bugs) - len(unseen), tuple(unseen))

    def _sources(self) -> Iterator[Source]:
        """Of the files that the model read: those that the test is named after, or else speaks of."""
        workspace = self._trials.check.workspace
        known = [name for name in subject_files(self._version, workspace) if can_plant_in(name)]
        subject = re.sub(r"^test_|[._](test|spec)$", "", PurePosixPath(self._version.path).stem)
        words = set(re.findall(r"[\w-]+", self._version.plain))
        chosen = [name for name in known if _module_of(name) == subject]
        chosen = chosen or [name for name in known if _module_of(name) in words] or known[:1]
        for name in chosen[:_MOST_SOURCES]:
            with suppress(SlmError):
                if name in self._kept:
                    yield Source(name, self._kept[name].plain, False, self._kept[name].change.encoding)
                else:
                    yield source_at(workspace, name)

    def _others_notice(self, source: Source) -> bool:
        without = self._trials.contents({}, self._step) | {source.path: wrecked(source.path, source.text).encode()}
        return not self._trials.run(without, self._step, self._timeout).run.passed

    def _chosen(self, bugs: list[tuple[str, Bug]], sources: dict[str, Source], most: int) -> list[tuple[str, Bug]]:
        """Spread evenly, so that each run has the same; most of them in the functions that the tests name."""
        words = {word for case in self._cases for word in case.code} or set(re.findall(r"[\w$]+", self._version.plain))
        named = {name: list(_functions_called(words, name, source.text)) for name, source in sources.items()}
        near = [(name, bug) for name, bug in bugs if any(bug.start in span for span in named[name])]
        far = [(name, bug) for name, bug in bugs if not any(bug.start in span for span in named[name])]
        far = _spread(far, max(most // 4, most - len(near)))
        return sorted([*_spread(near, most - len(far)), *far], key=lambda each: (each[0], each[1].start))

    def _is_caught(self, trial: Trial) -> bool:
        """Only by this file's own tests, where the report tells them from the others."""
        own = [result for result in trial.report.results if result.is_in(self._version.path)]
        if own and self._cases:
            return any(result.is_failure for result in own)
        return not trial.run.passed or any(not each.titles for each in trial.report.failures)

    def _run_with(self, source: Source, text: str) -> Trial:
        planted = {source.path: text.encode(source.encoding)}
        return self._trials.run(self._contents | planted, self._step, self._timeout)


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
