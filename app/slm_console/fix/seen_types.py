"""The types that Python functions take and give while the project's tests run."""

import ast
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from itertools import chain
from pathlib import Path

from pydantic import TypeAdapter

from local_coding_slm.edits.limits.expression_types import Function
from local_coding_slm.languages.annotations import RESULT, signatures_of
from local_coding_slm.languages.python import syntax_tree
from slm_console.fix.drafts import Draft
from slm_console.running.runner import Runner
from slm_console.running.scratch import fresh_folder, read_plain
from slm_console.verify.trials import Check

SeenTypes = Mapping[tuple[str, str, int], Mapping[str, str]]
"""By a function's path, its name and its place among its namesakes: the type of each slot that was seen."""

_TRACER = Path(__file__).with_name("in-check") / "sitecustomize.py"
_NOTES = TypeAdapter(list[tuple[str, int, str, str]])
_MOST_MEMBERS, _LONGEST_TYPE = 3, 70
_WHEN_EMPTY = {name: f"{name}[object]" for name in ("list", "set", "frozenset")} | {"dict": "dict[object, object]"}


def seen_types(check: Check, runner: Runner, drafts: Mapping[str, Draft]) -> SeenTypes:
    """From one run on the untouched code. The run is not trusted: its types are judged as a model's are."""
    folder = fresh_folder(runner.temp / "slm-types")
    shutil.copyfile(_TRACER, folder / _TRACER.name)
    places = {path: str(runner.seen_as(check.real(path))) for path in drafts}
    (folder / "sources.json").write_text(json.dumps(places), "utf-8")
    path = os.pathsep.join(filter(None, [str(folder), runner.environ.get("PYTHONPATH")]))
    runner.run(check.command, cwd=check.cwd, env={"PYTHONPATH": path}, timeout=check.timeout)
    noted: dict[tuple[str, int], dict[str, set[str]]] = {}
    for file in folder.glob("*.types"):
        with suppress(ValueError):
            for path, line, slot, kind in _NOTES.validate_json(read_plain(file)):
                noted.setdefault((path, line), {}).setdefault(slot, set()).add(kind)
    return {
        (path, *function): dict(_types_of(slots))
        for path in {path for path, _ in noted} & drafts.keys()
        for line, function in _functions_in(drafts[path])
        if (slots := noted.get((path, line)))
    }


def _functions_in(draft: Draft) -> Iterator[tuple[int, tuple[str, int]]]:
    """Each with the line that Python gives its code, which is that of its first decorator."""
    if document := draft.document:
        with suppress(SyntaxError, ValueError, RecursionError):
            nodes = ast.walk(syntax_tree(document.text))
            functions = (node for node in nodes if isinstance(node, Function))
            first = {node.lineno: next(iter(node.decorator_list), node).lineno for node in functions}
            for each in signatures_of(document):
                yield first.get(document.line_at(each.start), 0), (each.name, each.occurrence)


def _types_of(slots: Mapping[str, Set[str]]) -> Iterator[tuple[str, str]]:
    for slot, kinds in slots.items():
        if union := _union(slot, kinds):
            yield (RESULT, f"Iterator[{union}]") if slot == "yield" else (slot, union)


def _union(slot: str, kinds: Set[str]) -> str:
    """Empty where the tests showed too little, or too much."""
    with suppress(SyntaxError, ValueError, RecursionError):
        text = _merged([ast.parse(kind, mode="eval").body for kind in sorted(kinds)])
        if text != "object" and len(text) <= _LONGEST_TYPE and (text != "None" or slot == RESULT):
            return text
    return ""


def _merged(kinds: Iterable[ast.expr]) -> str:
    """Containers of one kind become one. The tracer writes a union as a set, and an empty container as `list[()]`."""
    by_name: dict[str, list[list[ast.expr]]] = {}
    for kind in chain.from_iterable(each.elts if isinstance(each, ast.Set) else [each] for each in kinds):
        if isinstance(kind, ast.Subscript):
            inner = kind.slice.elts if isinstance(kind.slice, ast.Tuple) else [kind.slice]
            by_name.setdefault(ast.unparse(kind.value), []).extend(filter(None, [inner]))
        else:
            by_name[ast.unparse(kind)] = []
    if "float" in by_name:
        by_name.pop("int", None)
    if "object" in by_name or not 0 < len(by_name) <= _MOST_MEMBERS + ("None" in by_name):
        return "object"
    return " | ".join(
        _applied(name, by_name[name]) for name in sorted(by_name, key=lambda name: (name == "None", name))
    )


def _item(kinds: Iterable[ast.expr]) -> str:
    """A mix of containers and other things is a record or a tree, whose exact shape no union tells."""
    text = _merged(kinds)
    members = ast.parse(text.removesuffix(" | None"), mode="eval").body
    return "object" if isinstance(members, ast.BinOp) and "[" in text else text


def _applied(name: str, rows: Sequence[Sequence[ast.expr]]) -> str:
    if name == "tuple" and (len({len(row) for row in rows}) != 1 or any(ast.unparse(row[-1]) == "..." for row in rows)):
        return f"tuple[{_item(each for row in rows for each in row if ast.unparse(each) != '...')}, ...]"
    if rows:
        return f"{name}[{', '.join(map(_item, zip(*rows, strict=True)))}]"
    return _WHEN_EMPTY.get(name, name)
