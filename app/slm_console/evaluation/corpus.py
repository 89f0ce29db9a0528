"""Finding and reading case files: the built-in ones, or a folder of the user's."""

import tomllib
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.mcp_server.arguments import parse_arguments
from local_coding_slm.mcp_server.catalogue import TOOLS
from local_coding_slm.storage import check_format
from slm_console.evaluation.case import FORMAT, Case

BUILTIN = Path(__file__).with_name("builtin")
_MAX_FILE_BYTES = 1 << 20


def builtin_case(name: str) -> Case:
    return read_case(BUILTIN / f"{name}.toml")


def load_cases(source: Path = BUILTIN) -> list[Case]:
    """The cases of a folder and those below it, or of one file, in the order of suite and name."""
    paths = [source] if source.is_file() else _case_files(source)
    if not paths:
        raise SlmError(Code.INVALID_INPUT, f"{source} holds no case file.", "Name a folder of .toml cases.")
    first: dict[str, Path] = {}
    for path in paths:
        if first.setdefault(path.stem, path) != path:
            raise _invalid(path, f"{first[path.stem]} has the same name", "Rename one of them.")
    return sorted(map(read_case, paths), key=lambda case: (case.suite, case.id))


def select(cases: Sequence[Case], suites: Sequence[str] = (), names: Sequence[str] = ()) -> list[Case]:
    """The cases that are named, and those of the named suites; all of them when nothing is named."""
    suites = [suite.lower() for suite in suites]
    for what, asked, known in (("suite", suites, {c.suite for c in cases}), ("case", names, {c.id for c in cases})):
        if unknown := sorted(set(asked) - known):
            raise SlmError(
                Code.INVALID_INPUT, f"There is no {what} {unknown[0]}.", f"Choose from {', '.join(sorted(known))}."
            )
    return [case for case in cases if case.suite in suites or case.id in names or not (suites or names)]


def read_case(path: Path) -> Case:
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise _invalid(path, "it is over 1 MiB", "Make the case smaller.")
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise _invalid(path, str(error.strerror), "Name a readable file.") from error
    except UnicodeDecodeError:
        raise _invalid(path, "it is not UTF-8 text", "Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise _invalid(path, f"it is not TOML: {error}") from None
    check_format(path, fields, FORMAT, Code.INVALID_INPUT)
    if "id" in fields:
        raise _invalid(path, "a case takes its id from the file's name", "Remove the id key.")
    try:
        case = Case.model_validate({**fields, "id": path.stem})
        parse_arguments(TOOLS[case.tool], case.call_arguments())
    except SlmError as error:
        raise _invalid(path, f"in its arguments, {error.message.removesuffix('.')}") from None
    except ValidationError as error:
        problems = [
            ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")]))
            for problem in error.errors()[:3]
        ]
        raise _invalid(path, "; ".join(problems)) from None
    return case


def _case_files(folder: Path) -> list[Path]:
    # Editors and macOS leave dot-files of the same extension beside the real ones.
    found = (path for path in folder.rglob("*") if path.suffix.lower() == ".toml")
    return sorted(path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts))


def _invalid(path: Path, reason: str, next_step: str = "Correct it; docs/measuring.md has the format.") -> SlmError:
    return SlmError(Code.INVALID_INPUT, f"The case {path} cannot be used: {reason}.", next_step)
