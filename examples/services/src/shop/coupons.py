"""Discounts."""

from dataclasses import dataclass
from datetime import date
from typing import Protocol


@dataclass(frozen=True)
class Coupon:
    percent: int
    expires: date
    minimum_cents: int = 0


class Coupons(Protocol):
    def find(self, code: str) -> Coupon | None: ...


class Calendar(Protocol):
    def today(self) -> date: ...


class CouponService:
    def __init__(self, coupons: Coupons, calendar: Calendar) -> None:
        self._coupons = coupons
        self._calendar = calendar

    def price(self, cents: int, code: str) -> int:
        coupon = self._coupons.find(code.upper())
        if coupon is None:
            raise LookupError(f"no coupon {code}")
        if coupon.expires < self._calendar.today():
            raise ValueError("the coupon has expired")
        if cents < coupon.minimum_cents:
            return cents
        return cents - cents * coupon.percent // 100
