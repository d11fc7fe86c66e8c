"""A printed page whose words' places are known."""

from PIL import ImageFont

from ce_core import Box, Reading
from tests.support.scans import FONT_SIZE, MARGIN, PARAGRAPHS, PITCH, printed

TEXT = "\n\n".join(PARAGRAPHS)
PAGE = printed(*PARAGRAPHS)


def true_boxes(text=TEXT, size=PAGE.size):
    """Each word with the box of its ink, for text that `printed` has set."""
    font, found = ImageFont.load_default(FONT_SIZE), []
    for number, line in enumerate(text.split("\n")):
        for at, word in enumerate(line.split()):
            x, y = MARGIN + font.getlength("".join(f"{each} " for each in line.split()[:at])), MARGIN + PITCH * number
            left, top, right, bottom = font.getbbox(word)
            found.append(
                (word, Box((x + left) / size[0], (y + top) / size[1], (x + right) / size[0], (y + bottom) / size[1]))
            )
    return found


def boxed_reading(text=TEXT, words=None):
    """What a reader that gives boxes would return."""
    boxes, end = [], 0
    for word, box in words or true_boxes(text):
        start = text.index(word, end)
        boxes.append((start, end := start + len(word), box))
    return Reading(text, boxes=boxes)


def misplaced(words, turns=0, truth=None):
    """The words whose box is not theirs, on the page after it was turned anticlockwise."""
    expected = [(word, box.turned(-turns)) for word, box in truth or true_boxes()]
    assert [word.text for word in words] == [word for word, _ in expected]
    return [
        word.text
        for word, (_, box) in zip(words, expected, strict=True)
        if not (word.box and word.box.holds(*box.centre) and 0.7 * box.area < word.box.area < 3 * box.area)
    ]
