import pytest

from ce_core import Pipeline
from tests.support.fakes import FakeReader
from tests.support.placed import PAGE, boxed_reading


@pytest.fixture
def scan(tmp_path):
    (tmp_path / "scans").mkdir()
    PAGE.save(path := tmp_path / "scans" / "scan.png")
    return path


@pytest.fixture
def results_of():
    """The results of two readers who agree, and give boxes."""

    def read(source, *readings, **options):
        readings = readings or [boxed_reading()] * 2
        readers = [FakeReader(f"reader{at}", reading) for at, reading in enumerate(readings)]
        return list(Pipeline(readers).read(source, **options))

    return read
