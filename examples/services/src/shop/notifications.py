"""Messages to customers, outside their quiet hours."""

from collections.abc import Callable
from datetime import datetime
from typing import Protocol


class Sms(Protocol):
    async def send(self, phone: str, text: str) -> None: ...


class Notifier:
    def __init__(self, sms: Sms, now: Callable[[], datetime]) -> None:
        self._sms = sms
        self._now = now
        self.waiting: list[tuple[str, str]] = []

    async def notify(self, phone: str, text: str, urgent: bool = False) -> bool:
        if not urgent and not 8 <= self._now().hour < 21:
            self.waiting.append((phone, text))
            return False
        if len(text) > 40:
            text = text[:39] + "…"
        await self._sms.send(phone, text)
        return True
