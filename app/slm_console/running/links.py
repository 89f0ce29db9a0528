"""Links, of which Windows has two kinds. Its junctions need no privilege, and look like plain folders."""

import os
import shutil
import stat
import sys
from pathlib import Path

_JUNCTION = 0xA0000003


def is_link(found: os.stat_result) -> bool:
    return stat.S_ISLNK(found.st_mode) or getattr(found, "st_reparse_tag", 0) == _JUNCTION


def is_folder(found: os.stat_result) -> bool:
    return stat.S_ISDIR(found.st_mode) and not is_link(found)


def is_linked(entry: os.DirEntry[str]) -> bool:
    return entry.is_symlink() or (os.name == "nt" and is_link(entry.stat(follow_symlinks=False)))


def make_link(path: Path, target: Path) -> None:
    if sys.platform == "win32":
        import _winapi

        # A symbolic link needs developer mode.
        target = Path(os.path.normpath(path.parent / target))
        if target.is_dir():
            try:
                _winapi.CreateJunction(str(target), str(path))
            except OSError:
                # Some file systems have no junctions.
                shutil.copytree(target, path, dirs_exist_ok=True)
        elif target.is_file():
            shutil.copy2(target, path)
    else:
        path.symlink_to(target)
