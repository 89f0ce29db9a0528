"""The bugs that tests are chosen to catch: those of `--prove`, and finer ones that ask for a boundary or a text."""

import ast
import re
from collections.abc import Iterator

from local_coding_slm.languages.planting import Bug, bugs_for

_BY_ONE: dict[type, tuple[str, str]] = {
    ast.Lt: ("<", "<="),
    ast.LtE: ("<=", "<"),
    ast.Gt: (">", ">="),
    ast.GtE: (">=", ">"),
}


def guiding_bugs(path: str, text: str) -> list[Bug]:
    finer = _Finer(text)
    return sorted([*bugs_for(path, text), *finer.bugs(ast.parse(text))], key=lambda bug: (bug.start, bug.end))


class _Finer:
    def __init__(self, text: str) -> None:
        self._text, self._lines, self._starts = text, text.split("\n"), [0]
        for line in self._lines:
            self._starts.append(self._starts[-1] + len(line) + 1)

    def bugs(self, tree: ast.AST) -> Iterator[Bug]:
        waiting = [tree]
        while waiting:
            node = waiting.pop()
            if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
                yield from self._at(node)
                spared = (getattr(node, "annotation", None), getattr(node, "returns", None))
                if not isinstance(node, ast.JoinedStr | ast.Assert):
                    waiting += [child for child in ast.iter_child_nodes(node) if child not in spared]

    def _at(self, node: ast.AST) -> Iterator[Bug]:
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            changed = node.value + "?" if isinstance(node.value, str) else node.value + b"?"
            yield self._in_place_of(node, repr(changed), "the text was changed")
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value and ast.unparse(node.value) != "None":
            yield self._in_place_of(node.value, "None", "None was assigned")
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call | ast.Await):
            yield self._in_place_of(node.value, "None", "the call was left out")
        elif isinstance(node, ast.Break | ast.Continue):
            other = "continue" if isinstance(node, ast.Break) else "break"
            yield self._in_place_of(node, other, f"it became {other}")
        elif isinstance(node, ast.AugAssign):
            yield from self._between(node.target, node.value, r"[-+*/%|&^<>]+=", "=")
        elif isinstance(node, ast.Compare):
            for left, sign, right in zip([node.left, *node.comparators], node.ops, node.comparators, strict=False):
                if type(sign) in _BY_ONE:
                    yield from self._between(left, right, *_BY_ONE[type(sign)])

    def _between(self, left: ast.expr, right: ast.expr, sign: str, other: str) -> Iterator[Bug]:
        if found := re.compile(sign).search(self._text, self._span(left)[1], self._span(right)[0]):
            yield Bug(right.lineno, *found.span(), other, f"{found[0]} became {other}")

    def _in_place_of(self, node: ast.expr | ast.stmt, text: str, description: str) -> Bug:
        """The lines that follow keep their numbers."""
        breaks = "\n" * ((node.end_lineno or node.lineno) - node.lineno)
        return Bug(node.lineno, *self._span(node), f"({text}{breaks})" if breaks else text, description)

    def _span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno or 0, node.end_col_offset or 0)

    def _offset(self, line: int, column: int) -> int:
        return self._starts[line - 1] + len(self._lines[line - 1].encode()[:column].decode())
