"""The rules, shading and spacing of tables."""

from training.document import Dice, Table

_RULINGS = {
    "results": {"booktabs": 10, "grid": 2, "groups": 4, "rows": 1, "header": 0.5},
    "statistics": {
        "booktabs": 4,
        "grid": 6,
        "groups": 1,
        "rows": 1.5,
        "walls": 2.5,
        "none": 1,
        "zebra": 1,
        "header": 1,
    },
    "accounts": {"sums": 8, "grid": 4, "walls": 1, "rows": 1, "zebra": 1.5, "none": 1, "booktabs": 1},
    "register": {"grid": 9, "rows": 2, "zebra": 1.5, "none": 1.5, "header": 1.5, "booktabs": 2},
    "text": {"grid": 9, "rows": 3, "booktabs": 2, "zebra": 1, "none": 0.7, "header": 0.5},
    "bill": {"grid": 2, "rows": 2, "none": 3, "header": 3, "walls": 1, "zebra": 1},
    "fields": {"grid": 8, "rows": 2, "zebra": 1, "none": 1},
}


def dressed(table: Table, dice: Dice, kind: str, *, is_chinese: bool = False, ruling: str = "") -> Table:
    """The table with its rules, shading and spacing. Until now, a cell's `rules` mark sums (m) and new sections (s)."""
    ruling = ruling or ("grid" if is_chinese and dice.chance(0.4) else dice.weighted(_RULINGS[kind]))
    height, width, header = table.height, len(table.widths), table.header_rows
    is_bold, is_shaded = dice.chance(0.6), dice.chance(0.1 if kind == "results" else 0.4)
    has_frame, parts_sections = (
        dice.chance(0.7 if ruling == "grid" else 0.5 if ruling == "walls" else 0.12),
        dice.chance(0.75),
    )
    shared_starts = {
        edge
        for cell in table.cells
        if cell.columns > 1 and cell.row < header
        for edge in (cell.column, cell.column + cell.columns)
    }
    walls = (
        set(range(1, width))
        if ruling in ("grid", "walls")
        else {1, *shared_starts, dice.randrange(width)} - {0, width}
        if ruling == "groups"
        else set()
    )
    has_ends = ruling in ("grid", "booktabs", "groups", "rows", "walls") or has_frame
    under_shared, last_rule = dice.pick("u", "u", "b", "") if ruling != "none" else "", dice.pick(0, 0, height - 1)
    sections = {
        cell.row + by
        for cell in table.cells
        if "s" in cell.rules
        for by in (0, cell.columns == width and cell.align == "center")
    }
    sums = {cell.row for cell in table.cells if "m" in cell.rules}
    across = {0, height} if has_ends else set()
    if ruling in ("grid", "rows"):
        across |= set(range(header if ruling == "rows" else 1, height)) - {0}
    elif ruling in ("booktabs", "groups", "walls", "header"):
        across |= {header, last_rule, *(sections | sums if parts_sections and ruling != "header" else ())} - {0}
    for cell in table.cells:
        end, bottom, is_head = cell.column + cell.columns, cell.row + cell.rows, cell.row < header
        sides = {"t": cell.row in across, "b": bottom in across}
        sides |= {
            "l": cell.column in walls or (has_frame and not cell.column),
            "r": end in walls or (has_frame and end == width),
        }
        cell.rules = "".join(side for side, is_ruled in sides.items() if is_ruled)
        if bottom < header and cell.columns > 1 and cell.text and "b" not in cell.rules:
            cell.rules += "b" if walls else under_shared
        elif ruling == "sums" and cell.column and cell.text:
            cell.rules += "u" * (bottom == header or cell.row in sums) + "o" * (cell.row in sums)
        cell.is_bold |= is_head and is_bold
        cell.is_shaded |= (is_head and is_shaded) or (
            ruling == "zebra" and not is_head and cell.row % 2 == 1 and cell.rows == 1
        )
    has_wraps = any(table.widths)
    tight = dice.pick(0, 0.05, 0.1, 0.2, 0.3, 0.45, 0.7 * (ruling == "grid"))
    table.padding = (
        dice.pick(0.25, 0.4, 0.5, 0.6, 0.6, 0.9, 1.3),
        max(tight, 0.1 if ruling in ("grid", "rows") else 0.2 * (kind == "text")),
    )
    table.is_full_width = dice.chance(0.2 if kind == "results" else 0.65)
    table.valign = dice.weighted(
        {
            "top": 3 if has_wraps else 1,
            "middle": 3 if ruling == "grid" or not has_wraps else 0.7,
            "bottom": 4 * (kind == "accounts" and ruling != "grid") + 0.3,
        }
    )
    table.header_valign = dice.pick("middle", "middle", "bottom", "bottom", "top")
    table.signs_apart = dice.chance(0.5)
    return table
