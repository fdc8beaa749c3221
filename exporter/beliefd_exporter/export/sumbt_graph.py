"""`Sumbt.predict` as ONNX nodes. Its module's docstring names the dimensions."""

from onnx import TensorProto

from beliefd_exporter.export.encoder_graph import PackedTokens, encode
from beliefd_exporter.export.graph import Graph
from beliefd_exporter.export.recurrent import gru_step, lstm_step
from beliefd_exporter.models.sumbt import COSINE_FLOOR, EUCLIDEAN_OFFSET, Sumbt, SumbtConfig
from beliefd_exporter.models.tensors import BLOCKED


def _observe(graph: Graph, config: SumbtConfig) -> str:
    """[B, S, H]"""
    tokens, heads = PackedTokens(graph), config.heads
    head_width = config.encoder.hidden_size // heads
    encoded = encode(graph, "encoder", config.encoder, tokens)
    (rows,) = tokens.head_rows(1, heads, wanted=range(1))
    key, value = (
        graph.op("Gather", graph.reshape(graph.linear(part, encoded), -1, head_width), rows)
        for part in ("key", "value")
    )
    query = graph.reshape(graph.linear("query", graph.parameter("slot_vectors")), 1, -1, heads, head_width)
    read = graph.attention(graph.op("Transpose", query, perm=(0, 2, 1, 3)), key, value, head_width, tokens.padding)
    return graph.linear("attention_out", graph.reshape(graph.op("Transpose", read, perm=(0, 2, 1, 3)), 0, 0, -1))


def _distances(graph: Graph, config: SumbtConfig, point: str, vectors: str) -> str:
    """[B, 1, H] and [values, H] to scores [B, 1, values]."""
    if config.distance == "euclidean":
        point = graph.op("Sub", point, graph.constant(EUCLIDEAN_OFFSET))
    own = graph.op("ReduceSumSquare", point, axes=[-1])
    theirs = graph.op("ReduceSumSquare", vectors, axes=[-1], keepdims=0)
    products = graph.similarities(point, vectors)
    if config.distance == "cosine":
        lengths = graph.op("Sqrt", graph.op("Mul", own, theirs))
        return graph.op("Div", products, graph.op("Max", lengths, graph.constant(COSINE_FLOOR)))
    squared = graph.add(own, theirs, graph.op("Mul", products, graph.constant(-2.0)))
    return graph.op("Neg", graph.op("Sqrt", graph.op("Relu", squared)))


def build_sumbt(graph: Graph, model: Sumbt) -> None:
    config, slots = model.config, len(model.config.values)
    # Rounding would build up from turn to turn, and distances are small differences of large numbers.
    observed = graph.widen(_observe(graph, config))
    hidden = graph.input("hidden", TensorProto.FLOAT, ["turns", slots, config.hidden_width])
    first = graph.unsqueeze(graph.input("first", TensorProto.BOOL, ["turns"]), 1, 2)
    carried = graph.split(hidden, config.hidden_width // config.width)  # zeros on a first turn
    if config.learned_start:
        start = graph.op("Relu", graph.linear("start", observed))
        carried[: config.depth] = [graph.op("Where", first, start, h) for h in carried[: config.depth]]
    value = observed
    for layer in range(config.depth):
        if config.cell == "gru":
            value = gru_step(graph, "recurrent", layer, value, carried[layer])
        else:
            cell = config.depth + layer
            value, carried[cell] = lstm_step(graph, "recurrent", layer, value, carried[layer], carried[cell])
        carried[layer] = value

    points = graph.split(graph.layer_norm("output_norm", graph.linear("output", value)), slots, axis=1)
    most = max(map(len, config.values.values()))
    scores = []
    for number, (point, values) in enumerate(zip(points, config.values.values(), strict=True)):
        own = _distances(graph, config, point, graph.parameter(f"value_vectors.{number}"))
        padding = graph.constant([0, 0, 0, 0, 0, most - len(values)])
        scores.append(graph.op("Pad", own, padding, graph.constant(BLOCKED)))
    graph.output("probabilities", graph.op("Softmax", graph.op("Concat", *scores, axis=1)), ["turns", slots, most])
    graph.output("next_hidden", graph.op("Concat", *carried, axis=2), ["turns", slots, config.hidden_width])
