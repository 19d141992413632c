"""Pretrained models in miniature: real architectures with random weights, made on the spot."""

import json

import pytest

pytest.importorskip("torch")

import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers
from transformers import (
    BertConfig,
    BertModel,
    GPT2Config,
    GPT2LMHeadModel,
    PreTrainedTokenizerFast,
    T5Config,
    T5ForConditionalGeneration,
)

from tests.helpers import reviews


def _save(folder, new_model):
    tokenizer = Tokenizer(models.WordLevel(unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = (
        normalizers.Lowercase(),
        pre_tokenizers.Whitespace(),
    )
    texts = [review["text"] for review in reviews(300)] + ["negative neutral positive"]
    tokenizer.train_from_iterator(
        texts, trainers.WordLevelTrainer(special_tokens=["[PAD]", "[UNK]"])
    )
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    torch.manual_seed(0)
    new_model(tokenizer.get_vocab_size()).save_pretrained(folder)
    return folder


def tiny_encoder(folder, pooling="mean_tokens"):
    shape = {"hidden_size": 48, "num_hidden_layers": 1, "num_attention_heads": 2}
    _save(
        folder, lambda words: BertModel(BertConfig(vocab_size=words, intermediate_size=64, **shape))
    )
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps({f"pooling_mode_{pooling}": True}))
    return folder


def tiny_labeller(folder, is_decoder=False):
    def new_model(words):
        if is_decoder:
            return GPT2LMHeadModel(GPT2Config(vocab_size=words, n_embd=16, n_layer=1, n_head=2))
        shape = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
        return T5ForConditionalGeneration(
            T5Config(vocab_size=words, decoder_start_token_id=0, **shape)
        )

    return _save(folder, new_model)
