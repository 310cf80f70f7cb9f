"""Writing an ONNX graph node by node."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Nodes:
    """`prefix` keeps their names apart from others in the same graph."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input is a value's name, or a constant: a list of whole numbers, or floats."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        name = f"{self._prefix}value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def _constant(self, value: Any) -> str:
        array = np.asarray(value, np.int64 if isinstance(value, list) else np.float32)
        name = f"{self._prefix}constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name
