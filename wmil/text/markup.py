"""Remove the HTML, BBCode and escapes that exports leave in review text."""

import html
import html.entities
import re

import pyarrow as pa
import pyarrow.compute as pc

# Cleaning more could take many seconds, and the review is refused for its length anyway.
MAX_MARKUP_CHARS = 2_000_000

_BREAKS = "br|p|div|li|ul|ol|tr|table|blockquote|hr|h[1-6]"
_INLINE = "a|b|i|u|s|em|strong|span|font|img|sub|sup|small|big|center|td|th|tbody|html|body"
_ATTRIBUTE = r"""\s+[\w:-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+)"""


def _tags(names: str) -> str:
    """Return a pattern for these tags, strict enough that `<3` and `a <b and c> d` are none."""
    return rf"</?(?:{names})(?:{_ATTRIBUTE})*\s*/?>"


_BREAK = re.compile(_tags(_BREAKS), re.IGNORECASE)
_OTHER_TAG = re.compile(_tags(_INLINE), re.IGNORECASE)
_BBCODE_BREAK = re.compile(
    r"\[/?(?:h[1-6]|o?list|\*|hr|quote|code|table|tr|p)(?:=[^\[\]\n]{1,100})?\]", re.IGNORECASE
)
# A picture's address goes with its tags. Amazon puts a video's id, or a product's, in its text.
_OTHER_BBCODE = re.compile(
    r"\[img\][^\[\]\s]*\[/img\]|\[\[VIDEOID:\w+\]\]|\[\[ASIN:\w+ (?P<name>[^\[\]]*)\]\]"
    r"|\[/?(?:spoiler|noparse|strike|url|color|size|font|center|td|th)(?:=[^\[\]\n]{1,500})?\]",
    re.IGNORECASE,
)
# These are tags only if one is closed, since a quotation may start with `[I]t was`.
_BBCODE_STYLE = re.compile(r"\[(/?)[bius]\]", re.IGNORECASE)
# The semicolon is required, or `fish&notes` would hold a ¬. Some exports escape twice.
_ENTITY = re.compile(r"&(?:amp;){0,2}(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});")
# A line break as Excel or a program spells it out. There is none in `yes\no` or `C:\new`.
_WRITTEN_BREAK = re.compile(
    r"_x000[Dd]_(?:\r?\n|_x000[Aa]_)?|_x000[Aa]_"
    r"|\\r\\n|\\n(?![a-z])|(?<=\\n)\\n|(?<![A-Za-z\\])(?<!\b[A-Z]:)\\n"
)


def _unescape(match: re.Match[str]) -> str:
    name = match[1]
    if not name.startswith("#") and f"{name};" not in html.entities.html5:
        return match[0].replace("&amp;", "&")
    return html.unescape(f"&{name};")


def _clean(text: str) -> str:
    if len(text) > MAX_MARKUP_CHARS:
        return text
    text = _WRITTEN_BREAK.sub("\n", text)
    text = _ENTITY.sub(_unescape, text).replace("\r\n", "\n").replace("\r", "\n")
    if "[" in text:
        text = _OTHER_BBCODE.sub(r"\g<name>", _BBCODE_BREAK.sub("\n", text))
        text = _BBCODE_STYLE.sub("", text) if "/" in _BBCODE_STYLE.findall(text) else text
    return _OTHER_TAG.sub("", _BREAK.sub("\n", text))


def clean_text(texts: pa.Array) -> pa.Array:
    """Remove tags and surrounding space, decode entities, and make every line break a `\\n`."""
    texts = texts.cast(pa.string()).fill_null("")
    has_markup = pc.match_substring_regex(texts, r"[<\r[]|&#?\w+;|_x000|\\n")
    cleaned = pa.array(map(_clean, texts.filter(has_markup).to_pylist()), pa.string())
    return pc.utf8_trim_whitespace(pc.replace_with_mask(texts, has_markup, cleaned))
