"""Scripted readers, for injecting faults, and small pages to show them."""

import io
import threading

from PIL import Image, ImageDraw, ImageFont

from ce_core import Reading

LINES = "\n".join(["The harbour ledger lists each ship and cargo."] * 8)


class FakeReader:
    """Gives its replies in turn, then repeats the last.

    A reply is text, a Reading, an exception to raise, or a function of the image and prompt that gives one of those.
    Other keywords become attributes: `identity`, `samples`, `prompt` and so on.
    """

    def __init__(self, name, *replies, **traits):
        self.name, self.identity, self.replies = name, f"fake:{name}", replies
        self.calls = []
        vars(self).update(traits)

    _turn = threading.Lock()

    def read(self, image, prompt):
        with self._turn:
            reply = self.replies[min(len(self.calls), len(self.replies) - 1)]
            self.calls.append(prompt)
        if callable(reply):
            reply = reply(image, prompt)
        if isinstance(reply, BaseException):
            raise reply
        return Reading(reply) if isinstance(reply, str) else reply


def inked_page(text=LINES, size=(600, 400)):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).multiline_text((20, 20), text, "black", ImageFont.load_default(24), spacing=14)
    return image


def numbered_pages(count, size=(600, 400)):
    """Pages that all differ."""
    return (inked_page(f"Page {number}\n{LINES}", size) for number in range(count))


def pdf_of(images):
    first, *rest = images
    buffer = io.BytesIO()
    first.save(buffer, "PDF", save_all=True, append_images=rest, resolution=200)
    return buffer.getvalue()
