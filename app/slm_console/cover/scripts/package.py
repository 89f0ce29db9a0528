"""The npm package that a source belongs to: its test runner, and the commands that start it."""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from slm_console.cover.language import Unusable

TestRunner = Literal["vitest", "jest", "node"]

_PROGRAMS = {"vitest": "vitest/vitest.mjs", "jest": "jest/bin/jest.js"}
_ASSIGNMENT = re.compile(r"\w+=")
_TAKES_A_VALUE = """-c --config -r --require --root --rootDir --dir --project --selectProjects --env --environment
    --pool --import --loader --experimental-loader --conditions -C --env-file --tsconfig""".split()
_NOT_WANTED = re.compile(r"--(watch|coverage|collectCoverage|ui|experimental-test-coverage|test-coverage|test-rep)")
_LAUNCHERS = ("npx", "cross-env", "env", "yarn", "pnpm", "exec", "c8", "nyc", "--")


@dataclass(frozen=True)
class Package:
    folder: Path
    runner: TestRunner
    words: tuple[str, ...]
    """The runner with the project's own options, and no path."""
    paths: tuple[str, ...]
    """Those that the project's own command names."""
    is_module: bool

    def command(self, paths: Sequence[Path] = (), *, alone: bool = False) -> str:
        """For the package's folder. Unless `alone`, it runs the whole suite with `paths`."""
        named = [Path(os.path.relpath(path, self.folder)).as_posix() for path in paths]
        if not alone:
            # The project's own may be patterns for the shell.
            return " ".join([quoted(self.words), *self.paths, quoted(named if self.paths else ())]).strip()
        options = {"jest": ["--runInBand", "--coverage=false", "--runTestsByPath"], "vitest": ["--coverage=false"]}
        return quoted([*self.words, *options.get(self.runner, ()), *named])

    def program(self, path: str) -> str | None:
        return _installed(self.folder, path)


def quoted(words: Sequence[str]) -> str:
    if os.name == "nt":
        return subprocess.list2cmdline(words)
    parts = (word.partition("=") if _ASSIGNMENT.match(word) else ("", "", word) for word in words)
    return " ".join(name + sign + shlex.quote(value) for name, sign, value in parts)


def package_folder(source: Path, root: Path) -> Path:
    inside = [folder for folder in source.parents if folder.is_relative_to(root)]
    return next((folder for folder in inside if (folder / "package.json").is_file()), root)


def package_at(folder: Path, command: str) -> Package:
    """`command` is from --run."""
    manifest = _manifest(folder)
    scripts = {name: str(script) for name, script in dict(manifest.get("scripts") or {}).items()}
    needs = {*(manifest.get("devDependencies") or ()), *(manifest.get("dependencies") or ())}
    own = scripts.get("test", "") * ("no test specified" not in scripts.get("test", ""))
    lines = [command, own, *(script for name, script in scripts.items() if name.startswith("test"))]
    lines += [name for name in _PROGRAMS if name in needs or (not own and any(folder.glob(f"{name}.config.*")))]
    for step in (step for line in lines for step in re.split(r"&&|\|\||;", line)):
        if package := _started_by(step, folder, manifest.get("type") == "module"):
            return package
    if own:
        raise Unusable(
            f"Its tests run with `{own}`, and cover writes for Vitest, Jest and node --test. Name one in --run."
        )
    return Package(folder, "node", ("node", "--test"), (), manifest.get("type") == "module")


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / "package.json").read_text(encoding="utf-8-sig")))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError) as error:
        raise Unusable(f"package.json cannot be read: {error}. Mend it, and run this again.") from error


def _installed(folder: Path, path: str) -> str | None:
    places = (each / "node_modules" / path for each in (folder, *folder.parents))
    return next((Path(os.path.relpath(place, folder)).as_posix() for place in places if place.exists()), None)


def _started_by(step: str, folder: Path, is_module: bool) -> Package | None:
    try:
        words = [word for word in shlex.split(step) if word not in (*_LAUNCHERS, "{file}")]
    except ValueError:
        return None
    names = [Path(word).stem for word in words]
    runner: TestRunner = "vitest" if "vitest" in names else "jest" if "jest" in names else "node"
    starts = [at for at, name in enumerate(names) if name == runner or (runner == "node" and name == "tsx")]
    if not starts or (runner == "node" and "--test" not in words):
        return None
    before, after = words[: starts[0]], words[starts[0] + 1 :]
    options, paths = _options_and_paths(after)
    variables = [word for word in before if _ASSIGNMENT.match(word)]
    if runner == "node" and names[starts[0]] == "node":
        return Package(folder, runner, (*variables, "node", *options), paths, is_module)
    if (program := _installed(folder, _PROGRAMS.get(runner, "tsx/dist/cli.mjs"))) is None:
        raise Unusable(f"Its tests run with {names[starts[0]]}, which is not installed. Run `npm install` first.")
    for_node = [word for word in before if word.startswith("--experimental")]
    own = {"vitest": ["run", "--passWithNoTests"], "jest": ["--passWithNoTests"], "node": []}[runner]
    command = (*variables, "node", *for_node, program, *own, *(word for word in options if word not in own))
    return Package(folder, runner, command, paths, is_module)


def _options_and_paths(words: Sequence[str]) -> tuple[list[str], tuple[str, ...]]:
    options, paths = [], []
    for earlier, word in zip(["", *words], words, strict=False):
        if (word.startswith("-") and not _NOT_WANTED.match(word)) or earlier in _TAKES_A_VALUE:
            options.append(word)
        elif not (word.startswith("-") or _NOT_WANTED.match(earlier)) and re.search(r"[/*.]|^tests?$", word):
            paths.append(word)
    return options, tuple(paths)
