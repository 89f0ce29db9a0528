"""Choosing a carrier."""

import asyncio
from collections.abc import Mapping
from typing import Protocol

HEAVIEST_GRAMS = 30_000


class Carrier(Protocol):
    async def quote(self, country: str, grams: int) -> int | None: ...


class ShippingService:
    def __init__(self, carriers: Mapping[str, Carrier]) -> None:
        self._carriers = carriers

    async def cheapest(self, country: str, grams: int) -> tuple[str, int]:
        if grams > HEAVIEST_GRAMS:
            raise ValueError("the parcel is too heavy")
        asked = [carrier.quote(country, grams) for carrier in self._carriers.values()]
        prices = dict(zip(self._carriers, await asyncio.gather(*asked), strict=True))
        offers = [(price, name) for name, price in prices.items() if price is not None]
        if not offers:
            raise LookupError(f"no carrier serves {country}")
        price, name = min(offers)
        return name, price
