"""Charging a card, with retries."""

from collections.abc import Awaitable, Callable
from typing import Protocol

ATTEMPTS = 3


class Gateway(Protocol):
    async def charge(self, card: str, cents: int) -> str: ...


class PaymentService:
    def __init__(self, gateway: Gateway, sleep: Callable[[float], Awaitable[None]]) -> None:
        self._gateway = gateway
        self._sleep = sleep

    async def pay(self, card: str, cents: int) -> str:
        if cents <= 0:
            raise ValueError("there is nothing to pay")
        for attempt in range(ATTEMPTS):
            try:
                return await self._gateway.charge(card, cents)
            except TimeoutError:
                await self._sleep(2**attempt)
        raise ConnectionError("the gateway does not answer")
