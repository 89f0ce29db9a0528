"""The files that the jobs work on."""

import ast
import random
import re
from collections import Counter
from pathlib import Path

import rich

SERVICES = (
    *("invoice", "order", "refund", "shipment", "booking", "voucher"),
    *("payout", "quote", "lease", "claim", "ticket", "deposit"),
)
LOG_BYTES = 2_000_000
LOG_FAILURE = "No space left on device"
_PACKAGE = Path(rich.__file__).parent
_LONGEST_MODULE = 10_000
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
SIGNATURES = {
    re.search(r"def (\w+)", line)[1]: line
    for line in (
        "def __init__(self, today: Callable[[], date], limit: Decimal = Decimal(10_000)) -> None:",
        "def create(self, owner: str, amount: str | int, due: date) -> Thing:",
        "def get(self, thing_id: int) -> Thing:",
        "def move(self, thing_id: int, state: str) -> Thing:",
        "def tag(self, thing_id: int, *tags: str) -> Thing:",
        "def discount(self, thing_id: int, percent: int) -> Thing:",
        "def of_owner(self, owner: str, page: int = 1, size: int = 20) -> list[Thing]:",
        "def overdue(self) -> list[Thing]:",
        "def totals(self) -> dict[str, Decimal]:",
        "def _update(self, thing: Thing, **changes: object) -> Thing:",
    )
}
LEAVES = {"tag": "1, 'new'", "discount": "1, 10", "of_owner": "'ann'", "overdue": "", "totals": ""}
"""The methods that no other needs, with arguments that work."""
ARGUMENTS = LEAVES | {"get": "1", "move": "1, 'open'"}


def named(name, text):
    return text.replace("Thing", name.title()).replace("thing", name)


def service(name):
    """Its source, and its tests."""
    return [named(name, Path(__file__).with_name(f"{kind}.py.txt").read_text()) for kind in ("service", "test_service")]


def typed(name, methods):
    """The service, with types for these methods."""
    text = service(name)[0].replace("from dataclasses", "from collections.abc import Callable\nfrom dataclasses")
    for method in methods:
        text = re.sub(rf"def {method}\(.*", named(name, SIGNATURES[method]), text)
    return text


def with_pauses(name, methods):
    """`cover` keeps no call that sleeps, so these methods are left to the agent however well its search does."""
    text = service(name)[0].replace("from dataclasses", "import time\nfrom dataclasses")
    for method in methods:
        text = re.sub(rf"def {method}\(.*\n", r"\g<0>        time.sleep(0.03)\n", text)
    return text


def tests_of(name, methods):
    """A test file for these methods alone."""
    parts = service(name)[1].rstrip().split("\n\n\n")
    titles = [re.search(r"def test_(\w+)", part) for part in parts]
    pairs = zip(parts, titles, strict=True)
    return "\n\n\n".join(part for part, title in pairs if not title or any(m in title[1] for m in methods)) + "\n"


def real_package():
    return {f"rich/{path.name}": path.read_text() for path in sorted(_PACKAGE.glob("*.py"))}


def documented_modules(count):
    """Real modules with docstrings, each with the first line of every one by its definition's name."""
    modules = {
        path: (text, {name: line for name, _, line in _docstrings(text)}) for path, text in real_package().items()
    }
    usable = [(path, pair) for path, pair in modules.items() if pair[1] and len(documented(*pair)) < _LONGEST_MODULE]
    assert len(usable) >= count
    return dict(usable[:count])


def documented(text, summaries):
    """The module with these docstrings in place of its own, and no other."""
    lines = text.splitlines(keepends=True)
    for name, old, _ in sorted(_docstrings(text), key=lambda found: -found[1].lineno):
        new = [f'{" " * old.col_offset}"""{summaries[name]}"""\n'] if summaries.get(name) else []
        lines[old.lineno - 1 : old.end_lineno] = new
    return "".join(lines)


def _docstrings(text):
    """Of the definitions that a job takes as units: those of the module and of its classes, each name once."""
    found = [(node.name, node) for node in ast.parse(text).body if isinstance(node, _DEFINITIONS)]
    for owner, parent in found:
        members = parent.body if isinstance(parent, ast.ClassDef) else ()
        found += [(f"{owner}.{node.name}", node) for node in members if isinstance(node, _DEFINITIONS)]
    times = Counter(name for name, _ in found)
    return [
        (name, node.body[0], ast.get_docstring(node).splitlines()[0].strip().replace('"', "'"))
        for name, node in found
        if times[name] == 1 and ast.get_docstring(node) and node.body[1:]
    ]


def server_log():
    """Requests, harmless errors that recur, and one failure near the end."""
    chance, lines, size = random.Random(0), [], 0
    failure = [
        "ERROR export: nightly export failed\nTraceback (most recent call last):",
        '  File "/srv/app/export.py", line 88, in run\n    archive.write(chunk)',
        f"OSError: [Errno 28] {LOG_FAILURE}: '/var/exports/nightly.tar'",
    ]
    while size < LOG_BYTES:
        entry = f"INFO http: GET /api/{chance.choice(SERVICES)}/{chance.randrange(9999)} 200 {chance.randrange(400)} ms"
        if chance.random() < 0.004:
            entry = f"ERROR cache: timeout after 200 ms for key user:{chance.randrange(9999)}, using the database"
        if failure and size > 0.9 * LOG_BYTES:
            entry, failure = "\n".join(failure), None
        hours, seconds = divmod(len(lines), 3600)
        lines.append(f"2026-03-01 {hours:02}:{seconds // 60:02}:{seconds % 60:02} {entry}\n")
        size += len(lines[-1])
    return "".join(lines)
