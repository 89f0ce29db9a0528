"""Reading a chat completion's server-sent events."""

import json
import re
import time
from collections.abc import Callable

from local_coding_slm.backends.base import Completion
from local_coding_slm.backends.faults import Faults, looping, truncated
from local_coding_slm.backends.http import LAST_BYTES_SECONDS, AnswerStream
from local_coding_slm.backends.openai import wire
from local_coding_slm.errors import Code, SlmError

# The token counts follow the chunk that ends the answer.
_USAGE_SECONDS = 2.0
_NO_DATA = re.compile(rb"(event|id|retry)?:")
_DATA = re.compile(rb"(data|error): ?")


class ChatStream(AnswerStream):
    """Hands out a Completion only if the server said why the answer ended. `[DONE]` also follows an error."""

    def __init__(self, tag: str, faults: Faults, on_token: Callable[[str], None]) -> None:
        super().__init__(tag, faults, on_token)
        self._calls: dict[int, tuple[str, str]] = {}
        self._thoughts: list[str] = []
        self._reason: str | None = None
        self._done = False
        self._usage, self._timings = wire.Usage(), wire.Timings()
        self._began = self._first = self._ended = time.monotonic()

    def take(self, raw: bytes) -> None:
        if self._done or _NO_DATA.match(raw):
            return
        # LM Studio can answer with status 200 and a bare error.
        data = raw[field.end() :] if (field := _DATA.match(raw)) else raw
        if data.strip() == b"[DONE]":
            self._done, self.linger = True, LAST_BYTES_SECONDS
            return
        chunk = self.parsed(data, wire.Chunk)
        if error := chunk.error or (chunk.choices is None and isinstance(chunk.message, str) and chunk.message):
            raise self.faults.from_stream(error, self.tag)
        if field is None:
            raise self.faults.foreign("it is not a chat stream")
        self._usage, self._timings = chunk.usage or self._usage, chunk.timings or self._timings
        if chunk.choices and self._reason is None:
            self._take_choice(chunk.choices[0])

    def _take_choice(self, choice: wire.Choice) -> None:
        said = choice.delta
        if said and (said.content or said.reasoning_content or said.reasoning or said.tool_calls):
            if not self.pieces:
                self._first = time.monotonic()
            for call in said.tool_calls or []:
                part, (name, arguments) = call.function or wire.Function(), self._calls.get(call.index, ("", ""))
                self._calls[call.index] = (name + (part.name or ""), arguments + (part.arguments or ""))
            self._thoughts.append(said.reasoning_content or said.reasoning or "")
            self.add(said.content or "")
        if choice.finish_reason:
            self._reason, self._ended, self.linger = choice.finish_reason, time.monotonic(), _USAGE_SECONDS

    def completion(self, *, is_json: bool) -> Completion:
        if self._reason is None:
            raise truncated("the stream ended with no final message")
        if self._reason == "repetition":
            raise looping(self.tag)
        if self._reason == "content_filter":
            message = f"The host's filter withheld the answer of {self.tag}."
            raise SlmError(Code.REFUSAL, message, "Reword the task.", for_agent="Do it yourself.")
        if self._reason not in ("stop", "length") and not self._calls:
            raise truncated(f"the host ended it with {self.faults.quote(self._reason)}")
        text = "".join(self.pieces)
        # LM Studio can bind the thinking to the schema, and then sends the whole answer as thinking.
        if is_json and not text.strip() and _is_json(thoughts := "".join(self._thoughts)):
            text = thoughts
        return Completion(
            text=text,
            hit_limit=self._reason == "length",
            tool_calls=tuple(_whole_call(*call) for call in self._calls.values()),
            prompt_tokens=self._usage.prompt_tokens,
            answer_tokens=self._usage.completion_tokens,
            load_ms=0,
            prompt_ms=self._timings.prompt_ms or (self._first - self._began) * 1000,
            answer_ms=self._timings.predicted_ms or (self._ended - self._first) * 1000,
        )


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _whole_call(name: str, arguments: str) -> object:
    try:
        return {"function": {"name": name, "arguments": json.loads(arguments or "{}")}}
    except (ValueError, RecursionError):
        return None
