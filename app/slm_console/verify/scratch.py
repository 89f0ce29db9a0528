"""A copy of the project, in which bugs can be planted. Nothing that is written there reaches the project."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_PREFIX = "slm-prove-"
_SKIPPED = {".git", ".hg", ".svn", "__pycache__", ".tox", ".nox", ".cache", ".vite"}
_LARGEST_FILE = 20 << 20
_MOST_BYTES = 2 << 30
_MOST_FILES = 100_000


class Scratch:
    def __init__(self, project: Path, root: Path) -> None:
        self.project, self.root = project, root
        self.files: list[str] = []
        """The real files in it, by their paths from its root."""
        self._bytes = 0

    def counterpart(self, path: Path) -> Path:
        return self.root / path.relative_to(self.project) if path.is_relative_to(self.project) else path

    @contextmanager
    def changed(self, contents: dict[str, bytes | None]) -> Iterator[None]:
        earlier = {name: (self.root / name).read_bytes() for name in contents}
        try:
            for name, data in contents.items():
                self._put(name, data)
            yield
        finally:
            for name, data in earlier.items():
                self._put(name, data)

    def _put(self, name: str, data: bytes | None) -> None:
        path = self.root / name
        if not path.parent.resolve().is_relative_to(self.root):
            raise OSError(f"{name} leads out of the copy")
        mode = path.lstat().st_mode if path.is_file() else None
        path.unlink(missing_ok=True)
        if data is not None:
            path.write_bytes(data)
            if mode:
                path.chmod(mode)

    def fill(self, folder: Path) -> None:
        """Installed packages are linked, being large and never built into. Build output is copied, since it is."""
        self.counterpart(folder).mkdir()
        holds_packages = "node_modules" in (folder.name, folder.parent.name)
        for path in sorted(folder.iterdir()):
            copy = self.counterpart(path)
            if path.name in _SKIPPED:
                continue
            if path.is_symlink():
                _link(copy, self.counterpart(Path(os.path.realpath(path))))
            elif path.is_file():
                self._copy(path, copy)
            elif (holds_packages and not path.name.startswith("@")) or (path / "pyvenv.cfg").exists():
                _link(copy, path)
            elif path.is_dir() and not (path / "CACHEDIR.TAG").exists():
                with suppress(PermissionError):
                    self.fill(path)

    def _copy(self, path: Path, copy: Path) -> None:
        if (size := path.stat().st_size) <= _LARGEST_FILE and os.access(path, os.R_OK):
            self._bytes += size
            self.files.append(copy.relative_to(self.root).as_posix())
            if self._bytes > _MOST_BYTES or len(self.files) > _MOST_FILES:
                raise OSError(f"it has more than {_MOST_FILES:,} files or {_MOST_BYTES >> 30} GiB")
            shutil.copy2(path, copy)
            copy.chmod(path.stat().st_mode | 0o200)


@contextmanager
def scratch_copy(project: Path) -> Iterator[Scratch]:
    for left in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*-*"):
        # What a killed command left behind.
        if (pid := left.name.split("-")[2]).isdecimal() and not psutil.pid_exists(int(pid)):
            shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=f"{_PREFIX}{os.getpid()}-", ignore_cleanup_errors=True) as folder:
        if Path(folder).resolve().is_relative_to(project):
            raise OSError("the temporary folder is inside it")
        scratch = Scratch(project, Path(folder).resolve() / project.name)
        scratch.fill(project)
        yield scratch


def _link(path: Path, target: Path) -> None:
    try:
        path.symlink_to(target, target_is_directory=target.is_dir())
    except OSError:
        # Windows allows links only in developer mode.
        if target.is_dir():
            shutil.copytree(target, path)
        elif target.is_file():
            shutil.copy2(target, path)
