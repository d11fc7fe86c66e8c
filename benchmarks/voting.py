"""The vote in whole words, beside a bad reader, and without each of its rules. On the pages that are not for tuning.

Usage: python -m benchmarks.voting FOLDER
"""

import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from statistics import fmean
from unittest.mock import patch

import ce_core
from benchmarks.data import error, load, print_table

SETS = {"russian_print": 4, "dpbench": 2, "pressmint": 6}  # how many panels are drawn for each page
RULES = {  # where each rule is, and what switches it off
    "Passages need support": ("vote.passage_weights", lambda *_: 1),
    "Open words are taken whole": ("whole_words._settle_open_words", lambda *_: None),
    "A familiar word counts for more": ("whole_words._FOR_A_FAMILIAR_WORD", 0),
    "Lost words are put back": ("whole_words._restore_words", lambda *_: None),
    "A dropped accent counts for less": ("vote._FOR_A_DROPPED_ACCENT", 1),
}

Case = tuple[list[str], str]


def cases(folder: str, name: str) -> list[Case]:
    """Four readings of each page, and its truth. Rules are tuned on the first, third and so on, which are left out."""
    items, draw = load(folder, name), random.Random(0)
    models = sorted(set.intersection(*(set(item["readings"]) for item in items)))
    return [
        ([item["readings"][model] for model in draw.sample(models, 4)], item["truth"])
        for item in items[1::2] * SETS[name]
    ]


def words_of(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text.casefold()))


def word_counts(pages: list[Case], **options: object) -> Counter[str]:
    counts = Counter[str]()
    for readings, truth in pages:
        true, ours = words_of(truth), words_of(ce_core.consensus(readings[:3], **options).text)
        a, b, c = map(words_of, readings[:3])
        counts["words"] += true.total()
        counts["wrong"] += (true - ours).total() + (ours - true).total()
        counts["spliced"] += sum(count for word, count in ours.items() if not any(word in e for e in (a, b, c, true)))
        counts["lost"] += ((((a & b) | (a & c) | (b & c)) & true) - ours).total()
    return counts


def bad_readings(text: str, other: str, draw: random.Random) -> Iterator[tuple[str, str | ce_core.Reading]]:
    words = text.split(" ")
    phrases = [" ".join(words[at : at + 10]) for at in range(0, len(words), 10)]
    yield "Goes on with another page", f"{text}\n{other}"
    yield (
        "Rambles until it is cut off",
        ce_core.Reading(" ".join([text, *draw.choices(phrases, k=len(phrases))]), "truncated"),
    )
    yield "Reads another page", other
    yield "Garbles every third word", " ".join(word if at % 3 else draw.choice(words) for at, word in enumerate(words))


def harm(pages: list[Case]) -> dict[str, float]:
    """The error with each kind of bad fourth reader, over the error of the three alone."""
    errors, draw = Counter[str](), random.Random(0)
    for at, ((*sound, fourth), truth) in enumerate(pages):
        for kind, bad in bad_readings(fourth, pages[at - 1][0][0], draw):
            errors[kind] += error(ce_core.consensus([*sound, bad]).text, truth) / len(pages)
    alone = fmean(error(ce_core.consensus(readings[:3]).text, truth) for readings, truth in pages)
    return {kind: mean / alone for kind, mean in errors.items()}


def main(folder: str) -> None:
    sets = [cases(folder, name) for name in SETS]
    names, ours = [f"`{name}`" for name in SETS], list(map(word_counts, sets))
    selected = [word_counts(pages, merge="select", raw=True) for pages in sets]
    lines = [
        ("Missed or added by selection", selected, "wrong"),
        ("Missed or added by our vote", ours, "wrong"),
        ("Wrong, and in no reading", ours, "spliced"),
        ("Right in most readings, and lost", ours, "lost"),
    ]
    rows = [[label, *(f"{1000 * n[key] / n['words']:.1f}" for n in counts)] for label, counts, key in lines]
    print_table(["In 1,000 words", *names], rows)

    rows = []
    for rule, (name, off) in RULES.items():
        with patch(f"ce_core.agreement.voting.{name}", off):
            changes = [word_counts(pages)["wrong"] / own["wrong"] - 1 for pages, own in zip(sets, ours, strict=True)]
        rows.append([rule, *(f"{change:+.1%}" for change in changes)])
    print_table(["Without the rule", *names], rows)

    harms = list(map(harm, sets[:2]))
    print_table(["The fourth reader", *names[:2]], [[kind, *(f"{h[kind]:.2f}" for h in harms)] for kind in harms[0]])


if __name__ == "__main__":
    main(sys.argv[1])
