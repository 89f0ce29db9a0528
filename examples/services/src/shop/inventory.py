"""Reserving stock."""

from typing import Protocol

LOW_STOCK = 5


class OutOfStock(Exception):
    pass


class Stock(Protocol):
    def count(self, sku: str) -> int: ...
    def set_count(self, sku: str, count: int) -> None: ...


class Events(Protocol):
    def publish(self, topic: str, sku: str) -> None: ...


class InventoryService:
    def __init__(self, stock: Stock, events: Events) -> None:
        self._stock = stock
        self._events = events

    def reserve(self, sku: str, quantity: int) -> int:
        if quantity <= 0:
            raise ValueError("the quantity must be positive")
        left = self._stock.count(sku) - quantity
        if left < 0:
            raise OutOfStock(f"{sku} is short by {-left}")
        self._stock.set_count(sku, left)
        if left < LOW_STOCK:
            self._events.publish("stock.low", sku)
        return left
