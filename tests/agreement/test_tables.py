"""The vote on tables, in either notation."""

import random
import re

import pytest

from ce_core import consensus

ROWS = [
    ["Ship", "Port", "Tons", "Dues"],
    ["Petrel", "Bergen", "120", "14.50"],
    ["Osprey", "", "95", "11.25"],
    ["Gannet", "Whitby", "310", ""],
    ["Fulmar", "Leith", "48", "6.75"],
    ["Albatross", "Dover", "207", "25.10"],
]


def pipes(rows):
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]])


def html(rows):
    return "<table>" + "".join("<tr>" + "".join(f"<td>{c}</td>" for c in row) + "</tr>" for row in rows) + "</table>"


def cells_of(text):
    if "<table>" in text:
        return [re.findall(r"<td>(.*?)</td>", row) for row in re.findall(r"<tr>.*?</tr>", text)]
    lines = [line for line in text.splitlines() if line.startswith("|") and "---" not in line]
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]


def changed(row, cells):
    return [cells if at == row else each for at, each in enumerate(ROWS) if cells or at != row]


FAULTS = {
    "skipped row": changed(4, None),
    "skipped header": changed(0, None),
    "invented row": [*ROWS[:2], ["Tern", "Hull", "7", "0.90"], *ROWS[2:]],
    "shifted cell": changed(2, ["Osprey", "95", "", "11.25"]),
    "emptied cell": changed(1, ["Petrel", "", "120", "14.50"]),
    "joined cells": changed(5, ["Albatross Dover", "", "207", "25.10"]),
    "filled cell": changed(3, ["Gannet", "Whitby", "310", "310"]),
}


@pytest.mark.parametrize("notations", [(pipes, pipes, pipes), (html, html, html), (pipes, html, pipes)])
def test_each_reader_has_its_own_fault_and_the_table_is_right(notations):
    wrong = []
    for faults in (random.Random(seed).sample(sorted(FAULTS), 3) for seed in range(40)):
        text = consensus([write(FAULTS[fault]) for write, fault in zip(notations, faults, strict=True)]).text
        wrong += [faults] * (cells_of(text) != ROWS)
    assert wrong == []


def damaged(rng):
    rows = [list(row) for row in ROWS if rng.random() > 0.1] or ROWS
    for row in rows:
        at = rng.randrange(3)
        row[at : at + 2] = rng.choice(
            [row[at : at + 2]] * 4 + [[f"{row[at]} {row[at + 1]}".strip(), ""], row[at : at + 2][::-1], ["x", row[at]]]
        )
    if rng.random() < 0.2:
        rows = [[*row[:-2], f"{row[-2]} {row[-1]}".strip()] for row in rows]
    write, cut = rng.choice([pipes, pipes, html]), rng.randrange(1, 4 * len(rows))
    return "Harbour ledger\n\n" + "\n\n".join(write(part) for part in (rows[:cut], rows[cut:]) if part) + "\n\nPaid."


def test_sound_tables_never_give_a_ragged_one():
    for rng in map(random.Random, range(300)):
        result = consensus(readings := [damaged(rng) for _ in range(3)])
        for table in re.findall(r"<table>.*?</table>|(?:^\|.*\n?)+", result.text, re.M):
            assert len({len(row) for row in cells_of(table)}) == 1, readings
        assert all(result.text[word.start : word.end] == word.text for word in result.words)
        assert result.text.startswith("Harbour ledger\n") and result.text.endswith("\nPaid."), readings


def test_the_grid_that_most_readers_have_wins_over_the_reader_with_the_best_spelling():
    run_together = [[f"{row[0]} {row[1]}".strip(), *row[2:]] for row in ROWS]
    readings = [pipes(run_together), pipes(ROWS).replace("Petrel", "Pctrcl"), html(ROWS).replace("Whitby", "Wbitbv")]
    assert cells_of(consensus(readings).text) == ROWS


def test_a_bar_in_a_cell_stays_in_it():
    rows = changed(1, ["Petrel", "Bergen|Oslo", "120", "14.50"])
    escaped = pipes(rows).replace("n|O", r"n\|O")
    assert consensus([escaped, escaped, html(rows)]).text == escaped.replace("  ", " ")


def test_spanning_cells_are_kept():
    table = '<table><tr><td rowspan="2">Ship</td><td colspan="2">Dues</td></tr><tr><td>1890</td><td>1891</td></tr>'
    table += "<tr><td>Petrel</td><td>14.50</td><td>15.25</td></tr></table>"
    assert (
        consensus([table.replace("Ship", "Shlp"), table.replace("14.", "74."), table.replace("91", "9I")]).text == table
    )


def similar_rows(rng, count):
    return [[f"Item {at}", str(rng.randrange(1, 4)), f"{rng.randrange(10, 14)}.50"] for at in range(count)]


@pytest.mark.parametrize("notations", [(pipes, pipes, pipes), (html, html, html), (html, pipes, html, pipes, pipes)])
def test_a_row_that_most_readers_have_survives_and_none_appears_that_nobody_has(notations):
    for rng in map(random.Random, range(25)):
        rows, first = similar_rows(rng, 40), rng.randrange(35)
        skips = rng.sample(rng.choice([range(40), range(first, first + 5)]), len(notations))
        tables = [[list(row) for row in rows] for _ in notations]
        for table, skip, misread in zip(tables, skips, rng.sample(sorted({*range(40)} - {*skips}), 5), strict=False):
            table[misread][2] = table[misread][2].replace(".5", ".6")
            del table[skip]
        text = consensus([write(table) for write, table in zip(notations, tables, strict=True)]).text
        assert cells_of(text) == rows, skips


@pytest.mark.parametrize("line_break", ["<br>", r"\n"])
def test_a_line_break_in_a_cell_needs_a_second_reader(line_break):
    broken, whole = (html(changed(1, ["Petrel", f"Bergen{gap}Quay", "120", "14.50"])) for gap in (line_break, " "))
    result = consensus([broken, whole])
    assert (cells_of(result.text)[1][1], result.delta) == ("Bergen Quay", 0)


def test_a_line_break_that_two_readers_have_stays():
    broken = html(changed(1, ["Petrel", "Bergen<br>Quay", "120", "14.50"]))
    assert consensus([broken, broken.replace("Leith", "Lcith"), broken.replace("Dover", "Dovcr")]).text == broken
