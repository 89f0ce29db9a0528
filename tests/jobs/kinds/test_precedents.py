"""Types that a package has already written are taken, and no model is asked for them."""

import os

import pytest

from local_coding_slm.jobs.kinds.annotations import Annotations
from local_coding_slm.workspace.root import Workspace
from tests.support.in_place import answered
from tests.support.saved_patches import write_files

MODELS = """\
from typing import Literal, TypeVar

T = TypeVar("T")


class Order:
    lines: list[str]

    def total(self) -> float: ...


class Store:
    def put(self, key: bytes, size: int) -> list[bytes]: ...


def ship(parcel: dict[str, int], *, speed: float) -> tuple[int, int]: ...
def first(things: list[T], token: Literal["hunter2"]) -> T: ...
def one(clock: float, mixed: int) -> None: ...
def other(clock: float, mixed: str) -> None: ...
"""


@pytest.fixture
def annotate(tmp_path):
    write_files(tmp_path, {"shop/__init__.py": "", "shop/models.py": MODELS, "shop/web/__init__.py": ""})

    def run(text, answer=None):
        write_files(tmp_path, {"shop/web/a.py": text})
        return answered(Annotations, "shop/web/a.py", text, answer or {}, missing=True, workspace=Workspace(tmp_path))[
            0
        ]

    return run


@pytest.mark.parametrize(
    ("text", "header"),
    [
        (
            "from ..models import Store\n\n\nclass Mine(Store):\n    def put(self, name, n):\n        return []\n",
            "def put(self, name: bytes, n: int) -> list[bytes]:",
        ),
        (
            "class Box:\n    tags: set[str]\n\n    def __init__(self, given):\n        self.tags = given\n",
            "def __init__(self, given: set[str]) -> None:",
        ),
        (
            "from ..models import ship\n\n\ndef send(box, pace):\n    return ship(box, speed=pace)\n",
            "def send(box: dict[str, int], pace: float) -> tuple[int, int]:",
        ),
        ("def wait(clock):\n    print(clock)\n", "def wait(clock: float) -> None:"),
        ("def show(it):\n    print(it.lines, it.total())\n", 'def show(it: "Order") -> None:'),
    ],
)
def test_an_override_a_field_a_callee_a_namesake_and_attributes_each_give_a_type(annotate, text, header):
    assert header in annotate(text)


@pytest.mark.parametrize("name", ["mixed", "things", "token"])
def test_a_disputed_type_a_type_variable_and_a_literal_are_no_precedent(annotate, name):
    text = f"def f({name}):\n    print({name})\n"

    assert annotate(text) == text
    assert f"def f({name}: bytes) -> None:" in annotate(text, f"{name}: bytes")


def test_a_class_of_the_package_is_found_though_the_module_imports_nothing_from_its_home(annotate):
    text = annotate("def keep(place):\n    print(place)\n", "place: Store")

    assert "if TYPE_CHECKING:\n    from ..models import Store\n" in text


def test_an_edited_neighbour_is_read_again(annotate, tmp_path):
    assert "clock: float" in annotate(text := "def wait(clock):\n    print(clock)\n")
    (tmp_path / "shop/models.py").write_text(MODELS.replace("clock: float", "clock: bytes"))
    os.utime(tmp_path / "shop/models.py", (1, 1))

    assert "clock: bytes" in annotate(text)
