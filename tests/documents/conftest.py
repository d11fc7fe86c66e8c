import pytest

from ce_core import assemble
from tests.support.typeset import READERS, typeset


@pytest.fixture(params=READERS)
def reader(request):
    return request.param


@pytest.fixture
def read(reader):
    """Assembles pages once for each kind of reader."""
    return lambda *pages: assemble(typeset(pages, reader))
