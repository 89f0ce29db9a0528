"""How a project runs its tests, where it keeps them, and how they are written."""

import ast
import os
import posixpath
import re
import shlex
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from local_coding_slm.calls.inputs import source_at
from local_coding_slm.errors import SlmError
from local_coding_slm.jobs.plan import target_of
from local_coding_slm.workspace.expansion import expand
from slm_console.cover.language import Project, Unusable
from slm_console.cover.python.recorder.syntax import DEFINITIONS, decorators

_MOST_FILES = 100_000
_ENVIRONMENTS = (".venv", "venv", "env")
_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini")
_TEST_NAME = re.compile(r"(?:^|/)(?:test_(.+)|(.+)_test)\.py$")


class Layout:
    def __init__(self, project: Project) -> None:
        self._project, self._workspace, self.root = project, project.workspace, project.workspace.root
        self.files = expand(self._workspace, ["**/*.py"], _MOST_FILES)
        self._tests = {path: found[1] or found[2] for path in self.files if (found := _TEST_NAME.search(path))}
        self._by_stem: dict[str, list[str]] = {}
        for path, stem in self._tests.items():
            self._by_stem.setdefault(stem, []).append(path)
        self._taken = {posixpath.basename(path) for path in self._tests}
        self._texts: dict[str, str] = {}
        self.settings = "\n".join(map(self.text, [*_SETTINGS, "pytest.ini", "pytest.toml"]))
        self.command = project.command.replace("{file}", "") or self._own_command()

    def text(self, path: str) -> str:
        """Empty for a file that is not there, or may not be read."""
        if path not in self._texts:
            self._texts[path] = ""
            with suppress(SlmError):
                self._texts[path] = source_at(self._workspace, path).text
        return self._texts[path]

    def program(self, name: str) -> str | None:
        """As a word for the shell. Where the project has an environment of its own, no other is looked in."""
        if folder := next((each for each in _ENVIRONMENTS if (self.root / each / "pyvenv.cfg").exists()), None):
            return f"{folder}/bin/{name}" if os.access(self.root / folder / "bin" / name, os.X_OK) else None
        return name if shutil.which(name) else None

    def _own_command(self) -> str:
        texts = [self.text(path) for path in list(self._tests)[:50]]
        needs_pytest = bool(re.search(r"^\[(tool[.:])?pytest", self.settings, re.MULTILINE))
        needs_pytest |= any(
            re.search(r"^(import pytest|from pytest|(async )?def test)", t, re.MULTILINE) for t in texts
        )
        needs_pytest |= any(path.endswith("conftest.py") for path in self.files)
        if (pytest := self.program("pytest")) and (needs_pytest or not texts):
            return f"{pytest} -q"
        if needs_pytest:
            raise Unusable(
                "The project's tests are for pytest, which is not installed in its environment. "
                "Install it, or give the command with --run."
            )
        if not (python := self.program("python") or self.program("python3")):
            raise Unusable("There is no Python on the PATH. Activate the project's environment, or use --run.")
        top = " -t ." * (self.root / self.folder / "__init__.py").exists()
        return f"{python} -m unittest discover -s {shlex.quote(self.folder)}{top}"

    @cached_property
    def folder(self) -> str:
        """For new test files."""
        if not self._project.target.startswith("{") and (named := posixpath.dirname(self._project.target)):
            return named.partition("/{")[0]
        configured = re.findall(r"^testpaths\s*=[\s\[\"']*([\w./-]+)", self.settings, re.MULTILINE)
        folders = Counter(posixpath.dirname(path) or "." for path in self._tests)
        usual = [name for name in ("tests", "test") if (self.root / name).is_dir()]
        configured = [posixpath.normpath(name) for name in configured if not name.endswith(".py")]
        return next(iter([*configured, *usual, *(name for name, _ in folders.most_common(1))]), "tests")

    def module_of(self, path: str, search_path: Sequence[Path]) -> tuple[str, str]:
        """Its name, and the folder that must be on the path for that name to find it."""
        file = self.root / path
        top = file.parent
        while top != self.root and (top / "__init__.py").exists():
            top = top.parent
        # Folders with no __init__.py are namespace packages if a folder above them is on the path.
        roots = [*search_path, self.root / "src", self.root]
        root = next((each for each in (top, *top.parents) if each in search_path), None)
        root = root or next((each for each in (top, *top.parents) if each in roots), top)
        parts = file.relative_to(root).with_suffix("").parts
        if not all(map(str.isidentifier, parts)):
            root, parts = top, file.relative_to(top).with_suffix("").parts
        if not all(map(str.isidentifier, parts)):
            raise Unusable("No import statement can name it. Rename it to be able to test it.")
        return ".".join(part for part in parts if part != "__init__"), os.path.relpath(root, self.root)

    def test_path_for(self, path: str, module: str) -> str:
        """The file that tests the module already, or else a new one whose name no other has."""
        if self._project.target:
            return target_of(self._workspace, path, self._project.target)
        *packages, stem = (part.strip("_") for part in module.split("."))
        names = ["_".join([*packages[len(packages) - count :], stem]) for count in range(len(packages) + 1)]
        for name in [*names, module.rpartition(".")[2]]:
            for test in self._by_stem.get(name, ()):
                if _imports(self.text(test), module):
                    return test
        is_suffixed = 2 * sum(each.endswith("_test.py") for each in self._tests) > len(self._tests)
        names += [f"{names[-1]}_{number}" for number in range(2, 99)]
        spelt = (f"{name}_test.py" if is_suffixed else f"test_{name}.py" for name in names)
        self._taken.add(free := next(name for name in spelt if name not in self._taken))
        mirrors = [posixpath.join(self.folder, *packages[start:]) for start in (0, 1)]
        folder = next((each for each in mirrors if (self.root / each).is_dir()), self.folder)
        return posixpath.normpath(posixpath.join(folder, free))

    def fixtures_for(self, test_path: str) -> dict[str, list[str]]:
        """Those that a test there may ask for and gets afresh, by their files."""
        folders = [folder.as_posix() for folder in reversed(Path(test_path).parents)]
        paths = [*(posixpath.normpath(f"{folder}/conftest.py") for folder in folders), test_path]
        return {path: names for path in paths if (names := _fixtures_in(self.text(path)))}


def _imports(text: str, module: str) -> bool:
    """Also through a package above it, but not through a namesake in another."""
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module or ""] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]
                is_relative = getattr(node, "level", 0) > 0
                if is_relative or any(f"{module}.".startswith(f"{name}.") for name in names):
                    return True
    return False


def _fixtures_in(text: str) -> list[str]:
    try:
        functions = [node for node in ast.parse(text).body if isinstance(node, DEFINITIONS)]
    except (SyntaxError, ValueError):
        return []
    return [
        node.name
        for node in functions
        if isinstance(node, ast.FunctionDef) and "fixture" in decorators(node)
        if not any(getattr(each, "keywords", None) for each in node.decorator_list)
    ]
