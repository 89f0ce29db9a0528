"""Imports each of some files in a process of its own, and prints a list with each one's error, or an empty text."""

from __future__ import annotations

import ast
import json
import subprocess
import sys
from pathlib import Path

_SECONDS = 30
_IMPORT = "import importlib, sys; name, *sys.path[:1] = sys.argv[1:]; del sys.argv[1:]; importlib.import_module(name)"


def _error_of(file: Path, known: list[str], runs_scripts: bool) -> str:
    if not runs_scripts and _is_a_script(file):
        return "it is a script, and the sandbox is open"
    top = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
    # A package needs no __init__.py, so the folder that the tests import from may lie higher.
    starts = [top, *(folder for folder in top.parents if str(folder) in known or folder == Path.cwd())]
    errors = []
    for start in starts:
        name = ".".join(part for part in file.relative_to(start).with_suffix("").parts if part != "__init__")
        command = [sys.executable, "-c", _IMPORT, name, str(start), *known, str(Path.cwd())]
        try:
            done = subprocess.run(command, capture_output=True, timeout=_SECONDS, check=False)
        except subprocess.TimeoutExpired:
            return f"the import did not end within {_SECONDS} s"
        if done.returncode == 0:
            return ""
        errors.append(done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300])
    return errors[0] or "the import ends the process"


def _is_a_script(file: Path) -> bool:
    try:
        statements = ast.parse(file.read_bytes()).body
    except (SyntaxError, ValueError):
        return False
    calls = [each for each in statements if isinstance(each, ast.Expr) and isinstance(each.value, ast.Call)]
    return bool(calls) or any(isinstance(each, (ast.For, ast.While, ast.With)) for each in statements)


files, known, runs_scripts = json.loads(Path(sys.argv[1]).read_bytes())
print(json.dumps([_error_of(Path(file), known, runs_scripts) for file in files]))
