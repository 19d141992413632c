"""Name topics in their reviewers' own words, and keep their ids from one model to the next."""

import re
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from wmil.core.ragged import members
from wmil.text.tokens import Tokens
from wmil.topics.terms import SpelledTerms
from wmil.topics.topic_set import Topic

MAX_PASSAGES = 600  # that are read to name a topic
MAX_PHRASES = 8
MIN_PRECISION = 0.5  # the share of a phrase's uses that are in its topic
ENOUGH_COVER = 0.55  # a name whose term is in a smaller share of the passages gets a second part
COMPANY = 0.15  # a term that is in this share of another's passages may extend its name
MIN_OVERLAP = 0.3  # of two topics' mentions, as Jaccard's index, for them to be the same topic


@dataclass(frozen=True)
class Namer:
    """Finds the words and phrases that set a group of passages apart from the others of its side.

    Parameters
    ----------
    held
        A row per passage, with 1 for each term that it holds.
    weights
        How specific each term is.
    """

    tokens: Tokens
    spelled: SpelledTerms
    held: sparse.csr_array
    weights: np.ndarray

    @cached_property
    def _entries(self) -> tuple[np.ndarray, np.ndarray]:
        return self.spelled.terms.entries(self.tokens)

    @cached_property
    def _term_of(self) -> np.ndarray:
        """Each entry's term. The last element serves the entry -1."""
        return np.append(self.spelled.terms.numbers, -1)

    def _runs(self, passages: np.ndarray) -> np.ndarray:
        """List the passages' entries, with padding between them. Neighbours are two apart."""
        entries, offsets = self._entries
        positions, bounds = members(offsets, passages)
        return np.insert(entries[positions], np.repeat(bounds, 6), -1)

    def uses(self, passages: np.ndarray) -> np.ndarray:
        """Count each word and pair in the passages. The other methods take that of a whole side."""
        return np.bincount(self._runs(passages) + 1, minlength=len(self._term_of))[1:]

    def phrases(self, passages: np.ndarray, uses: np.ndarray, core: np.ndarray) -> list[str]:
        """Spell those of the `core` terms that find these passages and little else."""
        counts = self.uses(passages) * np.isin(self._term_of[:-1], core)
        precision = counts / (uses + 1)
        ranked = np.argsort(-counts * precision, kind="stable")[:MAX_PHRASES]
        is_good = (precision[ranked] >= MIN_PRECISION) & (counts[ranked] >= 0.02 * len(passages))
        is_good[0] = True
        return [self.spelled.spellings[entry] for entry in ranked[is_good]]

    def name(self, passages: np.ndarray, uses: np.ndarray, is_complaint: bool) -> str:
        """Name passages after their most telling term, and a second if that covers too few."""
        names = self.spelled.names if is_complaint else {}
        term_uses = np.bincount(self._term_of[:-1] + 1, uses, self.held.shape[1] + 1)[1:]
        merit = np.sqrt(self.held[passages].sum(axis=0) / (term_uses + 3) * self.weights)
        merit[list(names)] *= 1.5
        passages = passages[:: -(-len(passages) // MAX_PASSAGES)]
        parts, left = list[str](), passages
        while len(parts) < 2 and len(left) > (1 - ENOUGH_COVER) * len(passages):
            scores = self.held[left].sum(axis=0) * merit
            if not scores[head := int(scores.argmax())]:
                break
            has_head = self.held[left][:, [head]].toarray()[:, 0] > 0
            if parts and has_head.sum() < 0.15 * len(passages):
                break
            part, terms = self._phrase(head, left[has_head], merit > 0)
            parts.append(names.get(head, part))
            left, merit[terms] = left[~has_head], 0
        return ", ".join(dict.fromkeys(parts))

    def _phrase(
        self, head: int, passages: np.ndarray, is_free: np.ndarray
    ) -> tuple[str, list[int]]:
        """Spell a term, with the neighbours that it mostly has: "slow service", "door handle"."""
        runs, company = self._runs(passages), self.held[passages].mean(axis=0) * is_free
        starts = np.flatnonzero(self._term_of[runs] == head)
        phrase = [Counter(runs[starts].tolist()).most_common(1)[0][0]]
        for least in (0.02, 0.6):  # the share of the uses that a second word needs, and a third
            options = Counter[tuple[int, int]]()
            for step in (-2, 2 * len(phrase)):
                beside = runs[starts + step]
                terms = self._term_of[beside]
                fits = (terms >= 0) & (company[terms] >= COMPANY)
                fits &= ~np.isin(terms, self._term_of[phrase])
                options.update((step, entry) for entry in beside[fits].tolist())
            (step, entry), count = (options.most_common(1) or [((0, 0), 0)])[0]
            if count < max(2, least * len(starts)):
                break
            starts = starts[runs[starts + step] == entry] + min(step, 0)
            windows = runs[starts[:, None] + 2 * np.arange(len(phrase) + 1)]
            phrase = list(Counter(map(tuple, windows.tolist())).most_common(1)[0][0])
        words = [self.spelled.spellings[entry] for entry in phrase]
        is_unspaced = all(len(word) == 1 and not word.isascii() for word in words)
        return ("" if is_unspaced else " ").join(words), self._term_of[phrase].tolist()


def new_id(name: str, taken: Container[str]) -> str:
    """Make an id of a name's first part, or of more where that one is taken."""
    short, long = (re.sub(r"[ ,'’]+", "_", text) for text in (name.partition(",")[0], name))
    numbered = (f"{short}_{number}" for number in range(2, 1000))
    return next(option for option in (short, long, *numbered) if option not in taken)


def inherit_ids(
    topics: list[Topic], mentions: np.ndarray, earlier: list[Topic], earlier_mentions: np.ndarray
) -> list[Topic]:
    """Give each topic the id and name of the earlier one that finds the same passages, if any.

    Both matrices tell, for the same passages, which of their topics each passage is about.
    """
    new, old = (sparse.csr_array(found, dtype=np.float32) for found in (mentions, earlier_mentions))
    shared = (new.T @ old).toarray()
    overlap = shared / (new.sum(axis=0)[:, None] + old.sum(axis=0) - shared + 1e-9)
    # Two topics that were given the same id, and have any part in common, are the same too.
    is_namesake = np.equal.outer([t.topic for t in topics], [t.topic for t in earlier])
    overlap += (MIN_OVERLAP - 0.05) * is_namesake
    heirs: dict[int, int] = {}
    while overlap.max() >= MIN_OVERLAP:
        heir, ancestor = divmod(int(overlap.argmax()), len(earlier))
        heirs[heir] = ancestor
        overlap[heir, :] = overlap[:, ancestor] = 0

    taken, renamed = {topic.topic for topic in earlier}, []
    for number, topic in enumerate(topics):
        if number in heirs:
            before = earlier[heirs[number]]
            growth = (new[:, [number]].sum() + 1) / (old[:, [heirs[number]]].sum() + 1)
            reach = before.reach * float(growth)
            renamed.append(replace(topic, topic=before.topic, name=before.name, reach=reach))
        else:
            renamed.append(replace(topic, topic=new_id(topic.name, taken)))
            taken.add(renamed[-1].topic)
    return renamed
