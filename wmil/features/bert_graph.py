"""Turn the weights of a BERT into an ONNX network that computes in int8, without PyTorch.

The usual int8 exports scale a whole batch by its largest value, so that a passage's vector depends
on its neighbours. Here each token has a scale of its own, which costs about a tenth of the speed.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

# Weights have seven bits, since AVX2 adds two products in 16 bits, and eight would overflow.
WEIGHT_LIMIT, INPUT_LIMIT = 63, 127
_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators


def is_supported(config: Mapping[str, Any]) -> bool:
    """Tell from a model's `config.json` whether `int8_network` can build it."""
    kind = config.get("model_type"), config.get("hidden_act")
    return kind == ("bert", "gelu") and config.get("position_embedding_type") in {None, "absolute"}


def _quantised(matrix: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Return whole numbers up to `limit`, and the scale of each row."""
    scales = np.maximum(matrix.max(axis=1), -matrix.min(axis=1)).clip(1e-9) / limit
    matrix /= scales[:, None]
    return np.round(matrix, out=matrix).astype(np.int8), scales


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def _name(self, value: str | np.ndarray | np.generic) -> str:
        if isinstance(value, str):
            return value
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def add(self, operator: str, *inputs: str | np.ndarray | np.generic, **attributes: Any) -> str:
        """Add a node, and return the name of its output. An input is a name or a constant."""
        output = f"n{len(self.nodes)}"
        names = list(map(self._name, inputs))
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def linear(self, inputs: str, *layers: tuple[np.ndarray, np.ndarray]) -> list[str]:
        """Apply each of some layers, given as weight and bias, to the same inputs."""
        step, zero, outputs = np.float32(1 / INPUT_LIMIT), np.uint8(128), []
        largest = self.add("ReduceMax", self.add("Abs", inputs), axes=[-1])
        rounded = self.add("QuantizeLinear", self.add("Div", inputs, largest), step, zero)
        for weight, bias in layers:
            whole, scales = _quantised(weight, WEIGHT_LIMIT)
            product = self.add(
                "MatMulIntegerToFloat", rounded, whole.T, step, scales, zero, domain=_RUNTIME
            )
            outputs.append(self.add("Add", self.add("Mul", product, largest), bias))
        return outputs


def int8_network(weight: Callable[[str], np.ndarray], config: Mapping[str, Any]) -> bytes:
    """Build the network from unpadded `input_ids` to the last layer's states.

    Parameters
    ----------
    weight
        Returns a new float32 array for a name such as `embeddings.LayerNorm.bias`.
    config
        The model's `config.json`.
    """
    graph = _Graph()

    def layer(name: str) -> tuple[np.ndarray, np.ndarray]:
        return weight(f"{name}.weight"), weight(f"{name}.bias")

    def normalised_sum(name: str, first: str, second: str) -> str:
        total, epsilon = graph.add("Add", first, second), config["layer_norm_eps"]
        return graph.add("LayerNormalization", total, *layer(f"{name}.LayerNorm"), epsilon=epsilon)

    table, scales = _quantised(weight("embeddings.word_embeddings.weight"), INPUT_LIMIT)
    pieces = graph.add("Cast", graph.add("Gather", table, "input_ids"), to=onnx.TensorProto.FLOAT)
    pieces = graph.add("Mul", pieces, graph.add("Gather", scales[:, None], "input_ids"))
    places = weight("embeddings.position_embeddings.weight")
    places += weight("embeddings.token_type_embeddings.weight")[0]
    length = graph.add("Shape", "input_ids", start=1)
    states = normalised_sum("embeddings", pieces, graph.add("Slice", places, np.array([0]), length))
    for name in (f"encoder.layer.{at}" for at in range(config["num_hidden_layers"])):
        roles = (layer(f"{name}.attention.self.{role}") for role in ("query", "key", "value"))
        heads = {"num_heads": config["num_attention_heads"], "domain": _RUNTIME}
        attended = graph.add("MultiHeadAttention", *graph.linear(states, *roles), **heads)
        [attended] = graph.linear(attended, layer(f"{name}.attention.output.dense"))
        states = normalised_sum(f"{name}.attention.output", attended, states)
        [hidden] = graph.linear(states, layer(f"{name}.intermediate.dense"))
        hidden = graph.add("Gelu", hidden, domain=_RUNTIME)
        [output] = graph.linear(hidden, layer(f"{name}.output.dense"))
        states = normalised_sum(f"{name}.output", output, states)

    given = helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, ["batch", "pieces"])
    returned = helper.make_tensor_value_info(states, onnx.TensorProto.FLOAT, None)
    whole = helper.make_graph(graph.nodes, "encoder", [given], [returned], graph.constants)
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
    return helper.make_model(whole, opset_imports=versions, ir_version=8).SerializeToString()
