"""`.slm/` in the workspace, where a command keeps its records when an agent's sandbox closes the state folder.

Anything that can write to the project can write there, so what is read from it is untrusted.
"""

import errno
from pathlib import Path


def records_folder(root: Path) -> Path | None:
    """None if there is none. A link does not count, since it could lead anywhere."""
    folder = root / ".slm"
    return folder if folder.is_dir() and not folder.is_symlink() else None


def make_records_folder(root: Path) -> Path:
    """Raises OSError."""
    (root / ".slm").mkdir(mode=0o700, exist_ok=True)
    if (folder := records_folder(root)) is None:
        raise OSError(errno.ELOOP, "its .slm is a link")
    if not (ignore := folder / ".gitignore").is_symlink() and not ignore.exists():
        ignore.write_text("*\n")
    return folder
