"""The one error type that crosses a boundary, and its codes."""

from collections.abc import Mapping
from enum import StrEnum


class Code(StrEnum):
    INVALID_INPUT = "invalid_input"
    SECRET_DETECTED = "secret_detected"
    OUTSIDE_WORKSPACE = "outside_workspace"
    FILE_NOT_FOUND = "file_not_found"
    INPUT_TOO_LARGE = "input_too_large"
    INVALID_SETTINGS = "invalid_settings"
    MODEL_NOT_ALLOWED = "model_not_allowed"
    MODEL_NOT_FOUND = "model_not_found"
    OUT_OF_MEMORY = "out_of_memory"
    HOST_BUSY = "host_busy"
    HOST_ERROR = "host_error"
    TIMEOUT = "timeout"
    OUTPUT_LIMIT = "output_limit"
    DELEGATION_PAUSED = "delegation_paused"
    CANCELLED = "cancelled"
    STREAM_TRUNCATED = "stream_truncated"
    MALFORMED_TOOL_CALL = "malformed_tool_call"
    UNKNOWN_TOOL = "unknown_tool"
    REFUSAL = "refusal"
    CONNECTION_FAILURE = "connection_failure"
    EMPTY_RESPONSE = "empty_response"


class SlmError(Exception):
    """A failure with its cause (`message`) and what to do about it (`next_step`).

    The step is worded for a person. `for_agent` takes its place in JSON, where an agent has another way out.
    """

    def __init__(
        self,
        code: Code,
        message: str,
        next_step: str,
        *,
        for_agent: str = "",
        partial: str = "",
        details: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.next_step = next_step
        self.for_agent = for_agent
        self.partial = partial
        self.details = dict(details or {})

    def as_json(self) -> dict[str, object]:
        step = self.for_agent or self.next_step
        return {"error": self.code.value, "message": self.message, "next": step, **self.details}
