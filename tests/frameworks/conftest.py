import pytest


@pytest.fixture
def new_index(request, tmp_path):
    """A function from a name in `stores.ALL` to a new, empty index."""
    from tests.frameworks.stores import FRAMEWORKS  # slow to import, and most tests here need no store

    def make(name):
        framework, kind = name.split("-")
        postgres = request.getfixturevalue("postgres") if kind in ("pgvector", "postgres_table") else None
        index = FRAMEWORKS[framework](kind, tmp_path, postgres)
        request.addfinalizer(index.cleanup.close)
        return index

    return make


@pytest.fixture
def index(name, new_index):
    """For tests that are parametrised by `name`."""
    return new_index(name)
