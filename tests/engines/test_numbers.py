"""The second look at doubted numbers, and decimal points that have faded."""

import pytest
from PIL import ImageDraw, ImageFont

from ce_core.engines.amounts import look_again, mend_amounts
from ce_core.engines.lines import LineBox, Token, text_of
from ce_core.engines.views import View
from tests.support.scans import paper, write


def tokens(text, probability):
    step = 1 / len(text)
    return [Token(each, probability if each != " " else 1, at * step, (at + 1) * step) for at, each in enumerate(text)]


def after_looks(first, *looks):
    answers = iter(looks)
    line = look_again(tokens(*first), LineBox(0, 0, 300, 30), View(), lambda box, view: tokens(*next(answers)))
    return text_of(line), round(line[-1].probability, 2)


def test_a_sure_number_is_not_read_again():
    assert after_looks(("Total 10.60", 0.99)) == ("Total 10.60", 0.99)


def test_a_number_that_reads_the_same_in_every_look_gains():
    assert after_looks(("Total 10.60", 0.7), ("10.60", 0.96), ("10.60", 0.98)) == ("Total 10.60", 0.88)


def test_two_looks_put_a_number_right_and_it_stays_in_doubt():
    assert after_looks(("Total 10.00", 0.6), ("10.60", 0.9), ("10.60", 0.9)) == ("Total 10.60", 0.75)


def test_a_well_formed_amount_wins_a_near_tie():
    assert after_looks(("21.0C", 0.6), ("21.00", 0.7), ("21.0C", 0.6))[0] == "21.00"


def test_a_gap_where_a_point_may_have_faded_is_never_closed():
    assert after_looks(("2 40", 0.9), ("240", 0.99), ("240", 0.99))[0] == "2 40"


def receipt(*amounts):
    page = paper((500, 60 + 40 * len(amounts)))
    for at, amount in enumerate(amounts):
        write(page, "Lamp oil", (30, 30 + 40 * at))
        ImageDraw.Draw(page).text((460, 30 + 40 * at), amount, 0, ImageFont.load_default(26), anchor="ra")
    return page


@pytest.mark.parametrize("mark", ".,")
def test_a_faded_point_in_a_column_of_amounts_is_put_back_in_doubt(read, mark):
    page = read(receipt(f"3{mark}75", "18 42", f"27{mark}10"))
    assert [word.text for word in page.words if word.doubtful] == [f"18{mark}42"]


def test_numbers_with_no_amounts_in_their_column_stay_apart(read):
    assert read(receipt("18 42", "27 10")).text == "Lamp oil 18 42\nLamp oil 27 10"


@pytest.mark.parametrize(
    ("other", "read_as", "mended"),
    [
        ("EUR3.75", "EURO.17", "EUR0.17"),
        ("13.75", "18.0C", "18.00"),
        ("13.75", "No.17", "No.17"),
        ("3 75", "8.0C", "8.0C"),
    ],
)
def test_a_letter_in_an_amount_is_a_zero_if_other_amounts_show_that(other, read_as, mended):
    first, second = LineBox(100, 0, 90, 30), LineBox(100, 40, 90, 30)
    line = mend_amounts({first: tokens(other, 1), second: tokens(read_as, 1)})[second]
    assert (text_of(line), min(token.probability for token in line)) == (mended, 1 if mended == read_as else 0.5)


def test_a_sure_look_that_confirms_a_number_spares_the_next():
    assert after_looks(("Total 10.60", 0.7), ("10.60", 0.98)) == ("Total 10.60", 0.84)


def test_in_chinese_only_the_number_is_read_again_and_not_its_line():
    assert after_looks(("合计金额10.6O元整", 0.7), ("10.60", 0.9), ("10.60", 0.9))[0] == "合计金额10.60元整"
