"""A form's values are taken from the file only as a viewer shows them."""

import pytest

from ce_core.pages.source import open_source
from tests.support.scans import one_page_pdf, pdf_stream

LABEL = "BT /Helv 12 Tf 20 100 Td (Name:) Tj ET"
BOX = b"/MediaBox[0 0 320 200]"


def form(other="/F 2", subtype="Widget/FT/Tx/T(other)", content=LABEL, layers=""):
    """A field that shows Alice, and beneath it an annotation with the entries `other` that would show Quimby."""
    name = "<</Subtype/Widget/FT/Tx/T(name)/V(Alice)/DA(/Helv 12 Tf 0 g)/Rect[60 95 200 113]/F 4>>"
    look = "/Subtype/Form/BBox[0 0 140 18]/Resources<</Font<</Helv 5 0 R>>>>"
    return one_page_pdf(
        content,
        name,
        f"<</Subtype/{subtype}/Rect[60 55 200 73]/AP<</N 8 0 R>>{other}>>",
        pdf_stream(look, b"BT /Helv 12 Tf 2 5 Td (Quimby) Tj ET"),
        "<</Type/OCG/Name(Drafts)>>",
        page="/Annots[6 0 R 7 0 R]",
        catalog="/AcroForm<</Fields[6 0 R 7 0 R]/DR<</Font<</Helv 5 0 R>>>>>>"
        f"/OCProperties<</OCGs[9 0 R]/D<<{layers}>>>>",
    )


def inherited(pdf, entries, replaced):
    """With some of the page's entries replaced by entries of its parent."""
    return reindexed(pdf.replace(replaced, b"", 1).replace(b"/Count 1", b"/Count 1" + entries))


def reindexed(pdf):
    """With a broken pointer to its index, which makes PDF readers build a new one."""
    return pdf.replace(b"startxref\n", b"startxref\n9")


def rendered(pdf):
    with open_source(pdf) as document:
        return document.render(0, digital=True)


def words(image):
    return "".join(image.digital.characters.texts).split()


@pytest.mark.parametrize("subtype", ["Widget/FT/Tx/T(other)", "FreeText", "Stamp"])
@pytest.mark.parametrize(("flags", "shown"), [(4, ["Quimby"]), (2, []), (32, []), (36, [])])
def test_an_annotation_that_is_hidden_or_only_printed_is_left_out(subtype, flags, shown):
    assert words(rendered(form(f"/F {flags}", subtype))) == ["Name:", "Alice", *shown]


@pytest.mark.parametrize("subtype", ["Widget/FT/Tx/T(other)", "FreeText", "Stamp"])
@pytest.mark.parametrize(
    ("layer", "layers", "flags"),
    [
        ("9 0 R", "", 4),
        ("9 0 R", "/OFF[9 0 R]", 2),
        ("9 0 R", "/BaseState/OFF", 2),
        ("<</Type/OCMD/OCGs[9 0 R]/P/AllOff>>", "", 2),
        ("<</Type/OCMD/OCGs[9 0 R]/P/AllOff>>", "/OFF[9 0 R]", 4),
    ],
)
def test_an_annotation_on_a_hidden_layer_is_like_one_that_is_flagged_as_hidden(subtype, layer, layers, flags):
    layered, flagged = (
        rendered(form(f"/F 4/OC {layer}", subtype, layers=layers)),
        rendered(form(f"/F {flags}", subtype)),
    )
    assert (words(layered), layered.digest) == (words(flagged), flagged.digest)


@pytest.mark.parametrize(
    "boxes", [BOX, BOX + b"/Rotate 90", b"/MediaBox[0 0 900 1300]/CropBox[10 50 300 150]", b"/MediaBox[-700 0 320 900]"]
)
def test_inherited_boxes_give_the_same_page_as_its_own(boxes):
    own, from_parent = rendered(reindexed(form().replace(BOX, boxes))), rendered(inherited(form(), boxes, BOX))
    assert words(from_parent) == ["Name:", "Alice"] and from_parent.digital.size == own.digital.size
    assert from_parent.digital.characters.boxes.tolist() == own.digital.characters.boxes.tolist()


def test_fields_show_after_a_merge_has_dropped_the_form_from_the_catalogue():
    whole, merged = rendered(form("/F 4")), rendered(form("/F 4").replace(b"/AcroForm", b"/Leftover"))
    assert words(merged) == ["Name:", "Alice", "Quimby"] and merged.digest == whole.digest


RESOURCES = b"/Resources<</Font<</Helv 5 0 R>>/XObject<</Pic 6 0 R>>>>"
CHANGED_BY_FLATTENING = {
    "a flag that viewers ignore": form("/F 1", "FreeText"),
    "a box with no state": reindexed(form("", "Widget/FT/Btn/T(paid)").replace(b"/N 8 0 R", b"/N<</Yes 8 0 R>>")),
    "inherited resources": inherited(
        form(content=f"{LABEL} /Sum Do"), b"/Resources<</Font<</Helv 5 0 R>>/XObject<</Sum 8 0 R>>>>", RESOURCES
    ),
}


@pytest.mark.parametrize("kind", CHANGED_BY_FLATTENING)
def test_a_page_that_flattening_would_change_is_left_to_the_readers(kind):
    image = rendered(CHANGED_BY_FLATTENING[kind])
    assert image.digital is None and not image.is_blank
