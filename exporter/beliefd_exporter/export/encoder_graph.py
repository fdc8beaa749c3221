"""`models.encoder` as ONNX nodes."""

import numpy as np
from onnx import TensorProto

from beliefd_exporter.export.graph import Graph
from beliefd_exporter.models.encoder import EncoderConfig
from beliefd_exporter.models.tensors import BLOCKED


class PackedTokens:
    """Declares `pack`'s arrays as the graph's inputs."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.ids, self.positions, self.segments, self.turns = (
            graph.input(name, TensorProto.INT64, ["tokens"])
            for name in ("token_ids", "positions", "segments", "turn_of_token")
        )
        self.rows = graph.input("rows", TensorProto.INT64, ["turns", "length"])
        real = graph.input("real", TensorProto.BOOL, ["turns", "length"])
        self.padding = graph.unsqueeze(graph.op("Where", real, graph.constant(0.0), graph.constant(BLOCKED)), 1, 2)

    def head_rows(self, parts: int, heads: int, wanted: range) -> list[str]:
        """For each wanted part of a [T, parts * heads * width] tensor seen as rows of one head's width: where to gather
        [B, heads, L, width] from. One gather thus splits, pads and transposes."""
        graph = self._graph
        starts = graph.unsqueeze(graph.op("Mul", self.rows, graph.constant(parts * heads)), 1)
        return [graph.add(starts, graph.constant(np.arange(heads)[:, None] + part * heads)) for part in wanted]

    def token_rows(self, heads: int) -> str:
        """The way back: where to gather [T, heads, width] from the rows of [B, heads, L, width]."""
        graph = self._graph
        turn_heads = graph.add(
            graph.unsqueeze(graph.op("Mul", self.turns, graph.constant(heads)), 1), graph.constant(np.arange(heads))
        )
        length = graph.op("Shape", self.rows, start=1)
        return graph.add(graph.op("Mul", turn_heads, length), graph.unsqueeze(self.positions, 1))


def encode(
    graph: Graph,
    module: str,
    config: EncoderConfig,
    tokens: PackedTokens,
    marks: str | None = None,
    marked_layer: int = 0,
) -> str:
    """[T, H]"""
    heads, epsilon = config.num_attention_heads, config.layer_norm_eps
    head_width = config.hidden_size // heads
    head_rows, token_rows = tokens.head_rows(3, heads, wanted=range(3)), tokens.token_rows(heads)
    embedded = graph.add(
        graph.embedding(f"{module}.words", tokens.ids),
        graph.embedding(f"{module}.positions", tokens.positions),
        graph.embedding(f"{module}.segments", tokens.segments),
    )
    hidden = graph.layer_norm(f"{module}.norm", embedded, epsilon)
    for number in range(config.num_hidden_layers):
        if marks and number == marked_layer:
            hidden = graph.add(hidden, marks)
        layer = f"{module}.layers.{number}"
        projected = graph.reshape(graph.linear(f"{layer}.query_key_value", hidden), -1, head_width)
        query, key, value = (graph.op("Gather", projected, rows) for rows in head_rows)
        attended = graph.reshape(graph.attention(query, key, value, head_width, tokens.padding), -1, head_width)
        attended = graph.reshape(graph.op("Gather", attended, token_rows), -1, config.hidden_size)
        hidden = graph.add(graph.linear(f"{layer}.attention_out", attended), hidden)
        hidden = graph.layer_norm(f"{layer}.attention_norm", hidden, epsilon)
        expanded = graph.linear(f"{layer}.expand", hidden, gelu=True)
        hidden = graph.add(graph.linear(f"{layer}.contract", expanded, rectified=True), hidden)
        hidden = graph.layer_norm(f"{layer}.output_norm", hidden, epsilon)
    return hidden
