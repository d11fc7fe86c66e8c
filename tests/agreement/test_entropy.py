from itertools import pairwise

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from ce_core import ConfigurationError, consensus, positional_entropy, verify
from ce_core.agreement.aligning.anchors import edits_between
from tests.support.prose import PAGE, doubtful, misread, page

AGGREGATES = ["mean_distance", "sum", "max", "mean"]


def test_entropies_weights_and_delta_follow_the_formulas():
    result = consensus({"a": "abcd", "b": "abcx", "c": "abyx"})
    assert result.entropies == {"a": 0.375, "b": 0.25, "c": 0.375}
    assert result.delta == pytest.approx(1 / 3)
    assert result.weights == pytest.approx({"a": 2 / 7, "b": 3 / 7, "c": 2 / 7})


def test_a_long_document_is_compared_in_pieces_and_gets_the_exact_distance(monkeypatch):
    text, exact, sizes = page(0, words=15_000), Levenshtein.distance, []
    other = misread(text, 0, 0.03)
    expected = exact(text, other, score_hint=64) / len(text)
    monkeypatch.setattr(Levenshtein, "distance", lambda a, b, **hints: sizes.append(len(a)) or exact(a, b, **hints))
    assert consensus([text, other]).delta == pytest.approx(expected, rel=0.01)
    assert max(sizes) < len(text) / 2


def test_a_page_whose_columns_changed_places_is_compared_whole():
    left, right = (misread(page(seed, words=700), seed, 0.2) for seed in (1, 2))
    assert edits_between(left + right, right + left) == Levenshtein.distance(left + right, right + left)


def test_identical_readings_share_the_weight():
    assert consensus(["same", "same"]).weights == {"0": 0.5, "1": 0.5}


def test_raw_selection_takes_strings_as_they_are():
    result = consensus(["```\nab\n```", "", "AB", "ab "], merge="select", raw=True)
    assert (result.text, result.entropies["1"]) == ("```\nab\n```", 1)


@pytest.mark.parametrize("size", [2, 3, 5, 8])
def test_mean_distance_does_not_depend_on_the_size_of_the_panel(size):
    assert consensus([f"ledger 48{digit}" for digit in range(size)]).delta == pytest.approx(0.1)


@pytest.mark.parametrize("aggregate", AGGREGATES)
def test_delta_starts_at_nought_and_keeps_order(aggregate):
    panels = [[misread(PAGE, seed, rate) for seed in range(3)] for rate in (0, 0.02, 0.1, 0.3)]
    deltas = [consensus(panel, aggregate=aggregate).delta for panel in panels]
    assert deltas[0] == 0
    assert all(low < high < 1 for low, high in pairwise(deltas))


def test_the_grid_forms_differ():
    panel = [PAGE, misread(PAGE, 1, 0.05), misread(PAGE, 2, 0.4)]
    by_mean, by_sum, by_max = (consensus(panel, aggregate=form).delta for form in ("mean", "sum", "max"))
    assert by_mean < by_sum < by_max


def test_positional_entropy():
    assert positional_entropy(["Invoice", "1nvoice", "Invoice"])[0] == pytest.approx(1.09, abs=0.01)
    assert positional_entropy(["Invoice"] * 3) == [0, 0, 0]
    assert positional_entropy(["Invoice", "Receipt", "Invoice"])[0] < 1


class TestSemantic:
    @staticmethod
    def embed(texts):
        """A vector of topics, from an embedder that reads only the start of a text."""
        topics = [("ship", "vessel"), ("salt",), ("tar",)]
        return [[1e-3 + sum(map(text[:250].count, topic)) for topic in topics] for text in texts]

    def delta(self, *readings):
        return consensus(readings, metric="semantic", embed=self.embed).delta

    def test_it_goes_by_meaning(self):
        assert self.delta("a ship", "one vessel") == pytest.approx(0)
        assert self.delta("a ship", "salt") > 0.9

    def test_the_end_of_a_long_text_counts(self):
        start = " ".join(f"ship {number}" for number in range(40))
        assert self.delta(f"{start} salt and more salt", f"{start} tar and more tar") > 0

    def test_opposite_vectors_are_one_apart(self):
        result = consensus(["yes", "no"], metric="semantic", embed=lambda texts: [[len(t) - 2.5] for t in texts])
        assert result.delta == 1

    def test_a_broken_embedder_is_named(self):
        with pytest.raises(ConfigurationError, match="one finite vector for each"):
            consensus(["a", "b"], metric="semantic", embed=lambda texts: np.full((2, 3), np.nan))


class TestVerify:
    def test_the_text_is_marked_and_left_alone(self):
        text = "```\n **Total**  430.00\r\n```"
        assert verify(text, ["Total 480.00"]).text == text
        result = verify("Total 430.00", {"a": "Total 480.00", "b": "Total 430.00"})
        assert (doubtful(result), result.entropies) == (["430.00"], pytest.approx({"a": 1 / 12, "b": 0}))
        assert result.delta == pytest.approx(1 / 24)

    def test_text_that_no_reference_has_is_doubtful(self):
        invented = "And the mayor gave a long speech about the price of herring in other towns this year."
        assert doubtful(verify(f"{PAGE[:96]} {invented}", [PAGE[:96]] * 2)) == invented.split()

    def test_missing_text_shows_in_delta(self):
        assert verify(PAGE[:96], [PAGE]).delta > 0.7
        assert verify("", [PAGE]).delta == 1

    def test_without_a_usable_reference_nothing_is_known(self):
        result = verify(PAGE, ["", "I'm sorry, I can't help with that."])
        assert (result.text, result.delta, result.confidence) == (PAGE, None, None)
