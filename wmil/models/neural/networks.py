"""The networks. Each gives every sentence an attention and an opinion for every aspect."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wmil.core.bags import Bags
from wmil.core.pooling import AveragingHead, Head
from wmil.models.neural.sequences import attend, maxima, on, recur, recur_backwards, windows
from wmil.settings import ModelSettings

TYPICAL_WORDS = 14
FILTER_REACH = 2  # words on either side
CONTEXT_SIZE = 32
SENTENCE_DROPOUT = 0.3
LEVELS = 3  # a sentence's classes: the bottom of the scale, its middle and its top


class Network(nn.Module):
    def __init__(self, settings: ModelSettings, words: int, head: Head) -> None:
        super().__init__()
        self.attention, self.head = settings.attention, head
        # The first parameter, so that it starts the flat vector of weights.
        self.embedding = nn.Embedding(words, settings.embedding_size, sparse=True)

    def score(self, bags: Bags) -> tuple[Tensor, Tensor]:
        """Return each sentence's attention and opinion, as in `SentenceScores`."""
        raise NotImplementedError

    def losses(self, bags: Bags, targets: Tensor, is_label: Tensor) -> Tensor:
        """Return the loss of each review for each aspect."""
        raise NotImplementedError

    def _tensor(self, array: np.ndarray) -> Tensor:
        return on(self.embedding.weight, array)

    def _log_weights(self, relevance: Tensor) -> Tensor:
        """Turn relevances into the logarithms of weights, so that 0 gives a weight of 1."""
        if self.attention == "sigmoid":
            return functional.logsigmoid(relevance) + math.log(2)
        return relevance if self.attention == "softmax" else torch.zeros_like(relevance)


class WordMir(Network):
    """Dense+MIR and GRU+MIR: the instances are words, and a sentence has its words' weight."""

    def __init__(self, settings: ModelSettings, words: int, head: Head) -> None:
        super().__init__(settings, words, head)
        layer = nn.GRU if settings.kind == "gru" else nn.Linear
        self.encoder = layer(settings.embedding_size, settings.hidden_size)
        self.outputs = nn.Linear(settings.hidden_size, 2 * len(head.bias))

    def score(self, bags: Bags) -> tuple[Tensor, Tensor]:
        words = self.embedding(self._tensor(bags.indices))
        if isinstance(self.encoder, nn.GRU):
            states = recur(self.encoder, words, bags.indptr)
        else:
            states = self.encoder(words).relu()
        relevance, opinion = self.outputs(states).chunk(2, dim=1)
        return attend(self._log_weights(relevance) - math.log(TYPICAL_WORDS), opinion, bags.indptr)

    def losses(self, bags: Bags, targets: Tensor, is_label: Tensor) -> Tensor:
        _, pooled = attend(*self.score(bags), bags.offsets)
        gain = self._tensor(self.head.gain(np.diff(bags.offsets))[:, None]).float()
        log_odds = self._tensor(self.head.bias).float() + gain * pooled
        log_loss = functional.binary_cross_entropy_with_logits(log_odds, targets, reduction="none")
        return torch.where(is_label, log_loss, 2 * (log_odds.sigmoid() - targets) ** 2)


class Hsan(Network):
    """A CNN encodes and classifies each sentence; a GRU in each direction gives its attention."""

    def __init__(self, settings: ModelSettings, words: int, head: Head) -> None:
        super().__init__(settings, words, head)
        size, aspects = settings.hidden_size, len(head.bias)
        self.filters = nn.Linear((2 * FILTER_REACH + 1) * settings.embedding_size, size)
        self.classifier = nn.Linear(size, aspects * LEVELS)
        self.forwards, self.backwards = nn.GRU(size, CONTEXT_SIZE), nn.GRU(size, CONTEXT_SIZE)
        self.relevance = nn.Sequential(
            nn.Linear(2 * CONTEXT_SIZE, CONTEXT_SIZE), nn.Tanh(), nn.Linear(CONTEXT_SIZE, aspects)
        )
        # Start from binomial classes, whose mean is the baseline.
        prior = torch.distributions.Binomial(LEVELS - 1, logits=torch.tensor(head.bias)[:, None])
        self.classifier.bias.data = prior.log_prob(torch.arange(LEVELS)).clamp(-8).ravel().float()

    def _classify(self, bags: Bags) -> tuple[Tensor, Tensor]:
        """Return each sentence's attention and class probabilities, for each aspect."""
        words = windows(self.embedding(self._tensor(bags.indices)), bags.indptr, FILTER_REACH)
        sentences = maxima(self.filters(words), bags.indptr).relu()
        sentences = functional.dropout(sentences, SENTENCE_DROPOUT, self.training)
        classes = self.classifier(sentences).unflatten(1, (-1, LEVELS)).softmax(dim=2)
        if self.attention == "mean":
            return torch.zeros_like(classes[..., 0]), classes
        context = (
            recur(self.forwards, sentences, bags.offsets),
            recur_backwards(self.backwards, sentences, bags.offsets),
        )
        return self._log_weights(self.relevance(torch.cat(context, dim=1))), classes

    def score(self, bags: Bags) -> tuple[Tensor, Tensor]:
        attention, classes = self._classify(bags)
        rating = classes @ torch.linspace(0, 1, LEVELS, device=classes.device)
        return attention, rating.logit(eps=1e-6) - self._tensor(self.head.bias).float()

    def losses(self, bags: Bags, targets: Tensor, is_label: Tensor) -> Tensor:
        """Return the cross-entropies. A rating between two classes belongs to both."""
        attention, classes = self._classify(bags)
        _, of_review = attend(attention[..., None], classes, bags.offsets)
        distance = targets[..., None] * (LEVELS - 1) - torch.arange(LEVELS, device=targets.device)
        return -((1 - distance.abs()).relu() * torch.log(of_review + 1e-6)).sum(dim=2)


def new_network(settings: ModelSettings, words: int, mean: np.ndarray, bias: np.ndarray) -> Network:
    if settings.kind == "hsan":
        return Hsan(settings, words, AveragingHead(mean, bias))
    return WordMir(settings, words, Head(mean, bias, settings.length_exponent))
