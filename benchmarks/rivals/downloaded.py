"""Sentiment models as they are downloaded. Each gives P(positive) − P(negative) for sentences."""

import numpy as np
import torch
from transformers import AutoModelForSeq2SeqLM, AutoModelForSequenceClassification, AutoTokenizer

from wmil.models.devices import fast_dtype
from wmil.models.transformer.labeller import ANSWERS, QUESTION

BATCH = 16


def _in_batches(name, loader, texts, probabilities):
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = loader.from_pretrained(name, dtype=fast_dtype()).eval()
    order, found = np.argsort([len(text) for text in texts]), np.empty(len(texts))
    for rows in np.array_split(order, -(-len(order) // BATCH)):
        batch = tokenizer(
            [texts[at] for at in rows], padding=True, truncation=True, return_tensors="pt"
        )
        with torch.inference_mode():
            classes = probabilities(model, tokenizer, batch).float().numpy()
        found[rows] = classes[:, -1] - classes[:, 0]
    return found


def distilbert(sentences):
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

    def probabilities(model, _, batch):
        return model(**batch).logits.softmax(dim=1)

    return _in_batches(name, AutoModelForSequenceClassification, sentences, probabilities)


def flan_t5(sentences):
    def probabilities(model, tokenizer, batch):
        answers = [ids[0] for ids in tokenizer(list(ANSWERS)).input_ids]
        start = torch.zeros_like(batch["input_ids"][:, :1])
        return model(**batch, decoder_input_ids=start).logits[:, 0, answers].softmax(dim=1)

    questions = [QUESTION.format(sentence) for sentence in sentences]
    return _in_batches("google/flan-t5-base", AutoModelForSeq2SeqLM, questions, probabilities)
