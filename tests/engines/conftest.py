import pytest

import ce_core


@pytest.fixture(scope="session")
def read():
    """Reads one page with RapidOCR's views alone, which every machine has."""
    pipeline = ce_core.Pipeline(ce_core.local_readers(tesseract=False))
    return lambda source: next(iter(pipeline.read(source)))
