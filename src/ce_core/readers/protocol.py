"""What the pipeline asks of a reader."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Literal, Protocol, get_args, runtime_checkable

from ce_core.model.checks import is_count
from ce_core.model.reading import ReaderKind, Reading
from ce_core.pages.image import PageImage
from ce_core.readers.prices import BilledModel

BROKEN_OFF = "the reply was broken off"
"""The start of a reading's `reason` if the provider stopped early, and not at a token limit. It is not cached."""

Sees = Literal["image", "text"]


@runtime_checkable
class Reader(Protocol):
    """Anything that turns a page image into text.

    A reader may also have any attribute of `Traits`, and an `async def aread` that
    `Pipeline.aread` awaits in place of `read`.
    """

    @property
    def name(self) -> str:
        """Its name in results and profiles. Readers named `x` and `x#2` share one vote in a mixed panel."""

    @property
    def identity(self) -> str | None:
        """The model and every setting that shapes its output, without secrets. None: never cache its readings."""

    def read(self, image: PageImage, prompt: str) -> Reading:
        """Read one page. This is called from several threads at once.

        Let a client's exceptions through: the pipeline retries them, records them or stops the run.
        """


@dataclass(frozen=True, kw_only=True)
class Traits:
    """The optional attributes of a reader.

    Attributes:
        prompt: Its own transcription prompt, in place of the pipeline's.
        samples: How many separate times it reads each page.
        kind: "model", "engine" or "stored"; None if it does not say.
        sees: "text" if it gets the page's text in its prompt, and must leave the image out.
        takes_prompt: It follows a prompt, and so can answer a question.
        metered: Its calls cost tokens.
        remote: It waits on a server, so a call may time out and is worth another try.
        retries_itself: Its client retries failed requests, so we must not.
        secrets: Strings to blank out of its error messages, since servers may echo a key.
        model_name: The provider's name for its model. It shows when another reader falls back to the same model.
        endpoint: The address of its provider, by which its model's price is looked up.
        service_tier: The tier that it asks for, such as "flex". A tier that a reply names overrides this one.
        max_output_tokens: The limit on a reply, reasoning included. Under a cap, a low one lets more pages run at once.
        fallback_models: The models that may answer in place of its own, so that a cap can allow for their prices.
        former_identity: Its identity under a lower token limit. Complete readings cached under that one are used too.
        has_page: Whether it has anything to say about a page. If not, it is left out of that page's panel.
        check_source: Called with a file's name and page count before any page is read. It may raise an `InputError`.
    """

    prompt: str | None = None
    samples: int = 1
    kind: ReaderKind | None = None
    sees: Sees = "image"
    takes_prompt: bool = True
    metered: bool = True
    remote: bool = True
    retries_itself: bool = False
    secrets: tuple[str, ...] = field(default=(), repr=False)
    model_name: str | None = None
    endpoint: str | None = field(default=None, repr=False)
    service_tier: str | None = None
    max_output_tokens: int | None = None
    fallback_models: tuple[BilledModel, ...] = ()
    former_identity: str | None = None
    has_page: Callable[[PageImage], bool] | None = None
    check_source: Callable[[str, int], object] | None = None

    @classmethod
    def of(cls, reader: Reader) -> "Traits":
        """`local = True` on a reader is short for False in `takes_prompt`, `metered` and `remote`."""
        traits = cls(takes_prompt=False, metered=False, remote=False) if getattr(reader, "local", False) else cls()
        traits = replace(traits, **{f.name: getattr(reader, f.name) for f in fields(cls) if hasattr(reader, f.name)})
        # A user's reader may have an attribute of the same name that means something else.
        fallbacks = traits.fallback_models if isinstance(traits.fallback_models, tuple) else ()
        return replace(
            traits,
            sees="text" if traits.sees == "text" else "image",
            kind=traits.kind if traits.kind in get_args(ReaderKind) else None,
            service_tier=traits.service_tier if isinstance(traits.service_tier, str) else None,
            max_output_tokens=traits.max_output_tokens if is_count(traits.max_output_tokens, 1) else None,
            fallback_models=tuple(each for each in fallbacks if isinstance(each, BilledModel)),
        )

    def billed_models(self, reader_name: str) -> list[BilledModel]:
        """The reader's own model, and then its fallbacks."""
        own = BilledModel(
            name=str(self.model_name or reader_name),
            endpoint=str(self.endpoint) if self.endpoint else None,
            service_tier=self.service_tier,
            max_output_tokens=self.max_output_tokens,
        )
        return [own, *self.fallback_models]


class Waiting(BaseException):
    """A page can't go on until a batch ends. It is no `Exception`, so that nothing takes it for a reader's fault."""


class Wrapper:
    """A reader that adds one behaviour to another."""

    def __init__(self, inner: Reader) -> None:
        self.inner = inner
        self.name, self.identity = inner.name, inner.identity
