"""How a test imports the code under test. Left to guess, a small model nearly always guesses wrong."""

import posixpath
from collections.abc import Callable
from pathlib import PurePosixPath

from local_coding_slm.languages.table import PYTHON, SCRIPTS, language_of


def import_hint(source: str, test: str, exists: Callable[[str], bool]) -> str:
    """A sentence for a prompt, or nothing where the language needs none. Paths are the workspace's."""
    language, name = language_of(source), imported_as(source, test, exists)
    if language is PYTHON:
        return f"Import from {source} with `from {name} import`."
    return f"Import {source} as '{name}'." if language in SCRIPTS else ""


def imported_as(source: str, test: str, exists: Callable[[str], bool]) -> str:
    """Python's name for the module, and in other languages its path from the test."""
    language = language_of(source)
    if language is PYTHON:
        return _module(PurePosixPath(source), exists)
    # Node needs the ending, and TypeScript's compiler refuses its own.
    path = source if language and language.name == "JavaScript" else posixpath.splitext(source)[0]
    relative = posixpath.relpath(f"/{path}", f"/{posixpath.dirname(test)}")
    return relative if relative.startswith("../") else f"./{relative}"


def _module(source: PurePosixPath, exists: Callable[[str], bool]) -> str:
    folders = [folder for folder in source.parents if folder.name]
    packages = [folder for folder in folders if exists(f"{folder}/__init__.py")]
    on_path = packages[-1].parent if packages else next((each for each in folders if each.name == "src"), "")
    return ".".join(source.relative_to(on_path).with_suffix("").parts).removesuffix(".__init__")
