"""The semantic metric on its real default model."""

import subprocess
import sys

import pytest

from ce_core import consensus

pytestmark = pytest.mark.models


@pytest.fixture(scope="module", autouse=True)
def downloaded():
    """Another process fetches the model, since this one may only reach loopback."""
    subprocess.run(
        [sys.executable, "-c", "import ce_core; ce_core.consensus(['a', 'b'], metric='semantic')"], check=True
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        yield


def delta(*readings):
    return consensus(readings, metric="semantic").delta


def test_meaning_counts_across_wording_and_language():
    ship = "The ship arrived in the harbour."
    assert delta(ship, "A vessel came into port.") < 0.3 < delta(ship, "Interest rates fell sharply.")
    assert delta(ship, "船到达了港口。") < 0.3


def test_the_end_of_a_dense_text_counts():
    start = "".join(chr(0x4E00 + 37 * n) for n in range(180))
    assert delta(f"{start}船到达了港口", f"{start}利率大幅下降") > 0.001
