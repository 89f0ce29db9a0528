"""Where a source's tests go, and how the project writes them."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from local_coding_slm.calls.inputs import Source, source_at
from local_coding_slm.languages.document import Document
from local_coding_slm.workspace.root import Workspace
from slm_console.cover.scripts.package import Package

_TEST_NAME = re.compile(r"(?P<stem>.+?)(?P<mark>[.-]test|[._]spec|_test)?\.[cm]?[jt]sx?")
_FOLDERS = ("test", "tests", "__tests__", "spec")
_RELATIVE_IMPORT = re.compile(r"""from\s+["']\.\.?/[^"']*?(\.[cm]?[jt]sx?)?["']""")
_AS_JAVASCRIPT = {".ts": ".js", ".tsx": ".js", ".mts": ".mjs", ".cts": ".cjs"}


@dataclass(frozen=True)
class Style:
    quote: str
    semicolon: str
    indent: str
    test: str
    """`it` or `test`."""
    has_globals: bool
    """Whether the runner's functions are there without an import."""


def style_of(document: Document, tests: str) -> Style:
    """`tests` is one of the project's test files, if it has any."""
    quotes = Counter(token.text[0] for token in document.tokens if token.role == "string" and token.text[0] in "'\"")
    statements = re.findall(r"^\s*(?:return|import|throw|const|let|var)\b.*[^\s{(\[,]$", document.text, re.M)
    indents = re.findall(r"^\S.*\{\n(\t| +)\S", document.text, re.M)
    return Style(
        "'" if quotes["'"] > quotes['"'] else '"',
        ";" * (2 * sum(statement.endswith(";") for statement in statements) >= len(statements)),
        Counter(indents).most_common(1)[0][0] if indents else "  ",
        "test" if tests.count("test(") > len(re.findall(r"\bit\(", tests)) else "it",
        bool(tests) and not re.search(r"""["'](vitest|@jest/globals|node:test)["']""", tests),
    )


@dataclass
class Layout:
    workspace: Workspace
    package: Package
    home: str
    """The package's folder, as the workspace names it."""
    tests: Sequence[str]

    @cached_property
    def sample(self) -> str:
        return source_at(self.workspace, self.tests[0]).text if self.tests else ""

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.tests:
            if name := _TEST_NAME.fullmatch(posixpath.basename(path)):
                found.setdefault(name["stem"], []).append(path)
        return found

    def test_path(self, source: Source, is_module: bool) -> str:
        path = PurePosixPath(source.path)
        for test in self._by_stem.get(path.stem, ()):
            if self._below(test) in (self._below(source.path), ()) or test.startswith(f"{path.parent}/{path.stem}."):
                return test
        names = (_TEST_NAME.fullmatch(posixpath.basename(test)) for test in self.tests)
        mark = next((name["mark"] for name in names if name and name["mark"]), ".test")
        ending = path.suffix
        if self.package.runner == "vitest" and ending == ".cjs":
            ending = ".mjs"
        elif self.package.runner == "jest" and ending == ".cjs" and not (is_module or self.package.is_module):
            ending = ".js"
        return posixpath.normpath(f"{self._folder_for(path)}/{path.stem}{mark}{ending}")

    def _parts(self, path: str) -> tuple[str, ...]:
        return PurePosixPath(posixpath.relpath(path, self.home or ".")).parent.parts

    def _below(self, path: str) -> tuple[str, ...]:
        return tuple(part for part in self._parts(path) if part not in (*_FOLDERS, "src", "lib", "unit"))

    def _folder_for(self, source: PurePosixPath) -> str:
        named = [PurePosixPath(path).parts for path in self.package.paths]
        places = Counter(
            parts[0] if parts and parts[0] in _FOLDERS else "__tests__/" * ("__tests__" in parts)
            for parts in (*map(self._parts, self.tests), *named)
        )
        usual = (
            places.most_common(1)[0][0]
            if places
            else next((each for each in _FOLDERS if (self.package.folder / each).is_dir()), "")
        )
        if usual in _FOLDERS:
            return posixpath.join(self.home, usual, *self._below(str(source)))
        return f"{source.parent}/{usual}"

    def specifier(self, source: Source, test_path: str, is_module: bool) -> str:
        """How the test names the source."""
        path = PurePosixPath(posixpath.relpath(source.path, posixpath.dirname(test_path) or "."))
        ending = path.suffix
        if not is_module:
            ending = "" if ending == ".js" else ending
        elif found := _RELATIVE_IMPORT.search(self.sample) or _RELATIVE_IMPORT.search(source.text):
            is_as_written = (found[1] or "") in _AS_JAVASCRIPT or ending not in _AS_JAVASCRIPT
            ending = "" if not found[1] else ending if is_as_written else _AS_JAVASCRIPT[ending]
        elif ending in _AS_JAVASCRIPT and self.package.runner != "node":
            ending = _AS_JAVASCRIPT[ending] if self._wants_endings or ending in (".mts", ".cts") else ""
        name = f"{path.with_suffix('')}{ending}"
        return name if name.startswith("../") else f"./{name}"

    @cached_property
    def _wants_endings(self) -> bool:
        settings = self.package.folder / "tsconfig.json"
        text = settings.read_text(encoding="utf-8-sig", errors="replace") if settings.is_file() else ""
        return self.package.is_module and bool(re.search(r'"module\w*"\s*:\s*"node(next|\d\d)"', text, re.I))
