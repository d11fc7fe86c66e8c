"""Plain models of an invoice and a receipt, with their sums as validators. Copy this file, and change what you need.

The descriptions are sent to the models. A validator's message becomes the reason why a record is held back.
"""

import datetime
from typing import Self

from pydantic import BaseModel, Field, model_validator


class Item(BaseModel):
    description: str
    quantity: float | None = None
    unit_price: float | None = None
    amount: float = Field(description="The line's total as printed. A discount on a line of its own is negative.")


class Bill(BaseModel):
    """What invoices and receipts have in common."""

    seller: str | None = None
    date: datetime.date | None = None
    currency: str | None = Field(None, description="Its sign or code, if one is printed.")
    items: list[Item]
    subtotal: float | None = Field(None, description="The sum of the items, if it is printed.")
    discount: float | None = Field(None, description="A reduction of the whole bill, which is not among the items.")
    charges: float | None = Field(None, description="Shipping, service or a tip, which is not among the items.")
    tax: float | None = None
    rounding: float | None = None
    total: float = Field(description="The whole amount, with tax.")

    @model_validator(mode="after")
    def adds_up(self) -> Self:
        """Prices may include the tax, so each sum may hold with or without the tax."""
        items, tax = sum(item.amount for item in self.items), self.tax or 0
        if self.subtotal is not None and not _is_among(self.subtotal, items, items - tax):
            raise ValueError(f"the items add up to {items:.2f}, and the subtotal is {self.subtotal:.2f}")
        net = items - abs(self.discount or 0) + (self.charges or 0) + (self.rounding or 0)
        if not _is_among(self.total, net, net + tax):
            raise ValueError(f"the amounts add up to {net + tax:.2f}, and the total is {self.total:.2f}")
        return self


class Invoice(Bill):
    """An invoice."""

    number: str = Field(description="The invoice's own number, not that of an order or a customer.")
    buyer: str | None = None
    due_date: datetime.date | None = None


class Receipt(Bill):
    """A till receipt."""

    paid: float | None = Field(None, description="The amount that was handed over.")
    change: float | None = None

    @model_validator(mode="after")
    def change_is_right(self) -> Self:
        if self.paid and self.change and not _is_among(self.total, self.paid - abs(self.change)):
            raise ValueError(f"{self.paid:.2f} less the change is not the total of {self.total:.2f}")
        return self


def _is_among(amount: float, *sums: float) -> bool:
    return any(round(amount - each, 2) == 0 for each in sums)


SCHEMAS: dict[str, type[BaseModel]] = {"invoice": Invoice, "receipt": Receipt}
"""By the names that `ce-ocr extract --schema` takes."""
