"""What Python's own parser adds: errors of indentation, and names that nothing binds. Nothing is run."""

import ast
import functools
import re
import sys
import threading
import warnings
from collections.abc import Callable
from typing import Any

from local_coding_slm.languages.parser import parse, span_of
from local_coding_slm.languages.table import PYTHON


def _one_at_a_time(reader: Callable[..., Any]) -> Callable[..., Any]:
    lock = threading.RLock()

    @functools.wraps(reader)
    def locked(*arguments: Any, **named: Any) -> Any:
        with lock:
            return reader(*arguments, **named)

    return locked


# Until then, CPython kept one count of a tree's depth for all threads, and two that parsed at once got a SystemError.
if sys.version_info < (3, 11, 8) or (3, 12) <= sys.version_info < (3, 12, 2):
    vars(ast)["parse"] = _one_at_a_time(ast.parse)


def syntax_tree(text: str) -> ast.Module:
    """Raises SyntaxError. The file may be for a later Python than the one that runs this."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(text)
        except SyntaxError:
            return ast.parse(_without_later_syntax(text))


def unbound_names(text: str) -> dict[str, int]:
    """Each with the line of its first use."""
    from pyflakes import checker, messages

    try:
        found = checker.Checker(syntax_tree(text)).messages
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}
    kinds = (messages.UndefinedName, messages.UndefinedLocal, messages.UndefinedExport)
    unbound = {str(each.message_args[0]): each.lineno for each in reversed(found) if isinstance(each, kinds)}
    declared = " ".join(re.findall(r"\b(?:def|class|type) \w+\[(.*?)\]", text)) if unbound else ""
    return {name: line for name, line in unbound.items() if name not in re.findall(r"\w+", declared)}


def _without_later_syntax(text: str) -> str:
    """The same lines, with type aliases, type parameters, nested quotes and bare `except A, B` in older words."""
    root = parse(PYTHON, text)
    swaps: list[tuple[int, int, str]] = []
    for node in root.find_all(kind="type_alias_statement"):
        swaps.append((span_of(node)[0], span_of(node.named_children()[0])[0], ""))
    for node in root.find_all(kind="type_parameter"):
        owner = node.parent()
        alias = owner and next((up for up in node.ancestors()[:3] if up.kind() == "type_alias_statement"), None)
        in_alias_name = alias and span_of(node)[1] == span_of(alias.named_children()[0])[1]
        if in_alias_name or (owner and owner.kind().endswith("_definition")):
            swaps.append((*span_of(node), "\\\n" * node.text().count("\n")))
    for node in root.find_all(kind="string"):
        if re.match(r"[rR]?[fFtT]", node.text()) and not node.find(kind="ERROR"):
            swaps.append((*span_of(node), '"""' + "\n" * node.text().count("\n") + ' """'))
    end, pieces = 0, []
    for start, stop, new in sorted(swaps):
        if start >= end:
            pieces += [text[end:start], new]
            end = stop
    return re.sub(r"(?m)^([ \t]*except\*? )([\w.]+(?:, *[\w.]+)+):", r"\1(\2):", "".join(pieces) + text[end:])
