"""Ollama's HTTP API as a backend.

Left alone, Ollama cuts an over-long prompt and answers HTTP 200, and it has no route that counts tokens. So an
estimate refuses early, `truncate: false` and `shift: false` make 0.12.6 and later refuse, and an answer whose prompt
count equals the window is discarded. It also clamps `num_ctx` to the model's trained context without a word. Thinking
is turned off, since it can use up the whole answer.
"""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, Callable, Mapping
from typing import Any

from local_coding_slm.backends.base import (
    ChatRequest,
    Completion,
    InstalledModel,
    LoadedModel,
    PullProgress,
    find_model,
)
from local_coding_slm.backends.http import HostHttp, parse
from local_coding_slm.backends.ollama import wire
from local_coding_slm.backends.ollama.stream import ChatStream
from local_coding_slm.config.host import HostConfig
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.tags import check_tag, cloud_refusal, thinks_by_level

_WINDOW_CACHE_SECONDS = 60.0
# Code repeats itself, yet some models and some versions of Ollama penalise that by default.
_NO_PENALTIES = {"presence_penalty": 0, "repeat_penalty": 1}
# Ollama's scheduler gives these architectures one slot, whatever OLLAMA_NUM_PARALLEL says.
_ONE_AT_A_TIME = re.compile(r"(qwen35|qwen3vl|lfm2)(moe)?|qwen3next|mllama|nemotron_h\w*")


class Ollama:
    def __init__(self, host: HostConfig) -> None:
        self._host = host
        self._windows: dict[str, tuple[float, int]] = {}
        self._families: dict[str, str] = {}
        self._http = HostHttp(host)
        self._faults = self._http.faults

    async def aclose(self) -> None:
        await self._http.aclose()

    async def version(self) -> str:
        return (await self._http.look_up("/api/version", wire.Version)).version

    async def installed(self) -> list[InstalledModel]:
        listed = (await self._http.look_up("/api/tags", wire.Models)).models or []
        # A name has a row for each runner that can run it. If any is a hosted one, so is the name.
        hosted = {row.name for row in listed if row.remote_host}
        rows = {row.name: row for row in listed}
        return [InstalledModel(row.name, row.size, row.digest, row.name in hosted) for row in rows.values()]

    async def loaded(self) -> list[LoadedModel]:
        listed = (await self._http.look_up("/api/ps", wire.Models)).models or []
        return [LoadedModel(row.name, row.size, row.size_vram, row.context_length, row.expires_at) for row in listed]

    async def window(self, tag: str) -> int:
        expires, window = self._windows.get(tag, (0.0, 0))
        if time.monotonic() >= expires:
            check_tag(tag, allow_unofficial=self._host.allow_unofficial_tags)
            shown = await self._show(tag, verbose=False)
            window = min(self._host.num_ctx, shown.trained_context or self._host.num_ctx)
            self._families[tag] = shown.family
            self._windows[tag] = (time.monotonic() + _WINDOW_CACHE_SECONDS, window)
        return window

    def slots(self, tag: str) -> int | None:
        return 1 if _ONE_AT_A_TIME.fullmatch(self._families.get(tag, "")) else None

    async def architecture(self, tag: str) -> Mapping[str, Any]:
        info = (await self._show(tag, verbose=True)).model_info or {}
        return {key: value for key, value in info.items() if not key.startswith("tokenizer.")}

    async def chat(self, request: ChatRequest, on_token: Callable[[str], None]) -> Completion:
        body = self._chat_body(request.tag)
        body["messages"] = [{"role": turn.role, "content": turn.content} for turn in request.messages]
        body["options"] |= {"num_predict": request.max_tokens, "temperature": request.temperature} | _NO_PENALTIES
        if request.seed is not None:
            body["options"]["seed"] = request.seed
        if request.stop:
            body["options"]["stop"] = list(request.stop)
        if request.schema is not None:
            body["format"] = request.schema
        stream = ChatStream(request.tag, self._faults, on_token)
        await self._http.follow("/api/chat", body, stream)
        return stream.completion(request.window)

    async def load(self, tag: str) -> None:
        await self.window(tag)
        await self._settle(self._chat_body(tag))

    async def unload(self, tag: str) -> None:
        await self._settle(self._chat_body(tag) | {"keep_alive": 0})

    async def pull(self, tag: str) -> AsyncGenerator[PullProgress]:
        check_tag(tag, allow_unofficial=self._host.allow_unofficial_tags)
        status = ""
        async with self._http.lines("/api/pull", {"model": tag}) as lines:
            async for raw in lines:
                line = parse(raw, wire.PullLine, self._faults)
                if line.error is not None:
                    raise self._faults.from_pull(line.error, tag)
                status = line.status
                yield PullProgress(status, line.digest, line.total, line.completed)
        if status != "success":
            raise self._faults.from_pull("nothing more", tag)

    def _chat_body(self, tag: str) -> dict[str, Any]:
        """What every request shares: a different num_ctx or shift makes Ollama reload the model."""
        keep_alive = self._host.keep_alive
        return {
            "model": tag,
            "messages": [],
            "stream": True,
            "think": "low" if thinks_by_level(tag) or thinks_by_level(self._families.get(tag, "")) else False,
            "truncate": False,
            "shift": False,
            # Ollama reads a bare number of seconds only as a JSON number.
            "keep_alive": int(keep_alive) if keep_alive.lstrip("-").isdigit() else keep_alive,
            "options": {"num_ctx": self._host.num_ctx},
        }

    async def _settle(self, body: Mapping[str, Any]) -> None:
        """Send a chat with no messages, which only loads or unloads."""
        seconds = max(self._host.fast_timeout, self._host.strong_timeout)
        stream = ChatStream(body["model"], self._faults, lambda _: None)
        try:
            async with asyncio.timeout(seconds):
                await self._http.follow("/api/chat", body, stream)
        except TimeoutError:
            raise SlmError(
                Code.TIMEOUT, f"{body['model']} was not ready in {seconds:g} s.", "Raise SLM_STRONG_TIMEOUT."
            ) from None
        stream.completion(self._host.num_ctx)

    async def _show(self, tag: str, *, verbose: bool) -> wire.Shown:
        # The list comes first: showing a cloud stub would already contact the hosted service.
        listed = find_model(await self.installed(), tag)
        if listed is None:
            raise self._faults.not_installed(tag)
        if listed.cloud:
            raise cloud_refusal(tag)
        shown = await self._http.look_up("/api/show", wire.Shown, {"model": tag, "verbose": verbose})
        if shown.remote_host:
            raise cloud_refusal(tag)
        return shown
