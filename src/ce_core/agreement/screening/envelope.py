"""Replies that hold the page's text among facts about it, as olmOCR's JSON and front matter do."""

import re

from pydantic_core import from_json

_FENCE = r"\s*(?:```\w*\s*)?"
_FACT = r'\s*"\w+"\s*:\s*(?:"[^"]*"|\w+)\s*,'
_JSON = re.compile(rf'{_FENCE}(?P<object>(?P<facts>\{{(?:{_FACT})*\s*"natural_text"\s*:).*?)(?:```\s*)?', re.S)
_FRONT_MATTER = re.compile(
    _FENCE + r"---\s*\n(?=(?:\w+:.*\n)*?(?:primary_language|is_rotation_valid):)(?:\w+:.*\n)+---[ \t\r]*(?:\n|\Z)"
)


def opened(reply: str) -> tuple[str, str]:
    """The envelope, if there is one, and the page's text. JSON that was cut off gives what it has."""
    if found := _FRONT_MATTER.match(reply):
        text = reply[found.end() :]
        return found[0], text.rstrip().removesuffix("```") if "```" in found[0] else text
    if '"natural_text"' in reply and (found := _JSON.fullmatch(reply)):
        try:
            text = from_json(found["object"], allow_partial="trailing-strings").get("natural_text") or ""
        except ValueError:
            return "", reply
        if isinstance(text, str):
            return found["facts"], text
    return "", reply
