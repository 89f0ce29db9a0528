"""The structure layer for code: it parses, it has the names that were asked for, and nothing else changed."""

import ast
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from slm_console.evaluation.case import CodeExpectation
from slm_console.evaluation.scoring.score import Failed

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def check_code(before: Mapping[str, str], changed: Mapping[str, str], expect: CodeExpectation) -> None:
    named = (*expect.defines, *expect.removes, *expect.changes)
    _only_touches(changed, {name.partition(":")[0] for name in named})
    new = _definitions({**before, **changed})
    old = _definitions(before, broken_is_empty=True)
    for name in expect.defines:
        if name not in new:
            raise Failed("structure", f"{name} is missing")
    for name in expect.removes:
        if name in new:
            raise Failed("structure", f"{name} is still there")
    for name in expect.changes:
        if name in old and new.get(name, old[name]) == old[name]:
            raise Failed("structure", f"{name} {'is unchanged' if name in new else 'was removed'}")
    for name, tree in old.items():
        if new.get(name) != tree and not any(_covers(pattern, name) for pattern in named):
            raise Failed("structure", f"{name} was {'changed' if name in new else 'removed'}, which was not asked for")


def check_tests(changed: Mapping[str, str], test_file: str) -> None:
    _only_touches(changed, {test_file})
    names = (name.partition(":")[2].rpartition(".")[2] for name in _definitions(changed))
    if not any(name.startswith("test") for name in names):
        raise Failed("structure", f"{test_file} defines no test")


def _only_touches(changed: Mapping[str, str], allowed: set[str]) -> None:
    if not changed:
        raise Failed("structure", "it changes nothing")
    if others := sorted(changed.keys() - allowed):
        raise Failed("structure", f"it writes {others[0]}, which was not asked for")


def _covers(pattern: str, name: str) -> bool:
    return fnmatchcase(name, pattern) or name.startswith(f"{pattern}.")


def _definitions(files: Mapping[str, str], *, broken_is_empty: bool = False) -> dict[str, list[str]]:
    """Each `path:name` with its syntax tree, in which layout and comments play no part."""
    found: dict[str, list[str]] = defaultdict(list)
    for path, text in files.items():
        if not path.endswith(".py"):
            continue
        try:
            with warnings.catch_warnings(action="ignore"):
                module = ast.parse(text.removeprefix("\ufeff"))
            for name, tree in _named_parts(module.body):
                found[f"{path}:{name}"].append(tree)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            if not broken_is_empty:
                raise Failed("structure", f"{path} does not parse: {error}".replace("<unknown>, ", "")) from None
    return dict(found)


def _named_parts(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, str]]:
    for node in body:
        if isinstance(node, _FUNCTIONS):
            yield prefix + node.name, ast.dump(node)
        elif isinstance(node, ast.ClassDef):
            yield prefix + node.name, " ".join(map(ast.dump, [*node.decorator_list, *node.bases, *node.keywords]))
            yield from _named_parts(node.body, f"{prefix}{node.name}.")
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                yield prefix + ast.unparse(target), ast.dump(node)
        elif not isinstance(node, ast.Import | ast.ImportFrom | ast.Pass) and not _is_docstring(node):
            yield prefix + ast.unparse(node).partition("\n")[0], ast.dump(node)


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
