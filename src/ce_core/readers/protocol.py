"""What the pipeline asks of a reader."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Protocol, get_args, runtime_checkable

from ce_core.model.reading import ReaderKind, Reading
from ce_core.pages.image import PageImage

BROKEN_OFF = "the reply was broken off"
"""How the reason of a reading starts if the provider, and not a token limit, ended it. Such a one is not cached."""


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
        kind: What it is; None if it does not say.
        takes_prompt: It does as a prompt says, and so can answer a question.
        metered: Its calls cost tokens.
        remote: It waits on a server, so a call may time out and is worth another try.
        retries_itself: Its client retries failed requests, so we must not.
        secrets: Strings to blank out of its error messages, since servers may echo a key.
        model_name: The provider's name for its model, by which another reader's fallback is recognised.
        endpoint: The address of its provider, by which its model's price is looked up.
        former_identity: Its identity under a lower token limit. What was read whole then is still valid.
        has_page: Whether it has anything to say about a page. If not, it is left out of that page's panel.
        check_source: Given a file's name and number of pages before any is read. It may raise an `InputError`.
    """

    prompt: str | None = None
    samples: int = 1
    kind: ReaderKind | None = None
    takes_prompt: bool = True
    metered: bool = True
    remote: bool = True
    retries_itself: bool = False
    secrets: tuple[str, ...] = field(default=(), repr=False)
    model_name: str | None = None
    endpoint: str | None = field(default=None, repr=False)
    former_identity: str | None = None
    has_page: Callable[[PageImage], bool] | None = None
    check_source: Callable[[str, int], object] | None = None

    @classmethod
    def of(cls, reader: Reader) -> "Traits":
        """`local = True` on a reader is short for False in `takes_prompt`, `metered` and `remote`."""
        traits = cls(takes_prompt=False, metered=False, remote=False) if getattr(reader, "local", False) else cls()
        traits = replace(traits, **{f.name: getattr(reader, f.name) for f in fields(cls) if hasattr(reader, f.name)})
        return traits if traits.kind in get_args(ReaderKind) else replace(traits, kind=None)  # it means something else


class Wrapper:
    """A reader that adds one behaviour to another."""

    def __init__(self, inner: Reader) -> None:
        self.inner = inner
        self.name, self.identity = inner.name, inner.identity
