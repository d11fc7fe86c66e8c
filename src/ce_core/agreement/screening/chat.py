"""Telling a model's remarks about its task from a page's own words."""

import re

_ABOUT_THE_TASK = re.compile(
    r"tran?s[ck]ri(?:ption|pción|zione|ção|bed|biert)|\bOCR\b|extra\w{1,20} text|text\w{0,20} extra"
    r"|распознанн|транскрип|转录|识别(?:结果|出)|图[片像].{0,6}(?:文字|文本|内容)|文字起こし|let me know"
    r"|^\W*note\b.{0,40}\b(?:image|scan|\w*legible)"
    r"|\b(?:text\w*|testo|текст\w*)\b.{0,30}\b(?:image\w*|immagine|bild\w*|изображени\w+)\b",
    re.I,
)
_SPEAKING = re.compile(
    r"\W*(?:here|sure|certainly|of course|okay|below|the (?:text|image)|hier|gerne?|natürlich|voici|bien sûr"
    r"|aquí|claro|ecco|aqui|вот|конечно|以下|好的|let me know|if you)",
    re.I,
)
_STOCK_WORDS = re.compile(
    r"\b(?:tran?s[ck]ri|trascri|extra[ci]|extrah|estratt|translat|text|format|image|транскрип|распозна|текст|изображен)\w*"
    r"|\b(?:here|sure|certainly|course|okay|below|is|s|the|a|of|from|in|as|it|this|your|you|provided|requested|full"
    r"|complete|exact|page|document|scan|content|ocr|results?|markdown|plain|let|me|know|if|need|would|d|like|more|any"
    r"|anything|else|further|help|assistance|hier|gerne?|natürlich|ist|der|die|des|dem|aus|bild(?:es)?|seite|voici"
    r"|bien|sûr|l[ae]?|de|du|aquí|claro|está|el|del|ecco|il|testo|d[ae]ll|immagine|aqui|o|da|вот|конечно|с|из)\b"
    r"|好的|以下[是は]?|图[片像]中?|画像|的|の|文字起こし|です|文字|文本|内容|转录|识别出?|结果|[\W_]",
    re.I,
)


def is_about_the_task(line: str) -> bool:
    return bool(_ABOUT_THE_TASK.search(line))


def may_be_chat(line: str) -> bool:
    return bool(_SPEAKING.match(line)) or is_about_the_task(line)


def is_stock_phrase(line: str) -> bool:
    """Whether the line speaks of the task and of nothing else.

    Models agree on "Here is the transcription:" by habit. "Here is the transcription of the hearing:" may be printed.
    """
    return bool(_SPEAKING.match(line)) and is_about_the_task(line) and not _STOCK_WORDS.sub("", line)
