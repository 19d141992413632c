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
from wmil.text.vocabulary import Vocabulary
from wmil.topics.topic_set import Topic

MAX_PASSAGES = 600  # that are read to name a topic
MAX_PHRASES = 8
ENOUGH_COVER = 0.45  # a name whose word is in a smaller share of the passages gets a second part
MIN_OVERLAP = 0.3  # of two topics' mentions, as Jaccard's index, for them to be the same topic


@dataclass(frozen=True)
class Namer:
    """Finds the words and phrases that set a group of passages apart from all the others.

    Parameters
    ----------
    vocabulary
        All frequent words, the function words among them.
    topical
        The words that can name a matter.
    words
        A row per passage and a column per topical word.
    weights
        How specific each topical word is.
    """

    tokens: Tokens
    vocabulary: Vocabulary
    topical: Vocabulary
    words: sparse.csr_array
    weights: np.ndarray

    @cached_property
    def _spelled(self) -> list[str]:
        return self.vocabulary.words.to_pylist()

    @cached_property
    def _numbers(self) -> np.ndarray:
        """Each topical word's number in the whole vocabulary."""
        return self.vocabulary.find(self.topical.counts["hash"].to_numpy())

    @cached_property
    def _token_shares(self) -> np.ndarray:
        counts = np.bincount(self.vocabulary.find(self.tokens.hashes) + 1)[1:]
        return counts / len(self.tokens.hashes)

    def describe(self, passages: np.ndarray, uses: np.ndarray) -> tuple[str, list[str]]:
        """Return a name for these passages, and phrases that find them and little else.

        `uses` counts each topical word in all the passages that take the same side.
        """
        counts = self.words[passages].sum(axis=0)
        precision = counts / (uses + 3)
        merit = np.sqrt(precision * self.weights)
        sample = passages[:: -(-len(passages) // MAX_PASSAGES)]
        words, runs = self.words[sample], self._runs(sample)

        head = int(np.argmax(counts * merit))
        has_head = words[:, [head]].toarray()[:, 0] > 0
        parts = [self._phrase(head, words, runs)]
        if has_head.mean() < ENOUGH_COVER:
            others = words[~has_head].sum(axis=0) * merit
            others[np.isin(self._numbers, parts[0])] = 0
            start = self._spelled[self._numbers[head]][:4]
            for word in np.argsort(-others, kind="stable")[:4]:
                second = self._phrase(word, words, runs)
                is_new = not any(self._spelled[number].startswith(start) for number in second)
                if others[word] and is_new and not set(second) & set(parts[0]):
                    parts.append(second)
                    break

        ranked = np.argsort(-counts * precision, kind="stable")[:MAX_PHRASES]
        telling = ranked[(precision[ranked] >= 0.45) & (counts[ranked] >= 0.03 * len(passages))]
        phrases = [*parts, *((number,) for number in self._numbers[telling])]
        return ", ".join(map(self._spell, parts)), list(dict.fromkeys(map(self._spell, phrases)))

    def _runs(self, passages: np.ndarray) -> np.ndarray:
        """List the passages' words by number, with -1 for a rare word and around each passage."""
        positions, offsets = members(self.tokens.offsets, passages)
        return np.insert(self.vocabulary.find(self.tokens.hashes[positions]), offsets, -1)

    def _phrase(self, head: int, words: sparse.csr_array, runs: np.ndarray) -> tuple[int, ...]:
        """Extend a word to the phrase that it is used in: "air conditioning", "rude staff"."""
        phrase: tuple[int, ...] = (int(self._numbers[head]),)
        starts = np.flatnonzero(runs == phrase[0])
        with_head = words[:, [head]].T @ words
        company = np.zeros(len(self.vocabulary))
        company[self._numbers] = with_head.toarray()[0] / max(len(starts), 1)
        for least in (0.3, 0.6):  # the share of the uses that a second word needs, and a third
            options = Counter[tuple[int, int]]()
            for step in (-1, len(phrase)):
                options.update((step, word) for word in runs[starts + step].tolist() if word >= 0)
            for (step, word), count in options.most_common(8):
                share = count / len(starts)
                is_idiom = share >= max(least, 20 * self._token_shares[word])
                is_subject = len(phrase) == 1 and company[word] >= least and share >= 0.05
                if count >= 2 and word not in phrase and (is_idiom or is_subject):
                    phrase = (word, *phrase) if step < 0 else (*phrase, word)
                    starts = starts[runs[starts + step] == word] + min(step, 0)
                    break
            else:
                break
        topical = np.flatnonzero(np.isin(phrase, self._numbers))
        return phrase[topical[0] : topical[-1] + 1]

    def _spell(self, phrase: tuple[int, ...]) -> str:
        words = [self._spelled[number] for number in phrase]
        is_unspaced = all(len(word) == 1 and not word.isascii() for word in words)
        return ("" if is_unspaced else " ").join(words)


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
