"""`wmil assist` against llama.cpp's server. This tests the protocol, and not the answers."""

import csv
import json
import shutil
from pathlib import Path

import pytest
import requests

from tests.helpers import Project
from tests.serving import ROOT, free_port, serving, wait_until
from wmil_jobs.config import load_config
from wmil_pipeline.assistant import client, drafting

pytestmark = pytest.mark.slow
MODEL, KEY = "HuggingFaceTB/SmolLM2-360M-Instruct", "a-key-for-this-test"


def write_gguf(file):
    """Convert the model, which has Llama's architecture, to llama.cpp's format."""
    import gguf
    from huggingface_hub import snapshot_download
    from safetensors.torch import load_file

    folder = Path(snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "*.safetensors"]))
    shape, writer = json.loads((folder / "config.json").read_text()), gguf.GGUFWriter(file, "llama")
    writer.add_context_length(shape["max_position_embeddings"])
    writer.add_embedding_length(shape["hidden_size"])
    writer.add_feed_forward_length(shape["intermediate_size"])
    writer.add_block_count(shape["num_hidden_layers"])
    writer.add_head_count(shape["num_attention_heads"])
    writer.add_head_count_kv(shape["num_key_value_heads"])
    writer.add_rope_freq_base(shape["rope_theta"])
    writer.add_layer_norm_rms_eps(shape["rms_norm_eps"])
    vocabulary = json.loads((folder / "vocab.json").read_text())
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([3 if token.startswith("<|") else 1 for token in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape["num_hidden_layers"])
    heads = {"q_proj": shape["num_attention_heads"], "k_proj": shape["num_key_value_heads"]}
    for name, tensor in load_file(folder / "model.safetensors").items():
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the rotated halves
            tensor = (
                tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
            )
        tensor = tensor.half() if tensor.dim() > 1 else tensor.float()
        writer.add_tensor(names.get_name(name, [".weight"]), tensor.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def test_it_drafts_and_labels_into_files_that_a_run_accepts(finished, tmp_path, cli, monkeypatch):
    write_gguf(model := tmp_path / "model.gguf")
    project, port = Project(shutil.copytree(finished.folder, tmp_path / "own")), free_port()
    listed = json.loads(cli("topics", project.config, "--json").out)
    project.configure(**{f"topics.{row['topic']}": {"hide": True} for row in listed[3:]})
    monkeypatch.setattr(drafting, "GAPS", 1)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    server = [ROOT / ".servers/llama/bin/llama-server", "--model", model, "--api-key", KEY]
    server += ["--host", "127.0.0.1", "--port", port, "--ctx-size", 4096]
    command = "assist", project.config, f"--url=http://127.0.0.1:{port}/v1", "--model=smol", "--yes"
    with serving(server, port, tmp_path / "server"):
        wait_until(lambda: requests.get(f"http://127.0.0.1:{port}/health", timeout=5).ok)
        assert "401" in cli(*command, "--label=4", status=1).err
        monkeypatch.setenv(client.KEY_VARIABLE, KEY)
        cli(*command, "--label=4")
        cli("run", project.config)
        cli(*command, "--draft")

    with (project.folder / "topic_labels.csv").open(encoding="utf-8-sig") as file:
        assert (
            sum(row["labelled_by"] == "model-labelled: smol" for row in csv.DictReader(file)) >= 3
        )
    assert load_config(project.config).topics.keys() & {row["topic"] for row in listed[:3]}
    cli("run", project.config)
