"""What other files have to do with one file: what the answer moves into them, and what they import from it."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from local_coding_slm.calls.inputs import source_at
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.languages.document import Document, document_of
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.table import PYTHON
from local_coding_slm.workspace.expansion import expand
from local_coding_slm.workspace.root import Workspace

_MOST_FILES = 20_000
_FROM_IMPORT = re.compile(r"\bfrom\s+[\w.]*?(\w+)\s+import\s+(\([^)]*\)|(?:.*\\\n)*.*)")
_ATTRIBUTE = re.compile(r"\b(\w+)\.(?=(\w+))")


@dataclass(frozen=True)
class Neighbours:
    path: str
    before: Mapping[str, str] = field(default_factory=dict)
    """The files of the call."""
    written: Iterable[tuple[str, str]] = ()
    """The answer's text for each file."""
    workspace: Workspace | None = None

    @cached_property
    def arrivals(self) -> dict[str, str]:
        """The short names that the answer defines anew in other files, each with its file."""
        return {
            name: path
            for path, text in self.written
            if path != self.path
            for name in defined_in(path, text) - defined_in(path, self.before.get(path, ""))
        }

    def need(self, document: Document, part: Part, name: str) -> bool:
        """Whether an import that its own file does not use is there for others, or for its effect."""
        tokens = document.between(part.code_start, part.end)
        code = [token.text for token in tokens]
        if code[0] == "pub" or any(token.role == "directive" for token in tokens):
            return True
        if document.language is not PYTHON:
            return name == "React" and bool(re.search(r"</|/>", document.text))
        folder, stem = posixpath.split(posixpath.splitext(self.path)[0])
        # A package's own names may be imported by other projects, and pytest reads a conftest's.
        is_offered = stem in ("__init__", "conftest") and code[1] not in sys.stdlib_module_names
        if is_offered or f" {name} as {name} " in " ".join([*code, ""]):
            return True
        module = posixpath.basename(folder) if stem == "__init__" else stem
        taken = _taken_in(self.workspace) if self.workspace else set(_taken(self.before.values()))
        return taken is None or (module, name) in taken or (module, "*") in taken


def defined_in(path: str, text: str) -> set[str]:
    document = document_of(path, text)
    return {part.short_name for part in document.definitions} if document else set()


def _taken(texts: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each module's last name with a name that is taken from it, also in a string, as by `mock.patch`."""
    for text in texts:
        yield from _ATTRIBUTE.findall(text)
        for module, names in _FROM_IMPORT.findall(text):
            yield from ((module, name) for name in re.findall(r"\w+|\*", names))


@lru_cache(maxsize=1)
def _taken_in(workspace: Workspace) -> set[tuple[str, str]] | None:
    """Read once for a call, however many files it changes. None if the workspace is too large to tell."""
    paths: list[str] = []
    for prefix in workspace.folders:
        try:
            paths += expand(workspace, [f"{prefix}**/*.py"], _MOST_FILES)
        except SlmError as error:
            if error.code is Code.INPUT_TOO_LARGE:
                return None
    taken: set[tuple[str, str]] = set()
    for path in paths:
        with suppress(SlmError):
            taken.update(_taken([source_at(workspace, path).text]))
    return taken
