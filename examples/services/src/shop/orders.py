"""Cancelling an order."""

from dataclasses import dataclass
from enum import Enum
from typing import Protocol


class Status(Enum):
    OPEN = "open"
    PAID = "paid"
    SHIPPED = "shipped"
    CANCELLED = "cancelled"


@dataclass
class Order:
    number: int
    cents: int
    status: Status = Status.OPEN


class Orders(Protocol):
    async def load(self, number: int) -> Order: ...
    async def save(self, order: Order) -> None: ...


class Refunds(Protocol):
    async def refund(self, number: int, cents: int) -> None: ...


class OrderService:
    def __init__(self, orders: Orders, refunds: Refunds) -> None:
        self._orders = orders
        self._refunds = refunds

    async def cancel(self, number: int) -> None:
        order = await self._orders.load(number)
        if order.status is Status.SHIPPED:
            raise ValueError("the order has been shipped")
        if order.status is Status.CANCELLED:
            return
        if order.status is Status.PAID:
            await self._refunds.refund(number, order.cents)
        order.status = Status.CANCELLED
        await self._orders.save(order)
