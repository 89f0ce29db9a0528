"""Putting a choice of the patch's files in place, and running the check on it. No choice is run twice."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from local_coding_slm.languages.table import is_test_file
from local_coding_slm.patches.transaction import Contents, Transaction
from slm_console.verify.command import as_argument, needs
from slm_console.verify.running import Check, Run
from slm_console.verify.versions import Versions


@dataclass(frozen=True)
class Attempt:
    versions: Versions
    """Less the new tests that failed."""
    run: Run
    is_per_file: bool = False

    @property
    def is_sound(self) -> bool:
        """A runner with nothing to run says nothing against the files, unless they were to give it tests."""
        live = [version for version in self.versions.values() if not version.is_spent]
        is_idle = self.run.found_no_tests and not self.is_per_file and not any(each.is_test for each in live)
        return self.run.passed or is_idle


class Trials:
    def __init__(
        self, work: Transaction, check: Check, originals: Contents, found: Contents, tell: Callable[[str], None]
    ) -> None:
        self.check, self.originals, self.tell = check, originals, tell
        self.runs: dict[object, Run] = {}
        self.copies: dict[str, Path] = {}
        """Where a file's text is kept, if something else changed it while the check ran."""
        self._work = work
        self._placed, self._on_disk = dict(found), dict(found)
        self._real = {path: work.locate(path).real for path in originals}
        self._needed = set(filter(self._is_needed, originals))

    def argument(self, path: str) -> str:
        return as_argument(self._real[path], self.check.cwd)

    def attempt(self, versions: Versions, file: str | None = None) -> Attempt:
        """Runs it again for as long as that shows a new test to drop."""
        while True:
            run = self.run(versions, file)
            names = [file] if file else list(versions)
            trimmed = {path: versions[path].without_failing_tests(run.failures) for path in names}
            if all(trimmed[path] is versions[path] for path in names):
                return Attempt(versions, run)
            versions = versions | trimmed
            if file and versions[file].is_spent:
                return Attempt(versions, replace(run, status=0))

    def run(self, versions: Versions, file: str | None = None) -> Run:
        contents = self._contents(versions, self._needed | ({file} if file else set()))
        # One file's check may depend on any of the code, but not on other tests.
        seen = {p: data for p, data in contents.items() if not file or p == file or not is_test_file(p)}
        key = (file, *seen.items())
        if key not in self.runs:
            self._write(contents)
            self.tell(f"Checking {file}" if file else f"Checking with {len(versions)} of {len(contents)} files in")
            self.runs[key] = self.check.run(self.argument(file) if file else "")
        return self.runs[key]

    def place(self, versions: Versions) -> None:
        self._write(self._contents(versions, set()))

    def finish(self, contents: Contents) -> None:
        """What the check itself made of a file that stays, as a formatter does, stays too."""
        self._notice_changes(list(contents))
        stays = {p for p, data in contents.items() if data == self._placed[p] != self.originals[p]}
        self._work.write({p: self._on_disk[p] if p in stays else data for p, data in contents.items()}, self._on_disk)

    def keep(self, versions: Versions) -> None:
        self.finish(self._contents(versions, set()))

    def _contents(self, versions: Versions, stand_ins: set[str]) -> dict[str, bytes | None]:
        """A new file that the command names is left empty while it is out, so that the command can still start."""
        out = {path: b"" if data is None and path in stand_ins else data for path, data in self.originals.items()}
        return out | {path: version.data for path, version in versions.items() if not version.is_spent}

    def _write(self, contents: Contents) -> None:
        targets = {path: data for path, data in contents.items() if data != self._placed[path]}
        if targets:
            self._notice_changes(list(targets))
            self._work.write(targets, self._on_disk, finished=False)
            self._placed |= targets
            self._on_disk |= targets

    def _notice_changes(self, paths: list[str]) -> None:
        for path in paths:
            if (present := self._work.content(path)) != self._on_disk[path]:
                if present is not None:
                    self.copies[path] = self._work.store.ledger.keep_copy(self._work.patch.id, present)
                self._work.adopt({path: self.originals[path]})
                self._on_disk[path] = present

    def _is_needed(self, path: str) -> bool:
        real, made = self._real[path], self._work.record.made_folders
        new_folders = [folder for folder in real.parents if not folder.exists() or str(folder) in made]
        return self.originals[path] is None and needs(self.check.command, self.check.cwd, real, new_folders)
