"""OpenAI's chat API, as served from the user's own host, as a backend."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from local_coding_slm.backends.base import ChatRequest, Completion, InstalledModel, Message
from local_coding_slm.backends.http import HostHttp
from local_coding_slm.backends.openai import wire
from local_coding_slm.backends.openai.servers import Server, recognise
from local_coding_slm.backends.openai.stream import ChatStream
from local_coding_slm.config.host import HostConfig
from local_coding_slm.errors import SlmError
from local_coding_slm.guard.tags import check_not_cloud, full_tag, thinks_by_level

# Its window changes whenever someone starts the server anew.
_KNOWN_SECONDS = 10.0
_NAMED_MODELS = 8
_PADDING_WORDS = 16
_TEMPLATE_TOKENS = 256


@dataclass(frozen=True)
class _Served:
    id: str
    window: int
    slots: int | None
    server: Server
    expires: float


class OpenAiApi:
    def __init__(self, host: HostConfig) -> None:
        self._host = host
        login = {"Authorization": f"Bearer {host.api_key.get_secret_value()}"} if host.api_key else {}
        # llama.cpp closes its connection after a stream without saying so, and the next request would be lost in it.
        self._http = HostHttp(host, login | {"Connection": "close"})
        self._known: dict[str, _Served] = {}

    async def aclose(self) -> None:
        await self._http.aclose()

    async def version(self) -> str:
        return (await recognise(self._http, await self._models())).title

    async def installed(self) -> list[InstalledModel]:
        return [
            InstalledModel(name, model.meta.size if model.meta else 0, digest="", cloud=False)
            for model in await self._models()
            for name in dict.fromkeys([model.id, *model.aliases])
        ]

    async def window(self, tag: str) -> int:
        return (await self._served(tag)).window

    def slots(self, tag: str) -> int | None:
        return known.slots if (known := self._known.get(tag)) else None

    async def chat(self, request: ChatRequest, on_token: Callable[[str], None]) -> Completion:
        served = await self._served(request.tag)
        try:
            completion = await self._complete(served, request, on_token)
            if await self._was_cut(served, request, completion):
                raise self._http.faults.prompt_was_cut(request.tag)
        except SlmError:
            self._known.pop(request.tag, None)
            raise
        return replace(completion, text=_after_opened_thinking(completion.text, request))

    async def _complete(self, served: _Served, request: ChatRequest, on_token: Callable[[str], None]) -> Completion:
        body: dict[str, Any] = {
            "model": served.id,
            "messages": [{"role": turn.role, "content": turn.content} for turn in request.messages],
            "max_tokens": request.max_tokens,
            "temperature": request.temperature,
            "presence_penalty": 0,
            "stream": True,
            "stream_options": {"include_usage": True},
            "chat_template_kwargs": {"enable_thinking": False},
            **served.server.options,
        }
        if request.seed is not None:
            body["seed"] = request.seed
        if request.stop:
            body["stop"] = list(request.stop)
        if thinks_by_level(served.id):
            body["reasoning_effort"] = "low"
        if request.schema is not None:
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "answer", "schema": request.schema},
            }
        stream = ChatStream(request.tag, self._http.faults, on_token)
        await self._http.follow("/v1/chat/completions", body, stream)
        return stream.completion(is_json=request.schema is not None)

    async def _was_cut(self, served: _Served, request: ChatRequest, completion: Completion) -> bool:
        counted = completion.prompt_tokens
        if not counted:
            return False
        # An answer that outgrew the window was finished only by forgetting part of the prompt.
        if not completion.hit_limit and counted + (completion.answer_tokens or 1) > served.window:
            return True
        prompt = "\n".join(turn.content for turn in request.messages)
        # A token is a byte at least, and a word at most.
        if not served.server.may_cut or len(prompt.encode()) + _TEMPLATE_TOKENS < served.window:
            return False
        if counted < len(re.findall(r"[^\W_]+", prompt)):
            return True
        # A prompt that is cut to a size does not grow with a few more words. Its beginning is in the host's cache.
        *earlier, last = request.messages
        longer = [*earlier, Message(last.role, last.content + " and" * _PADDING_WORDS)]
        again = await self._complete(served, ChatRequest(request.tag, longer, 1, request.window), lambda _: None)
        return (again.prompt_tokens or 0) < counted + _PADDING_WORDS // 2

    async def _served(self, tag: str) -> _Served:
        if (known := self._known.get(tag)) and time.monotonic() < known.expires:
            return known
        check_not_cloud(tag)
        models = await self._models()
        server = await recognise(self._http, models)
        model = next((each for each in models if full_tag(tag) in map(full_tag, [each.id, *each.aliases])), None)
        if model is None:
            names = ", ".join(self._http.faults.quote(each.id) for each in models[:_NAMED_MODELS])
            raise self._http.faults.not_installed(tag, f" It has {names or 'no model'}.")
        window, slots = await server.room(self._http, model)
        self._known[tag] = _Served(
            model.id, window or self._host.num_ctx, slots, server, time.monotonic() + _KNOWN_SECONDS
        )
        return self._known[tag]

    async def _models(self) -> list[wire.Model]:
        return (await self._http.look_up("/v1/models", wire.Models)).data


def _after_opened_thinking(text: str, request: ChatRequest) -> str:
    """Some chat templates open the thinking themselves, and a server without a parser for it passes on the rest."""
    closing = re.search(r"^</think>\s*\n", text, re.MULTILINE)
    asked_for = closing and any("</think>" in turn.content for turn in request.messages)
    return text[closing.end() :] if closing and not asked_for and "```" not in text[: closing.start()] else text
