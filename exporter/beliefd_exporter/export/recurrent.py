"""PyTorch's recurrent layers as ONNX nodes."""

from beliefd_exporter.export.graph import Graph


def _gates(graph: Graph, module: str, side: str, layer: int, value: str) -> str:
    weight, bias = (graph.parameter(f"{module}.{part}_{side}_l{layer}") for part in ("weight", "bias"))
    return graph.add(graph.similarities(value, weight), bias)


def gru_step(graph: Graph, module: str, layer: int, value: str, h: str) -> str:
    given = graph.split(_gates(graph, module, "ih", layer, value), 3)
    held = graph.split(_gates(graph, module, "hh", layer, h), 3)
    reset, update = (graph.op("Sigmoid", graph.add(given[gate], held[gate])) for gate in (0, 1))
    new = graph.op("Tanh", graph.add(given[2], graph.op("Mul", reset, held[2])))
    return graph.add(new, graph.op("Mul", update, graph.op("Sub", h, new)))


def lstm_step(graph: Graph, module: str, layer: int, value: str, h: str, c: str) -> tuple[str, str]:
    gates = graph.split(graph.add(_gates(graph, module, "ih", layer, value), _gates(graph, module, "hh", layer, h)), 4)
    admit, forget, new, show = map(graph.op, ("Sigmoid", "Sigmoid", "Tanh", "Sigmoid"), gates)
    c = graph.add(graph.op("Mul", forget, c), graph.op("Mul", admit, new))
    return graph.op("Mul", show, graph.op("Tanh", c)), c


def bidirectional_gru(graph: Graph, module: str, sequence: str, width: int) -> tuple[str, str]:
    """From one sequence [T, E], to every state [T, 2 * width] and each direction's last [1, 2 * width]."""

    def both_ways(name: str) -> str:
        ways = []
        for suffix in ("", "_reverse"):
            reset, update, new = graph.split(graph.parameter(f"{module}.{name}_l0{suffix}"), 3, axis=0)
            ways.append(graph.unsqueeze(graph.op("Concat", update, reset, new, axis=0), 0))  # ONNX's order
        return graph.op("Concat", *ways, axis=0)

    biases = graph.op("Concat", both_ways("bias_ih"), both_ways("bias_hh"), axis=1)
    inputs = graph.unsqueeze(sequence, 1), both_ways("weight_ih"), both_ways("weight_hh"), biases
    attributes = {"direction": "bidirectional", "hidden_size": width, "linear_before_reset": 1}
    states, last = graph.node("GRU", inputs, 2, attributes)
    return graph.reshape(states, -1, 2 * width), graph.reshape(last, 1, 2 * width)
