"""How the project itself calls a function or builds an object."""

import ast
import re
import threading
from collections.abc import Collection, Iterator
from contextlib import suppress

from slm_console.cover.python.layout import Layout
from slm_console.cover.python.recorder.syntax import free_names, last_name

_CALLED = re.compile(r"\b([A-Za-z_]\w*)\(")
_MOST_FILES, _MOST_CALLS, _LONGEST = 6, 4, 200


class OwnCalls:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._lock = layout, threading.Lock()
        self._files: dict[str, list[str]] | None = None
        self._calls: dict[str, dict[str, list[str]]] = {}

    def runnable(self, names: Collection[str]) -> list[str]:
        """The calls of these names that need nothing but constants, classes and each other."""
        found = []
        for name in names:
            calls = (call for call in self.of(name) if all(n in names or n[0].isupper() for n in free_names([call])))
            found += list(dict.fromkeys(calls))[:_MOST_CALLS]
        return found

    def of(self, name: str) -> Iterator[str]:
        with self._lock:
            if self._files is None:
                self._files = {}
                for path in self._layout.files:
                    for called in set(_CALLED.findall(self._layout.text(path))):
                        self._files.setdefault(called, []).append(path)
        for path in self._files.get(name, [])[:_MOST_FILES]:
            if path not in self._calls:
                self._calls[path] = _calls_in(self._layout.text(path))
            yield from self._calls[path].get(name, ())


def _calls_in(text: str) -> dict[str, list[str]]:
    calls: dict[str, list[str]] = {}
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Call) and (name := last_name(node.func)) and (node.args or node.keywords):
                call = ast.unparse(ast.Call(ast.Name(name), node.args, node.keywords))
                if len(call) <= _LONGEST and len(found := calls.setdefault(name, [])) < 10 * _MOST_CALLS:
                    found.append(call)
    return calls
