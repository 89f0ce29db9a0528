"""Asking for calls, and reading them. A prompt is short, and all begin alike, so that a host can keep that part."""

import ast
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from local_coding_slm.backends.base import Message
from local_coding_slm.jobs.job import Prompt, Reply
from slm_console.cover.python.recorder.syntax import Definition, definitions, expression, last_name, lines_of

# Asked for code, a small model writes the function or its fakes anew. At a prompt, it types calls.
_OPENING = (
    Message(
        "system",
        "You type calls at Python's prompt, with arguments that make the marked lines run. "
        "Type at most 6 lines. Define nothing and explain nothing.",
    ),
    Message(
        "user",
        "```python\nclass Shop:\n    def __init__(self, stock): ...\n    def order(self, code):\n"
        "        if not code.startswith('#'):\n            raise ValueError(code)  # MARKED\n"
        "        if self.stock.count(code) == 0:\n            return None  # MARKED\n        return code[1:]\n```\n"
        "This session misses the marked lines:\n>>> stock = Mock()\n>>> shop = Shop(stock)\n>>> shop.order('#a')\n"
        "Go on with other calls of Shop.order that reach them.",
    ),
    Message(
        "assistant", ">>> shop.order('b7')\n>>> shop.order('')\n>>> stock.count.return_value = 0\n>>> shop.order('#b7')"
    ),
)
_VALUES_OPENING = (
    Message("system", "You give each variable a realistic example value, as a short Python literal."),
    Message("user", "# library.loans\nisbn: str  # lend\ndays: int  # lend\nmember  # Loan\ntags: list  # shelf"),
    Message("assistant", "isbn = '0-306-40615-2'\ndays = 14\nmember = 'Ada Byron'\ntags = ['poetry', 'history']"),
)
_ANSWER_TOKENS, _TOKENS_A_VALUE, _LONGEST_VALUE = 130, 20, 60
_ANSWER_ENDS = ("\n\n",)
_MOST_LINES, _AROUND, _MOST_CONSTANTS, _LONGEST_CONSTANT, _MOST_METHODS = 45, 6, 3, 160, 5
_FENCED = re.compile(r"```[\w]*\n(.*?)(?:```|\Z)", re.DOTALL)


class Questions:
    def __init__(self, text: str) -> None:
        tree = ast.parse(text)
        self._lines = text.split("\n")
        self.definitions = dict(definitions(tree.body))
        self._classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
        assignments = [node for node in tree.body if isinstance(node, ast.Assign)]
        self._constants = {last_name(node.targets[0]): node for node in assignments}

    def prompt(self, name: str, marks: Mapping[int, str], example: Sequence[str], entry: str, notes: str) -> Prompt:
        """`example` is a case that gets near the marks, and `entry` the function that it calls."""
        parts = [*self._constants_of(self.definitions[name]), self._shown(name, marks)]
        if entry != name and entry in self.definitions:
            parts.append(self._shown(entry, {}, is_brief=True))
        called, typed = entry.removesuffix(".__init__"), [f">>> {each}".replace("\n", "\n... ") for each in example]
        session = [
            "This session misses the marked lines:",
            *typed,
            f"Go on with other calls of {called} that reach them.",
        ]
        task = session if example else [*filter(None, [notes]), f"Type calls of {called} that reach the marked lines."]
        question = "\n".join(["```python", *parts, "```", *task])
        return Prompt([*_OPENING, Message("user", question)], _ANSWER_TOKENS, stop=_ANSWER_ENDS)

    def _constants_of(self, node: Definition) -> list[str]:
        names = dict.fromkeys(each.id for each in ast.walk(node) if isinstance(each, ast.Name))
        texts = [ast.unparse(self._constants[name]) for name in names if name in self._constants]
        return [text for text in texts if len(text) <= _LONGEST_CONSTANT][:_MOST_CONSTANTS]

    def _shown(self, name: str, marks: Mapping[int, str], *, is_brief: bool = False) -> str:
        node, owner = self.definitions[name], name.partition(".")[0]
        body = _signature(node) if is_brief and len(lines_of(node)) > 12 else self._body(node, marks)
        if owner not in self._classes or is_brief:
            return body
        others = [] if "__init__" in name else list(self._outline(self._classes[owner], node))
        return f"class {owner}:\n" + textwrap.indent("\n".join([*others, body]), "    ")

    def _outline(self, owner: ast.ClassDef, shown: Definition) -> Iterator[str]:
        """Enough to build an instance and change its state."""
        yield from (ast.unparse(node) for node in owner.body if isinstance(node, ast.AnnAssign))
        family = [owner, *(self._classes[name] for name in map(last_name, owner.bases) if name in self._classes)]
        methods = {node.name: node for each in reversed(family) for _, node in definitions(each.body)}
        methods.pop(shown.name, None)
        public = [node for name, node in methods.items() if not name.startswith("_") and node.args.args[1:]]
        yield from map(_signature, [*filter(None, [methods.get("__init__")]), *public[:_MOST_METHODS]])

    def _body(self, node: Definition, marks: Mapping[int, str]) -> str:
        prose = node.body[0] if ast.get_docstring(node) is not None and node.body[1:] else None
        skipped = range(prose.lineno, (prose.end_lineno or 0) + 1) if prose else range(0)
        numbers = [n for n in lines_of(node) if n not in skipped and self._lines[n - 1].strip()[:1] not in ("", "#")]
        if len(numbers) > _MOST_LINES and marks:
            near = {n + step for n in list(marks)[:4] for step in range(-_AROUND, 2)}
            numbers = [n for n in numbers if n in near or n < node.body[0].lineno + len(skipped) + _AROUND]
        lines = [self._lines[n - 1].rstrip() + (f"  # {marks[n]}" if n in marks else "") for n in numbers]
        return "\n".join(line[node.col_offset :] if not line[: node.col_offset].strip() else line for line in lines)


def _signature(node: Definition) -> str:
    return f"{'async ' * isinstance(node, ast.AsyncFunctionDef)}def {node.name}({ast.unparse(node.args)}): ..."


def question_about_values(module: str, guesses: Mapping[str, tuple[str, str]]) -> Prompt:
    lines = [f"{name}{f': {kind}' * bool(kind)}{f'  # {of}' * bool(of)}" for name, (of, kind) in guesses.items()]
    question = Message("user", "\n".join([f"# {module}", *lines]))
    return Prompt([*_VALUES_OPENING, question], _TOKENS_A_VALUE * (len(lines) + 1), stop=_ANSWER_ENDS)


def values_in(reply: Reply) -> dict[str, str]:
    """Literals alone, so nothing of this answer is run."""
    values: dict[str, str] = {}
    for name, text in re.findall(r"^\W*(\w+)(?::[^=\n]*)? *= *(.+)$", reply.text, re.MULTILINE):
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            if ast.literal_eval(node := expression(text)) and len(value := ast.unparse(node)) <= _LONGEST_VALUE:
                values.setdefault(name, value)
    return values


def script_in(reply: Reply) -> str:
    """The whole statements of an answer, whatever is around them. What it has Python say back is left out."""
    text = "\n".join(_FENCED.findall(reply.text)) or reply.text
    typed = re.findall(r"^ *(?:>>>|\.\.\.) (.*)", text, re.MULTILINE) if ">>> " in text else []
    lines = (typed or textwrap.dedent(text).split("\n"))[:60]
    statements: list[str] = []
    start = 0
    while start < len(lines):
        ends = (end for end in range(start + 1, len(lines) + 1) if _is_whole(lines, start, end))
        end = next(ends, None)
        statements += lines[start:end] if end else []
        start = end or start + 1
    return "\n".join(statements)


def _is_whole(lines: Sequence[str], start: int, end: int) -> bool:
    following = next((line for line in lines[end:] if line.strip()), "")
    with suppress(SyntaxError, ValueError, RecursionError):
        ast.parse("\n".join(lines[start:end]))
        with suppress(SyntaxError, ValueError):
            if following.startswith((" ", "\t", "else", "elif", "except", "finally")):
                ast.parse("\n".join(lines[start : lines.index(following, end) + 1]))
                return False
        return True
    return False
