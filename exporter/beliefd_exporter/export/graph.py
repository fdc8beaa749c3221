"""Writes an ONNX graph node by node.

Tracing PyTorch gives no say over packing or over where activations are rounded, and both decide the speed.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from beliefd_exporter.export.weights import INPUT_FACTORS, INPUT_STEP, INPUT_ZERO, SCALE

_OPSET, _IR_VERSION = 17, 10  # CUDA kernels trail new opsets by years, and a node without one runs on the CPU
_CONTRIB = "com.microsoft"
_CONTRIB_OPS = ("BiasGelu", "FusedMatMul", "Gelu", "MatMulIntegerToFloat")


class Graph:
    """Values are passed around by name. With `half`, floats are fp16 between the fp32 inputs and outputs.

    With `integer_matmuls`, 8-bit weights are multiplied as they are; otherwise they become floats at load.
    """

    def __init__(self, weights: Mapping[str, TensorProto], *, half: bool, integer_matmuls: bool) -> None:
        self._weights, self._integer_matmuls = weights, integer_matmuls
        self._float = TensorProto.FLOAT16 if half else TensorProto.FLOAT
        self._nodes: list[onnx.NodeProto] = []
        self._initialisers: dict[str, TensorProto] = {}
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, data_type: int, shape: Sequence[str | int]) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, data_type, shape))
        return self.to_float(name) if data_type == TensorProto.FLOAT != self._float else name

    def output(self, name: str, value: str, shape: Sequence[str | int]) -> None:
        self._nodes.append(helper.make_node("Cast", [value], [name], to=TensorProto.FLOAT))
        self._outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        return self.node(kind, inputs, 1, attributes)[0]

    def split(self, value: str, count: int, axis: int = -1) -> list[str]:
        return self.node("Split", [value], count, {"axis": axis})

    def node(self, kind: str, inputs: Sequence[str], count: int, attributes: Mapping[str, Any]) -> list[str]:
        name = f"{kind}_{len(self._nodes)}"
        outputs = [f"{name}:{number}" for number in range(count)]
        domain = _CONTRIB if kind in _CONTRIB_OPS else None
        self._nodes.append(helper.make_node(kind, inputs, outputs, name, domain=domain, **attributes))
        return outputs

    def constant(self, value: Any, data_type: int | None = None) -> str:
        array = np.asarray(value)
        data_type = data_type or (self._float if array.dtype.kind == "f" else TensorProto.INT64)
        name = f"constant_{len(self._initialisers)}"
        self._initialisers[name] = numpy_helper.from_array(
            array.astype(helper.tensor_dtype_to_np_dtype(data_type)), name
        )
        return name

    def widen(self, value: str) -> str:
        """Carry on in fp32 from here."""
        self._float, self._integer_matmuls = TensorProto.FLOAT, False
        return self.to_float(value)

    def _stored(self, name: str) -> str:
        self._initialisers[name] = self._weights[name]
        return name

    def to_float(self, value: str) -> str:
        return self.op("Cast", value, to=self._float)

    def parameter(self, name: str) -> str:
        if name + SCALE in self._weights:
            whole = self.op("Cast", self._stored(name), to=TensorProto.FLOAT)
            if name + INPUT_FACTORS in self._weights:
                whole = self.op("Mul", whole, self.unsqueeze(self._stored(name + INPUT_FACTORS), 1))
            return self.to_float(self.op("Mul", whole, self._stored(name + SCALE)))
        return self._stored(name) if self._weights[name].data_type == self._float else self.to_float(self._stored(name))

    def reshape(self, value: str, *shape: int) -> str:
        return self.op("Reshape", value, self.constant(shape))

    def unsqueeze(self, value: str, *axes: int) -> str:
        return self.op("Unsqueeze", value, self.constant(axes))

    def slice(self, value: str, axis: int, start: int, end: int) -> str:
        return self.op("Slice", value, self.constant([start]), self.constant([end]), self.constant([axis]))

    def add(self, first: str, *others: str) -> str:
        for other in others:
            first = self.op("Add", first, other)
        return first

    def embedding(self, module: str, indices: str) -> str:
        name = f"{module}.weight"
        rows = self.to_float(self.op("Gather", self._stored(name), indices))
        if name + SCALE not in self._weights:
            return rows
        return self.op("Mul", rows, self.op("Gather", self.parameter(name + SCALE), indices))

    def _product(self, value: str, name: str, rectified: bool) -> str:
        if not (self._integer_matmuls and name + SCALE in self._weights):
            return self.op("MatMul", value, self.parameter(name))
        # Each row has its own scale, so that no turn's answer depends on the rest of its batch.
        largest = self.op("ReduceMax", value if rectified else self.op("Abs", value), axes=[-1])
        # GELU dips to -0.17, which the floor and the zero point of a rectified row leave room for.
        floor, step, zero = (2.0, 1 / 232, 22) if rectified else (1e-6, 1 / 127, 128)
        largest = self.op("Max", largest, self.constant(floor))
        step_size, zero_point = self.constant(step), self.constant(zero, TensorProto.UINT8)
        rounded = self.op(
            "QuantizeLinear", self.op("Mul", value, self.op("Reciprocal", largest)), step_size, zero_point
        )
        weight, scale = self._stored(name), self._stored(name + SCALE)
        return self.op("Mul", self.op("MatMulIntegerToFloat", rounded, weight, step_size, scale, zero_point), largest)

    def _fixed_scale_linear(self, module: str, value: str) -> str:
        name = f"{module}.weight"
        if name + INPUT_FACTORS in self._weights:
            value = self.op("Mul", value, self._stored(name + INPUT_FACTORS))
        weight, scale, step, zero = (self._stored(name + part) for part in ("", SCALE, INPUT_STEP, INPUT_ZERO))
        rounded, bias = self.op("QuantizeLinear", value, step, zero), self.parameter(f"{module}.bias")
        return self.op("MatMulIntegerToFloat", rounded, weight, step, scale, zero, "", bias)

    def linear(self, module: str, value: str, *, gelu: bool = False, rectified: bool = False) -> str:
        """`gelu` follows the layer; `rectified` says that GELU or ReLU came just before it."""
        if self._integer_matmuls and f"{module}.weight{INPUT_STEP}" in self._weights:
            output = self._fixed_scale_linear(module, value)
            return self.op("Gelu", output) if gelu else output
        product = self._product(value, f"{module}.weight", rectified)
        if f"{module}.bias" not in self._weights:
            return product
        return self.op("BiasGelu" if gelu else "Add", product, self.parameter(f"{module}.bias"))

    def layer_norm(self, module: str, value: str, epsilon: float = 1e-5) -> str:
        scale, shift = self.parameter(f"{module}.weight"), self.parameter(f"{module}.bias")
        return self.op("LayerNormalization", value, scale, shift, epsilon=epsilon)

    def similarities(self, query: str, key: str, width: int = 1) -> str:
        return self.op("FusedMatMul", query, key, transB=1, alpha=1 / math.sqrt(width))

    def attention(self, query: str, key: str, value: str, head_width: int, bias: str | None = None) -> str:
        """All [B, heads, length, head_width]. On the CPU this is three times as fast as the fused operator."""
        scores = self.similarities(query, key, head_width)
        return self.op("MatMul", self.op("Softmax", self.add(scores, bias) if bias else scores), value)

    def model(self) -> onnx.ModelProto:
        graph = helper.make_graph(
            self._nodes, "tracker", self._inputs, self._outputs, list(self._initialisers.values())
        )
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="beliefd")
