"""The disposable copy. Before each run, only what differs from the plan is written again."""

import os
import shutil
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from slm_console.running.links import is_folder, is_linked, make_link
from slm_console.running.plan import Cache, Entry, File, Folder, Link, Places, Planner, Reach, Text, lay_over
from slm_console.running.scratch import remove
from slm_console.running.survey import Bulk, known_bulk

_SECOND = 10**9
# A build tool rewrites its small records in place, and replaces its large products.
_LARGEST_RECORD = 64 << 10
_GO_ENTRIES = ("-a", "-d")


class Copy:
    def __init__(self, places: Places, bulk: Mapping[Path, Bulk]) -> None:
        self.places = places
        self.bulk = dict(bulk)
        self._placed: dict[str, tuple[Entry, tuple[int, ...]]] = {}
        self._times: dict[str, int] = {}
        self._plans: dict[Path, Folder] = {}
        self._links: list[tuple[str, Link]] = []

    def reset(self, files: Mapping[Path, bytes | None]) -> None:
        """Makes it the workspace plus `files`."""
        for path in [path for path in self.bulk if any(file.is_relative_to(path) for file in files)]:
            del self.bulk[path]
            remove(self.places.copied(path))
        planner = Planner(self.places, self.bulk)
        for root in self.places.roots:
            plan = self._plans[root] = planner.folder(root)
            for path, data in files.items():
                if path.is_relative_to(root):
                    mode = 0o644
                    if path.is_file():
                        found = path.stat()
                        mode = stat.S_IMODE(found.st_mode)
                        self._times.setdefault(str(self.places.copied(path)), found.st_mtime_ns)
                    lay_over(plan, path.relative_to(root).parts, data, mode)
            for folder in reversed(self.places.copied(root).parents):
                if self.places.scratch in folder.parents:
                    _ensure_folder(folder)
            self._make_folder(str(self.places.copied(root)), plan)
        self._make_links()

    def _make_links(self) -> None:
        """Last, since Windows links only to what is there."""
        while self._links:
            path, link = self._links.pop()
            make_link(Path(path), Path(link.target))
            with suppress(FileNotFoundError):
                self._placed[path] = link, _state(path)

    def surround(self, *, with_git: bool) -> None:
        """Where the workspace is a part of a repository, what lies above it there may be its settings or packages."""
        for root in self.places.roots:
            top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
            for folder in (folder for folder in root.parents if folder.is_relative_to(top)):
                self.places.copied(folder).mkdir(parents=True, exist_ok=True)
                for path in (path for path in folder.iterdir() if with_git or path.name != ".git"):
                    if not any(other.is_relative_to(path) for other in (*self.places.roots, self.places.scratch)):
                        with suppress(FileExistsError):
                            make_link(self.places.copied(path), path)

    def differences(self) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
        """The files that the last run rewrote or deleted, and those that it made, by their paths in the workspace."""
        found = [
            difference
            for root, plan in self._plans.items()
            for difference in self._compare(str(root), str(self.places.copied(root)), plan)
        ]
        changed, made = (sorted(Path(path) for path, was_there in found if was_there is want) for want in (True, False))
        return tuple(changed), tuple(made)

    def _compare(self, real: str, folder: str, plan: Folder) -> Iterator[tuple[str, bool]]:
        present: dict[str, os.DirEntry[str]] = {}
        with suppress(OSError), os.scandir(folder) as entries:
            present = {} if Path(folder).is_symlink() else {entry.name: entry for entry in entries}
        for name in (plan.keys() | present.keys()) - {".git", "__pycache__", "node_modules"}:
            wanted, entry = plan.get(name), present.get(name)
            source, path = f"{real}{os.sep}{name}", f"{folder}{os.sep}{name}"
            if isinstance(wanted, File | Text | Link):
                if entry is None:
                    yield from [(source, True)] * (path in self._placed)
                elif not self._is_intact(path, wanted):
                    yield source, True
            elif wanted is not None or (entry and entry.is_dir(follow_symlinks=False) and not is_linked(entry)):
                if isinstance(wanted, dict | None) and self._is_of_interest(Path(source), Path(path)):
                    yield from self._compare(source, path, wanted or {})
            else:
                # An overlay notes here what was written to, or deleted from, a folder that was not copied.
                is_overlaid = any(parent in self.bulk for parent in Path(source).parents)
                yield source, is_overlaid and os.path.lexists(source)

    def _is_of_interest(self, source: Path, copied: Path) -> bool:
        return (self.bulk.get(source) or known_bulk(copied)) in (None, Bulk.DATA)

    def _is_intact(self, path: str, wanted: File | Text | Link) -> bool:
        if self._placed.get(path) == (wanted, _state(path)):
            return True
        with suppress(OSError):
            if stat.S_ISREG(os.lstat(path).st_mode) and not isinstance(wanted, Link):
                before = wanted.data if isinstance(wanted, Text) else Path(wanted.source).read_bytes()
                return Path(path).stat().st_size == len(before) and Path(path).read_bytes() == before
        return False

    def fill_cache(self, source: Path, target: Path) -> None:
        """A cache that starts warm, and that a run can write to."""
        for folder, inner, names in os.walk(source):
            # rustc's incremental state is large, and of use only to the crates that will be built again anyway.
            inner[:] = [name for name in inner if name != "incremental"]
            made = target / Path(folder).relative_to(source)
            made.mkdir(parents=True, exist_ok=True)
            for name in names:
                with suppress(OSError):
                    path = Path(folder, name)
                    is_record = not name.endswith(_GO_ENTRIES) and path.stat().st_size <= _LARGEST_RECORD
                    if is_record:
                        shutil.copy2(path, made / name)
                    else:
                        make_link(made / name, self.places.untouched(path))

    def _make_folder(self, folder: str, plan: Folder) -> None:
        _ensure_folder(Path(folder))
        with os.scandir(folder) as entries:
            present = {entry.name: entry for entry in entries}
        for name, entry in present.items():
            is_cache = entry.is_dir(follow_symlinks=False) and name not in plan and _is_cache(Path(entry.path))
            if name not in plan and not is_cache:
                remove(entry.path)
        for name, wanted in plan.items():
            path = f"{folder}{os.sep}{name}"
            if isinstance(wanted, dict):
                self._make_folder(path, wanted)
            elif isinstance(wanted, Cache):
                is_new = _ensure_folder(Path(path)) or path not in self._placed
                self._placed[path] = wanted, ()
                if is_new and self.places.reach is not Reach.OVERLAYS:
                    self.fill_cache(wanted.source, Path(path))
            elif name not in present or self._placed.get(path) != (wanted, _state(path)):
                self._replace(path, wanted, is_there=name in present)

    def _replace(self, path: str, wanted: File | Text | Link, *, is_there: bool) -> None:
        if is_there:
            self._times[path] = max(self._times.get(path, 0), os.lstat(path).st_mtime_ns)
            remove(path)
        if isinstance(wanted, Link):
            self._links.append((path, wanted))
        elif isinstance(wanted, Text) or os.access(wanted.source, os.R_OK):
            self._write(Path(path), wanted)
            self._placed[path] = wanted, _state(path)

    def _write(self, path: Path, wanted: File | Text) -> None:
        if isinstance(wanted, Text):
            with path.open("xb") as file:
                file.write(wanted.data)
            mode, modified = wanted.mode, time.time_ns()
        else:
            shutil.copyfile(wanted.source, path)
            modified, _, mode = wanted.version
            if self.places.reach is Reach.LINKS and path.suffix == ".rs":
                # What cargo built at the workspace's path may hold that path.
                modified = time.time_ns()
        if (earlier := self._times.get(str(path))) is not None:
            # Caches trust a file's time, and some of them only its whole seconds.
            modified = max(time.time_ns(), (earlier // _SECOND + 1) * _SECOND)
        self._times[str(path)] = modified
        path.chmod(stat.S_IMODE(mode) & 0o777 | 0o600)
        os.utime(path, ns=(modified, modified))


def _is_cache(folder: Path) -> bool:
    return known_bulk(folder) is Bulk.CACHE


def _ensure_folder(folder: Path) -> bool:
    """Whether it had to be made."""
    with suppress(FileNotFoundError):
        found = folder.lstat()
        if is_folder(found):
            if found.st_mode & 0o700 != 0o700:
                folder.chmod(0o755)
            return False
        remove(folder)
    folder.mkdir()
    return True


def _state(path: str) -> tuple[int, ...]:
    found = os.lstat(path)
    return found.st_ino, found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns
