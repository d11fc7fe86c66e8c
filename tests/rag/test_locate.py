import pytest
from hypothesis import given
from hypothesis import strategies as st

from ce_core.rag.locate import locate

ROW = "Wool, one bale: 12"


def rows(first, last):
    """The span of these rows in a text of nothing but rows."""
    return first * (len(ROW) + 1), last * (len(ROW) + 1) - 1


def cut(text, spans):
    return [text[start:end] for start, end in spans]


def test_overlapping_chunks():
    text = "one two three four five six"
    assert locate(text, ["one two three", "three four five", "five six"]) == [(0, 13), (8, 23), (19, 27)]


@pytest.mark.parametrize(
    "spans",
    [
        [rows(0, 4), rows(4, 8), rows(8, 12), rows(12, 13)],
        [rows(0, 4), rows(3, 7), rows(6, 10), rows(9, 13)],
        [rows(0, 5), rows(2, 7), rows(4, 9), rows(6, 11), rows(8, 13)],
    ],
)
def test_repeated_rows(spans):
    text = "\n".join([ROW] * 13)
    assert locate(text, cut(text, spans)) == spans


def test_a_chunk_that_could_be_in_two_places_has_none():
    text = "\n".join([ROW] * 11)
    spans = [rows(0, 4), rows(3, 7), rows(7, 11)]  # the one row of overlap could as well be at the second cut
    assert locate(text, cut(text, spans)) == [spans[0], None, spans[2]]


@pytest.mark.parametrize(
    ("text", "chunk", "original"),
    [
        ("Head\n\n\n\none\n\n\ntwo  three", "one two\nthree", "one\n\n\ntwo  three"),
        ("Le Café, déjà fermé.", "cafe , deja", "Café, déjà"),
        ("港口的账簿", "\ufffd口的账\ufffd", "口的账"),
        ("Die Straße und ﬁnal", "strasse und final", "Straße und ﬁnal"),
    ],
)
def test_what_splitters_change_is_ignored(text, chunk, original):
    assert cut(text, locate(text, [chunk])) == [original]


def test_dropped_separators():
    assert locate("same---same---same", ["same"] * 3) == [(0, 4), (7, 11), (14, 18)]


def test_a_rewritten_or_empty_chunk_does_not_disturb_the_others():
    assert locate("one two three", ["one", "Summary: two", " ", "three"]) == [(0, 3), None, None, (8, 13)]


def test_levels_of_a_hierarchy():
    assert locate("aa bb cc dd", ["aa bb", "cc dd", "aa", "bb", "cc", "dd"])[1:4] == [(6, 11), (0, 2), (3, 5)]


@given(st.lists(st.text("ab", min_size=1, max_size=5), max_size=12))
def test_chunks_without_overlap_are_always_found(parts):
    spans = locate(" ".join(parts), parts)
    assert [start for start, _ in spans] == [sum(len(part) + 1 for part in parts[:at]) for at in range(len(parts))]


@given(st.text(max_size=30), st.lists(st.text(max_size=3), max_size=6))
def test_any_unicode_gives_valid_spans(text, extra):
    chunks = [text[:10], *extra, text[10:]]
    assert all(span is None or 0 <= span[0] < span[1] <= len(text) for span in locate(text, chunks))
