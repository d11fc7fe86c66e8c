"""A font for invisible text in any script: one glyph stands for every character, and a table says which is which."""

import io
from functools import cache

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from pikepdf import Dictionary, Name, Object, Pdf

ADVANCE, ASCENT, DESCENT = 500, 800, -200
"""In thousandths of the font's size."""

_NAME = "InvisibleText"
_MOST_IN_A_BLOCK = 100  # of a CMap


class InvisibleFont:
    """Give each text to `encode`, and call `finish` at the end."""

    def __init__(self, pdf: Pdf) -> None:
        self._pdf = pdf
        self._codes: dict[str, int] = {}
        self.object: Object = pdf.make_indirect(Dictionary(Type=Name.Font, Subtype=Name.Type0))

    def encode(self, text: str) -> str:
        """As a PDF string."""
        return "<" + "".join(f"{self._codes.setdefault(each, len(self._codes) + 1):04X}" for each in text) + ">"

    def finish(self) -> None:
        pdf, name = self._pdf, Name(f"/{_NAME}")
        descriptor = Dictionary(
            Type=Name.FontDescriptor,
            FontName=name,
            Flags=5,  # fixed pitch, and not in a standard encoding
            FontBBox=[0, DESCENT, ADVANCE, ASCENT],
            Ascent=ASCENT,
            Descent=DESCENT,
            CapHeight=ASCENT,
            ItalicAngle=0,
            StemV=80,
            FontFile2=pdf.make_stream(_true_type(), Length1=len(_true_type())),
        )
        glyphs = Dictionary(
            Type=Name.Font,
            Subtype=Name.CIDFontType2,
            BaseFont=name,
            CIDSystemInfo=Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0),
            FontDescriptor=pdf.make_indirect(descriptor),
            DW=ADVANCE,
            CIDToGIDMap=pdf.make_stream(b"\0\1" * (len(self._codes) + 1)),
        )
        self.object.BaseFont, self.object.Encoding = name, Name("/Identity-H")
        self.object.DescendantFonts = [pdf.make_indirect(glyphs)]
        self.object.ToUnicode = pdf.make_stream(self._to_unicode().encode())

    def _to_unicode(self) -> str:
        pairs = [f"<{code:04X}> <{each.encode('utf-16-be').hex()}>" for each, code in self._codes.items()]
        blocks = (pairs[at : at + _MOST_IN_A_BLOCK] for at in range(0, len(pairs), _MOST_IN_A_BLOCK))
        return "\n".join(
            [
                "/CIDInit /ProcSet findresource begin 12 dict begin begincmap",
                "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def",
                "/CMapName /Adobe-Identity-UCS def /CMapType 2 def",
                "1 begincodespacerange <0000> <FFFF> endcodespacerange",
                *("\n".join([f"{len(block)} beginbfchar", *block, "endbfchar"]) for block in blocks),
                "endcmap CMapName currentdict /CMap defineresource pop end end",
            ]
        )


@cache
def _true_type() -> bytes:
    """The glyph is a block, since viewers take a selection's size from its outline."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, DESCENT))
    for corner in (0, ASCENT), (ADVANCE, ASCENT), (ADVANCE, DESCENT):
        pen.lineTo(corner)
    pen.closePath()
    glyphs = {".notdef": TTGlyphPen(None).glyph(), "block": pen.glyph()}
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (ADVANCE, 0)))
    builder.setupHorizontalHeader(ascent=ASCENT, descent=DESCENT)
    builder.setupNameTable({"familyName": _NAME, "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(file := io.BytesIO())
    return file.getvalue()
