"""A document as HTML: as one page for Chromium, or as running text for LibreOffice, which knows less CSS."""

from collections.abc import Iterable
from html import escape

from training.document import Beside, Cell, Colour, Document, Figure, Float, Look, Node, Paragraph, Run, Table, Truth
from training.looks import SERIFS

_RULE = "0.6pt solid #444"
_SHADE = "#d9e2ec"
_FACES = {"bold": "b", "italic": "i", "underlined": "u", "code": "tt", "raised": "sup"}
# Chromium embeds only TrueType fonts with their names and weights, so these stand in for the others.
_TRUE_TYPE = {
    "Nimbus Roman": "Liberation Serif",
    "P052": "Caladea",
    "C059": "Noto Serif",
    "EB Garamond": "Liberation Serif",
    "Latin Modern Roman": "Noto Serif",
    "Nimbus Sans Narrow": "Liberation Sans Narrow",
    "URW Gothic": "Noto Sans",
    "Nimbus Mono PS": "Liberation Mono",
}
_DRAWN = "disc", "circle", "square"
_BORDERS = {
    "": "",
    "bottom": f"border-bottom:{_RULE};padding-bottom:2pt",
    "top": f"border-top:{_RULE};padding-top:2pt",
    "all": f"border:{_RULE};padding:4pt",
    "fill": f"background:{_SHADE};padding:3pt",
}


def as_one_page(document: Document) -> str:
    """A sheet for `as_sheets`. What does not fit flows into further columns, which lie outside the page."""
    writer, (width, height), (side, top) = _Writer(document, is_plain=False), document.paper, document.margins
    # Chromium lets a table run across columns only while it balances them, so wide ones go to the top of the page.
    wide = [node for node in document.body if isinstance(node, Float) and node.is_wide]
    header, head = writer.running(document.header), writer.nodes([*document.head, *wide[:1]])
    body, notes = writer.nodes(node for node in document.body if node not in wide), writer.nodes(document.notes)
    shift = document.starts_later * (document.width + document.gutter) * (1 if document.is_right_to_left else -1)
    columns = (
        f"columns:{document.columns};column-gap:{document.gutter}pt;"
        f"column-fill:auto;position:absolute;top:0;bottom:0;width:100%;left:{shift}pt"
    )
    margin = f"position:absolute;left:{side}pt;right:{side}pt"
    return (
        f'<div dir={"rtl" if document.is_right_to_left else "ltr"} style="page:p{width};'
        f'position:relative;contain:strict;break-after:page;width:{width}pt;height:{height - 1}pt">'
        f'<div style="{margin};top:{top * 0.4}pt">{header}</div>'
        f'<div style="{margin};top:{top}pt;bottom:{top}pt;display:flex;'
        f'flex-direction:column;overflow:clip;overflow-clip-margin:2pt">'
        f'<div>{head}</div><div style="flex:1;position:relative"><div style="{columns}">{body}</div></div>'
        + (f'<div><div style="width:30%;margin:8pt 0 3pt;border-top:{_RULE}"></div>{notes}</div>' if notes else "")
        + f'</div><div style="{margin};bottom:{top * 0.4}pt">{writer.running(document.footer)}</div></div>'
        f"<style>@page p{width}{{size:{width}pt {height}pt;margin:0}}</style>"
    )


def as_sheets(pages: Iterable[str]) -> str:
    return (
        "<!doctype html><meta charset=utf-8><style>body{margin:0}sup{line-height:0}tr{break-inside:avoid}</style>"
        + "".join(pages)
    )


def as_running_text(document: Document) -> str:
    writer, (width, height), (side, top) = _Writer(document, is_plain=True), document.paper, document.margins
    return (
        f"<!doctype html><html><head><meta charset=utf-8><style>"
        f"@page{{size:{width}pt {height}pt;margin:{top * 0.7}pt {side}pt}}</style></head>"
        f"<body dir={'rtl' if document.is_right_to_left else 'ltr'}>"
        f'<div title="header">{writer.nodes(document.header[:1])}</div>'
        f'{writer.nodes([*document.head, *document.body])}<div title="footer">'
        f"{writer.nodes(document.footer[:1])}</div></body></html>"
    )


def _type(look: Look, ink: Colour) -> str:
    han = "AR PL KaitiM GB" if look.is_italic else "AR PL SungtiL GB" if look.font in SERIFS else "WenQuanYi Micro Hei"
    return (
        f"color:#{bytes(ink).hex()};font-family:'{_TRUE_TYPE.get(look.font, look.font)}','{han}';"
        f"font-size:{look.size:.1f}pt;"
        f"font-weight:{'bold' if look.is_bold else 'normal'};font-style:{'italic' if look.is_italic else 'normal'};"
        + "text-decoration:underline;" * look.is_underlined
        + "font-variant:small-caps;" * (look.case == "small")
    )


def _text(runs: Iterable[Run], look: Look) -> str:
    texts = (
        (escape(text.upper() if look.case == "upper" else text).replace("\n", "<br>"), _FACES.get(face))
        for text, face in runs
    )
    return "".join(f"<{tag}>{text}</{tag}>" if tag else text for text, tag in texts)


class _Writer:
    def __init__(self, document: Document, *, is_plain: bool) -> None:
        self.document, self.is_plain, self.blocks = document, is_plain, 0
        self.start = "right" if document.is_right_to_left else "left"

    def _leading(self, look: Look) -> str:
        return f"line-height:{look.leading / 1.15:.0%};" if self.is_plain else f"line-height:{look.leading:.2f};"

    def nodes(self, nodes: Iterable[Node]) -> str:
        return "".join(getattr(self, f"_{type(node).__name__.lower()}")(node) for node in nodes)

    def running(self, lines: list[Paragraph]) -> str:
        return (
            '<div style="display:flex">'
            + "".join(f'<div style="flex:auto">{self._paragraph(each)}</div>' for each in lines)
            + "</div>"
        )

    def _paragraph(self, paragraph: Paragraph) -> str:
        look, marker, em, self.blocks = paragraph.look, paragraph.marker, paragraph.look.size, self.blocks + 1
        ink = self.document.ink(Truth(paragraph.kind, self.blocks, look.colour, is_bold=look.is_bold))
        text, hang = _text(paragraph.runs, look), look.hang * bool(marker)
        if marker in _DRAWN and self.is_plain:
            marker = "•◦▪"[_DRAWN.index(marker)]
        style = (
            f"{_type(look, ink)}{self._leading(look)}text-align:{self.start if look.align == 'left' else look.align};"
        )
        style += f"margin:{look.before * em:.1f}pt 0 {look.after * em:.1f}pt 0;{_BORDERS[look.border]};"
        if marker in _DRAWN:
            return (
                f'<p style="{style}margin-{self.start}:{(look.margin + 1.5) * em:.1f}pt;'
                f'display:list-item;list-style:{marker}">{text}</p>'
            )
        style += f"margin-{self.start}:{(look.margin + hang) * em:.1f}pt;text-indent:{(look.indent - hang) * em:.1f}pt;"
        if paragraph.kind == "code":
            return f'<pre style="{style}">{text}</pre>'
        if marker:
            blank = "" if not marker.isascii() and len(marker) > 1 else "&nbsp;" * (3 if self.is_plain and hang else 1)
            text = (
                f'<span style="display:inline-block;text-indent:0;'
                f'min-width:{hang}em">{escape(marker)}{blank}</span>{text}'
            )
        if paragraph.end and self.is_plain:
            text += f" {'.' * 40 * paragraph.has_leader} {paragraph.end}"
        elif paragraph.end:
            leader = (
                f'<span style="flex:1;width:0;overflow:hidden;'
                f'white-space:nowrap">{"." * 220 * paragraph.has_leader}</span>'
            )
            style, text = (
                style + "display:flex;",
                f"{leader * (look.align == 'center')}<span>{text}&nbsp;"
                f"</span>{leader}<span>&nbsp;{paragraph.end}</span>",
            )
        return f'<p style="{style}{"break-after:avoid" * (paragraph.kind == "heading")}">{text}</p>'

    def _beside(self, beside: Beside) -> str:
        parts = zip(beside.parts, beside.shares, strict=True)
        style = f"border:{_RULE};padding:6pt" if beside.is_framed else "border:none;padding:0 8pt 0 0"
        cells = "".join(
            f'<td valign=top width="{share:.0%}" style="{style}">{self.nodes(part)}</td>' for part, share in parts
        )
        return f'<table width="100%" cellspacing=0><tr>{cells}</tr></table>'

    def _float(self, floating: Float) -> str:
        if self.is_plain:
            return f'{self.nodes(floating.nodes)}<p style="margin:0">&nbsp;</p>'
        look = self.document.look
        style = (
            f"float:{floating.side};max-width:52%;margin:4pt 10pt"
            if floating.side
            else f"clear:both;margin:{look.after}em 0 {max(look.after, self.blocks % 4 * 0.4)}em"
        )
        return (
            f'<div style="font-size:{look.size}pt;{style};'
            f'{"break-inside:avoid" * (self.document.columns > 1)}">{self.nodes(floating.nodes)}</div>'
        )

    def _table(self, table: Table) -> str:
        self.blocks += 1
        rows = [""] * table.height
        for cell in sorted(table.cells, key=lambda cell: cell.column):
            rows[cell.row] += self._cell(cell, table)
        width = ' width="100%"' * table.is_full_width
        place = "margin:0 auto 2pt" if len(table.cells) % 3 else "margin-bottom:2pt"
        return (
            f'<table{width} cellspacing=0 style="border-collapse:collapse;{place}">'
            + "".join(f"<tr>{row}</tr>" for row in rows)
            + "</table>"
        )

    def _cell(self, cell: Cell, table: Table) -> str:
        em, (along, across) = table.look.size, table.padding
        ink, text = (
            self.document.ink_of_cell(cell, table, self.blocks),
            escape(cell.text).replace("\n", "<br>") or "&nbsp;",
        )
        if table.signs_apart and cell.align == "right" and text[0] == "$" and not self.is_plain:
            text = f'<span style="float:left">$&nbsp;</span>{text[1:]}'
        sides = {side: _RULE if side[0] in cell.rules else "none" for side in ("top", "bottom", "left", "right")}
        outer = (
            "".join(f"border-{side}:{rule};" for side, rule in sides.items())
            + f"padding:{across * em:.1f}pt {along * em:.1f}pt;"
        )
        width = table.widths[cell.column] if cell.columns == 1 else 0
        outer += f"width:{width * em:.0f}pt;" * bool(width) + f"background:{_SHADE};" * cell.is_shaded
        inner = f"{_type(table.look, ink)}{self._leading(table.look)}text-align:{cell.align};"
        hang = table.hang * (cell.align == "left" and not cell.column)
        inner += f"margin:{cell.before * em}pt 0 0 {(cell.indent + hang) * em}pt;text-indent:{-hang * em}pt;"
        inner += f"border-bottom:{_RULE};" * ("u" in cell.rules) + f"border-top:{_RULE};" * ("o" in cell.rules)
        inner += "overflow-wrap:anywhere;" * (0 < width < 5) + "white-space:nowrap;" * (
            not width and cell.columns == 1 and len(cell.text) < 24 and not self.is_plain
        )
        inner += (
            "writing-mode:vertical-rl;text-orientation:sideways;rotate:180deg;margin:auto auto 0;white-space:nowrap"
            * (cell.is_turned and not self.is_plain)
        )
        valign = (
            table.header_valign
            if cell.row < table.header_rows
            else table.valign
            if cell.rows == 1 or table.valign == "top"
            else "middle"
        )
        text = f"<b>{text}</b>" if cell.is_bold else text
        return (
            f'<td rowspan={cell.rows} colspan={cell.columns} valign={valign} style="{outer}">'
            f'<p style="{inner}">{text}</p></td>'
        )

    def _figure(self, figure: Figure) -> str:
        if self.is_plain:
            return ""
        self.blocks += 1
        ink, (width, height) = self.document.ink(Truth("figure", self.blocks)), figure.size
        paint = (
            "background:linear-gradient(35deg,#9bd,#cde 30%,#7a9)"
            if figure.is_chart
            else f"border:{_RULE};border-radius:{len(figure.shapes) % 2 * 8}pt"
        )
        parts = [
            f'<div style="position:absolute;left:{x:.1%};top:{y:.1%};width:{w:.1%};height:{h:.1%};{paint}"></div>'
            for x, y, w, h in figure.shapes
        ]
        if figure.is_chart and figure.labels:
            lines = (0.8 - 0.13 * at for at in range(6 if len(figure.labels) % 2 else 1))
            parts += (
                f'<div style="position:absolute;left:14%;right:0;top:{y:.1%};border-top:{_RULE}"></div>' for y in lines
            )
            parts.append(f'<div style="position:absolute;left:14%;top:10%;height:70%;border-left:{_RULE}"></div>')
        turned = "writing-mode:vertical-rl;rotate:180deg"
        parts += (
            f'<div style="position:absolute;white-space:nowrap;left:{x:.1%};'
            f'top:{y:.1%};{turned * is_turned}">{escape(text)}</div>'
            for x, y, text, is_turned in figure.labels
        )
        return (
            f'<div style="{_type(figure.look, ink)}position:relative;break-inside:avoid;'
            f'margin:auto;width:{width:.0f}pt;height:{height:.0f}pt">{"".join(parts)}</div>'
        )
