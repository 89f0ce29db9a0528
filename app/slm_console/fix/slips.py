"""The slips of a small model in Python that satisfy a linter, and that tests often miss."""

import ast
from collections import Counter
from collections.abc import Iterator

from local_coding_slm.edits.limits.expression_types import Definitions, Function
from local_coding_slm.languages.python import syntax_tree


def leftover(old: str, new: str) -> str:
    """Why `new` should not be kept; or nothing."""
    try:
        before, after = syntax_tree(old), syntax_tree(new)
    except (SyntaxError, ValueError, RecursionError):
        return ""
    if unused := _unread(after) - _unread(before) - (_named(after) - _named(before)):
        return f"it leaves `{min(unused)}` unused"
    was, now = Counter(_work(before)), Counter(_work(after))
    if swapped := [text for text in now if not was[text] and was[_as_one_item(text)]]:
        return f"`{swapped[0][:60]}` takes apart what was added as one item"
    repeated = [text for text, count in now.items() if count > was[text] > 0]
    return f"it does `{repeated[0][:60]}` once more" if repeated else ""


def other_result(old: str, new: str) -> str:
    """Tests that compare loosely, or not at all, let a list pass for a tuple."""
    try:
        before, after = _results(syntax_tree(old)), _results(syntax_tree(new))
    except (SyntaxError, ValueError, RecursionError):
        return ""
    lost, gained = before - after, after - before
    return f"it returns a {min(gained)} in place of a {min(lost)}" if lost and gained else ""


def _results(tree: ast.Module) -> set[str]:
    module = Definitions(tree, set(), set())
    bodies = (module.body(node, None) for node in ast.walk(tree) if isinstance(node, Function))
    return {kind for body in bodies for value in body.returned if (kind := body.type_of(value))} - {"None"}


def _as_one_item(work: str) -> str:
    return work.replace(".extend(", ".append(", 1).replace(".update(", ".add(", 1)


def _work(tree: ast.AST) -> Iterator[str]:
    """Calls whose result is kept or dropped whole, and loops. A call inside a condition may be tested twice."""
    for node in ast.walk(tree):
        if isinstance(node, ast.For | ast.comprehension):
            yield f"for … in {ast.unparse(node.iter)}"
        elif isinstance(node, ast.Assign | ast.Return | ast.Expr) and isinstance(node.value, ast.Call):
            yield ast.unparse(node.value)


def _named(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _unread(tree: ast.AST) -> set[str]:
    """The locals that are assigned and never read."""
    unread = set()
    for function in (node for node in ast.walk(tree) if isinstance(node, Function)):
        nodes = list(ast.walk(function))
        targets = (target for node in nodes if isinstance(node, ast.Assign) for target in node.targets)
        read = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
        read |= {name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
        unread |= {target.id for target in targets if isinstance(target, ast.Name)} - read
    return unread
