import json
from types import SimpleNamespace

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from tests.helpers import as_text
from wmil.errors import SettingsError
from wmil.features.encoder import SentenceEncoder
from wmil.features.pieces import PieceTokeniser
from wmil.features.usage import Usage


def declared(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return Usage.declared(folder)


def test_pooling_prefix_and_length_are_read_from_the_files(tmp_path):
    files = {
        "modules.json": [{"type": "sentence_transformers.models.Pooling", "path": "pool"}],
        "pool/config.json": {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False},
        "config_sentence_transformers.json": {"prompts": {"query": "q: ", "passage": "p: "}},
        "sentence_bert_config.json": {"max_seq_length": 64},
        "tokenizer_config.json": {"model_max_length": 1e30},
    }
    usage = declared(tmp_path, files)
    assert (usage.pooling, usage.prefix, usage.max_tokens) == ("cls", "p: ", 64)


def test_a_prompt_for_queries_is_not_used_and_a_missing_pooling_is_noted(tmp_path):
    files = {"config_sentence_transformers.json": {"prompts": {"query": "Find passages on: "}}}
    usage = declared(tmp_path, files)
    assert (usage.prefix, usage.is_pooling_assumed) == ("", True)


def test_a_pooling_that_is_not_known_is_refused(tmp_path):
    with pytest.raises(SettingsError, match="weightedmean"):
        declared(tmp_path, {"1_Pooling/config.json": {"pooling_mode_weightedmean_tokens": True}})


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (Usage(), [0, 2, 1]),
        (Usage(pooling="cls", prefix="query "), [1, 0, 0]),
        (Usage(pooling="max"), [0, 1, 1]),
        (Usage(pooling="last", max_tokens=2), [0, 0, 1]),
    ],
)
def test_a_stored_encoder_honours_its_usage(usage, expected):
    tokenizer = Tokenizer(models.WordLevel({"query": 0, "good": 1, "bed": 2}, "query"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    stored = SentenceEncoder(PieceTokeniser(tokenizer.to_str().encode(), usage), b"").to_arrays()
    encoder = SentenceEncoder.from_arrays(stored)
    vars(encoder)["_session"] = SimpleNamespace(  # a network whose states are one-hot pieces
        get_inputs=lambda: [SimpleNamespace(name="input_ids")],
        run=lambda _, inputs: [np.eye(3)[inputs["input_ids"]]],
    )
    vector = encoder.embed(as_text([["good bed good", "bed"]]))[0]
    assert vector == pytest.approx(expected / np.linalg.norm(expected))


def test_an_encoder_of_format_1_keeps_the_mean_of_128_pieces():
    arrays = {name: np.zeros(0, np.uint8) for name in ("tokenizer", "network")}
    usage = SentenceEncoder.from_arrays(arrays).tokeniser.usage
    assert (usage.pooling, usage.prefix, usage.max_tokens) == ("mean", "", 128)
