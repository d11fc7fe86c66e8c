"""The default panel."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from ce_core.model.errors import ConfigurationError, needs_extra
from ce_core.readers.protocol import Reader


def local_readers(*, tesseract: bool | None = None, languages: Sequence[str] | None = None) -> list[Reader]:
    """RapidOCR over differing views of each line, and Tesseract if it is installed."""
    with needs_extra("local"):
        import rapidocr

        from ce_core.readers.local.engines import VIEWS, RapidReader, TesseractReader
    folder = Path(rapidocr.__file__).parent / "models"
    models = folder / "PP-OCRv6_det_small.onnx", folder / "PP-OCRv6_rec_small.onnx"
    readers: list[Reader] = [
        RapidReader("rapidocr" + (f"#{at + 1}" if at else ""), view, *models) for at, view in enumerate(VIEWS)
    ]
    if tesseract and not shutil.which("tesseract"):
        raise ConfigurationError("the tesseract program is not installed")
    if tesseract is not False and shutil.which("tesseract"):
        readers.append(TesseractReader("tesseract", *models))
    return readers
