"""Digital PDF pages, written out in full, whose text layers may lie."""

import io
import zlib
from functools import partialmethod
from pathlib import Path

import pikepdf
import pytest
from fontTools.pens.basePen import BasePen
from fontTools.subset import Subsetter
from fontTools.ttLib import TTFont
from PIL import ImageFont

from tests.support.scans import one_page_pdf, pdf_stream

SIZE = 320, 200
SENTENCES = "The harbour took 1,207 tons.", "Dues rose to 38.65 in 1994."


def text(words, x, y, font="Helv", size=12, setting=""):
    """`words` is a string, or the hexadecimal codes of its glyphs in angle brackets."""
    shown = words if words.startswith("<") else f"({words})"
    return f" q {setting} BT /{font} {size} Tf {x} {y} Td {shown} Tj ET Q "


def prose(font="Helv", top=160):
    return "".join(text(sentence, 20, top - 16 * at, font) for at, sentence in enumerate(SENTENCES))


class _Outlines(BasePen):
    path = ""

    def _add(self, operator, *points):
        self.path += "".join(f"{x:.0f} {y:.0f} " for x, y in points) + f"{operator} "

    _moveTo, _lineTo, _curveToOne = partialmethod(_add, "m"), partialmethod(_add, "l"), partialmethod(_add, "c")


def curves(words, x, y, size=13):
    """Text that is drawn as outlines, in Pillow's own font."""
    font = TTFont(io.BytesIO(ImageFont.load_default(12).font_bytes))
    glyphs, scale, content = font.getGlyphSet(), size / font["head"].unitsPerEm, ""
    for glyph in (glyphs[font.getBestCmap()[ord(each)]] for each in words):
        glyph.draw(pen := _Outlines(glyphs))
        content += f"{pen.path} f 1 0 0 1 {glyph.width} 0 cm "
    return f" q {scale} 0 0 {scale} {x} {y} cm {content} Q "


def page(content, picture="<<>>", fonts=(), objects=(), size=SIZE, **options):
    """/Pic is the picture, /Bold is bold, and /Own is the first of `fonts`, which are numbered from 8."""
    bold = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica-Bold>>"
    pdf = one_page_pdf(content, picture, bold, *fonts, *objects, size=size, **options)
    return pdf.replace(b"/Font<<", b"/Font<</Bold 7 0 R" + b"/Own 8 0 R" * bool(fonts), 1)  # readers repair the index


def _to_unicode(texts, digits):
    pairs = "".join(f"<{code:0{digits}x}><{text.encode('utf-16-be').hex()}>" for code, text in texts.items())
    space = f"1 begincodespacerange <{'0' * digits}><{'f' * digits}> endcodespacerange"
    return pdf_stream("", f"begincmap {space} {len(texts)} beginbfchar {pairs} endbfchar endcmap".encode())


def lying_font(texts, base="Helvetica", differences=""):
    """A standard font whose layer gives other texts for some characters."""
    entries = f"/BaseFont/{base}/Encoding<</BaseEncoding/WinAnsiEncoding/Differences[{differences}]>>/ToUnicode 9 0 R"
    mapping = {code: chr(code) for code in range(32, 127)} | {ord(shown): given for shown, given in texts.items()}
    return f"<</Type/Font/Subtype/Type1{entries}>>", _to_unicode(mapping, 2)


def embedded_font(characters, spelling=str):
    """DejaVu Sans, and a function that gives the codes of a text in it. Glyphs are drawn from left to right."""
    try:
        font = TTFont(Path(ImageFont.truetype("DejaVuSans.ttf").path))
    except OSError:
        pytest.skip("needs DejaVu Sans")
    subsetter = Subsetter()
    subsetter.options.layout_features, subsetter.options.drop_tables = [], ["FFTM", "GPOS", "GSUB", "MATH", "kern"]
    subsetter.populate(text=characters)
    subsetter.subset(font)
    font.save(file := io.BytesIO())
    codes = {chr(point): font.getGlyphID(name) for point, name in font.getBestCmap().items()}
    widths = " ".join(str(font["hmtx"][name][0] * 1000 // 2048) for name in font.getGlyphOrder())
    descriptor = "<</Type/FontDescriptor/FontName/DejaVuSans/Flags 4/Ascent 928/Descent -236/FontFile2 10 0 R>>"
    glyphs = (
        f"<</Subtype/CIDFontType2/BaseFont/DejaVuSans/CIDToGIDMap/Identity/W[0[{widths}]]/FontDescriptor{descriptor}>>"
    )
    objects = (
        f"<</Type/Font/Subtype/Type0/BaseFont/DejaVuSans/Encoding/Identity-H/ToUnicode 9 0 R"
        f"/DescendantFonts[{glyphs}]>>",
        _to_unicode({code: spelling(character) for character, code in codes.items()}, 4),
        pdf_stream("/Filter/FlateDecode", zlib.compress(file.getvalue())),
    )
    return objects, lambda words: "<" + "".join(f"{codes[each]:04x}" for each in words) + ">"


def bound(*pages, bookmarks=()):
    """The pages as one file. A bookmark is a depth, a title and a page's index."""
    pdf, parents = pikepdf.new(), {}
    sources = [pikepdf.open(io.BytesIO(each)) for each in pages]
    for source in sources:
        pdf.pages.extend(source.pages)
    with pdf.open_outline() as outline:
        for depth, title, index in bookmarks:
            parents[depth] = pikepdf.OutlineItem(title, index)
            (parents[depth - 1].children if depth > 1 else outline.root).append(parents[depth])
    pdf.save(file := io.BytesIO())
    return file.getvalue()
