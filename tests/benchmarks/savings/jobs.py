"""The jobs, each with the agent's turns alone and delegating. Paths in the agent's own tools begin with ROOT.

Alone, the agent reads all files in one turn, takes the cheaper of small edits and a whole file, and knows the files'
names without looking. It does no thinking and writes no prose. A run counts only if the files, or what the agent was
shown, are right at the end.
"""

import difflib
from dataclasses import dataclass, field

from tests.benchmarks.savings import material

ROOT = "<project>"
_PYTEST, _COMPILE = "python -m pytest -q", "python -m compileall -q rich"
_USELESS = "I have made the changes that you asked for."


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
    evidence: str = ""
    """What the agent must have been shown."""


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


def _writing_job(files, work, call, check, *, passing=None, prove=False, read_diff=False):
    """With `passing`, the local model gets only so many files right, and the agent does the others itself."""
    passing = len(work) if passing is None else passing
    # Spread over the batch, and each set within the next larger one.
    good = {list(work)[number * 7 % len(work)] for number in range(passing)}
    answers = {
        source: f"{path}\n````python\n{text}````" if source in good else _USELESS
        for source, (path, text) in work.items()
    }
    review = [[_read("../home/.local/state/local-coding-slm/patches/{id}.diff")]] * read_diff
    verify = [[("shell", f"{{product}} verify {{id}} --run '{check}'{' --prove' * prove}{{options}}")]] * bool(good)
    rest = _by_hand(files, {source: target for source, target in work.items() if source not in good}, check)
    delegated = [[call], *review, *verify, *rest]
    alone, result = _by_hand(files, work, check), dict(work.values())
    last_heading = f"+++ b/{list(result)[-1]}" * read_diff
    return Job(files, call[1]["task"], alone, delegated, ("writing", answers), result, last_heading)


def _services(names):
    files = {f"services/{name}.py": material.service(name)[0] for name in names}
    work = {f"services/{name}.py": (f"tests/test_{name}.py", material.service(name)[1]) for name in names}
    return files | {"services/__init__.py": ""}, work


def small_edit():
    files, work = _services(["invoice"])
    [(path, tests)] = work.items()
    after = files[path].replace("key=lambda invoice: invoice.due)", "key=lambda invoice: (invoice.due, invoice.id))")
    task = f"In of_owner in {path}, break ties between equal due dates by id."
    call = ("local_refactor", {"task": task, "files": [{"path": path}], "save": True})
    return _writing_job(files | dict([tests]), {path: (path, after)}, call, _PYTEST)


def one_test_file():
    files, work = _services(["invoice"])
    task = "Write pytest tests for services/invoice.py in tests/test_invoice.py."
    call = ("local_generate_tests", {"task": task, "files": [{"path": "services/invoice.py"}], "save": True})
    return _writing_job(files, work, call, _PYTEST)


def tests_for_services(**variant):
    task = "Write pytest tests for the service: each public method, its errors and its limits."
    call = ("local_batch", {"task": task, "files": ["services/[a-z]*.py"], "target": "tests/test_{stem}.py"})
    return _writing_job(*_services(material.SERVICES), call, _PYTEST, **variant)


def comments_for_modules(**variant):
    modules = material.documented_modules(40)
    task = "Give the classes and functions a docstring of one line, where the name does not say it all."
    call = ("local_batch", {"task": task, "files": ["rich"], "only": "comments"})
    files = {path: bare for path, (bare, _) in modules.items()}
    work = {path: (path, documented) for path, (_, documented) in modules.items()}
    return _writing_job(files, work, call, _COMPILE, **variant)


def _reading_job(files, question, search, path, evidence, lines):
    """Alone, the agent's first search finds the place, and it reads only the lines around it."""
    line = files[path][: files[path].index(evidence)].count("\n")
    alone = [[("shell", search)], [_read(path, offset=line - 10, limit=lines)]]
    delegated = [[("local_find", {"question": question, "files": [path.split("/")[0]]})]]
    return Job(files, question, alone, delegated, ("pointing", evidence), evidence=evidence)


def repository_question():
    question = "How are the widths of a table's columns reduced when the table is too wide?"
    search = "grep -rniE 'reduce|too wide|shrink' rich --include=*.py"
    return _reading_job(material.real_package(), question, search, "rich/table.py", "def _collapse_widths", 60)


def log_failure():
    search = "grep -niE 'export|traceback' app.log | head -n 30"
    files = {"app.log": material.server_log()}
    return _reading_job(files, "Why did the nightly export fail?", search, "app.log", material.LOG_FAILURE, 20)
