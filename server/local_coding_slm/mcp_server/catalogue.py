"""The tools, a row each. The agent pays for this list every turn, so its words are few and its schemas flat."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from local_coding_slm.calls import requests
from local_coding_slm.calls.completion import Work
from local_coding_slm.calls.inputs import FindWorkspace
from local_coding_slm.calls.recorder import Recorder
from local_coding_slm.config.settings import Settings
from local_coding_slm.mcp_server.schemas import flat_schema
from local_coding_slm.tasks.batch.work import BatchRequest, BatchWork
from local_coding_slm.tasks.code.work import ReadingRequest, ReadingWork, WritingRequest, WritingWork
from local_coding_slm.tasks.find.work import FindRequest, FindWork
from local_coding_slm.tasks.labels.work import LabelWork, MapRequest
from local_coding_slm.tasks.text.work import TaskRequest, TextWork

_SAVE = " Give paths and save=true."


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    arguments: type[requests.Arguments]
    work: Callable[[Any, Settings, FindWorkspace, Recorder], Work] | None = None
    """None for a tool that asks no model."""
    read_only: bool = True
    always_load: bool = False
    """Shown from the first turn by a client that hides the other tools until they are searched for."""
    unattended: bool = False
    """Goes on when nobody polls, since `patches ID --wait` can collect it."""

    @cached_property
    def input_schema(self) -> dict[str, Any]:
        return flat_schema(self.arguments)

    @property
    def properties(self) -> Mapping[str, Mapping[str, Any]]:
        return dict(self.input_schema["properties"])

    @property
    def required(self) -> tuple[str, ...]:
        return tuple(self.input_schema.get("required", ()))


def _writing(name: str, description: str) -> ToolSpec:
    return ToolSpec(name, description + _SAVE, WritingRequest, WritingWork)


def _reading(name: str, description: str) -> ToolSpec:
    return ToolSpec(name, description, ReadingRequest, ReadingWork)


_ROWS = (
    ToolSpec(
        "local_batch",
        "A free local model does one task for many files (paths, globs, folders) that you need not read. "
        "State the kind: only, or target (tests/test_{stem}.py). matching is a regex. "
        "Returns one patch and a command to check it.",
        BatchRequest,
        BatchWork,
        always_load=True,
        unattended=True,
    ),
    ToolSpec(
        "local_find",
        "Quotes the passages that answer a question, from the workspace or given files or log.",
        FindRequest,
        FindWork,
    ),
    _writing("local_code", "Local model writes code."),
    _writing("local_refactor", "Local model refactors mechanically."),
    _writing("local_generate_tests", "Local model writes unit tests."),
    _reading("local_explain", "Local model explains files."),
    _reading("local_review", "Local model reviews files."),
    ToolSpec("local_task", "Local model works on text or files.", TaskRequest, TextWork),
    ToolSpec(
        "local_map",
        "Labels CSV rows, in a new file. Check its samples.",
        MapRequest,
        LabelWork,
        read_only=False,
    ),
    ToolSpec("local_status", "The host's health and models.", requests.Arguments),
    ToolSpec("local_result", "Wait for a job or call, or get a page.", requests.ResultRequest, always_load=True),
)
TOOLS = {spec.name: spec for spec in _ROWS}
