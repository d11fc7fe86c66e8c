"""Replies that decline to read the page, in whatever language."""

import re
from collections.abc import Mapping

from ce_core.agreement.families import family
from ce_core.agreement.screening.overlap import overlap
from ce_core.model.text import UNSPACED

_LONGEST = 600
_SENTENCE_OR_TWO = range(8, 300)

_UNABLE = re.compile(
    r"\b(?:can[’']?t|cannot|can not|unable|not able|won[’']?t be able|must decline|nicht|keine?n?|ne (?:peux|suis)"
    r"|no (?:puedo|me es)|non (?:posso|sono|riesco)|não (?:posso|consigo)|niet|nie mogę|не (?:могу|можу)"
    r"|\w+m[aeıi]yorum|\w+[ae]m[ae]m|tidak (?:dapat|bisa)|không thể)\b"
    r"|无法|不能|無法|できません|できかね|수 없|لا (?:يمكن|أستطيع)|नहीं|ไม่สามารถ",
    re.I,
)
_SPEAKER = re.compile(
    r"\b(?:I|sorry|ich|leid|leider|je|désolée?|puedo|siento|posso|riesco|dispiace|consigo|desculpe|ik|mogę|могу|можу"
    r"|извините|üzgünüm|maaf|saya|tôi)\b|抱歉|对不起|對不起|我(?![们們国])|申し訳|すみません|죄송|عذر|آسف|أستطيع|يمكنني"
    r"|मैं|क्षमा|ขออภัย|ฉัน",
    re.I,
)
_THE_REQUEST = re.compile(
    r"help|assist|comply|request|image|imagen|imagem|immagine|trans[ck]ri|trascri|extra[ck]t|extrahier|bild"
    r"|helfen|anfrage|aider|ayud|aiut|ajud|pomóc|помо|изображени|распозна|yardım|bantu|giúp|帮|幫|协助|图片|图像|圖片"
    r"|识别|请求|画像|手伝|対応|이미지|도와|مساعد|صورة|मदद|सहायता|छवि|ช่วย|ภาพ",
    re.I,
)
_SENTENCE_END = re.compile(r"[.!?。！？؟।]")


def find_refusals(texts: Mapping[str, str], *, by_length: bool) -> set[str]:
    """The names of those that refuse.

    Known wording is a refusal unless the others show that the page really says so. `by_length` adds any wording:
    a sentence or two that have nothing to do with any other model's reading, one of which is far longer.
    """
    short = {name: text.strip() for name, text in texts.items() if len(text) <= _LONGEST}
    worded = {name for name, text in short.items() if _is_worded_so(text)}
    refusing = set()
    for name, text in short.items():
        others = {key: other for key, other in texts.items() if key != name}
        echoes = [other for key, other in others.items() if family(key) != family(name)]
        if name in worded:
            plain = [other for key, other in others.items() if key not in worded]
            if not any(overlap(text, other) > (0.4 if plain else 0.7) for other in plain or echoes):
                refusing.add(name)
        elif by_length and _is_a_sentence(text):
            longer = [other for other in others.values() if len(other) > 3 * len(text)]
            if longer and all(overlap(text, other) < 0.25 for other in [*longer, *echoes]):
                refusing.add(name)
    return refusing


def _is_worded_so(text: str) -> bool:
    """Whether it opens with somebody being unable to do what was asked."""
    opening = _SENTENCE_END.split(text.partition("\n")[0])[:2]
    declines = any(_UNABLE.search(sentence) and _THE_REQUEST.search(sentence) for sentence in opening)
    return declines and any(map(_SPEAKER.search, opening))


def _is_a_sentence(text: str) -> bool:
    return len(text) in _SENTENCE_OR_TWO and bool(_SENTENCE_END.match(text[-1]) or UNSPACED.match(text[-1]))
