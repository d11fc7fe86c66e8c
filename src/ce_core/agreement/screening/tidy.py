"""Taking away what a model put around its reading: reasoning, chat, fences and markup tokens."""

import re
from collections.abc import Mapping

from ce_core.agreement.screening.overlap import overlap

_THINKING = re.compile(r"\A(?:\s*<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)|(?:(?!<think).)*?</think(?:ing)?>)", re.S)
_FENCED = re.compile(
    r"(?P<chat>[^`]{0,400}?)^```(?P<language>\w*)[ \t\r]*\n(?P<body>.*?)(?:```(?P<after>[^`]{0,600}))?", re.S | re.M
)
_PAGE_LANGUAGES = {"", "html", "latex", "markdown", "md", "plain", "plaintext", "text", "txt", "xml"}
_TOKENS = re.compile(
    r"(?<=\w )(?P<quoted><\|\w{1,40}\|>)(?=[ .,])|<\|ref\|>\w+<\|/ref\|>(?=<\|det\|>)|<\|det\|>[^<]*<\|/det\|>"
    r"|<[|｜][^<>|｜\n]{1,40}[|｜]>|<loc_\d+>|<end_of_\w+>"
)
_PLACEHOLDERS = re.compile(r"<!--[^<>]{0,200}-->|!\[[^\]\n]{0,200}\]\([^)\n]*\)")
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]*)(?:\s[^<>]*)?/?>")
_FORMATTING_TAG = re.compile(r"t(?:able|head|body|foot|[rhd])|caption|br|[biu]|em|strong|su[bp]")

_ABOUT_THE_DOCUMENT = re.compile(r"<\?xml.*?\?>|<(head|metadata|style)>.*?</\1>", re.S | re.I)
_CELL_TOKENS = re.compile(r"<(?:[felux]cel|[cr]hed|srow|(nl))>")

_INTRODUCTION = re.compile(r"\s*([^\n]{5,300}[:：])\**[ \t\r]*\n\s*(?:---+\s*\n)?(?=\S)")
_LAST_PARAGRAPH = re.compile(r"\n\s*\n(?:---+\s*\n)?([^\n]{10,600})\s*\Z")
_ABOUT_THE_TASK = re.compile(
    r"tran?s[ck]ri(?:ption|pción|zione|ção|bed|biert)|\bOCR\b|extra\w+ text|text\w* extra|распознанн|транскрип"
    r"|转录|识别(?:结果|出)|图[片像].{0,6}(?:文字|文本|内容)|文字起こし|let me know"
    r"|^\W*note\b.{0,40}\b(?:image|scan|\w*legible)"
    r"|\b(?:text\w*|testo|текст\w*)\b.{0,30}\b(?:image\w*|immagine|bild\w*|изображени\w+)\b",
    re.I,
)
_SPEAKING = re.compile(
    r"\W*(?:here|sure|certainly|of course|okay|below|the (?:text|image)|hier|gerne?|natürlich|voici|bien sûr"
    r"|aquí|claro|ecco|aqui|вот|конечно|以下|好的|let me know|if you)",
    re.I,
)
_SHARED = 0.5


def tidy(texts: Mapping[str, str]) -> dict[str, str]:
    """What might be either chat or the page's own words is kept if another reading has it too."""
    bare = {name: _without_tokens(text) for name, text in texts.items()}
    return {
        name: _without_chat(_without_tags(text, others), others)
        for name, text in bare.items()
        for others in [[other for key, other in bare.items() if key != name]]
    }


def _without_tokens(text: str) -> str:
    bare = _TOKENS.sub(r"\g<quoted>", _THINKING.sub("", text)) if "<" in text else text
    fenced = _FENCED.fullmatch(bare) if "```" in bare else None
    if fenced and fenced["language"].lower() in _PAGE_LANGUAGES and "```" not in fenced["body"]:
        chat = fenced["chat"].strip()
        is_wrapper = _is_chat(chat) or (not chat and not (fenced["after"] or "").strip())
        if is_wrapper or (chat.endswith((":", "：")) and len(fenced["body"]) > 0.7 * len(bare)):
            bare = fenced["body"]
    return text if bare == text else bare.strip()


def _without_tags(text: str, others: list[str]) -> str:
    if "<" not in text and "![" not in text:
        return text
    is_doctags = text.lstrip().startswith("<doctag>")
    tags = {(slash, name) for slash, name in _TAG.findall(text) if not _FORMATTING_TAG.fullmatch(name)}
    closed = {name for slash, name in tags if slash and ("", name) in tags}

    def on_the_page(token: str) -> bool:
        return not is_doctags and all(token in other for other in others)

    def tag(found: re.Match[str]) -> str:
        if found[2] not in closed or on_the_page(f"</{found[2]}>"):
            return found[0]
        return "\n" if found[1] else ""

    bare = _PLACEHOLDERS.sub(lambda found: found[0] if on_the_page(found[0]) else "", text)
    bare = _TAG.sub(tag, _ABOUT_THE_DOCUMENT.sub(lambda found: found[0] if on_the_page(found[0]) else "", bare))
    if is_doctags:
        bare = _CELL_TOKENS.sub(lambda found: "\n" if found[1] else " ", bare)
    return text if bare == text else re.sub(r"\n\s*\n", "\n\n", bare).strip()


def _without_chat(text: str, others: list[str]) -> str:
    is_chatty = False
    if introduction := _INTRODUCTION.match(text):
        line, is_chatty = introduction[1], _is_chat(introduction[1])
        unshared = bool(others) and all(overlap(line, other[:1000]) < _SHARED for other in others)
        if is_chatty or (unshared and (_SPEAKING.match(line) or _ABOUT_THE_TASK.search(line))):
            text = text[introduction.end() :]
    remark = _LAST_PARAGRAPH.search(text, max(0, len(text) - 700))
    if remark and _ABOUT_THE_TASK.search(remark[1]):
        unshared = bool(others) and all(overlap(remark[1], other[-1500:]) < _SHARED for other in others)
        if unshared or (is_chatty and _is_chat(remark[1])):
            text = text[: remark.start()]
    return text


def _is_chat(line: str) -> bool:
    return bool(_SPEAKING.match(line) and _ABOUT_THE_TASK.search(line))
