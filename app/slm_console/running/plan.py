"""What the copy must hold before a run, path by path."""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from slm_console.running.links import is_linked
from slm_console.running.survey import Bulk, is_code

_PACKAGE_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")
# The kernel reads only so much of a script's first line.
_LONGEST_INTERPRETER = 230
_LARGEST_SCRIPT = 64 << 10


class Reach(Enum):
    """How a sandbox lets a command reach what is not copied."""

    OVERLAYS = auto()
    """The copy is mounted at the workspace's path, and what is not copied can be written to, with no effect."""
    MOUNTS = auto()
    """The same, but what is not copied is read-only."""
    LINKS = auto()
    """The copy has a path of its own, and links to what is not copied."""


@dataclass(frozen=True)
class File:
    source: str
    version: tuple[int, int, int]


@dataclass(frozen=True)
class Text:
    data: bytes
    mode: int = 0o644


@dataclass(frozen=True)
class Link:
    target: str


@dataclass(frozen=True)
class Cache:
    """A folder that is filled once, and then left as the runs leave it."""

    source: Path


Folder = dict[str, "Entry"]
Entry = File | Text | Link | Cache | Folder


@dataclass(frozen=True)
class Places:
    """The paths that one file of the workspace has."""

    roots: tuple[Path, ...]
    scratch: Path
    reach: Reach

    def holds(self, path: Path) -> bool:
        return any(path.is_relative_to(root) for root in self.roots)

    def copied(self, path: Path) -> Path:
        return self.below("copy", path)

    def seen(self, path: Path) -> Path:
        return self.copied(path) if self.reach is Reach.LINKS and self.holds(path) else path

    def untouched(self, path: Path) -> Path:
        """Where a command can read the original of what is not copied."""
        return self.below("view", path) if self.reach is not Reach.LINKS and self.holds(path) else path

    @property
    def redirection(self) -> Path:
        return self.scratch / "python" / "sitecustomize.py"

    def below(self, name: str, path: Path) -> Path:
        """Whole paths are kept, so that one root finds another where it expects to."""
        return self.scratch.joinpath(name, path.drive.strip("\\:"), *path.parts[1:])


@dataclass
class Planner:
    places: Places
    bulk: Mapping[Path, Bulk]
    _by_name: dict[str, Bulk] = field(init=False)

    def __post_init__(self) -> None:
        self._by_name = {str(path): kind for path, kind in self.bulk.items()}

    def folder(self, folder: str | Path) -> Folder:
        planned: Folder = {}
        for entry in _entries(folder):
            with suppress(OSError):
                if (found := self._entry(entry)) is not None:
                    planned[entry.name] = found
        return planned

    def _entry(self, entry: os.DirEntry[str]) -> Entry | None:
        if kind := self._by_name.get(entry.path):
            return self._stand_in(Path(entry.path), kind)
        if is_linked(entry):
            return self._link(Path(entry.path))
        if entry.is_dir():
            return self.folder(entry.path)
        # An agent's sandbox hides a file by mounting a device on it, which a listing still shows as a file.
        if not stat.S_ISREG(entry.stat().st_mode):
            return None
        if entry.name == ".git":
            return self._own_repository(Path(entry.path))
        if self.places.reach is Reach.LINKS and entry.name.endswith(".pyc") and "-pytest-" in entry.name:
            # pytest would report the path at which it compiled the file.
            return None
        return _file(entry.path, entry.stat())

    def _stand_in(self, path: Path, kind: Bulk) -> Entry | None:
        reach = self.places.reach
        if kind is Bulk.LEFT_OUT:
            return None
        if kind is Bulk.GIT_OBJECTS:
            return _borrowed_objects(self.places.untouched(path))
        if kind is Bulk.CACHE:
            return Cache(path)
        if kind is Bulk.FILE:
            return Link(str(path)) if reach is Reach.LINKS else Text(b"")
        if kind is Bulk.ENVIRONMENT and reach is Reach.LINKS:
            return (
                self._environment(path)
                if (path / "bin").is_dir() and (path / "pyvenv.cfg").is_file()
                else Link(str(path))
            )
        if kind is Bulk.ENVIRONMENT:
            return {}
        return {} if reach is Reach.OVERLAYS else self.links(path, kind)

    def links(self, folder: Path, kind: Bulk) -> Folder:
        """A real folder of links, so that a tool can add to it."""
        planned: Folder = {}
        untouched = self.places.untouched(folder)
        for entry in _entries(folder):
            if is_linked(entry):
                planned[entry.name] = self._link(Path(entry.path))
            elif kind is Bulk.PACKAGES and (entry.name == ".bin" or entry.name.startswith("@")):
                planned[entry.name] = self.links(Path(entry.path), kind)
            elif kind is Bulk.DATA and is_code(entry.name) and entry.is_file():
                # Behind a link, a script would find the old code beside it.
                planned[entry.name] = _file(entry.path, entry.stat())
            elif kind is not Bulk.PACKAGES or entry.name not in _PACKAGE_CACHES:
                planned[entry.name] = Link(f"{untouched}{os.sep}{entry.name}")
        return planned

    def _environment(self, venv: Path) -> Folder:
        """The same packages, behind scripts of the copy's own and a hook that leads editable installs to the copy."""
        planned = self.links(venv, Bulk.ENVIRONMENT)
        scripts = planned["bin"] = self.links(venv / "bin", Bulk.ENVIRONMENT)
        real, copied = os.fsencode(venv), os.fsencode(self.places.copied(venv))
        for entry in _entries(venv / "bin") if len(copied) < _LONGEST_INTERPRETER else ():
            if entry.is_file(follow_symlinks=False) and entry.stat().st_size < _LARGEST_SCRIPT:
                text = Path(entry.path).read_bytes()
                if real in text and b"\0" not in text:
                    scripts[entry.name] = Text(text.replace(real, copied), entry.stat().st_mode)
        hook = f"import io; exec(io.open_code({str(self.places.redirection)!a}).read(), dict(__name__='hook'))\n"
        planned["lib"] = {
            packages.parent.name: {
                # Python reads these in the order of their names.
                packages.name: self.links(packages, Bulk.ENVIRONMENT) | {"~copy.pth": Text(hook.encode())}
            }
            for packages in venv.glob("lib/*/site-packages")
        }
        return planned

    def _link(self, path: Path) -> Link:
        """A link into the workspace leads into the copy, and any other leads where it did."""
        written = path.readlink()
        if self.places.reach is not Reach.LINKS:
            return Link(str(written))
        if not written.is_absolute() and self.places.holds(Path(os.path.normpath(path.parent / written))):
            return Link(str(written))
        return Link(str(self.places.seen(Path(os.path.realpath(path)))))

    def _own_repository(self, pointer: Path) -> Entry:
        """A linked worktree's `.git` is a file that names the real repository, to which git would then write."""
        private = (pointer.parent / os.fsdecode(pointer.read_bytes()).removeprefix("gitdir:").strip()).resolve()
        if not (private / "commondir").is_file():
            return _file(str(pointer), pointer.stat())
        common = (private / os.fsdecode((private / "commondir").read_bytes()).strip()).resolve()
        planned: Folder = {"refs": self.folder(common / "refs"), "info": self.folder(common / "info")}
        planned["objects"] = _borrowed_objects(self.places.untouched(common / "objects"))
        for path in common / "packed-refs", common / "shallow", private / "HEAD", private / "index":
            if path.is_file():
                planned[path.name] = _file(str(path), path.stat())
        planned["config"] = Text((common / "config").read_bytes() + b"\n[core]\n\tbare = false\n")
        return planned


def lay_over(plan: Folder, parts: tuple[str, ...], data: bytes | None, mode: int) -> None:
    for part in parts[:-1]:
        inner = plan.get(part)
        if not isinstance(inner, dict):
            if data is None:
                return
            inner = plan[part] = {}
        plan = inner
    if data is None:
        plan.pop(parts[-1], None)
    else:
        plan[parts[-1]] = Text(data, mode)


def _file(path: str, found: os.stat_result) -> File:
    return File(path, (found.st_mtime_ns, found.st_size, found.st_mode))


def _borrowed_objects(objects: Path) -> Folder:
    return {"info": {"alternates": Text(os.fsencode(objects.as_posix()) + b"\n")}, "pack": {}}


def _entries(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        yield from entries
