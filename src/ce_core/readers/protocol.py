"""What the pipeline asks of a reader."""

from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from ce_core.model.reading import Reading
from ce_core.pages.image import PageImage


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
        local: It is an OCR engine on this machine: free, deaf to prompts, never timed out or retried.
        retries_itself: Its client retries failed requests, so we must not.
        secrets: Strings to blank out of its error messages, since servers may echo a key.
    """

    prompt: str | None = None
    samples: int = 1
    local: bool = False
    retries_itself: bool = False
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def of(cls, reader: Reader) -> "Traits":
        return cls(**{name: getattr(reader, name) for name in cls.__dataclass_fields__ if hasattr(reader, name)})


class Wrapper:
    """A reader that adds one behaviour to another."""

    def __init__(self, inner: Reader) -> None:
        self.inner = inner
        self.name, self.identity = inner.name, inner.identity
