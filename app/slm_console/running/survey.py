"""Which parts of a workspace are too large to copy, and what each of them is."""

import os
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from slm_console.running.links import is_linked
from slm_console.running.scratch import PREFIX

_LARGE_FILE = 16 << 20
_LARGE_FOLDER_BYTES = 32 << 20
_LARGE_FOLDER_FILES = 1000
_CODE = frozenset(
    "py pyi js jsx mjs cjs ts tsx mts cts vue svelte go rs java kt scala cs c h cc cpp hpp rb php swift sh lua".split()
)


class Bulk(Enum):
    PACKAGES = auto()
    ENVIRONMENT = auto()
    """A Python environment, which works only at its own path."""
    CACHE = auto()
    """What a run adds to it is kept for the next run."""
    DATA = auto()
    FILE = auto()
    GIT_OBJECTS = auto()
    LEFT_OUT = auto()
    """What would mislead a run: an earlier run's results, or classes whose source is gone."""


@dataclass
class _Size:
    files: int = 0
    bytes: int = 0
    has_code: bool = False

    @property
    def is_large(self) -> bool:
        return self.files > _LARGE_FOLDER_FILES or self.bytes > _LARGE_FOLDER_BYTES


def survey(root: Path) -> dict[Path, Bulk]:
    found: dict[Path, Bulk] = {}
    _measure(root, found)
    return found


def known_bulk(folder: Path) -> Bulk | None:
    name = folder.name
    if name == "node_modules":
        return Bulk.PACKAGES
    if os.path.lexists(folder / "pyvenv.cfg") or os.path.lexists(folder / "conda-meta"):
        return Bulk.ENVIRONMENT
    if name in (".pytest_cache", ".slm", ".tox", ".nox") or name.startswith(PREFIX):
        return Bulk.LEFT_OUT
    if os.path.lexists(folder / "CACHEDIR.TAG") or (name == "target" and os.path.lexists(folder.parent / "Cargo.toml")):
        return Bulk.CACHE
    if name == "target" and os.path.lexists(folder.parent / "pom.xml"):
        return Bulk.LEFT_OUT
    if ".git" in folder.parts and os.path.lexists(folder.parent / "HEAD"):
        return {"objects": Bulk.GIT_OBJECTS, "lfs": Bulk.DATA, "worktrees": Bulk.LEFT_OUT}.get(name)
    return None


def _measure(folder: Path, found: dict[Path, Bulk]) -> _Size:
    """Data is a large folder with no code in it. Code is copied however much there is, since it may be changed."""
    size = _Size()
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and not is_linked(entry):
                inner = _measure_inner(Path(entry.path), found)
                size.files += inner.files
                size.bytes += inner.bytes
                size.has_code |= inner.has_code
            elif entry.is_file(follow_symlinks=False):
                length = entry.stat().st_size
                size.files += 1
                size.bytes += length
                size.has_code |= entry.name.rpartition(".")[2].lower() in _CODE
                if length > _LARGE_FILE and ".git" not in folder.parts:
                    found[Path(entry.path)] = Bulk.FILE
    return size


def _measure_inner(folder: Path, found: dict[Path, Bulk]) -> _Size:
    if bulk := known_bulk(folder):
        found[folder] = bulk
        return _Size(has_code=bulk is not Bulk.LEFT_OUT)
    below: dict[Path, Bulk] = {}
    size = _measure(folder, below)
    is_data = size.is_large and not size.has_code and ".git" not in folder.parts
    found.update({folder: Bulk.DATA} if is_data else below)
    return size
