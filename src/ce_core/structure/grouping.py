"""From the model's answers on pairs of segments to groups of segments that each form a block."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import heapify, heappop, heappush
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from ce_core.agreement.arrays import Floats, Ints
from ce_core.structure.cells import agreement, frame_around, neighbours_in, table_of
from ce_core.structure.conventions import heads_columns, is_no_table
from ce_core.structure.grids import find_grids
from ce_core.structure.model import Features, Judge, chance
from ce_core.structure.page import PrintedTable
from ce_core.structure.segments import Segments
from ce_core.structure.stated import tags_on_cells

_SURE = 8  # in log odds; more than this says nothing more


class Group(NamedTuple):
    """The segments of one block. `doubts` says how close its links were, and `odds` how likely its table is right."""

    members: list[int]
    table: PrintedTable | None
    doubts: Features
    odds: float = 0


def find_groups(segments: Segments, judge: Judge) -> list[Group]:
    """In the order of their first segments. Turned segments are left out, except in tables."""
    words, pairs = [each.word for each in segments.all], segments.pairs
    table_odds = judge("table", segments.features, [[word] for word in words])
    table_odds[is_no_table(segments)] = -_SURE
    link_odds = judge("link", segments.pair_features(), [(words[a], words[b]) for a, b in pairs.tolist()])
    one, other = chance(table_odds)[pairs.T]
    link_odds = link_odds + np.log(1e-3 + one * other + (1 - one) * (1 - other))  # both are in a table, or neither is
    linked = _with_whole_tables(_linked_groups(len(words), pairs, link_odds), segments, table_odds)
    linked = [part for own in linked for part in ([own] if table_odds[own].mean() > 0 else _unbroken(own, segments))]
    groups = []
    for members, within, outwards in zip(linked, *_doubts_on_edges(linked, pairs, chance(link_odds)), strict=True):
        doubts = {
            "within": np.log(1e-3 + within),
            "outwards": np.log(1e-3 + outwards),
            "table": table_odds[members].mean().clip(-_SURE, _SURE),
            "is_scan": segments.is_scan,
        }
        groups += _finished(Group(members, None, doubts), segments, judge)
    for members, grid in find_grids(segments, judge):
        groups = _with_grid(groups, members, grid, table_odds, segments, judge)
    level = (
        each if each.table else each._replace(members=[at for at in each.members if not segments.all[at].is_turned])
        for each in groups
    )
    return sorted((each for each in level if each.members), key=lambda each: each.members[0])


def _finished(group: Group, segments: Segments, judge: Judge) -> list[Group]:
    """A likely table gets its cells. If it proves to have only one column or row, each of its lines is a block."""
    if group.doubts["table"] <= 0:
        return [group]
    if table := table_of([segments.all[at] for at in group.members], segments.page.rules, judge):
        doubts = group.doubts | table.doubts | tags_on_cells(table.cells)
        return [group._replace(table=table, odds=judge("right_table", doubts, [table])[0])]
    return [Group(list(line), None, group.doubts) for _, line in groupby(group.members, segments.line.__getitem__)]


def _with_grid(
    groups: list[Group], members: list[int], grid: PrintedTable, table_odds: Floats, segments: Segments, judge: Judge
) -> list[Group]:
    """The groups, with a grid in place of the model's own blocks if the grid is likely right, or likelier than they.

    Drawn rules are better evidence than the model's cells. So these bear on the grid's confidence, but not on its use.
    """
    inside, in_table = set(members), table_odds[members].mean().clip(-_SURE, _SURE)
    rivals = [(each.table, each.odds) for each in groups if each.table and not inside.isdisjoint(each.members)]
    doubts = grid.doubts | tags_on_cells(grid.cells) | {"table": in_table, "is_scan": segments.is_scan}
    if (odds := judge("right_rules", doubts, [grid])[0]) <= min(0, max((own for _, own in rivals), default=0)):
        return groups
    agreed = agreement(neighbours_in(grid.cells), {pair for table, _ in rivals for pair in neighbours_in(table.cells)})
    # Where the model split a grid's tall rows, its agreement with that grid is no second opinion.
    agreed *= not grid.doubts["added_rows"]
    odds = judge("right_grid", doubts | {"nearly_same": agreed > 0.9, "agreed": agreed}, [grid])[0]
    kept = [Group(members, grid, {}, odds)]
    for each in groups:
        if inside.isdisjoint(each.members):
            kept.append(each)
        elif rest := [at for at in each.members if at not in inside]:
            kept += _finished(Group(rest, None, each.doubts), segments, judge)
    return kept


def _linked_groups(count: int, pairs: Ints, odds: Floats) -> list[list[int]]:
    """Join the two groups whose links have the highest sum of log odds, for as long as that sum is positive.

    So one wrong link does not join two blocks that other links keep apart. This is greedy additive edge contraction.
    """
    groups, links = {at: [at] for at in range(count)}, [defaultdict[int, float](float) for _ in range(count)]
    for (a, b), own in zip(pairs.tolist(), odds.tolist(), strict=True):
        links[a][b] = links[b][a] = links[a][b] + own
    queue = [(-own, a, b) for a in groups for b, own in links[a].items() if a < b and own > 0]
    heapify(queue)
    while queue:
        cost, a, b = heappop(queue)
        if a not in groups or b not in groups or links[a][b] != -cost:  # a later join has outdated this entry
            continue
        a, b = (a, b) if len(links[a]) >= len(links[b]) else (b, a)
        groups[a] += groups.pop(b)
        del links[a][b], links[b][a]
        for other, own in links[b].items():
            del links[other][b]
            links[a][other] = links[other][a] = links[a][other] + own
            if links[a][other] > 0:
                heappush(queue, (-links[a][other], a, other))
    return sorted(map(sorted, groups.values()))


def _with_whole_tables(groups: Sequence[list[int]], segments: Segments, table_odds: Floats) -> list[list[int]]:
    """The groups, after each table has taken in the groups that lie within it, or head its columns."""
    left = {group[0]: group for group in groups}
    for table in sorted((group for group in groups if table_odds[group].mean() > 0), key=len, reverse=True):
        if table[0] in left:
            frame = frame_around([segments.all[at] for at in table])
            is_inside = segments.inside(frame) | heads_columns(segments, frame)
            inner = [first for first, group in left.items() if first != table[0] and is_inside[group].mean() > 0.5]
            left[table[0]] = table + [at for first in inner for at in left.pop(first)]
    return sorted(map(sorted, left.values()))


def _unbroken(members: list[int], segments: Segments) -> Iterator[list[int]]:
    """A group, cut wherever other text runs between two of its lines. As one block they would leave that text's side.

    The terms of a glossary may stand below each other in the margin, but each belongs before its own description.
    """
    start = 0
    for at, (above, below) in enumerate(pairwise(members), 1):
        tops, bottoms = segments.top[above + 1 : below], segments.bottom[above + 1 : below]
        if ((tops > segments.bottom[above]) & (bottoms < segments.top[below])).any():
            yield members[start:at]
            start = at
    yield members[start:]


def _doubts_on_edges(groups: Sequence[list[int]], pairs: Ints, chances: Floats) -> tuple[Floats, Floats]:
    """For each group, the mean chance that a link within it is wrong, and the highest chance of a link out of it."""
    group_of = np.empty(sum(map(len, groups)), int)
    group_of[np.concatenate(groups)] = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    (a, b), outwards = group_of[pairs].T, np.zeros(len(groups))
    for side in (a, b):
        np.maximum.at(outwards, side, chances * (a != b))
    within = np.bincount(a, (1 - chances) * (a == b), len(groups)) / np.bincount(a, a == b, len(groups)).clip(1)
    return within, outwards
