"""Real readings of worn pages, merged again. Error is held against the alternatives to our vote.

`pages.py` typesets the pages, and `record.py` has them read.
"""

import json
from functools import cache
from itertools import combinations
from pathlib import Path

import pytest

from ce_core import Reading, calibrate, evaluate

PAGES = [json.loads(line) for line in Path(__file__).with_name("readings.jsonl").read_text("utf-8").splitlines()]
ENGINES = ("rapidocr", "rapidocr#2", "tesseract")
MODELS = ("SmolVLM-500M-Instruct", "SmolVLM-256M-Instruct", "granite-docling-258M")
MIXED = ("tesseract", "SmolVLM-500M-Instruct", "granite-docling-258M")
WITH_THE_ENGINES = [ENGINES + added for count in (1, 2, 3) for added in combinations(MODELS, count)]


def pairs(panel):
    return [({name: Reading(**page["readings"][name]) for name in panel}, page["truth"]) for page in PAGES]


@cache
def plain_vote(panel):
    return evaluate(pairs(panel))


@pytest.mark.parametrize("panel", WITH_THE_ENGINES, ids=lambda panel: "+".join(panel[3:]))
def test_weak_models_do_not_spoil_the_engines(panel):
    assert plain_vote(panel).ensemble <= 1.05 * plain_vote(ENGINES).ensemble


@pytest.mark.parametrize("panel", [ENGINES, MODELS, MIXED, *WITH_THE_ENGINES], ids="+".join)
def test_the_vote_is_no_worse_than_selection(panel):
    assert plain_vote(panel).ensemble <= 1.02 * plain_vote(panel).selection


@pytest.mark.parametrize(("panel", "least"), [(ENGINES, 0.86), (MODELS, 0.75), (MIXED, 0.79), (ENGINES + MODELS, 0.87)])
def test_wrong_words_have_less_confidence(panel, least):
    assert plain_vote(panel).word_auroc >= least


@pytest.mark.parametrize("panel", [ENGINES, MIXED], ids=["engines", "mixed"])
def test_a_profile_cross_validated_beats_the_plain_vote(panel):
    found = calibrate(pairs(panel)).evaluation
    assert found.ensemble <= plain_vote(panel).ensemble
    assert found.word_auroc >= 0.86
    assert found.calibration_error <= 0.05
