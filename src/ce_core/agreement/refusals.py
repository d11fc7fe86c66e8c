"""Replies that decline to read the page, in whatever language."""

import re
from collections.abc import Mapping

from ce_core.agreement.families import family
from ce_core.agreement.overlap import overlap

_LONGEST = 600
_SHORTEST_SENTENCE = 8

_UNABLE = re.compile(
    r"\b(?:can[’']?t|cannot|can not|unable|not able|won[’']?t be able|must decline|nicht|keine?n?|ne (?:peux|suis)"
    r"|no (?:puedo|me es)|non (?:posso|sono|riesco)|não (?:posso|consigo)|niet|nie mogę|не (?:могу|можу))\b"
    r"|无法|不能|無法|できません|できかね|수 없|لا (?:يمكن|أستطيع)|नहीं",
    re.I,
)
_SPEAKER = re.compile(
    r"\b(?:I|sorry|ich|leid|leider|je|désolée?|puedo|siento|posso|riesco|dispiace|consigo|desculpe|ik|mogę|могу|можу"
    r"|извините)\b|抱歉|对不起|對不起|我|申し訳|すみません|죄송|عذر|آسف|أستطيع|يمكنني|मैं|क्षमा",
    re.I,
)
_THE_REQUEST = re.compile(
    r"help|assist|comply|request|image|imagen|imagem|immagine|trans[ck]ri|trascri|extra[ck]t|extrahier|provide|bild"
    r"|helfen|anfrage|aider|ayud|aiut|ajud|pomóc|помо|изображени|распозна|帮|幫|协助|图|圖|识别|请求|画像|手伝|対応"
    r"|이미지|도와|مساعد|صورة|मदद|सहायता|छवि",
    re.I,
)
_SENTENCE_END = re.compile(r"[.!?。！？؟।]\s*\Z")


def find_refusals(texts: Mapping[str, str], *, by_length: bool) -> set[str]:
    """The names of those that refuse.

    Known wording is a refusal unless the others show that the page really says so. `by_length` adds any wording:
    a sentence or two that have nothing to do with the other, far longer, readings.
    """
    short = {name: text for name, text in texts.items() if len(text) <= _LONGEST}
    worded = {
        name for name, text in short.items() if all(p.search(text[:250]) for p in (_UNABLE, _SPEAKER, _THE_REQUEST))
    }
    refusing = set()
    for name, text in short.items():
        others = {key: other for key, other in texts.items() if key != name}
        if name in worded:
            plain = [other for key, other in others.items() if key not in worded]
            echoes = [other for key, other in others.items() if family(key) != family(name)]
            if not any(overlap(text, other) > (0.4 if plain else 0.7) for other in plain or echoes):
                refusing.add(name)
        elif by_length and len(text) >= _SHORTEST_SENTENCE and _SENTENCE_END.search(text):
            dwarfed = any(len(other) > 3 * len(text) for other in others.values())
            if dwarfed and all(overlap(text, other) < 0.25 for other in others.values()):
                refusing.add(name)
    return refusing
