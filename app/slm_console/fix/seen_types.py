"""The types that Python functions take and give while the project's tests run."""

import ast
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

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
            functions = (node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
            first = {node.lineno: next(iter(node.decorator_list), node).lineno for node in functions}
            for each in signatures_of(document):
                yield first.get(document.line_at(each.start), 0), (each.name, each.occurrence)


def _types_of(slots: Mapping[str, Set[str]]) -> Iterator[tuple[str, str]]:
    for slot, kinds in slots.items():
        if union := _union(slot, kinds):
            yield (RESULT, f"Iterator[{union}]") if slot == "yield" else (slot, union)


def _union(slot: str, kinds: Set[str]) -> str:
    """Empty where the tests showed too little, or too much."""
    heads = {kind.partition("[")[0] for kind in kinds if "[]" not in kind}
    members = {kind for kind in kinds if "[]" not in kind or kind.partition("[")[0] not in heads}
    members -= {"int"} if "float" in members else set()
    text = " | ".join(sorted(members, key=lambda kind: (kind == "None", kind)))
    is_plain = len(members - {"None"}) <= _MOST_MEMBERS and len(text) <= _LONGEST_TYPE
    return text if is_plain and not re.search(r"\?|\[\]", text) and (text != "None" or slot == RESULT) else ""
