"""Real readings of worn pages, merged again. Each bound is about 1% from the measured figure.

`pages.py` typesets the pages, and `record.py` has them read.
"""

import json
from pathlib import Path

import pytest

from ce_core import Reading, calibrate, evaluate

PAGES = [json.loads(line) for line in Path(__file__).with_name("readings.jsonl").read_text("utf-8").splitlines()]
ENGINES = ["rapidocr", "rapidocr#2", "tesseract"]
MODELS = ["SmolVLM-500M-Instruct", "SmolVLM-256M-Instruct", "granite-docling-258M"]
MIXED = ["tesseract", "SmolVLM-500M-Instruct", "granite-docling-258M"]


def pairs(panel):
    return [({name: Reading(**page["readings"][name]) for name in panel}, page["truth"]) for page in PAGES]


@pytest.mark.parametrize(
    ("panel", "most_error", "least_auroc"),
    [(ENGINES, 0.0725, 0.868), (MODELS, 0.398, 0.757), (MIXED, 0.2125, 0.795), (ENGINES + MODELS, 0.1715, 0.883)],
    ids=["engines", "models", "mixed", "all"],
)
def test_the_plain_vote(panel, most_error, least_auroc):
    found = evaluate(pairs(panel))
    assert found.ensemble <= most_error
    assert found.word_auroc >= least_auroc


@pytest.mark.parametrize(
    ("panel", "most_error", "least_auroc"), [(ENGINES, 0.0645, 0.863), (MIXED, 0.1755, 0.865)], ids=["engines", "mixed"]
)
def test_a_profile_cross_validated(panel, most_error, least_auroc):
    found = calibrate(pairs(panel)).evaluation
    assert found.ensemble <= most_error
    assert found.word_auroc >= least_auroc
    assert found.calibration_error <= 0.05
