"""Right readings that are written differently agree, and what a model wraps around its reading is no text."""

import json

import pytest

from ce_core import Reading, consensus
from tests.support.prose import PAGE, doubtful, outcomes

FACTS = {"primary_language": "en", "is_rotation_valid": True, "rotation_correction": 0, "is_table": False}
QUOTING = f'{PAGE}\nSigned "Jörg" \\ clerk'
FRONT_MATTER = "---\n" + "".join(f"{key}: {value}\n" for key, value in FACTS.items()) + "---\n"
THOUGHT = "<think>First I should check the names of the ships once more"


@pytest.mark.parametrize(
    ("wrong", "one", "other"),
    [
        ("1012 casks", "10¹² casks", "10<sup>12</sup> casks"),
        ("10-3 tons", "10⁻³ tons", "10^{-3} tons"),
        ("CO2 in the hold", "CO₂ in the hold", "CO<sub>2</sub> in the hold"),
        ("due 40 55 pounds", "due ~~40~~ 55 pounds", "due <del>40</del> 55 pounds"),
        ("due in May June", "due in ~~May~~ June", "due in <s>May</s> June"),
        ("☐ salt\n☑ tar", "☑ salt\n☐ tar", "- [x] salt\n- [ ] tar"),
        ("salt ☐ tar ☐", "salt ☒ tar ☐", "salt [X] tar [ ]"),
    ],
)
def test_two_notations_agree_and_outvote_a_wrong_reading(wrong, one, other):
    assert consensus([one, other]).delta == 0
    assert consensus([wrong, one, other]).text in (one, other)


def test_a_power_in_a_formula_agrees_with_one_in_plain_text():
    assert consensus(["held $10^6$ casks", "held 10⁶ casks", "held $10^{6}$ casks"]).delta == 0


def test_a_word_that_only_some_see_struck_out_is_doubted():
    result = consensus(["due in May June", "due in May June", "due in ~~May~~ June"])
    assert (result.text, doubtful(result)) == ("due in May June", ["May"])
    assert doubtful(consensus(["due in ~~May~~ June", "due in <del>May</del> June"])) == []


@pytest.mark.parametrize(
    ("coded", "plain"),
    [
        ("salt &amp; tar &lt; 5 &gt; 2", "salt & tar < 5 > 2"),
        ("caf&eacute; &#163;5 &#x20AC;6", "café £5 €6"),
        ("five&nbsp;casks", "five casks"),
    ],
)
def test_one_plain_reading_spells_out_the_entities(coded, plain):
    result = consensus([coded, coded, plain])
    assert (result.text, result.delta) == (plain, 0)
    assert consensus([coded, coded]).text == coded


def test_an_html_table_keeps_its_entities():
    table = "<table><tr><td>Petrel</td><td>&lt;b tons</td></tr></table>"
    assert consensus([table, table, "Petrel <b tons"]).text == table


@pytest.mark.parametrize(
    "wrapped",
    [
        json.dumps(FACTS | {"natural_text": QUOTING}),
        "```json\n" + json.dumps(FACTS | {"natural_text": QUOTING}, indent=2) + "\n```",
        FRONT_MATTER + QUOTING,
        FRONT_MATTER.replace("\n", "\r\n") + QUOTING,
        f"```markdown\n{FRONT_MATTER}{QUOTING}\n```",
        f"{QUOTING}\n{THOUGHT}",
        f"{QUOTING} {THOUGHT}</think>",
    ],
)
@pytest.mark.parametrize("plain", [[QUOTING], []])
def test_wrapping_is_removed_and_recorded(wrapped, plain):
    result = consensus([wrapped, *([wrapped] if plain else []), *plain])
    assert result.text == QUOTING
    assert result.readings["0"].removed


def test_an_envelope_that_was_cut_off_gives_what_it_has():
    cut = Reading(json.dumps(FACTS | {"natural_text": PAGE})[:-40], outcome="truncated")
    assert consensus([cut]).text == PAGE[:-38].strip()


def test_an_envelope_without_text_is_an_empty_reading():
    assert outcomes(consensus([json.dumps(FACTS | {"natural_text": None}), FRONT_MATTER])) == ["empty", "empty"]


@pytest.mark.parametrize(
    "printed",
    [
        "---\ntitle: Harbour dues\n---\nSalt is free.",
        '{"ship": "Petrel", "text": "Salt is free."}',
        "Models open with the <think> tag and then reason.",
    ],
)
def test_what_only_looks_like_wrapping_stays(printed):
    assert consensus([printed, printed, printed.replace("a", "o", 1)]).text == printed


def test_two_readings_that_go_astray_alike_before_they_loop_lose_to_a_sound_one():
    looping = PAGE[: PAGE.index("salt")] + "and " + "and the salt " * 60
    assert consensus([looping, looping, PAGE]).text == PAGE


def test_blanks_within_a_formula_s_scripts_are_no_difference():
    assert consensus(["$H_{2}O^{-12}$", "$H _ { 2 } O ^ { - 1 2 }$"]).delta == 0
