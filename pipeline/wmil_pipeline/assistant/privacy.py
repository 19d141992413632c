"""Take personal details out of the text that is sent."""

import re
from collections.abc import Callable

import pyarrow as pa

from wmil.text.contacts import MASK, masked
from wmil.text.names import find_names
from wmil.text.tokens import tokenise
from wmil_pipeline.coding.sample import CodedSample


def masker(sample: CodedSample, more: list[str]) -> Callable[[str], str]:
    """Return a function that masks contacts and names, in the sample's texts and in `more`."""
    pieces = [piece for text in more for piece in re.split(r"(?<=[.!?])\s+", text)]
    texts = pa.concat_arrays([pa.array(pieces, pa.string()), sample.passages.text.sentences])
    names = find_names(texts, tokenise(texts), sample.config.input.language)

    def mask(text: str) -> str:
        text = re.sub(f"{MASK}+", "[contact]", masked(pa.array([text]))[0].as_py())
        return re.sub(
            r"(?<![\w\[])\w+", lambda word: "[name]" if word[0].lower() in names else word[0], text
        )

    return mask
