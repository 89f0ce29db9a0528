"""Reading a supplier's catalogue page by page."""

from collections.abc import Iterator
from typing import Any, Protocol


class Supplier(Protocol):
    def page(self, number: int) -> dict[str, Any]: ...


class CatalogImporter:
    def __init__(self, supplier: Supplier, most_pages: int = 3) -> None:
        self._supplier = supplier
        self._most_pages = most_pages

    def names(self) -> Iterator[str]:
        for number in range(1, self._most_pages + 1):
            page = self._supplier.page(number)
            for product in page["products"]:
                if not product.get("discontinued"):
                    yield product["name"].title()
            if not page.get("has_more"):
                return
