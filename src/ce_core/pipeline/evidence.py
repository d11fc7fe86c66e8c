"""What can be learned of a page without a paid call: its own text, and what the local engines read in its print."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ce_core.agreement.placing.witness import Witness
from ce_core.engines.digital.text import DigitalText
from ce_core.model.consensus import Consensus
from ce_core.model.doubts import Cause
from ce_core.model.numbers import has_digit
from ce_core.model.page import PageResult, Status
from ce_core.model.text import ILLEGIBLE
from ce_core.pages.image import PageImage
from ce_core.pipeline.gate import Verdict, judge
from ce_core.pipeline.panel import Panel
from ce_core.pipeline.tasks import PageTask
from ce_core.pipeline.trusting import Layer
from ce_core.readers.text_layer import TextLayer


@dataclass(frozen=True)
class FreeEvidence:
    """Each piece of evidence is found only when it is needed, and is then kept with the image.

    Attributes:
        read_locally: Gives the local panel's result for an image.
    """

    panel: Panel
    task: PageTask
    image: PageImage
    read_locally: Callable[[PageImage], PageResult]

    @property
    def own_text(self) -> Consensus | str | None:
        """A digital page's text after the check against its print, or why it can't be used. None for a scan."""
        image = self.image
        if not (image.digital and (layer := image.once(Layer, lambda: Layer.of(image, self.panel.checkers)))):
            return None
        return image.once((Layer, "text"), lambda: layer.consensus(image, self.read_locally))

    @property
    def transcript(self) -> PageResult:
        """The page as the local panel reads it, for the models that see text only."""
        return self.image.once((self.panel.transcribers, "transcript"), lambda: self.read_locally(self.image))

    def checked(self, merged: Consensus) -> Consensus:
        """A merged text or record, held against the text that its readers were shown, or else against the print."""
        if blind := self.panel.text_readers & merged.weights.keys():
            return self.task.against_transcript(merged, self.transcript, blind)
        if merged.words and (layer := self._layer_beside(merged)):
            return self.task.against_print(merged, [layer])
        if merged.words and self.task.checks_print:
            return self.task.against_print(merged, self._witnesses(merged))
        return merged

    def reconsidered(self, verdict: Verdict) -> Verdict:
        """A scan that only numbers or outvoted passages hold back, after the local engine has looked at those."""
        merged, settings = verdict.panel, self.task.settings
        holding = [doubt for doubt in verdict.doubts if doubt.holds]
        causes = {doubt.cause for doubt in holding}
        may_be_settled = causes and causes <= {Cause.DOUBTED_VALUE, Cause.LEFT_OUT} and self.task.covers_page
        has_engines = any(reading.coverage for reading in merged.readings.values())
        if not may_be_settled or settings.locate is not None or has_engines or self._layer_beside(merged):
            return verdict
        if not self.panel.witness:
            return verdict
        if Cause.LEFT_OUT in causes:  # a passage may be anywhere, so the whole page is read
            second = judge(self.task.against_print(merged, self._witnesses(merged)), settings)
            return second if second.status is Status.ACCEPTED else verdict
        named = {text for doubt in holding for text in doubt.words}
        shares = [word.start / len(merged.text) for word in merged.words if word.doubtful and word.text in named]
        locator, _ = self.panel.witness
        return judge(Witness(locator.read_around(self.image, shares), locator.can_read).settled(merged), settings)

    def _layer_beside(self, merged: Consensus) -> Witness | None:
        """A digital page's own text, as a witness to a transcription. It is none where it had a vote."""
        settings = self.task.settings
        is_wanted = self.task.covers_page and settings.locate is not False and not settings.method.raw
        own = self.own_text if is_wanted and TextLayer.name not in merged.weights else None
        return Witness.of_page(own, is_exact=True) if isinstance(own, Consensus) else None

    def _witnesses(self, merged: Consensus) -> Iterator[Witness]:
        """Cheapest first: for a record or an answer the page's unchecked text layer, and then a local engine."""
        if not self.task.covers_page and (layer := self.image.once((Witness, "layer"), self._unchecked_layer)):
            yield layer
        if self.panel.witness:
            locator, member = self.panel.witness
            reading = merged.readings.get(member.name)  # the engine may be one of the panel
            if not (reading and reading.boxes):
                reading = self.image.once((member, "print"), lambda: member.read(self.image, ""))
            yield Witness(reading, locator.can_read)

    def _unchecked_layer(self) -> Witness | None:
        """It shows that a value is not printed only if it is legible, and holds most of the page."""
        if not (layer := Layer.of(self.image, ())):
            return None
        text, words, _ = DigitalText(layer.page, layer.words, ()).written()
        witness = Witness.of_words(text, words, coverage=float(self.image.is_digital and ILLEGIBLE not in text))
        # A name may be printed only in a logo. An amount, a date or an invoice's number is not.
        return replace(witness, is_exact=True, can_read=has_digit if layer.marks else witness.can_read)
