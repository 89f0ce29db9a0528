"""Currency conversion, with rates from a web service."""

from typing import Any, Protocol


class Response(Protocol):
    status_code: int

    def json(self) -> dict[str, Any]: ...


class Http(Protocol):
    def get(self, url: str) -> Response: ...


class ExchangeService:
    def __init__(self, http: Http) -> None:
        self._http = http
        self._rates: dict[str, float] = {}

    def convert(self, euros: float, currency: str) -> float:
        if currency == "EUR":
            return euros
        if currency not in self._rates:
            response = self._http.get(f"/rates/{currency}")
            if response.status_code != 200:
                raise ConnectionError(f"the rate service answered {response.status_code}")
            self._rates[currency] = response.json()["rate"]
        return round(euros * self._rates[currency], 2)
