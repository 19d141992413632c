"""Hide contact details, in the reviews that are quoted and in those that a model learns from."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.ragged import contiguous

MASK = "•"

_AT = r" ?(?:@|＠|[(\[]at[)\]]) ?"
_ADDRESS = rf"(?<![\w.%+-])[\w.%+-]+{_AT}(?:[\w-]{{1,63}}\.){{1,5}}[^\W\d_]{{2,}}"
_GAP = "[ \u00a0./–-]"
_NUMBER = rf"(?:\+ ?)?\(?\d(?:{_GAP}{{0,3}}\(?\d\)?){{6,}}"
# A handle, or a link with a path, which may lead to a person's page.
_PROFILE = r"(?<![\w@])@[^\W\d]\w+(?:\.\w+)*"
_PROFILE += r"|(?<![\w.-])(?:https?://)?(?:[\w-]{1,63}\.){1,5}(?:com|net|org|me|io)/\S*\w"
_CONTACT = re.compile(rf"(?P<address>{_ADDRESS}|{_PROFILE})|(?<![\d$€£]){_NUMBER}")
# Long runs of digits that are something else.
_DATE = r"\d{4}[-./]\d\d?[-./]\d\d?|\d\d?[-./]\d\d?[-./]\d\d(?:\d\d)?"
_YEAR = r"(?:19|20)\d\d"
_AMOUNT = r"\d{1,4}(?:\.\d\d?)?"
_HARMLESS = re.compile(
    rf"\(?(?:(?:{_DATE})(?:{_GAP}+(?:{_DATE}|\d\d?))?|{_YEAR}(?:{_GAP}+{_YEAR})+"
    rf"|\d\d? {_YEAR}(?: \d\d?)?|\d\d?{_GAP}+\d\d?{_GAP}+{_YEAR}"
    rf"|\d+\.\d\d?{_GAP}+{_AMOUNT}|\d+00{_GAP}+\d{{1,2}}00|[1-9]\d?(?:[ .]?000)+|(\d)\1+)\)?"
)
# Arrow finds the few texts that are worth Python's time.
_SUSPECT = r"@|＠|[(\[]at[)\]]|[0-9](?:[ ()./\x{a0}–-]{0,5}[0-9]){6}|[٠-٩۰-۹०-९０-９]{3}"
_SUSPECT += r"|\.(?:com|net|org|me|io)/"


def _hidden(found: re.Match[str]) -> str:
    is_harmless = not found["address"] and _HARMLESS.fullmatch(found[0])
    return found[0] if is_harmless else MASK * len(found[0])


def masked(texts: pa.Array) -> pa.Array:
    """Replace each character of a contact with a dot, so that passages stay where they are."""
    is_suspect = pc.match_substring_regex(texts, _SUSPECT)
    changed = [_CONTACT.sub(_hidden, text) for text in texts.filter(is_suspect).to_pylist()]
    return pc.replace_with_mask(texts, is_suspect, pa.array(changed, texts.type))


def without_contacts(reviews: pa.Table) -> pa.Table:
    """Mask the column `text`. Its `spans` still hold, and a mask makes no token."""
    text = masked(contiguous(reviews["text"]))
    return reviews.set_column(reviews.column_names.index("text"), "text", text)
