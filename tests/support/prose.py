"""Pages to merge, and readers that misread them."""

import random

PARAGRAPHS = [
    "The harbour ledger lists each ship that came in during the spring, with its master and its cargo.",
    "Grain arrived from the north on the first of May, and salt from the islands a fortnight later.",
    "Repairs to the old sea wall were put off again, because the quarry had flooded in the winter.",
    "Two pilots were fined for leaving their posts while a brig lay waiting outside the bar.",
]
PAGE = "\n\n".join(PARAGRAPHS)


def page(seed, words=70):
    draw, vocabulary = random.Random(seed), PAGE.lower().replace(",", "").replace(".", "").split()
    return " ".join(draw.choices(vocabulary, k=words))


def misread(text, seed, rate, confusion=None):
    """With a `confusion` such as "ec", only that slip is made."""
    draw = random.Random(str(seed))
    if confusion:
        return "".join(confusion[1] if char == confusion[0] and draw.random() < rate else char for char in text)
    return "".join(draw.choice("qxzj") if char != " " and draw.random() < rate else char for char in text)


def doubtful(result):
    return [word.text for word in result.words if word.doubtful]


def outcomes(result):
    return [reading.outcome for reading in result.readings.values()]
