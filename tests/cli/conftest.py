from typing import NamedTuple

import pytest

from ce_core.cli.main import run


class Ended(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def ce_ocr(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        return Ended(run([str(argument) for argument in arguments]), *capsys.readouterr())

    return command
