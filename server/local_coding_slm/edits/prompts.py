"""What the model is told. Small models follow a worked example far better than a description."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from local_coding_slm.backends.base import Message
from local_coding_slm.edits.removals import HOW_TO_REMOVE
from local_coding_slm.languages.table import language_of

Form = Literal["files", "definitions", "edits"]

_ASK_BACK = "If the task is unclear, do not guess: ask at most three short questions instead."
_FORMS: dict[Form, str] = {
    "files": "Reply with each new or changed file in full: its path on one line, then one fenced code block. "
    "Never leave part of a file out. No explanations.",
    "definitions": "Reply only with the functions and other definitions that you change or add, each one complete, "
    "with any new imports: the path on one line, then one fenced code block. Do not repeat the rest of the file. "
    "Write a new file in full, under its path. No explanations.",
    "edits": "The files are too long to write out again. Reply only with edits: the path on one line, then a fenced "
    "block with SEARCH and REPLACE parts. SEARCH holds a few whole lines, copied exactly, that occur once in the file. "
    "Write a new file in full, under its path. No explanations.",
}
ONLY_DEFINITIONS = "Reply only with the definitions that you change or add, each one complete."
ONLY_THE_PART = "Reply with the part that is shown, as it should be."
LONG_FENCE = "The files hold code fences, so fence your block with {}."
LIMITS = {
    "comments": "Change only comments and docstrings. Keep the code exactly as it is.",
    "annotations": "Change only type annotations, and import what they need. Keep the code exactly as it is.",
    "additions": "Only add lines. Keep every line that is there exactly as it is.",
}


def fence_for(text: str) -> str:
    return "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])


def fenced(text: str, language: str = "") -> str:
    marks, body = fence_for(text), text.removesuffix("\n")
    return f"{marks}{language}\n{body}\n{marks}"


def shown_file(path: str, text: str) -> str:
    language = language_of(path)
    return f"{path}\n{fenced(text, language.fences.split()[0] if language else posixpath.splitext(path)[1][1:])}"


def _example(task: str, files: Mapping[str, str], path: str, answer: str) -> tuple[Message, ...]:
    question = "\n\n".join([*(shown_file(name, text) for name, text in files.items()), f"Task: {task}"])
    return Message("user", question), Message("assistant", shown_file(path, answer))


@dataclass(frozen=True)
class Brief:
    role: str
    examples: Mapping[Form, tuple[Message, ...]] = field(default_factory=dict)
    writes_tests: bool = False

    @property
    def writes_files(self) -> bool:
        return bool(self.examples)

    def opening(self, form: Form = "files", only: str | None = None) -> tuple[Message, ...]:
        how = f"{_FORMS[form]} {HOW_TO_REMOVE}" if self.writes_files else "Reply in brief Markdown."
        examples = _LIMITED_EXAMPLES.get(only or "") if form == "files" else None
        return Message("system", f"{self.role} {how} {_ASK_BACK}"), *(examples or self.examples.get(form, ()))


_AREA = "def area(w, h):\n    return w * h\n"
_SQUARE = "def square(side):\n    return area(side, side)\n"
_SHAPES = {"shapes.py": _AREA}
_MORE_SHAPES = {"shapes.py": f"{_AREA}\n\ndef perimeter(w, h):\n    return 2 * w + 2 * h\n\n\n{_SQUARE}"}
_EDIT = "<<<<<<< SEARCH\ndef area(w, h):\n=======\ndef surface(w, h):\n>>>>>>> REPLACE"
_CHANGES: dict[Form, tuple[Message, ...]] = {
    "edits": _example("Rename area to surface.", _SHAPES, "shapes.py", _EDIT),
    "definitions": _example(
        "Make perimeter multiply only once.",
        _MORE_SHAPES,
        "shapes.py",
        "def perimeter(w, h):\n    return 2 * (w + h)\n",
    ),
}
_LIMITED_EXAMPLES = {
    "comments": _example(
        "Add docstrings.", _SHAPES, "shapes.py", _AREA.replace(":\n", ':\n    """The area of a rectangle."""\n')
    ),
    "annotations": _example(
        "Add type hints.", _SHAPES, "shapes.py", _AREA.replace("(w, h)", "(w: float, h: float) -> float")
    ),
}
# Shown one example, a very small model copies its names; shown two functions in the last, it adds more until cut off.
# Each test has one case, since `verify` drops a whole test for one assertion that fails.
_TESTS = _example(
    "Write pytest tests for the area function in shapes.py. Put them in test_shapes.py.",
    _SHAPES,
    "test_shapes.py",
    "from shapes import area\n\n\ndef test_area():\n    assert area(2, 3) == 6\n\n\n"
    "def test_area_of_nothing():\n    assert area(0, 4) == 0\n",
) + _example(
    "Write pytest tests for upper.",
    {"text.py": "def upper(s):\n    return s.upper()\n"},
    "test_text.py",
    'from text import upper\n\n\ndef test_upper():\n    assert upper("a") == "A"\n',
)

BRIEFS = {
    "local_code": Brief(
        "You write exactly the code that the task asks for.",
        _CHANGES
        | {
            "files": _example(
                "Add a function square(side) to shapes.py.", _SHAPES, "shapes.py", f"{_AREA}\n\n{_SQUARE}"
            )
        },
    ),
    "local_refactor": Brief(
        "You refactor code. Make only the change that the task asks for, and keep the behaviour.",
        _CHANGES
        | {
            "files": _example(
                "Rename the parameters w and h to width and height.",
                _SHAPES,
                "shapes.py",
                "def area(width, height):\n    return width * height\n",
            )
        },
    ),
    "local_generate_tests": Brief(
        "You write unit tests that import the given code and assert exact results, one case in each test. "
        "Do not change that code.",
        _CHANGES | {"files": _TESTS, "definitions": _TESTS},
        writes_tests=True,
    ),
    "local_explain": Brief("You explain code accurately, from the given text alone."),
    "local_review": Brief(
        "You review code. List real faults in a numbered list, worst first. Begin each with the faulty line, copied "
        "exactly, in backticks; then say what is wrong, and a fix. If there is none, say so."
    ),
}
