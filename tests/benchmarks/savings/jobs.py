"""The jobs, each with the agent's turns alone and delegating. Paths in the agent's own tools begin with ROOT.

Alone, the agent reads all files in one turn, takes the cheaper of small edits and a whole file, and knows the files'
names without looking. It does no thinking and writes no prose. A run counts only if the files, or what the agent was
shown, are right at the end.
"""

import difflib
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

from local_coding_slm.launcher import product_command
from tests.benchmarks.savings import material

ROOT = "<project>"
_PYTEST, _COMPILE = "python -m pytest -q", "python -m compileall -q rich"
_RUFF = "ruff check --select ANN services"
_PACKAGE = {"services/__init__.py": ""}


@dataclass(frozen=True)
class Job:
    files: dict
    prompt: str
    alone: list
    delegated: list
    local_model: tuple
    """A function of local_model.py, and its first argument."""
    result: dict = field(default_factory=dict)
    """What the files must hold at the end, either way."""
    evidence: Sequence = ()
    """What the agent must have been shown."""
    units_left: int | None = None
    """How many units the product must report as failed."""


def _read(path, **lines):
    return "Read", {"file_path": f"{ROOT}/{path}", **lines}


def _writes(path, before, after):
    """The cheaper of writing the file and making one edit for each change, with the least context that is unique."""
    whole = [("Write", {"file_path": f"{ROOT}/{path}", "content": after})]
    if before is None:
        return whole
    old, new, edits = before.splitlines(keepends=True), after.splitlines(keepends=True), []
    for tag, start, end, new_start, new_end in reversed(difflib.SequenceMatcher(None, old, new, False).get_opcodes()):
        if tag != "equal":
            first = next(at for at in range(start, -1, -1) if "".join(old).count("".join(old[at:end])) == 1)
            replacement = [*old[first:start], *new[new_start:new_end]]
            strings = {"old_string": "".join(old[first:end]), "new_string": "".join(replacement)}
            edits.append(("Edit", {"file_path": f"{ROOT}/{path}", **strings}))
            old[first:end] = replacement
    return min(edits, whole, key=lambda calls: len(str(calls)))


def _by_hand(files, work, check):
    """`work` has, for each file to read, the path to write and its text. All reads share a turn, and all writes."""
    writes = [call for path, text in work.values() for call in _writes(path, files.get(path), text)]
    return [[_read(source) for source in work], writes, [("shell", check)]] if work else []


def _in_place(before, after, check):
    return _by_hand(before, {path: (path, text) for path, text in after.items() if text != before[path]}, check)


def _verify(check):
    return [("shell", f"{{product}} verify {{id}} --run '{check}'{{options}}")]


def _detached(command):
    """As the routing rule says."""
    return [[("shell", f"{product_command()[0]} {command} --detach")], [("local_result", {"id": "{job}"})]]


def _left(units, total, share_done):
    """So many of the units, drawn evenly, that this share of the total is done."""
    return sorted(random.Random(0).sample(units, round(total * (1 - share_done))))


def _of(owner, units):
    return [name for each, name in units if each == owner]


def _one_call(files, source, path, text, call):
    alone, answer = _by_hand(files, {source: (path, text)}, _PYTEST), f"{path}\n````python\n{text}````"
    return Job(files, call[1]["task"], alone, [[call], _verify(_PYTEST)], ("writing", answer), {path: text})


def small_edit():
    (text, tests), path = material.service("invoice"), "services/invoice.py"
    after = text.replace("key=lambda invoice: invoice.due)", "key=lambda invoice: (invoice.due, invoice.id))")
    task = f"In of_owner in {path}, break ties between equal due dates by id."
    call = ("local_refactor", {"task": task, "files": [{"path": path}], "save": True})
    return _one_call(_PACKAGE | {path: text, "tests/test_invoice.py": tests}, path, path, after, call)


def one_test_file():
    (text, tests), path = material.service("invoice"), "services/invoice.py"
    task = f"Write pytest tests for {path} in tests/test_invoice.py."
    call = ("local_generate_tests", {"task": task, "files": [{"path": path}], "save": True})
    return _one_call(_PACKAGE | {path: text}, path, "tests/test_invoice.py", tests, call)


def cover(share_done):
    paths = {name: f"services/{name}.py" for name in material.SERVICES}
    left = _left(list(product(paths, material.LEAVES)), len(paths) * len(material.SIGNATURES), share_done)
    files = _PACKAGE | {path: material.with_pauses(name, _of(name, left)) for name, path in paths.items()}
    whole = {path: (f"tests/test_{name}.py", material.service(name)[1]) for name, path in paths.items()}
    rest = {paths[name]: (f"tests/test_{name}_rest.py", material.tests_of(name, _of(name, left))) for name, _ in left}
    delegated = [*_detached("cover services"), *_by_hand(files, rest, _PYTEST)]
    alone = _by_hand(files, whole, _PYTEST)
    return Job(
        files,
        "Write the services' tests.",
        alone,
        delegated,
        ("calling", None),
        {},
        [" passed"] * bool(left),
        len(left),
    )


def fix(share_done):
    paths, methods = {name: f"services/{name}.py" for name in material.SERVICES}, list(material.SIGNATURES)
    left = _left(list(product(paths, methods)), len(paths) * len(methods), share_done)
    bare = {path: material.typed(name, []) for name, path in paths.items()}
    done = {path: material.typed(name, methods) for name, path in paths.items()}
    partly = {path: material.typed(name, {*methods} - {*_of(name, left)}) for name, path in paths.items()}
    files = _PACKAGE | bare | {f"tests/test_{name}.py": material.service(name)[1] for name in paths}
    check = f"{_RUFF} && {_PYTEST}"
    # With a path of its own, the run shows `fix` no types, so the script decides which units are left.
    command = f"fix --check '{_RUFF}' --run 'PYTHONPATH=. {_PYTEST}'"
    delegated = [*_detached(command), *_in_place(partly, done, check)]
    alone = _in_place(bare, done, check)
    return Job(files, f"Make `{_RUFF}` pass.", alone, delegated, ("typing", left), done, units_left=len(left))


def comments(share_done):
    modules = material.documented_modules(40)
    units = [(path, name) for path, (_, summaries) in modules.items() for name in summaries]
    left = _left(units, len(units), share_done)
    answers = {path: summaries | dict.fromkeys(_of(path, left)) for path, (_, summaries) in modules.items()}
    bare = {path: material.documented(text, {}) for path, (text, _) in modules.items()}
    done = {path: material.documented(*module) for path, module in modules.items()}
    partly = {path: material.documented(text, answers[path]) for path, (text, _) in modules.items()}
    task = "Give the classes and functions a docstring of one line, where the name does not say it all."
    call = ("local_batch", {"task": task, "files": ["rich"], "only": "comments"})
    delegated = [[call], *[_verify(_COMPILE)] * (partly != bare), *_in_place(partly, done, _COMPILE)]
    return Job(bare, task, _in_place(bare, done, _COMPILE), delegated, ("documenting", answers), done)


def _reading_job(files, question, search, path, evidence, lines):
    """Alone, the agent's first search finds the place, and it reads only the lines around it."""
    line = files[path][: files[path].index(evidence)].count("\n")
    alone = [[("shell", search)], [_read(path, offset=line - 10, limit=lines)]]
    delegated = [[("local_find", {"question": question, "files": [path.split("/")[0]]})]]
    return Job(files, question, alone, delegated, ("pointing", evidence), evidence=[evidence])


def repository_question():
    question = "How are the widths of a table's columns reduced when the table is too wide?"
    search = "grep -rniE 'reduce|too wide|shrink' rich --include=*.py"
    return _reading_job(material.real_package(), question, search, "rich/table.py", "def _collapse_widths", 60)


def log_failure():
    search = "grep -niE 'export|traceback' app.log | head -n 30"
    files = {"app.log": material.server_log()}
    return _reading_job(files, "Why did the nightly export fail?", search, "app.log", material.LOG_FAILURE, 20)
