"""What a function's body may gain so that its signature checks. None of it changes what the function does."""

import ast
import re

from local_coding_slm.edits.limits.expression_types import Body
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.languages.document import Document
from local_coding_slm.languages.rewriting import Swap

NAMED_RESULT = "^"
"""With the number of a return statement, whose value goes through a variable that has the result's type."""
LAST_RETURN = "$"
"""The `return None` that the end of the function stands for."""


def returns_of(body: Body) -> list[ast.Return]:
    return sorted((node for node in body.nodes if isinstance(node, ast.Return)), key=lambda node: node.lineno)


class InBody:
    def __init__(self, body: Body, document: Document) -> None:
        self._body, self._document = body, document

    def swaps(self, slot: str, annotation: str) -> list[Swap]:
        if slot == LAST_RETURN:
            last = self._body.function.body[-1]
            return [self._below(last, f"{self._opening(last, '')[1]}return None")]
        if slot.startswith(NAMED_RESULT):
            return self._named_result(returns_of(self._body)[int(slot[1:]) :][:1], annotation)
        end = self._opening(self._first_assignment(slot[1:]), rf"{re.escape(slot[1:])}(?= *=)").end()
        return [Swap(end, end, f": {annotation}")]

    def _named_result(self, statements: list[ast.Return], annotation: str) -> list[Swap]:
        names = {getattr(node, "id", getattr(node, "arg", "")) for node in ast.walk(self._body.function)}
        if not statements or "result" in names or "NotImplemented" in ast.unparse(statements[0]):
            raise Unusable("its result cannot be named")
        found = self._opening(statements[0], r"return\b *")
        declaration = Swap(found.end(1), found.end(), f"result: {annotation} = ")
        return [declaration, self._below(statements[0], f"{found[1]}return result")]

    def _first_assignment(self, name: str) -> ast.stmt:
        """Python evaluates no annotation inside a function, so none there can make a field or fail."""
        nodes = self._body.nodes
        shared = {each for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for each in node.names}
        named = (each for each in nodes if isinstance(each, ast.Name | ast.Attribute) and ast.unparse(each) == name)
        first = min((each for each in named if isinstance(each.ctx, ast.Store)), key=lambda at: at.lineno, default=None)
        statement = first and self._body.parents[first]
        if name in shared or not isinstance(statement, ast.Assign) or statement.targets != [first]:
            raise Unusable(f"`{name}` has no assignment that could take a type")
        return statement

    def _opening(self, statement: ast.stmt, pattern: str) -> re.Match[str]:
        found = re.compile(rf"([ \t]*){pattern}").match(self._document.text, self._document.offset_of(statement.lineno))
        if found is None or len(found[1]) != statement.col_offset:
            raise Unusable("the statement shares its line")
        return found

    def _below(self, statement: ast.stmt, line: str) -> Swap:
        end = self._document.text.find("\n", self._document.offset_of(statement.end_lineno or statement.lineno))
        end = len(self._document.text) if end < 0 else end
        return Swap(end, end, f"\n{line}")
