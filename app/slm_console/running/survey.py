"""Which parts of a workspace are too large to copy, and what each of them is.

A check can read those parts and add to them. Only under an overlay, which needs bubblewrap 0.11, can it also change
what lies below their top. With no sandbox, a write to a file in them reaches the real file.
"""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from local_coding_slm.errors import Code, SlmError
from slm_console.running.links import is_linked
from slm_console.running.scratch import PREFIX

_LARGE_FILE = 16 << 20
_LARGE_FOLDER_BYTES = 32 << 20
_LARGE_FOLDER_FILES = 1000
_FILES_TO_A_SCRIPT = 100
_MOST_FILES = 200_000
_MOST_BYTES = 4 << 30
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

    def __add__(self, other: "_Size") -> "_Size":
        return _Size(self.files + other.files, self.bytes + other.bytes)

    @property
    def is_large(self) -> bool:
        return self.files > _LARGE_FOLDER_FILES or self.bytes > _LARGE_FOLDER_BYTES


@dataclass
class _Folder:
    whole: _Size = field(default_factory=_Size)
    to_copy: _Size = field(default_factory=_Size)
    code_files: int = 0
    """Directly in it."""
    has_code_below: bool = False
    bulk: dict[Path, Bulk] = field(default_factory=dict)

    @property
    def is_data(self) -> bool:
        """Code is copied, however much there is, but a script beside a data set does not make that code."""
        if self.has_code_below:
            return False
        if self.code_files:
            return self.to_copy.is_large and self.code_files * _FILES_TO_A_SCRIPT < self.to_copy.files
        return self.whole.is_large


def survey(root: Path) -> dict[Path, Bulk]:
    found = _measure(root, root)
    if found.to_copy.files > _MOST_FILES or found.to_copy.bytes > _MOST_BYTES:
        raise SlmError(
            Code.INVALID_INPUT,
            f"A check runs on a copy, and {root} is too large for one: more than {_MOST_FILES:,} files or "
            f"{_MOST_BYTES >> 30} GiB, besides its packages, caches and data.",
            "Clear out its build output, or make a part of it the workspace.",
        )
    return found.bulk


def is_code(name: str) -> bool:
    return name.rpartition(".")[2].lower() in _CODE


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


def _measure(folder: Path, root: Path) -> _Folder:
    found, is_in_git = _Folder(), ".git" in folder.parts
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and not is_linked(entry):
                _add_folder(found, Path(entry.path), root)
            elif entry.name == "node_modules" and entry.is_dir() and root not in Path(entry.path).resolve().parents:
                # A link to another checkout's, to which tools still want to add.
                found.bulk[Path(entry.path)] = Bulk.PACKAGES
            elif entry.is_file(follow_symlinks=False):
                size = _Size(1, entry.stat().st_size)
                found.whole += size
                found.code_files += is_code(entry.name)
                if size.bytes > _LARGE_FILE and not is_in_git:
                    found.bulk[Path(entry.path)] = Bulk.FILE
                else:
                    found.to_copy += size
    return found


def _add_folder(outer: _Folder, folder: Path, root: Path) -> None:
    if bulk := known_bulk(folder):
        outer.bulk[folder] = bulk
        outer.has_code_below |= bulk is not Bulk.LEFT_OUT
        return
    inner = _measure(folder, root)
    outer.whole += inner.whole
    outer.has_code_below |= inner.has_code_below or bool(inner.code_files)
    if inner.is_data and ".git" not in folder.parts:
        outer.bulk[folder] = Bulk.DATA
    else:
        outer.bulk |= inner.bulk
        outer.to_copy += inner.to_copy
