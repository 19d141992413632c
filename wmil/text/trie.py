"""Find fixed phrases in UTF-8 from compiled code, several times faster than Arrow's regexes do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wmil.core.jit import compiled


@dataclass(frozen=True)
class Trie:
    """The phrases' bytes as a tree of states, whose root is state 0."""

    following: np.ndarray  # by state and byte: the next state, or 0 if no phrase goes on so
    phrase: np.ndarray  # by state: the number of the phrase that ends there, or -1

    @classmethod
    def of(cls, phrases: Sequence[str]) -> "Trie":
        """Take phrases of two bytes or more.

        ASCII letters match in any case, and others in lower case, upper case or title case.
        """
        steps, ends = dict[tuple[int, int], int](), {}
        for number, phrase in enumerate(phrases):
            forms = phrase, phrase.upper(), phrase.title()
            for spelling in dict.fromkeys(form.encode().lower() for form in forms):
                state = 0
                for byte in spelling:
                    state = steps.setdefault((state, byte), len(steps) + 1)
                ends[state] = number
        trie = cls(np.zeros((len(steps) + 1, 256), np.uint16), np.full(len(steps) + 1, -1))
        trie.following[tuple(np.transpose(list(steps)))] = list(steps.values())
        trie.following[:, ord("A") : ord("Z") + 1] = trie.following[:, ord("a") : ord("z") + 1]
        trie.phrase[list(ends)] = list(ends.values())
        return trie

    def find(self, data: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the first byte and the number of each phrase in the strings of `utf8_bytes`.

        Of phrases that overlap, the leftmost is taken, and then the longest.
        """
        found = np.empty((bounds[-1] - bounds[0], 2), np.int32)  # unwritten pages cost no memory
        starts, numbers = found[: _find(self.following, self.phrase, data, bounds, found)].T
        return starts, numbers


@compiled
def _find(
    following: np.ndarray,
    phrase: np.ndarray,
    data: np.ndarray,
    bounds: np.ndarray,
    found: np.ndarray,
) -> int:
    count = 0
    for string in range(len(bounds) - 1):
        # Unsigned, so that they need no check for being negative.
        at, end, one = np.uint64(bounds[string]), np.uint64(bounds[string + 1]), np.uint64(1)
        while at + one < end:
            # Two bytes at once, since one alone, such as a space, is a guess that often fails.
            first = following[0, data[at]]
            state, start, ahead = following[first, data[at + one]] * (first > 0), at, at + one
            at, number = at + one, -1
            while state:
                ahead += one
                if phrase[state] >= 0:
                    at, number = ahead, phrase[state]
                state = following[state, data[ahead]] if ahead < end else 0
            if number >= 0:
                found[count, 0], found[count, 1] = start, number
                count += 1
    return count
