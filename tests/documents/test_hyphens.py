"""A hyphen at the end of a line is removed only on evidence."""

import pytest

from ce_core.documents.prose import Spellings, with_lines_joined
from ce_core.model.blocks import Block

HYPHENATED = "die Ver-\nwaltung der Verwaltung und die Ge-\nmeinde der Gemeinde"


@pytest.mark.parametrize(
    ("broken", "elsewhere", "joined"),
    [
        ("ser-\nvice", "", "service"),
        ("co-\noperate", "we co-operate", "co-operate"),
        ("n-\nhexane", HYPHENATED, "n-hexane"),
        ("well-\ntrained", HYPHENATED, "well-trained"),
        ("tert-\nbutyl", "", "tert-butyl"),
        ("Hafen-\nmeister", "der Hafenmeister", "Hafenmeister"),
        ("Rech-\nnung", HYPHENATED, "Rechnung"),
        ("Rech\N{SOFT HYPHEN}\nnung", "", "Rechnung"),
    ],
)
def test_a_broken_word(broken, elsewhere, joined):
    assert with_lines_joined(Block(kind="paragraph", text=broken), Spellings([broken, elsewhere])).text == joined


@pytest.mark.parametrize(
    ("printed", "joined"),
    [
        ("https:\n//example.org/dues", "https://example.org/dues"),
        ("https://\nexample.org/dues", "https://example.org/dues"),
        ("https://www.\nexample.org/dues", "https://www.example.org/dues"),
        ("https://example.org.\nbrigs pay more", "https://example.org. brigs pay more"),
    ],
)
def test_a_web_address_that_a_line_end_cuts_gets_no_blank(read, printed, joined):
    assert joined in read([f"The harbour board publishes all its dues for the year at {printed}"]).markdown
