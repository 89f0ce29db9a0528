"""The user's check as a shell command: how files' names get into it, and what runs the whole suite."""

import os
import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatch
from pathlib import Path

FILE = "{file}"
_VARIABLE = "SLM_CHECK_FILE"

_SHELL_PIECE = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|\{file\}""", re.DOTALL)
_CMD_PIECE = re.compile(r'"[^"]*"|\{file\}')
_PLAIN_NAME = re.compile(r"[\w./\\:@+-]+")
_FILE_AS_A_WORD = re.compile(r"""(?<=\s)(["']?)\{file\}\1(?=\s|$)""")
_PAGER = re.compile(r"[^|]\|&?\s*(tail|head|tee|cat)\b")
# These take no list of files.
_SUITES = {"go": "go test ./...", "cargo": "cargo test"}


def shell_script(command: str, names: Sequence[str] = ()) -> tuple[str, dict[str, str]]:
    """The script and its variables. The shell reads each name from one, so that no name is taken for a command."""
    variables = {f"{_VARIABLE}{number or ''}": name for number, name in enumerate(names)}
    bare = [f"%{variable}%" if os.name == "nt" else f"${{{variable}}}" for variable in variables]

    def spelt(found: re.Match[str]) -> str:
        piece = found[0]
        return piece.replace(FILE, {'"': bare[0], "'": f"'\"{bare[0]}\"'"}.get(piece[0], f'"{bare[0]}"'))

    if len(names) == 1:
        script = _pieces().sub(spelt, command)
    else:
        script = _FILE_AS_A_WORD.sub(lambda _: " ".join(f'"{each}"' for each in bare), command)
    if os.name != "nt" and _PAGER.search(command):
        # `make test | tail` would end as tail does.
        script = f"(set -o pipefail) 2>/dev/null && set -o pipefail; {script}"
    return script, variables


def takes_several(command: str) -> bool:
    """Whether the names of many files, or of none, can stand for the one."""
    quoted = [piece for piece in _pieces().findall(command) if FILE in piece and len(piece) > len(FILE) + 2]
    return command.count(FILE) == 1 and bool(_FILE_AS_A_WORD.search(command)) and not quoted


def suite_command(command: str, runners: Collection[str]) -> str | None:
    """What runs all of the runner's tests. It still has {file} where they must be named."""
    if fixed := [_SUITES[runner] for runner in runners if runner in _SUITES]:
        return " && ".join(fixed)
    first = next((found for found in _FILE_AS_A_WORD.finditer(command)), None)
    if first is None or FILE in command[: first.start()] or not takes_several(command[: first.end()]):
        return None
    head, options = command[: first.start()], re.split(r"[;&|]|\d?>|\{file\}", command[first.end() :])[0]
    if "unittest" in runners and not {"pytest", "junitxml"} & set(runners):
        # Its own discovery passes over folders that are no packages.
        return f"{head}{'' if '-m unittest' in head else '-m unittest '}{FILE}{options}"
    return f"{head}{'--test' if 'node' in runners and '--test' not in command else ''}{options}"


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


def _pieces() -> re.Pattern[str]:
    return _CMD_PIECE if os.name == "nt" else _SHELL_PIECE
