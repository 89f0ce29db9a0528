"""The project's formatter, linters and type checkers, for a new test file."""

import re
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

from ruff.__main__ import find_ruff_bin  # type: ignore[import-untyped]

from slm_console.cover.python.layout import Layout
from slm_console.cover.runners import Runners

_SECONDS = 600


@dataclass(frozen=True)
class _Checker:
    program: str
    arguments: str
    section: str
    files: tuple[str, ...]
    checks_types: bool = False


_CHECKERS = (
    _Checker(
        "ruff", "check --no-cache --no-fix --force-exclude --output-format concise", "ruff", ("ruff.toml", ".ruff.toml")
    ),
    _Checker("flake8", "", "flake8", (".flake8",)),
    _Checker("mypy", "--cache-dir {temp}/mypy --no-pretty --show-error-codes", "mypy", ("mypy.ini", ".mypy.ini"), True),
    _Checker("pyright", "", "pyright", ("pyrightconfig.json",), True),
)


class Checkers:
    def __init__(self, layout: Layout, runners: Runners) -> None:
        self._layout, self._runners = layout, runners
        self._configured = [
            checker
            for checker in _CHECKERS
            if re.search(rf"^\[(tool\.)?{checker.section}[].]", layout.settings, re.MULTILINE)
            or any((layout.root / name).exists() for name in checker.files)
        ]
        self._has_ruff = _CHECKERS[0] in self._configured
        self.checks_types = any(checker.checks_types for checker in self._configured)
        settings = "\n".join([layout.settings, *map(layout.text, (".flake8", "mypy.ini", ".mypy.ini", "ruff.toml"))])
        self.wants_annotations = bool(
            re.search(r"(?i)(strict|disallow_untyped_defs)\s*=\s*true|\"ANN|\"ALL\"", settings)
        )
        width = re.search(r"^(?:max[-_])?line[-_]length\s*=\s*(\d+)", settings, re.MULTILINE)
        self._width = width[1] if width else "79" if _CHECKERS[1] in self._configured else "88"

    def tidied(self, path: str, text: str) -> str:
        """Of new code alone: in order, with the safe fixes of the project's rules, and formatted."""
        text = self._ruff(path, text, "check", "--fix-only", "--extend-select" if self._has_ruff else "--select", "I")
        return self._ruff(path, text, "format", *[] if self._has_ruff else ["--line-length", self._width])

    def with_imports_in_order(self, path: str, text: str, earlier: str) -> str:
        """Only where they were in order before."""
        sorting = ("check", "--fix-only", "--select", "I")
        return self._ruff(path, text, *sorting) if self._ruff(path, earlier, *sorting) == earlier else text

    def _ruff(self, path: str, text: str, *arguments: str) -> str:
        """Our own ruff, which runs no code. It may not know all the settings of the project's version."""
        for isolation in ([], ["--isolated"]):
            command = [find_ruff_bin(), *arguments, *isolation, "--no-cache", "--quiet", "--stdin-filename", path]
            done = subprocess.run(command, input=text.encode(), capture_output=True, cwd=self._layout.root, check=False)
            if done.returncode == 0 and done.stdout:
                return done.stdout.decode().replace("\r\n", "\n")
        return text

    def complaints(self, path: str, text: str) -> Iterator[tuple[int, str]]:
        """Lines of that file, and what is said of each."""
        if not self._configured:
            return
        with self._runners.borrowed() as runner:
            commands = []
            for checker in self._configured:
                own = shlex.quote(find_ruff_bin()) if checker.program == "ruff" else None
                if program := self._layout.program(checker.program) or own:
                    arguments = checker.arguments.format(temp=shlex.quote(str(runner.temp)))
                    commands.append(f"{program} {arguments} {shlex.quote(f'./{path}')}")
            files = {self._layout.root / path: text.encode()}
            output = runner.run("; ".join(commands), files=files, timeout=_SECONDS).output if commands else ""
        for found in re.finditer(rf"(?:^|[ /]){re.escape(path)}:(\d+):(?:\d+:?)?[ -]*(.+)", output, re.MULTILINE):
            if not found[2].startswith(("note:", "information:", "warning:")):
                yield int(found[1]), found[2]
