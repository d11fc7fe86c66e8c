"""What most readings hold is kept or doubted, and whatever tidying removes is recorded."""

import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ce_core import Reading, consensus
from ce_core.agreement.method import Method
from tests.support.prose import PAGE, PARAGRAPHS

SORRY = "I'm sorry, I can't help with that."
CODE = "\n".join(f"dd if=/dev/zero of=/dev/sd{disk} bs=4M status=progress" for disk in "abcdef")
PRINTED = [
    f"Run this command:\n```\n{CODE}\n```\nWarning: this erases the disk.",
    f"{PARAGRAPHS[0]}\n<version>4.12</version>\n<!-- do not edit by hand -->",
    f"{PARAGRAPHS[0]}\nThe distance <|x - y|> is small, and so is <|z|>; both are real.",
    f"{PARAGRAPHS[0]}\nReasoning ends with </think> and the answer follows.",
    f"{PARAGRAPHS[0]}\n</think>\n{PARAGRAPHS[1]}",
    f"Here is the transcription of the hearing:\n\n{PAGE}\n\nIf you dispute this transcription, appeal by 17 May",
]
CHAT = [
    "{}",
    "```markdown\n{}\n```",
    "<think>A ledger, it seems.</think>\n{}<|im_end|>",
    "Sure! Here is the transcription:\n\n{}\n\nLet me know if you need anything else.",
]


def tokens(text):
    return Counter(re.findall(r"[^\W_]+", text))


@pytest.mark.parametrize("page", PRINTED, ids=["fence", "tags", "bars", "think quoted", "think alone", "hearing"])
@pytest.mark.parametrize("third", ["same", "empty", "refusal", "typo"])
def test_what_is_printed_stays_whatever_a_third_reader_does(page, third):
    other = {"same": page, "empty": "", "refusal": SORRY, "typo": page.replace("e", "c")}[third]
    assert consensus([page, page, other]).text == page


def test_a_typo_in_a_tag_is_a_dispute_between_two_readers():
    result = consensus([PRINTED[1], PRINTED[1].replace("version", "verslon")])
    assert (result.text, result.delta > 0) == (PRINTED[1], True)


def test_a_caption_stays_although_each_reader_names_its_own_file():
    result = consensus([f"{PAGE}\n\n![The quay at low tide]({name}.png)" for name in ("a", "fig1", "quay")])
    assert result.text == f"{PAGE}\n\nThe quay at low tide"


def test_a_stock_phrase_goes_on_record_unless_an_engine_saw_it():
    page = f"Here is the transcription:\n\n{PAGE}"
    result = consensus([page, page])
    assert (result.text, result.readings["0"].removed) == (PAGE, ("Here is the transcription:",))
    assert consensus([page, page, Reading(page, kind="engine")]).text == page


@st.composite
def panels(draw):
    """Most readers read the page, each in a wrapping of its own. The others fail in one way or another."""
    page = draw(st.sampled_from(PRINTED))
    wrappings = draw(st.lists(st.sampled_from(CHAT), min_size=2, max_size=3))
    faults = st.sampled_from(["", SORRY, PARAGRAPHS[3], page.replace("o", "0"), page[:60]])
    readings = [each.format(page) for each in wrappings] + draw(st.lists(faults, max_size=len(wrappings) - 1))
    return page, draw(st.permutations(readings))


@settings(max_examples=150)
@given(panels())
def test_what_most_readings_hold_is_kept(panel):
    page, readings = panel
    assert not tokens(page) - tokens(consensus(readings).text)


@given(panels())
def test_each_word_of_a_reading_is_either_voted_on_or_recorded(panel):
    readings, texts = Method().screen(panel[1])
    for name, text in texts.items():
        assert tokens(readings[name].text).keys() <= tokens(" ".join([text, *readings[name].removed])).keys()
