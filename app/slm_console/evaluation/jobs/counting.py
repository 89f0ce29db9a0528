"""Which units a job got right, decided from the files before and after it and not from its own reply."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from local_coding_slm.edits.limits.comments import has_same_code
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.languages.annotations import Signature, signatures_of
from local_coding_slm.languages.document import Document, document_of
from slm_console.evaluation.jobs.stripping import doc_comments
from slm_console.running.runner import Runner

Faults = dict[str, str]
"""For each unit, what is wrong with it; empty if it is done."""
Changes = Mapping[str, tuple[Document, Document]]

TESTS = "tests/test_{stem}.py"
_ERROR = re.compile(r"(?m)^(.+?):(\d+)(?::\d+)?: error: (.*)$")


def require(tool: str, runner: Runner) -> None:
    """Before the model's time is spent."""
    if not runner.run(f"python -m {tool} --version").passed:
        message = f"This measure needs {tool}, and `python -m {tool}` does not run."
        raise SlmError(Code.INVALID_INPUT, message, f"Activate your project's environment, with {tool} in it.")


def comment_faults(changes: Changes) -> Faults:
    faults: Faults = {}
    for path, (before, after) in changes.items():
        written, damage = doc_comments(after), "" if has_same_code(before, after) else "the file's code changed"
        faults |= {
            f"{path}::{name}": damage or ("" if written.get(name) else "no doc comment")
            for name in doc_comments(before)
        }
    return faults


def annotation_faults(changes: Changes, runner: Runner, root: Path) -> Faults:
    """`root` holds the files as they were before. A new error in a caller counts against the function that it calls."""
    files = {root / path: after.text.encode() for path, (_, after) in changes.items()}
    command = mypy_on(root, changes)
    known, errors = Counter((path, said) for path, _, said in _mypy(runner, command, {})), []
    for path, line, said in _mypy(runner, command, files):
        errors += [(path, line, said)] * (known[path, said] < 1)
        known[path, said] -= 1
    faults: Faults = {}
    for path, (_, after) in changes.items():
        is_broken = not _imports(runner, root, path, files) and _imports(runner, root, path, {})
        spans = {each: _lines_of(after, each) for each in signatures_of(after)}
        for signature, lines in spans.items():
            *owner, called = signature.name.removesuffix(".__init__").split(".")[-2:]
            call, named = re.compile(rf"\b{called}\("), rf'to "{called}" (has|of "{"".join(owner)}")'
            own = (
                said
                for where, line, said in errors
                # An error outside every function, as in an import, cannot be put to one of them.
                if (where == path and (line in lines or not any(line in each for each in spans.values())))
                or (where.startswith(str(package_of(root, path))) and re.search(named, said))
                or (where not in changes and ' to "' not in said and call.search(_line(root / where, line)))
            )
            lacks = "not fully annotated" * any(slot.is_lacking for slot in signature.slots.values())
            name = f"{path}::{signature.name}" + f" (line {lines.start})" * (f"{path}::{signature.name}" in faults)
            faults[name] = "the module no longer imports" if is_broken else lacks or next(own, "")
    return faults


def _lines_of(document: Document, signature: Signature) -> range:
    """With its decorators."""
    own = (part.code_start for part in document.definitions if part.code_start <= signature.start <= part.head)
    return range(document.line_at(min(own, default=signature.start)), document.line_at(signature.end - 1) + 1)


def _line(file: Path, number: int) -> str:
    return "".join(file.read_text(errors="replace").split("\n")[number - 1 : number]) if file.is_file() else ""


def kept_tests(changes: Changes, runner: Runner, root: Path) -> tuple[Faults, int]:
    """Also how many test functions there are. They are run once more, all together, whatever `verify` said."""
    tests = [
        each for file in sorted(root.glob(TESTS.format(stem="*"))) if (each := document_of(file.name, file.read_text()))
    ]
    if not (tests and runner.run(f"{check_of(root, changes)} {TESTS.format(stem='*')}").passed):
        tests = []
    used = {name for each in tests for name in each.used_names}
    public = {
        f"{path}::{part.name}": part.short_name
        for path, (document, _) in changes.items()
        for part in document.parts
        if part.kind in ("function", "type") and not part.name.startswith("_")
    }
    faults = {unit: "no kept test uses it" * (name not in used) for unit, name in public.items()}
    return faults, sum(each.is_test(part) for each in tests for part in each.definitions)


def check_of(root: Path, paths: Iterable[str]) -> str:
    homes = sorted({str(package_of(root, path).parent) for path in paths})
    return f"python -m pytest -q -o {shlex.quote('pythonpath=' + shlex.join(homes))}"


def package_of(root: Path, path: str) -> PurePosixPath:
    """The outermost package around a module, or else the module."""
    found = PurePosixPath(path)
    while found.parent.name and (root / found.parent / "__init__.py").exists():
        found = found.parent
    return found


def mypy_on(root: Path, paths: Iterable[str]) -> str:
    packages = sorted({str(package_of(root, path)) for path in paths})
    return f"python -m mypy --config-file= --no-error-summary {shlex.join(packages)}"


def _mypy(runner: Runner, command: str, files: Mapping[Path, bytes]) -> list[tuple[str, int, str]]:
    run = runner.run(command, files=files)
    errors = [(path, int(line), said) for path, line, said in _ERROR.findall(run.output)]
    if not run.passed and not (run.status == 1 and errors):
        message = f"mypy {run.ending}: {run.output.strip()[-300:]}"
        raise SlmError(Code.INVALID_INPUT, message, "Name code that mypy can read.")
    return errors


def _imports(runner: Runner, root: Path, path: str, files: Mapping[Path, bytes]) -> bool:
    home = package_of(root, path).parent
    module = ".".join(PurePosixPath(path).relative_to(home).with_suffix("").parts).removesuffix(".__init__")
    script = f"python -c 'import importlib, sys; importlib.import_module(sys.argv[1])' {shlex.quote(module)}"
    return runner.run(script, files=files, cwd=root / home, timeout=60).passed
