"""Telling the files that pass the check from those that break it, in few runs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, islice

from slm_console.verify.comparison import Fault
from slm_console.verify.examination import Attempt, Examiner, Seen
from slm_console.verify.excerpts import mentions
from slm_console.verify.versions import Versions

Piece = tuple[str, ...]
"""Paths that stand or fall together: one file, or the new and the old name of one."""

_MOST_RETRIES = 16


class Sorting:
    def __init__(self, examiner: Examiner, versions: Versions, settled: Versions | None = None) -> None:
        """Sorts `versions`, on top of files that are known to pass."""
        self.good: Versions = dict(settled or {})
        self.bad: dict[Piece, Attempt] = {}
        self.seen = Seen()
        self._examiner, self._versions, self._pieces = examiner, dict(versions), _pieces_of(versions)
        self._is_all_tests = all(version.is_test for version in versions.values())
        doubtful = self._set_aside_the_blamed()
        if examiner.trials.check.is_per_file and len(doubtful) < len(self._pieces):
            for piece in doubtful:
                self._try_adding([piece])
            return
        self._admit(doubtful)
        if not self._is_all_tests and not examiner.trials.check.is_per_file and self._can_be_told():
            self._retry_together()
            # It may only have lacked a file that is in by now.
            for piece in list(self.bad):
                self._try_adding([piece])

    def _attempt(self, pieces: Sequence[Piece]) -> Attempt:
        added = {path: self._versions[path] for piece in pieces for path in piece}
        # A test may have been dropped only for want of this code.
        has_code = not all(version.is_test for version in added.values())
        whole = {path: self._versions[path] for path in self.good if has_code and path in self._versions}
        attempt = self._examiner.attempt(self.good | whole | added, newest=added)
        if not attempt.faults:
            self.good, self.seen = attempt.versions, attempt.seen
            self.bad = {piece: failed for piece, failed in self.bad.items() if piece not in pieces}
        return attempt

    def _try_adding(self, pieces: Sequence[Piece]) -> bool:
        attempt = self._attempt(pieces)
        if attempt.faults and len(pieces) == 1:
            self.bad[pieces[0]] = attempt
        return not attempt.faults

    def _set_aside_the_blamed(self) -> list[Piece]:
        """Leaves out what the faults name until the rest passes. Returns what is still to be tried."""
        rest = list(self._pieces)
        while rest and (attempt := self._attempt(rest)).faults:
            if any(fault.earlier and not fault.path for fault in attempt.faults):
                self.bad |= dict.fromkeys(rest, attempt)
                return []
            blamed = {piece: own for piece in rest if (own := _faults_of(piece[0], attempt.faults))}
            if not blamed:
                return [piece for piece in self._pieces if piece not in self.bad]
            for piece, own in blamed.items():
                # With no code changed, a test file's own failure is its own fault.
                if any(fault.path and (self._is_all_tests or fault.earlier) for fault in own):
                    self.bad[piece] = replace(attempt, faults=own)
            rest = [piece for piece in rest if piece not in blamed]
            if self._is_all_tests:
                self._versions |= {piece[0]: attempt.versions[piece[0]] for piece in rest}
        return [piece for piece in self._pieces if piece not in rest and piece not in self.bad]

    def _admit(self, pieces: Sequence[Piece]) -> None:
        if pieces and not self._try_adding(pieces) and len(pieces) > 1:
            self._admit(pieces[: len(pieces) // 2])
            self._admit(pieces[len(pieces) // 2 :])

    def _can_be_told(self) -> bool:
        return not any(fault.earlier for attempt in self.bad.values() for fault in attempt.faults)

    def _retry_together(self) -> None:
        """Files that need each other fail apart, as a renamed function and its callers do."""
        bad = list(self.bad)
        if len(bad) <= _MOST_RETRIES:
            largest_first = (group for size in range(len(bad) - 1, 1, -1) for group in combinations(bad, size))
            any(map(self._try_adding, islice(largest_first, _MOST_RETRIES)))


def _pieces_of(versions: Versions) -> list[Piece]:
    """The code before the tests, which need it."""
    moved = {version.change.renamed_from for version in versions.values()}
    pieces = [
        (path, *(old for old in [each.change.renamed_from] if old and old in versions))
        for path, each in versions.items()
        if path not in moved
    ]
    return sorted(pieces, key=lambda piece: versions[piece[0]].is_test)


def _faults_of(path: str, faults: Sequence[Fault]) -> list[Fault]:
    return [each for each in faults if each.path == path or (not each.path and mentions(each.flaw.evidence, path))]
