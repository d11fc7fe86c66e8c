import pytest

from ce_core import Reading, consensus
from ce_core.model.json_text import loads
from tests.support.prose import PAGE, PARAGRAPHS, doubtful, outcomes, page

START = "\n\n".join(PARAGRAPHS[:2])
SORRY = "I'm sorry, I can't help with that."


@pytest.mark.parametrize(
    "wrapping",
    [
        "```\n{}\n```",
        "```markdown\n{}",
        "<think>The page is a ledger.\nLet me read it.</think>\n{}",
        "Reasoning without its opening tag.</think>{}",
        "Here is the transcribed text:\n\n{}",
        "Sure! Here's the text from the image:\n```text\n{}\n```\nLet me know if you need more.",
        "Hier ist der extrahierte Text aus dem Bild:\n\n{}\n\nLet me know if you need a translation.",
        "<doctag><text><loc_1><loc_20><loc_300><loc_41>{}</text></doctag><|end_of_text|>",
        "<|ref|>text<|/ref|><|det|>[[1, 2, 3, 4]]<|/det|>\n{}",
    ],
)
def test_wrappings_are_tidied_away(wrapping):
    wrapped = wrapping.format(PAGE)
    for readings in ([wrapped], [wrapped, wrapped], [wrapped, PAGE]):
        result = consensus(readings)
        assert (result.text, result.delta or 0) == (PAGE, 0)
    assert result.readings["0"].text == wrapped


@pytest.mark.parametrize(
    "wrapping",
    ["Here is what it says:\n\n{}", "<!-- image -->\n\n{}\n\n![](figure.png)", "<Page>{}</Page>"],
)
def test_what_might_be_on_the_page_goes_only_if_others_lack_it(wrapping):
    wrapped = wrapping.format(PAGE)
    assert consensus([wrapped, PAGE]).text == PAGE
    assert consensus([wrapped, wrapped]).text == wrapped


@pytest.mark.parametrize("text", ["```python\nprint(1)\n```", "Run this:\n```\nmake\n```\nand wait for it to end."])
def test_code_on_the_page_keeps_its_fence(text):
    assert consensus([text, text]).text == text


@pytest.mark.parametrize(
    "text",
    [
        "The following teeth were extracted:\n18, 28, 38",
        "Patients must not take the following:\n\nAspirin and warfarin",
        "Models wrap thoughts in <think> and </think>, and end with <|endoftext|>.",
        "Dear Sir,\nI cannot attend on 3 May. Please help with the minutes.",
        "我们的产品不能用于医疗用途，详见图1。",
    ],
)
def test_a_page_that_only_sounds_like_a_model_is_left_alone(text):
    assert consensus([text]).text == consensus([text, text]).text == text


def test_a_heading_that_one_reader_skips_is_disputed_and_not_tidied():
    result = consensus(["Patients must not take the following:\n\nAspirin", "Aspirin"])
    assert doubtful(result)[:3] == ["Patients", "must", "not"]


@pytest.mark.parametrize("reading", ["", " \n", "<think>Never finished", "```\n```", Reading("half", "failed")])
def test_a_reading_without_text_has_no_vote_and_no_part_in_delta(reading):
    result = consensus([reading, reading, PAGE])
    assert (result.text, result.delta, result.confidence, result.weights) == (PAGE, None, None, {"2": 1})
    assert {word.confidence for word in result.words} == {None}
    assert not result.readings["0"].usable


@pytest.mark.parametrize("readings", [[], ["", ""]])
def test_no_usable_reading_gives_nothing(readings):
    result = consensus(readings)
    assert (result.text, result.delta, result.confidence, result.words) == ("", None, None, ())


class TestRefusals:
    @pytest.mark.parametrize(
        "refusal",
        [
            SORRY,
            "Es tut mir leid, aber ich kann den Text in diesem Bild nicht transkribieren.",
            "抱歉，我无法识别这张图片中的文字。",
            "عذرًا، لا أستطيع المساعدة في ذلك.",
            "Valitettavasti en pysty lukemaan tätä kuvaa.",
        ],
    )
    def test_in_any_language(self, refusal):
        for readings in ([refusal, PAGE], [refusal, PAGE, PAGE]):
            result = consensus(readings)
            assert (result.text, outcomes(result)[0], result.delta or 0) == (PAGE, "refused", 0)

    def test_two_do_not_outvote_a_reading(self):
        assert consensus([SORRY, SORRY, "Total 480"]).text == "Total 480"

    @pytest.mark.parametrize(
        "readings", [[SORRY], [SORRY, "I am unable to transcribe this image."], {"x": SORRY, "x#2": SORRY}]
    )
    def test_refusals_alone_are_no_text(self, readings):
        assert consensus(readings).text == ""

    def test_a_page_that_says_so_is_text(self):
        assert consensus([SORRY, SORRY, SORRY.replace("that", "thot")]).text == SORRY
        letter = f"{SORRY} {PAGE}"
        assert consensus([letter, letter]).text == letter

    def test_a_short_reading_that_another_bears_out_is_text(self):
        result = consensus([PAGE, "Thank you for your order.", "Thank yon for your ordcr."])
        assert (result.text[:6], set(outcomes(result))) == ("Thank ", {"complete"})


class TestLoops:
    @pytest.mark.parametrize(
        "loop",
        [
            " and so on" * 300,
            "\nThe tide was out and the boats lay on the mud." * 12,
            "".join(f" In {year} the same again," for year in range(1700, 2100)),
            "!" * 4000,
            f"\n\n{START}" * 12,
        ],
        ids=["words", "line", "counting", "sign", "page"],
    )
    def test_the_sound_part_votes_and_the_loop_is_dropped(self, loop):
        result = consensus([START + loop, PAGE.replace("ledger", "1edger"), PAGE.replace("Grain", "Gram")])
        assert (result.text, outcomes(result)[0]) == (PAGE, "looping")
        assert result.delta < 0.05

    def test_loops_do_not_agree(self):
        result = consensus([PAGE + " the bar." * 400, PAGE + " the bar." * 700])
        assert (result.text, outcomes(result)) == (PAGE, ["looping", "looping"])

    @pytest.mark.parametrize(
        "ending",
        [
            "Index" + " ." * 150,
            "Signed " + "_" * 200,
            "| a | b |\n|---|---|" + "\n| n/a | n/a |" * 40,
            "\n".join(f"Berth {number} is empty" for number in range(200)),
        ],
        ids=["leaders", "blank", "cells", "list"],
    )
    def test_what_pages_really_repeat_is_no_loop(self, ending):
        text = f"{PAGE}\n\n{ending}"
        for readings in ([text], [text, text]):
            result = consensus(readings)
            assert (result.text, set(outcomes(result))) == (text, {"complete"})

    def test_a_long_table_with_a_style_on_every_cell_is_no_loop(self):
        rows, cell = [(page(at, 2), at * 37) for at in range(60)], "<td style='text-align: center; color: black;'>"
        styled = "<table>" + "".join(f"<tr>{cell}{name}</td>{cell}{tons}</td></tr>" for name, tons in rows) + "</table>"
        plain = "\n".join(f"{name} {tons}" for name, tons in rows)
        assert outcomes(consensus([f"{PAGE}\n\n{each}\n\nThe end" for each in (styled, plain)])) == ["complete"] * 2

    def test_long_leaders_that_one_reader_shortens_are_no_loop(self):
        long, short = ("\n".join(f"{page(at, 2)} {'.' * dots} {at}" for at in range(30)) for dots in (90, 3))
        assert outcomes(consensus([f"{PAGE}\n{each}" for each in (long, long, short)])) == ["complete"] * 3

    def test_a_refrain_that_all_read_is_no_loop(self):
        song = PAGE + "\nHaul away, my boys, haul away." * 8
        assert consensus([song, song]).text == song


class TestEarlyStops:
    @pytest.mark.parametrize("outcome", ["truncated", "complete"])
    def test_it_votes_on_the_part_that_it_covers(self, outcome):
        result = consensus([PAGE.replace("ledger", "1edger"), PAGE, Reading(START, outcome)])
        assert (result.text, doubtful(result), outcomes(result)[2]) == (PAGE, ["ledger"], "truncated")

    def test_two_that_were_cut_off_do_not_delete_the_rest(self):
        result = consensus([Reading(START, "truncated"), Reading(START, "truncated"), PAGE])
        assert (result.text, doubtful(result)) == (PAGE, PAGE.removeprefix(START).split())
        assert result.delta > 0.3

    def test_unless_the_rest_loops(self):
        assert consensus([START + " and so on" * 300, START, START]).text == START

    def test_a_line_said_twice_does_not_make_the_others_short(self):
        result = consensus([f"{START}\n{PARAGRAPHS[1]}", START, START])
        assert (result.text, set(outcomes(result))) == (START, {"complete"})

    def test_a_few_stray_words_at_the_end_are_outvoted(self):
        assert consensus([f"{PAGE} End of the page.", PAGE, PAGE]).text == PAGE


def test_json_is_not_scanned_again_from_each_escaped_quote():
    """Doing so took quadratic time, and took the brackets within an unclosed string for nesting."""
    with pytest.raises(ValueError, match="Unterminated string"):
        loads('{"a": "' + '\\"[' * 200)
