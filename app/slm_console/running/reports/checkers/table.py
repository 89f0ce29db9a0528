"""The checkers, and the user's command with the flags that make them speak plainly."""

import re
from dataclasses import dataclass

from slm_console.running.reports.checkers.ast_grep import AST_GREP
from slm_console.running.reports.checkers.checker import Checker
from slm_console.running.reports.checkers.clippy import CLIPPY
from slm_console.running.reports.checkers.eslint import ESLINT
from slm_console.running.reports.checkers.go_vet import GO_VET
from slm_console.running.reports.checkers.javac import JAVAC
from slm_console.running.reports.checkers.mypy import MYPY
from slm_console.running.reports.checkers.plain import GREP, RIPGREP
from slm_console.running.reports.checkers.pyright import PYRIGHT
from slm_console.running.reports.checkers.ruff import RUFF
from slm_console.running.reports.checkers.tsc import TSC

CHECKERS = (RUFF, MYPY, PYRIGHT, ESLINT, TSC, GO_VET, CLIPPY, JAVAC, AST_GREP, GREP, RIPGREP)
WANT_TYPES = frozenset(code for each in CHECKERS for code in each.wants_types.split())
CAUSED_ELSEWHERE = frozenset(code for each in CHECKERS for code in each.caused_elsewhere.split())

_STEP = re.compile(r"""((?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|\d?>&\d|[^;&|\n])+)([;&|\n]*)""", re.DOTALL)
_WORD = re.compile(r"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|\S)+""", re.DOTALL)
# It goes, since every finding must be seen.
_PAGER = re.compile(r"(\s*2>&1)?\s*\|&?\s*(head|tail|less|more)(\s+-?\w+)*\s*$")
_NAMES_A_PACKAGE = ("--with", "--from", "--package", "-p")
_PROGRAMS = [(re.compile(rf"(?:\S*[/\\])?(?:{each.program})(?:\.exe|\.cmd|@\S+)?(?!\S)"), each) for each in CHECKERS]


@dataclass(frozen=True)
class CheckCommand:
    script: str
    checkers: tuple[Checker, ...]
    """Those that it names."""
    last: Checker | None
    """The one that gives it its exit code."""
    has_one_step: bool
    """Not counting a `cd` or a filter."""
    is_filtered: bool
    folder: str
    """Where its `cd` goes."""


def read_commands(command: str) -> list[CheckCommand]:
    """A chain of checkers is taken apart, since the findings of the first would hide those of the next."""
    steps = _STEP.findall(command := _PAGER.sub("", command.strip()))
    moves = [step for step, _ in steps[:1] if step.split()[:1] == ["cd"]]
    if all(after in ("&&", ";", "\n", "") for _, after in steps) and all(
        _checker_in(step)[0] for step, _ in steps[len(moves) :]
    ):
        return [_read(" && ".join([*moves, step])) for step, _ in steps[len(moves) :]] or [_read(command)]
    return [_read(command)]


def _read(command: str) -> CheckCommand:
    """A filter is left the text that it was written for."""
    pieces, named, last, before = [], [], None, ""
    count, is_filtered = 0, False
    for step, after in _STEP.findall(command):
        last, at = _checker_in(step)
        if before not in ("|", "|&") or step.split()[:1] == ["xargs"]:
            is_piped = after in ("|", "|&")
            if (
                last
                and last.flags
                and last.flags.partition("=")[0] not in step
                and not (is_piped and "json" in last.flags)
            ):
                step = f"{step[:at]} {last.flags}{step[at:]}"
            named += [last] if last else []
            count += step.split()[:1] != ["cd"]
            is_filtered |= is_piped
        pieces.append(step + (before := after))
    moved = re.match(r"""\s*cd\s+["']?(.+?)["']?\s*(&&|;)""", command)
    return CheckCommand("".join(pieces), tuple(named), last, count == 1, is_filtered, moved[1] if moved else "")


def _checker_in(step: str) -> tuple[Checker | None, int]:
    """The first that the step names, and where its words end."""
    before = ""
    for word in _WORD.finditer(step):
        for program, checker in _PROGRAMS if before not in _NAMES_A_PACKAGE else ():
            if found := program.match(step, word.start()):
                # In `make mypy` and `npm run eslint`, the word is the name of a target.
                is_a_target = re.match(r"\s*(\S*/)?(make|just|task|tox|nox|pre-commit|(p?npm|yarn|bun)\s+run)\s", step)
                return (None, 0) if is_a_target else (checker, found.end())
        before = word[0]
    return None, 0
