"""What a case file holds: a tool call, what a right answer must do, and answers that prove the case can tell."""

from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    field_validator,
    model_validator,
)

from local_coding_slm.config.host import Tier

FORMAT = 1
Layer = Literal["transport", "format", "structure", "behaviour"]
LAYERS: tuple[Layer, ...] = ("transport", "format", "structure", "behaviour")

_EXPECTS_BY_TOOL = {
    "local_code": ("code",),
    "local_refactor": ("code",),
    "local_generate_tests": ("tests",),
    "local_explain": ("text",),
    "local_review": ("text",),
    "local_task": ("text", "json"),
    "local_map": ("table",),
}
_SET_BY_THE_HARNESS = frozenset({"task", "instruction", "files", "file", "model", "save"})


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    for path, text in files.items():
        target = folder / inside_path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(text.encode(errors="replace"))


def inside_path(text: str) -> str:
    """The path with forward slashes. Windows' rules are the stricter, so they are applied everywhere."""
    path = PureWindowsPath(text)
    if path.anchor or ".." in path.parts or not path.parts or ":" in text or not text.isprintable():
        raise ValueError(f"{text!r} is not a relative path inside the case's folder")
    if any(len(part.encode()) > 255 for part in path.parts):
        raise ValueError(f"a name in {text[:40]!r}… is too long for a file")
    return path.as_posix()


def check_tree(paths: Collection[str]) -> None:
    """Raises unless the files can exist side by side, also where names ignore case."""
    folders = {str(folder) for path in paths for folder in PurePosixPath(path.lower()).parents}
    if both := [path for path in paths if path.lower() in folders]:
        raise ValueError(f"{both[0]!r} cannot be both a file and a folder")


def _qualified(text: str) -> str:
    path, _, name = text.rpartition(":")
    if not (path and name):
        raise ValueError(f"{text!r} must be written as path:name")
    return f"{inside_path(path.strip())}:{name.strip()}"


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return text


_Path = Annotated[str, AfterValidator(inside_path)]
_Name = Annotated[str, AfterValidator(_qualified)]
_Text = Annotated[str, AfterValidator(_not_blank)]
_AnyOf = Annotated[tuple[_Text, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
_Spelling = BeforeValidator(lambda value: str(value).lower().replace("behavior", "behaviour"))


class _Part(BaseModel):
    # A misspelt key would otherwise switch a check off without a word.
    model_config = ConfigDict(frozen=True, extra="forbid")


class CodeExpectation(_Part):
    kind: Literal["code"]
    defines: tuple[_Name, ...] = ()
    removes: tuple[_Name, ...] = ()
    changes: tuple[_Name, ...] = ()
    hidden_tests: _Text | None = None
    """Without them, as for a language other than Python, syntax and structure alone are scored."""

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if not (self.defines or self.removes or self.changes):
            raise ValueError("it needs one of defines, removes and changes")
        return self


class Bug(_Part):
    path: _Path
    replace: tuple[_Text, str]


class TestsExpectation(_Part):
    kind: Literal["tests"]
    test_file: _Path
    bugs: tuple[Bug, ...] = Field(min_length=1)


class TextExpectation(_Part):
    kind: Literal["text"]
    equals: _Text | None = None
    mentions: tuple[_AnyOf, ...] = ()
    avoids: tuple[_Text, ...] = ()
    max_words: int | None = Field(default=None, gt=0)

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not (self.equals or self.mentions):
            raise ValueError("it needs equals or mentions")
        return self


class JsonExpectation(_Part):
    kind: Literal["json"]
    value: JsonValue


class TableExpectation(_Part):
    kind: Literal["table"]
    labels: tuple[str, ...] = Field(min_length=1)
    min_accuracy: float = Field(default=1.0, gt=0, le=1)


Expectation = CodeExpectation | TestsExpectation | TextExpectation | JsonExpectation | TableExpectation


class WrongAnswer(_Part):
    why: _Text
    fails_at: Annotated[Layer, _Spelling]
    answer: str | None = None
    replace: tuple[_Text, str] | None = None
    """The reference answer with this one change, in place of a whole `answer`."""

    def text(self, reference: str) -> str:
        return reference.replace(*self.replace) if self.replace else self.answer or ""


class Case(_Part):
    format: Literal[1] = 1
    id: str
    suite: Annotated[_Text, AfterValidator(str.lower)] = "own"
    tool: str
    task: _Text
    reference: _Text
    seconds: int = Field(default=10, ge=1, le=600)
    """Processor time for one run of the tests."""
    arguments: dict[str, Any] = {}
    files: dict[_Path, str] = {}
    expect: Expectation = Field(discriminator="kind")
    wrong: tuple[WrongAnswer, ...] = ()

    def call_arguments(self, tier: Tier = "fast", hint: str = "", *, by_path: bool = True) -> dict[str, Any]:
        task = f"{self.task.strip()}\n{hint}".strip()
        arguments = {**self.arguments, "model": tier}
        if self.tool == "local_map":
            return {**arguments, "instruction": task, "file": next(iter(self.files))}
        if self.files:
            arguments["files"] = [
                path if by_path else {"path": path, "content": self.files[path]} for path in self.files
            ]
        return {**arguments, "instruction" if self.tool == "local_task" else "task": task}

    @field_validator("files", mode="before")
    @classmethod
    def _names_are_quoted(cls, files: object) -> object:
        if isinstance(files, dict) and any(isinstance(text, dict) for text in files.values()):
            raise ValueError('TOML splits a key at its dots, so put each path in quotes: "calc.py" = ...')
        return files

    @model_validator(mode="after")
    def _call_is_possible(self) -> Self:
        check_tree(self.files)
        if self.tool not in _EXPECTS_BY_TOOL:
            raise ValueError(f"tool must be one of {', '.join(_EXPECTS_BY_TOOL)}")
        if self.expect.kind not in (kinds := _EXPECTS_BY_TOOL[self.tool]):
            raise ValueError(f"for {self.tool}, expect.kind must be {' or '.join(kinds)}")
        if taken := sorted(_SET_BY_THE_HARNESS & self.arguments.keys()):
            raise ValueError(f"arguments cannot hold {taken[0]}, which the evaluation sets itself")
        if isinstance(self.expect, TableExpectation):
            offered = self.arguments.get("labels")
            if len(self.files) != 1 or not isinstance(offered, list):
                raise ValueError("local_map needs exactly one file, and a list in arguments.labels")
            if strays := [label for label in self.expect.labels if label not in offered]:
                raise ValueError(f"the expected label {strays[0]!r} is not in arguments.labels")
        return self

    @model_validator(mode="after")
    def _changes_take_effect(self) -> Self:
        for bug in self.expect.bugs if isinstance(self.expect, TestsExpectation) else ():
            if self.files.get(bug.path, "").count(bug.replace[0]) != 1:
                raise ValueError(f"a bug's text {bug.replace[0]!r} must occur exactly once in {bug.path}")
        for wrong in self.wrong:
            if (wrong.answer is None) == (wrong.replace is None):
                raise ValueError(f"the wrong answer {wrong.why!r} needs either answer or replace")
            if wrong.text(self.reference) == self.reference:
                raise ValueError(f"the wrong answer {wrong.why!r} does not differ from the reference")
        return self
