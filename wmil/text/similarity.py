"""Tell an edited review from another review."""

DISTINCTIVE_BYTES = 50  # two people may both write a shorter text
SHINGLE = 8  # characters, or about a word and a half
SHARED = 0.5  # of the shorter text's shingles


def _shingles(text: str) -> set[str]:
    text = " ".join(text.lower().split())
    return {text[at : at + SHINGLE] for at in range(max(1, len(text) - SHINGLE + 1))}


def is_version_of(text: str, other: str) -> bool:
    """Tell whether much of the shorter text stands in the longer one."""
    one, two = _shingles(text), _shingles(other)
    return len(one & two) >= SHARED * min(len(one), len(two))
