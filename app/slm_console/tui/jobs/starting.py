"""Starting a job, or going on with one. Each is a detached command, and outlives the console."""

import shlex
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.jobs.records import JobRecord, JobRecords
from slm_console.detaching import NotBegun, start_detached
from slm_console.display import one_line
from slm_console.tui.base import ConsoleBase
from slm_console.tui.dialogs import Choose
from slm_console.tui.form import Field, Form

_LONGEST_REFUSAL = 500
_JOBS = {
    "cover": "cover   write the tests that a project lacks",
    "fix": "fix     work until a checker is clean",
    "batch": "batch   do one task for each of many files",
}
_MODELS = {"fast": "fast     ask the fast model again", "strong": "strong   ask the strong model"}
# The option that each answer to a choice stands for. A field of text is the option of its name.
_CHOICES = {
    "only": {"anything": "--only=any"} | {kind: f"--only={kind}" for kind in ("comments", "annotations", "additions")},
    "missing": {"every unit": "", "only what lacks one": "--missing"},
    "prove": {"no": "", "count the planted bugs caught": "--prove"},
    "result": {"apply what passes": "", "only save the patch": "--no-apply"},
    "sandbox": {"closed": "", "with network": "--allow-network", "none": "--no-sandbox"},
    "model": {"fast": "", "strong": "--model=strong"},
}


def _choice(name: str, label: str) -> Field:
    return Field(name, label, choices=tuple(_CHOICES[name]))


_FOLDER, _MODEL = Field("folder", "Project folder", personal=True), _choice("model", "Model")
_FILES = Field("files", "Files", "all, or paths, globs and folders")
_BUDGET = Field("budget", "Minutes", "no limit; else it ends then, with what is done")
_RUNNING = (_choice("result", "Result"), _choice("sandbox", "Sandbox"), _MODEL, _BUDGET)
_FIELDS = {
    "batch": (
        Field("task", "Task", "what to do to each file"),
        Field("files", "Files", "paths, globs and folders, such as src/**/*.py"),
        _FOLDER,
        _choice("only", "Change only"),
        Field("matching", "Matching", "a regular expression that a definition must hold"),
        _choice("missing", "Take"),
        _MODEL,
        Field("target", "Write to", "each file itself, or such as tests/test_{stem}.py"),
        Field("context", "Also show", "files to send with every request"),
        Field("style", "Style", "rules for every answer"),
        _BUDGET,
    ),
    "cover": (
        _FILES,
        _FOLDER,
        Field("run", "Test command", "found by itself"),
        Field("target", "Write to", "the project's own place, or tests/test_{stem}.py"),
        _choice("prove", "Prove"),
        *_RUNNING,
    ),
    "fix": (
        Field("check", "Checker", "such as mypy src, or npx eslint ."),
        _FILES,
        _FOLDER,
        Field("run", "Test command", "without one, behaviour is not checked"),
        Field("task", "Task", "for a migration: what each finding is to become"),
        *_RUNNING,
    ),
}


async def start_job(ui: ConsoleBase, command: str | None) -> None:
    if not (command := command or await ui.push_screen_wait(Choose("Start a job", _JOBS))):
        return
    start = ui.drafts.get(command) or {"folder": ui.settings.root or str(Path.cwd())}

    def accept(typed: Mapping[str, str]) -> str:
        return _begin(ui, command_line(command, typed), Path(typed["folder"] or "."))

    form = Form(f"New {command} job", _FIELDS[command], start, accept, "starts it")
    if job_id := await ui.push_screen_wait(form):
        ui.drafts[command] = form.typed
        _show(ui, job_id)


async def go_on(ui: ConsoleBase, job: JobRecord) -> None:
    body = f"It does only what is left, as a new job in {job.folder}:\n{shlex.join(job.arguments)}\n"
    if model := await ui.push_screen_wait(Choose("Try again", _MODELS, body)):
        # The last such option counts, and whatever follows `--` is none.
        at = job.arguments.index("--") if "--" in job.arguments else len(job.arguments)
        options = [word for word in job.arguments[:at] if not word.startswith("--model=")]
        ui.tell("Starting it…")
        arguments = [*options, f"--model={model}", *job.arguments[at:]]
        if job_id := await ui.attempt(partial(_begin, ui, arguments, Path(job.folder))):
            _show(ui, job_id)


def command_line(command: str, typed: Mapping[str, str]) -> list[str]:
    texts = {name: text for name, text in typed.items() if text and name != "folder"}
    if command == "batch" and not {"task", "files"} <= texts.keys():
        raise SlmError(Code.INVALID_INPUT, "A batch needs a task and files.", "Fill in the first two lines.")
    if command == "fix" and "check" not in texts:
        raise SlmError(Code.INVALID_INPUT, "fix needs a checker.", "Type its command in the first line.")
    operands = [*([texts.pop("task")] if command == "batch" else []), *_names(texts.pop("files", ""))]
    options = [f"--context={path}" for path in _names(texts.pop("context", ""))]
    options += [_CHOICES[name][text] if name in _CHOICES else f"--{name}={text}" for name, text in texts.items()]
    return [command, *filter(None, options), *["--"] * bool(operands), *operands]


def _names(text: str) -> list[str]:
    words = shlex.shlex(text, posix=True)
    # A backslash belongs to a Windows path.
    words.whitespace_split, words.escape, words.commenters = True, "", ""
    try:
        return list(words)
    except ValueError:
        raise SlmError(Code.INVALID_INPUT, "A quote is not closed.", "Put a name with spaces in quotes.") from None


def _begin(ui: ConsoleBase, arguments: Sequence[str], folder: Path) -> str:
    try:
        folder = folder.expanduser().resolve(strict=True)
        return start_detached(JobRecords(ui.settings.folders.state), arguments, folder)
    except NotBegun as refusal:
        raise SlmError(Code.INVALID_INPUT, one_line(refusal.printed)[-_LONGEST_REFUSAL:], "") from None
    except (OSError, RuntimeError, ValueError) as error:
        why = getattr(error, "strerror", None) or error
        raise SlmError(
            Code.FILE_NOT_FOUND, f"It cannot start in {folder}: {why}.", "Give the project's folder."
        ) from None


def _show(ui: ConsoleBase, job_id: str) -> None:
    ui.tell("The job has begun, and goes on if you close the console.")
    ui.open_tab("jobs", job_id)
