"""From doubts to a status, on merges that are built for each case."""

import re
from dataclasses import replace

import pytest

from ce_core import Alternative, Cause, Consensus, Doubt, PageResult, Profile, Reading, Record, Status, Word
from ce_core.model.blocks import Block
from ce_core.pipeline import gate
from ce_core.pipeline.options import Settings

PAGE = gate.PageId.unlabelled("scan.pdf", 2, 5)
TWO = {"a": Reading("x"), "b": Reading("x")}


def merged(text="Total due", delta=0.0, readings=TWO, confidence=0.9, kind=Consensus, pattern=r"\S+", **others):
    words = tuple(Word(each[0], *each.span(), confidence) for each in re.finditer(pattern, text))
    facts = {"entropies": {"a": 0.1}, "weights": {"a": 1.0}, "words": words, "readings": readings}
    return kind(text=text, delta=delta, confidence=confidence, **facts | others)


def record(**facts):
    return merged('{"total": 5}', kind=Record, pattern=r"\d", **facts)


def causes(panel, **options):
    return [doubt.cause for doubt in gate.judge(panel, Settings.of(options)).doubts]


def result(panel, expert=None):
    return gate.page_result(PAGE, gate.judge(panel, Settings.of({})), expert)


def both(**facts):
    return dict.fromkeys("ab", Reading("x", **facts))


@pytest.mark.parametrize(
    ("panel", "expected"),
    [
        (merged(delta=0.15), []),
        (merged(delta=0.16), [Cause.DISAGREEMENT]),
        (merged(delta=None, readings={"a": Reading("x")}), [Cause.ONE_READING]),
        (merged("", readings=both(outcome="failed")), [Cause.NO_READING]),
        (merged(readings=both(outcome="truncated")), [Cause.CUT_OFF]),
        (merged(readings=TWO | {"a": Reading("x", "truncated")}), []),
        (merged(readings=both(coverage=0.89)), [Cause.UNREAD_INK]),
        (merged(readings=both(coverage=0.5) | {"c": Reading("x", coverage=0.9)}), []),
        (merged(readings=both(notes=("torn",)) | {"c": Reading("x")}), [Cause.READERS_NOTE]),
        (merged(readings=TWO | {"a": Reading("x", notes=("torn",))}), []),
        (merged(readings=TWO | {"c": Reading("x", notes=("torn",))}), []),
        (merged(doubts=(Doubt(Cause.NO_PRINT),)), [Cause.NO_PRINT]),
        (merged("Total 4.50", confidence=0.49), [Cause.DOUBTED_VALUE]),
        (merged("Total 4.50", confidence=0.5), []),
        (merged("Total 4.50", confidence=0.9), []),
        (merged("Total 4.50", confidence=None), []),
        (merged("☑", confidence=0.1), [Cause.DOUBTED_VALUE]),
        (merged("Total - due -", confidence=0.1), []),
        (record(confidence=0.5), [Cause.DOUBTED_FIELD]),
        (record(confidence=0.2), [Cause.DOUBTED_FIELD]),
        (record(confidence=0.51), []),
        (record(confidence=None), []),
        (record(errors=("too low",)), [Cause.INVALID]),
        (record(delta=0.16), [Cause.DISAGREEMENT]),
    ],
)
def test_what_is_doubted(panel, expected):
    assert causes(panel) == expected


def test_a_sign_counts_only_before_a_number():
    panel = merged("a - 4.50 - b", confidence=0.1)
    [doubt] = gate.doubted_values(panel.text, panel.words, (), panel.readings)
    assert doubt.words == ("-", "4.50")


@pytest.mark.parametrize(("readers", "is_doubted"), [(3, True), (4, False)])
def test_a_word_counts_where_most_readers_have_a_number(readers, is_doubted):
    word = Word("SO", 0, 2, 0.1, (Alternative("50", ("a", "b")), Alternative("so", ("c",))))
    assert bool(gate.doubted_values("SO", [word], (), {str(at): Reading("SO") for at in range(readers)})) == is_doubted


def test_a_digital_page_does_not_explain_its_own_doubted_number():
    word = Word("40", 4, 6, 0.4, (Alternative("AO", ("print again",)),), cause=Cause.OTHER_WORD)
    blocks = [Block(kind="paragraph", spans=((0, 11),))]
    [doubt] = gate.doubted_values("Pay 40 tons", [word], blocks, {"text_layer": Reading("Pay 40 tons", kind="stored")})
    assert doubt.holds


def test_a_route_replaces_theta_and_the_rule_on_values_but_not_validation():
    for panel in merged("4.50", delta=1, confidence=0.1), record(delta=1, confidence=0.1):
        assert causes(panel, route=lambda panel: False) == []
    assert causes(record(errors=("too low",)), route=lambda panel: True) == [Cause.INVALID, Cause.DISAGREEMENT]


def test_theta_is_the_caller_s_or_else_the_profile_s():
    profile = Profile(task="record", readers={"a": 0.1}, threshold=0.4)
    assert causes(record(delta=0.3), profile=profile) == []
    assert causes(record(delta=0.001), profile=profile, threshold=0) == [Cause.DISAGREEMENT]
    assert causes(merged(delta=0), threshold=0) == []


@pytest.mark.parametrize(
    ("panel", "is_settled"),
    [
        (merged(), True),
        (merged(delta=0.01), False),
        (merged(readings=TWO | {"c": Reading(outcome="failed")}), False),
        (merged(doubts=(Doubt(Cause.NO_PRINT),)), False),
    ],
)
def test_a_cascade_stops_only_where_nothing_is_in_doubt(panel, is_settled):
    assert gate.judge(panel, Settings.of({})).is_settled == is_settled


@pytest.mark.parametrize(
    ("delta", "correction", "status", "ensemble"),
    [
        (0.5, None, "disputed", None),
        (0.5, merged(), "corrected", "Total due"),
        (0.0, merged(), "accepted", None),
        (0.0, merged("Total owed"), "corrected", "Total due"),
        (0.0, merged("Amount due"), "corrected", "Total due"),
    ],
)
def test_the_expert_s_text_settles_the_panel_s_doubts(delta, correction, status, ensemble):
    remark = Doubt(Cause.EXPERT_OMISSION, words=("paid",), holds=False)
    page = result(
        merged(delta=delta, confidence=0.9 - delta), gate.ExpertReply("big", Reading("y"), correction, (remark,))
    )
    assert (page.status, page.ensemble, page.delta, page.notes) == (status, ensemble, delta, (remark.note,))
    assert (page.text, page.expert_name, page.expert.text) == ((correction or merged()).text, "big", "y")
    assert any(doubt.holds for doubt in page.doubts) == (status == "disputed")


def test_a_failed_or_blank_page_has_no_delta():
    failed, blank = (
        result(merged("", readings=both(outcome="empty"))),
        gate.page_result(PAGE, gate.Verdict(is_blank=True)),
    )
    assert [(page.status, page.delta, page.label) for page in (failed, blank)] == [
        ("failed", None, "3"),
        ("blank", None, "3"),
    ]
    assert gate.Verdict(is_blank=True).status == "blank" and gate.Verdict.failed("torn").status == "failed"


@pytest.mark.parametrize(
    ("status", "text", "is_whole", "expected"),
    [
        ("accepted", "Total owed", False, "accepted"),
        ("accepted", "Total due", True, "accepted"),
        ("accepted", "Total owed", True, "corrected"),
        ("accepted", "Amount due", True, "corrected"),
        ("disputed", "Total due", False, "accepted"),
        ("disputed", "Total owed", False, "corrected"),
        ("disputed", "Amount due", False, "corrected"),
        ("disputed", "Total due", True, "corrected"),
        ("corrected", "Total due", False, "corrected"),
        ("failed", "Total", False, "unverified"),
        ("failed", "", False, "failed"),
        ("blank", "Total", False, "unverified"),
        ("failed", "Total", True, "corrected"),
        ("disputed", " ", True, "blank"),
        ("disputed", " ", False, "corrected"),
    ],
)
def test_the_status_after_a_person_s_work(status, text, is_whole, expected):
    page = result(merged()).model_copy(update={"status": Status(status)})
    doubts = [Doubt(Cause.NO_READING)] * (status == "failed" and not is_whole)
    after = gate.settled(page, text, merged(text).words, doubts, is_whole=is_whole)
    assert (after.status, after.reviewed) == (expected, is_whole)


@pytest.mark.parametrize(
    "panel",
    [
        merged(),
        merged(delta=0.5, confidence=0.5),
        merged("4.50", confidence=0.1),
        merged(delta=None, readings={"a": Reading("x")}),
        merged("", readings=both(outcome="failed")),
        record(errors=("too low",), confidence=0.5),
        record(doubts=(Doubt(Cause.UNPRINTED_FIELD, "5", fields=("/total",)),)),
        record(doubts=(Doubt(Cause.REPAIRED, "took 5 for 6", fields=("/total",), holds=False),)),
    ],
)
def test_a_result_that_was_stored_without_doubts_gets_the_same_ones(panel):
    page = result(panel)
    loaded = PageResult.model_validate_json(page.model_dump_json(exclude={"doubts"}))
    before, after = ([(doubt.cause, doubt.holds, doubt.note) for doubt in each.doubts] for each in (page, loaded))
    assert after == before
    assert gate.Verdict.of(loaded).status == page.status


def test_every_cause_can_be_put_in_words():
    for cause in Cause:
        doubt = Doubt(cause, "detail", ("word",), ("/field",))
        assert cause.summary and "{" not in doubt.note and replace(doubt, page=2).note in ("", f"page 3: {doubt.note}")
