"""One job, run as a user runs it, on a copy of real code."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from local_coding_slm.calls.inputs import Source, source_at
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.journal.reader import Journal
from local_coding_slm.languages.document import Document, document_of
from local_coding_slm.languages.table import PYTHON
from local_coding_slm.workspace.expansion import expand
from local_coding_slm.workspace.root import Workspace
from slm_console.evaluation.jobs import counting
from slm_console.evaluation.jobs.stripping import without_annotations, without_doc_comments
from slm_console.running.runner import open_runner

JobKind = Literal["comments", "annotations", "tests"]
_MOST_FILES = 200


@dataclass(frozen=True)
class _Exercise:
    arguments: tuple[str, ...]
    stripped: Callable[[Document], str]


_EXERCISES: dict[JobKind, _Exercise] = {
    "comments": _Exercise(
        ("Add a doc comment to each module, type and function that lacks one.", "--only", "comments"),
        without_doc_comments,
    ),
    "annotations": _Exercise(
        ("Add type annotations to each function's signature.", "--only", "annotations"), without_annotations
    ),
    "tests": _Exercise(("Write pytest tests.", "--target", counting.TESTS), lambda document: document.text),
}


@dataclass(frozen=True)
class Installation:
    command: Sequence[str]
    environ: Mapping[str, str]
    """What names the host."""
    has_missing: bool = True
    verifies_types: bool = True
    """Whether annotations go in through `verify` with mypy, and not through `apply`."""


@dataclass(frozen=True)
class JobMeasure:
    kind: JobKind
    faults: counting.Faults
    tests_kept: int | None
    prompt_tokens: int
    answer_tokens: int
    seconds: float
    texts: Mapping[str, str]
    """The files that the job wrote."""

    @property
    def done(self) -> int:
        return sum(not fault for fault in self.faults.values())

    @property
    def share(self) -> float:
        return self.done / len(self.faults) if self.faults else 0.0

    @property
    def tokens_a_unit(self) -> float | None:
        return self.answer_tokens / self.done if self.done else None


def sources_in(workspace: Workspace, paths: Sequence[str]) -> list[Source]:
    return [source_at(workspace, name) for name in expand(workspace, paths, _MOST_FILES)]


def measure_job(kind: JobKind, root: Path, sources: Sequence[Source], installation: Installation) -> JobMeasure:
    """Nothing in `root` changes, and the user's journal and patches get no entry."""
    documents = {each.path: found for each in sources if (found := document_of(each.path, each.text))}
    documents = {path: each for path, each in documents.items() if kind == "comments" or each.language is PYTHON}
    if not documents or any(path.startswith("@") for path in documents):
        what = "a programming language that the server parses" if kind == "comments" else "Python"
        raise SlmError(Code.INVALID_INPUT, f"This measure needs files in {what}.", "Name some in the first root.")
    with tempfile.TemporaryDirectory(prefix="slm-eval-", ignore_cleanup_errors=True) as name:
        before, after, home = (Path(name).resolve() / each for each in ("before", "after", "home"))
        _prepare(kind, root, documents, before)
        shutil.copytree(before, after, symlinks=True)
        if kind != "comments":
            with open_runner(before) as runner:
                counting.require("mypy" if kind == "annotations" else "pytest", runner)
        began = time.monotonic()
        _run(kind, list(documents), after, home, installation)
        seconds = time.monotonic() - began
        changes = {
            path: (Document(each.language, _text(before / path)), Document(each.language, _text(after / path)))
            for path, each in documents.items()
        }
        written = after.glob(counting.TESTS.format(stem="*")) if kind == "tests" else map(after.joinpath, documents)
        texts = {file.relative_to(after).as_posix(): _text(file) for file in written}
        with Journal(home / "state") as journal:
            tokens = journal.rows("SELECT total(prompt_tokens), total(answer_tokens) FROM calls")[0]
        return JobMeasure(kind, *_counted(kind, changes, before, after), int(tokens[0]), int(tokens[1]), seconds, texts)


def _prepare(kind: JobKind, root: Path, documents: Mapping[str, Document], copy: Path) -> None:
    for package in {counting.package_of(root, path) for path in documents if kind != "comments"}:
        if (root / package).is_dir():
            shutil.copytree(root / package, copy / package, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for path, document in documents.items():
        if not (copy / path).parent.resolve().is_relative_to(copy):
            raise SlmError(Code.INVALID_INPUT, f"{path} lies behind a link.", "Name it by its real path.")
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        # It may be a link to the user's own file.
        (copy / path).unlink(missing_ok=True)
        (copy / path).write_bytes(_EXERCISES[kind].stripped(document).encode())


def _run(kind: JobKind, paths: list[str], project: Path, home: Path, installation: Installation) -> None:
    own = {"SLM_HOME": str(home), "SLM_ROOT": str(project), "SLM_MODE": "local-only", "SLM_WARM_UP": "0"}
    environ = {**os.environ, **installation.environ, **own, "SLM_LOG": "summary"}

    def product(*arguments: str) -> str:
        command = [*installation.command, *arguments]
        return subprocess.run(command, cwd=project, env=environ, stdout=subprocess.PIPE, text=True, check=False).stdout

    missing = ["--missing"] * (kind != "tests" and installation.has_missing)
    reply = json.loads(product("batch", *_EXERCISES[kind].arguments, *missing, "--json", *paths) or "{}")
    if "changed" not in reply:
        message = f"The batch did not run. {reply.get('message', '')}".strip()
        raise SlmError(Code.HOST_ERROR, message, "Run the same `batch` yourself, to see why.")
    if reply["changed"] and kind == "tests":
        product("verify", reply["id"], "--run", f"{counting.check_of(project, paths)} {{file}}")
    elif reply["changed"] and kind == "annotations" and installation.verifies_types:
        product("verify", reply["id"], "--run", counting.mypy_on(project, paths))
    elif reply["changed"]:
        product("apply", reply["id"])


def _counted(kind: JobKind, changes: counting.Changes, before: Path, after: Path) -> tuple[counting.Faults, int | None]:
    if kind == "comments":
        return counting.comment_faults(changes), None
    with open_runner(after if kind == "tests" else before) as runner:
        if kind == "tests":
            return counting.kept_tests(changes, runner, after)
        return counting.annotation_faults(changes, runner, before), None


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8")
