"""Speaking HTTP to one host, and reading its replies within bounds."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from functools import cache
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ConfigDict, ValidationError

from local_coding_slm.backends.faults import Faults, truncated
from local_coding_slm.config.host import HostConfig
from local_coding_slm.errors import SlmError

# Long enough for the end of a body to follow its last line, which lets the connection be used again.
LAST_BYTES_SECONDS = 0.05
_CONNECT_SECONDS = 5.0
_LOOKUP_SECONDS = 10.0
_MAX_REPLY_BYTES = 32 << 20
_MAX_LINE_BYTES = 4 << 20


class Wire(BaseModel):
    """The part of a reply that is read. A reply of another shape fails validation."""

    # Built at first use, to keep it out of the server's start.
    model_config = ConfigDict(defer_build=True)


_Wire = TypeVar("_Wire", bound=Wire)


def parse(raw: bytes, shape: type[_Wire], faults: Faults) -> _Wire:
    try:
        return shape.model_validate_json(raw)
    except ValidationError:
        raise faults.foreign("it is not the JSON that was expected") from None


class AnswerStream(ABC):
    """Collects the lines of one answer."""

    def __init__(self, tag: str, faults: Faults, on_token: Callable[[str], None]) -> None:
        self.tag, self.faults, self._on_token = tag, faults, on_token
        self.pieces: list[str] = []
        self.linger: float | None = None
        """Once the answer has ended, how long the rest of the stream is waited for."""

    @abstractmethod
    def take(self, raw: bytes) -> None: ...

    def add(self, piece: str) -> None:
        """Thinking counts as an empty piece."""
        self.pieces.append(piece)
        self._on_token(piece)

    def parsed(self, raw: bytes, shape: type[_Wire]) -> _Wire:
        try:
            return parse(raw, shape, self.faults)
        except SlmError:
            if self.pieces:
                raise truncated("a line of the stream is damaged") from None
            raise


class HostHttp:
    def __init__(self, host: HostConfig, headers: Mapping[str, str] | None = None) -> None:
        self.faults = Faults(host)
        self._headers = headers
        # A bare transport knows no proxy variables and no redirects, either of which would take the prompt elsewhere.
        # Loading the CA bundle is slow, and plain HTTP has no use for it.
        self._transport = httpx.AsyncHTTPTransport(verify=host.base_url.startswith("https"))
        self._url = cache(lambda path: httpx.URL(host.base_url + path))

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def look_up(self, path: str, shape: type[_Wire], body: Mapping[str, Any] | None = None) -> _Wire:
        try:
            async with asyncio.timeout(_LOOKUP_SECONDS), self._request(path, body) as response:
                return parse(await self._whole(response), shape, self.faults)
        except TimeoutError:
            raise self.faults.unreachable() from None

    @asynccontextmanager
    async def lines(self, path: str, body: Mapping[str, Any]) -> AsyncIterator[AsyncIterator[bytes]]:
        async with self._request(path, body) as response, aclosing(self._lines(response)) as lines:
            yield lines

    async def follow(self, path: str, body: Mapping[str, Any], stream: AnswerStream) -> None:
        """Feeds the stream until it ends or breaks. Leaving closes the connection, which stops the generation."""
        received, lingering = 0, None
        async with self.lines(path, body) as lines:
            try:
                async with asyncio.timeout(None) as limit:
                    async for line in lines:
                        if (received := received + len(line)) > _MAX_REPLY_BYTES:
                            raise self.faults.foreign("it goes on far past the answer limit")
                        stream.take(line)
                        if stream.linger is not None and stream.linger != lingering:
                            limit.reschedule(asyncio.get_running_loop().time() + (lingering := stream.linger))
            except TimeoutError:
                pass
            except httpx.HTTPError as error:
                if not stream.pieces and stream.linger is None:
                    raise self.faults.unreachable() from error

    @asynccontextmanager
    async def _request(self, path: str, body: Mapping[str, Any] | None) -> AsyncIterator[httpx.Response]:
        timeouts = {"timeout": {"connect": _CONNECT_SECONDS}}
        method = "POST" if body else "GET"
        request = httpx.Request(method, self._url(path), json=body, headers=self._headers, extensions=timeouts)
        try:
            async with aclosing(await self._transport.handle_async_request(request)) as response:
                if response.status_code != 200:
                    tag = body["model"] if body else ""
                    raise self.faults.from_status(response.status_code, await self._whole(response), tag)
                yield response
        except httpx.HTTPError as error:
            raise self.faults.unreachable() from error

    async def _whole(self, response: httpx.Response) -> bytes:
        body = bytearray()
        async for chunk in response.aiter_raw():
            body += chunk
            if len(body) > _MAX_REPLY_BYTES:
                raise self.faults.foreign("it is far too long")
        return bytes(body)

    async def _lines(self, response: httpx.Response) -> AsyncGenerator[bytes]:
        # httpx's own aiter_lines also splits at U+0085 and U+2028, which a JSON string may hold unescaped.
        rest = b""
        async for chunk in response.aiter_raw():
            *lines, rest = (rest + chunk).split(b"\n")
            if len(rest) > _MAX_LINE_BYTES:
                raise self.faults.foreign("a line of it is far too long")
            for line in lines:
                if line.strip():
                    yield line
        if rest.strip():
            yield rest
