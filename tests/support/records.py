"""An invoice, as a schema with a validator and as readers give it."""

import datetime
import json

from pydantic import BaseModel, model_validator

from tests.support.fakes import FakeReader


class Item(BaseModel):
    name: str
    price: float


class Invoice(BaseModel):
    vendor: str
    date: datetime.date | None = None
    items: list[Item]
    total: float

    @model_validator(mode="after")
    def adds_up(self):
        if abs(sum(item.price for item in self.items) - self.total) > 0.005:
            raise ValueError("the items do not add up to the total")
        return self


ITEMS = [{"name": "Lamp oil", "price": 4.5}, {"name": "Rope", "price": 12}, {"name": "Canvas", "price": 1218}]
INVOICE = {"vendor": "Harbour Stores", "date": "2021-04-23", "items": ITEMS, "total": 1234.5}


def invoice(price=None, **changes):
    """`price` is the rope's."""
    items = [item | {"price": price} if price and item["name"] == "Rope" else item for item in ITEMS]
    return INVOICE | {"items": items} | changes


def readers_of(*records):
    texts = (json.dumps(each) if isinstance(each, dict) else each for each in records)
    return [FakeReader(name, text) for name, text in zip("abcde", texts, strict=False)]
