"""A merged word knows where it came from."""

from ce_core import Reading
from ce_core.agreement.method import Method
from tests.support.prose import PAGE, PARAGRAPHS


def merge_of(readings):
    return Method().combine(Method().compare(readings))


def sources(merge, name):
    return [span and merge.readings[name].text[slice(*span)] for span in merge.spans_in(name)]


def test_a_word_has_its_span_in_each_reading_as_it_was_given():
    merge = merge_of({"a": "Total due 480", "b": "```\n**Tota1** due 480\n```", "c": "Total 480"})
    assert sources(merge, "b") == ["Tota1", "due", "480"]
    assert sources(merge, "c") == ["Total", None, "480"]


def test_spans_follow_a_block_that_moved():
    merge = merge_of({"a": PAGE, "b": PAGE, "c": "\n".join(PARAGRAPHS[::-1])})
    assert sources(merge, "c") == PAGE.split()


def test_a_lone_reading_has_spans_too():
    assert sources(merge_of({"a": "<think>hm</think>Total 480", "b": ""}), "a") == ["Total", "480"]


def test_the_passages_that_a_reading_left_out_are_known():
    a, b, c, d = PARAGRAPHS
    cut_off = Reading("\n\n".join([a, b, c]), "truncated")
    merge = merge_of({"whole": PAGE, "again": PAGE, "skips": "\n\n".join([a, c, d]), "cut off": cut_off})
    omitted = {name: [PAGE[start:end] for start, end in merge.omissions_of(name)] for name in merge.readings}
    assert omitted == {"whole": [], "again": [], "skips": [b], "cut off": [d]}
