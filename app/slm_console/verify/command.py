"""The user's check as a shell command: how a file's name gets into it, and what environment it runs in."""

import os
import re
from collections.abc import Mapping
from fnmatch import fnmatch
from pathlib import Path

from local_coding_slm.guard.secrets import find_secret

FILE = "{file}"
FILE_VARIABLE = "SLM_CHECK_FILE"

_SECRET_NAME = re.compile(
    r"SECRET|TOKEN(?!IZ)|PASSW|PASSPHRASE|CREDENTIAL|APIKEY|COOKIE|ASKPASS|WEBHOOK"
    r"|(^|_)(PASS|PAT|AUTH|AUTHORIZATION|CREDS|DSN|JWT|BEARER)(_|$)|_PWD$|(^|_)(ACCESS)?KEYS?(_(ID|BASE|FILE|PATH))?$"
    r"|(API|ACCESS|PRIVATE|SIGNING)_KEY",
    re.IGNORECASE,
)
_SHELL_PIECE = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|\{file\}""", re.DOTALL)
_CMD_PIECE = re.compile(r'"[^"]*"|\{file\}')
_PLAIN_NAME = re.compile(r"[\w./\\:@+-]+")


def shell_script(command: str) -> str:
    """The shell reads the name from a variable, so that nothing in the name is ever taken for a command."""

    def spelt(found: re.Match[str]) -> str:
        piece = found[0]
        bare = f"%{FILE_VARIABLE}%" if os.name == "nt" else f"${{{FILE_VARIABLE}}}"
        return piece.replace(FILE, {'"': bare, "'": f"'\"{bare}\"'"}.get(piece[0], f'"{bare}"'))

    return _pieces().sub(spelt, command)


def can_take(command: str, name: str) -> bool:
    """Inside a quoted script, as in `sh -c 'lint {file}'`, a second program reads the name, and might run it."""
    if os.name == "nt" and "%" in name:
        # A batch file, such as npm's, expands its arguments once more.
        return False
    nested = any(FILE in piece and re.search(r"\s", piece) for piece in _pieces().findall(command))
    return not (nested or re.search(r"\b(eval|ssh)\s", command)) or bool(_PLAIN_NAME.fullmatch(name))


def as_argument(file: Path, cwd: Path) -> str:
    name = str(file.relative_to(cwd) if file.is_relative_to(cwd) else file)
    # Programs read these as an option, or as a file of options.
    return f".{os.sep}{name}" if name.startswith(("-", "@", "+")) else name


def needs(command: str, cwd: Path, file: Path, new_folders: list[Path]) -> bool:
    """Whether the command names this new file, or a new folder of it, and so could not start without it."""
    for word in re.split(r"""[\s'"=;&|()]+|::\S*""", command):
        named = Path(os.path.normpath(cwd / word))
        if named == file or named in new_folders or cwd / f"{word.replace('.', '/')}.py" == file:
            return True
        if "*" in word and fnmatch(str(file), str(named).replace(f"**{os.sep}", "*")):
            return True
    return False


def without_secrets(environ: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in environ.items()
        if not (_SECRET_NAME.search(name) or find_secret(f"{name}={value}"))
    }


def _pieces() -> re.Pattern[str]:
    return _CMD_PIECE if os.name == "nt" else _SHELL_PIECE
