"""The tokens that a call will take, worked out before it is made: for `estimate`, and to keep the caps."""

import io
import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from math import ceil, floor, sqrt

from PIL import Image

from ce_core.model.reading import Usage
from ce_core.pages.image import PageImage

TYPICAL_REPLY_TOKENS = 800
"""A page of text."""

LONGEST_REPLY_TOKENS = 128_000
"""The bound on a reply if the reader states none. It is the output limit of OpenAI's and Anthropic's large models."""

_BYTES_PER_TOKEN = 4  # in English prose; no tokeniser gives more than one token for a byte

ImageRule = Callable[[int, int], int]
"""From an image's long and short side, in pixels, to its input tokens."""


def _openai_tiles(long: int, short: int, *, base: int, tile: int) -> int:
    """Fit into 2,048 pixels, shrink the short side to 768, and count the squares of 512."""
    scale = min(1, 2048 / long, 768 / short)
    return base + tile * _squares(long * scale, short * scale, 512)


def _openai_patches(long: int, short: int, *, edge: int, budget: int, factor: float) -> int:
    """Fit into `edge`, shrink to `budget` squares of 32 pixels with one side a whole number of them, and multiply."""
    scale = min(1, edge / long)
    if _squares(long * scale, short * scale, 32) > budget:
        scale = sqrt(32 * 32 * budget / (long * short))
        scale = min(max(1, floor(side * scale / 32)) * 32 / side for side in (long, short))
    return ceil(round(_squares(long * scale, short * scale, 32) * factor, 6))


def _claude_patches(long: int, short: int, *, edge: int, budget: int) -> int:
    """Squares of 28 pixels, at the largest size that is within both `edge` and `budget`."""

    def tokens(new_long: int) -> int:
        return _squares(new_long, round(new_long * short / long), 28)

    return tokens(bisect_right(range(1, min(long, edge) + 1), budget, key=tokens))


def _gemini_tiles(long: int, short: int) -> int:
    """258 tokens for an image of up to 384 pixels, or else for each square of two thirds of its short side."""
    return 258 if long <= 384 else 258 * _squares(long, short, max(1, floor(short / 1.5)))


def _assumed_rule(long: int, short: int) -> int:
    """For a model that is not in the table: a token for each square of 28 pixels, with no shrinking."""
    return _squares(long, short, 28)


def _squares(width: float, height: float, side: int) -> int:
    """How many squares cover an image. Rounding first keeps 767.9999 from being cut to 767."""
    return ceil(max(1, floor(round(width, 6))) / side) * ceil(max(1, floor(round(height, 6))) / side)


# By a pattern for the model's name; the first match counts. We send no `detail` or `media_resolution`, so these are
# the rules for each provider's default. A family's later models are taken to follow its latest rule.
_IMAGE_RULES: dict[str, ImageRule] = {
    # OpenAI, "Images and vision": patch-based image tokenization
    r"gpt-4\.1-mini": partial(_openai_patches, edge=2048, budget=6144, factor=1.62),
    r"gpt-4\.1-nano": partial(_openai_patches, edge=2048, budget=1536, factor=2.46),
    r"gpt-5-mini": partial(_openai_patches, edge=2048, budget=1536, factor=1.2),
    r"gpt-5-nano": partial(_openai_patches, edge=2048, budget=1536, factor=1.5),
    r"o4-mini": partial(_openai_patches, edge=2048, budget=1536, factor=1.72),
    r"gpt-5\.[23]": partial(_openai_patches, edge=2048, budget=6144, factor=1.2),
    r"gpt-5\.4": partial(_openai_patches, edge=2048, budget=2500, factor=1.2),
    r"gpt-5\.5": partial(_openai_patches, edge=6000, budget=10_000, factor=1.2),
    r"gpt-(5\.[6-9]|[6-9])": partial(_openai_patches, edge=65_535, budget=30_000, factor=1.2),
    # OpenAI, "Images and vision": tile-based image tokenization
    r"gpt-4o-mini": partial(_openai_tiles, base=2833, tile=5667),
    r"gpt-4(o|\.[15])": partial(_openai_tiles, base=85, tile=170),
    r"gpt-5": partial(_openai_tiles, base=70, tile=140),
    r"o[13]": partial(_openai_tiles, base=75, tile=150),
    # Anthropic, "Vision": resolution and token cost. The high-resolution tier starts with Claude 4.7.
    r"claude-[a-z]+-(4[-.][7-9]|[5-9])": partial(_claude_patches, edge=2576, budget=4784),
    r"claude": partial(_claude_patches, edge=1568, budget=1568),
    # Google, "Image understanding": token calculation; and from Gemini 3 on, "Media resolution"
    r"gemini-2": _gemini_tiles,
    r"gemini-[3-9]": lambda long, short: 1120,
}


@dataclass(frozen=True, kw_only=True)
class BilledModel:
    """A model that may answer a reader's call, with the settings that its bill depends on. See `Traits`."""

    name: str
    endpoint: str | None = field(default=None, repr=False)
    service_tier: str | None = None
    max_output_tokens: int | None = None

    @property
    def image_rule(self) -> ImageRule | None:
        """Gateways and clouds put their own words around a name, as in `us.anthropic.claude-sonnet-4-5-v1:0`."""
        name = self.name.lower()
        return next((rule for pattern, rule in _IMAGE_RULES.items() if re.search(rf"\b{pattern}\b", name)), None)

    def typical_call(self, image: PageImage, prompt: str) -> Usage:
        image_tokens = (self.image_rule or _assumed_rule)(*_sides_as_sent(image))
        reply = min(TYPICAL_REPLY_TOKENS, self.max_output_tokens or TYPICAL_REPLY_TOKENS)
        return Usage.of_call(image_tokens + ceil(_bytes_in(prompt) / _BYTES_PER_TOKEN), reply)

    def largest_call(self, image: PageImage, prompt: str) -> Usage:
        """An unknown name may be an alias of any model, so its image counts by the rule that gives the most."""
        rules = [rule] if (rule := self.image_rule) else [_assumed_rule, *_IMAGE_RULES.values()]
        image_tokens = max(each(*_sides_as_sent(image)) for each in rules)
        return Usage.of_call(image_tokens + _bytes_in(prompt), self.max_output_tokens or LONGEST_REPLY_TOKENS)


def _sides_as_sent(image: PageImage) -> list[int]:
    """The long and the short side of the file that providers get, which `Limits` may have shrunk."""
    return image.once("sides as sent", lambda: sorted(Image.open(io.BytesIO(image.data)).size, reverse=True))


def _bytes_in(text: str) -> int:
    return len(text.encode(errors="replace"))
