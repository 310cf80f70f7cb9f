"""Rewrites an ONNX graph's 3 × 3 convolutions as Winograd's F(4 × 4, 3 × 3) (Lavin and Gray, 2016).

That takes a quarter of the multiplications, and gives the same answers but for rounding. It reads four times
the weights, which only a batch repays, so the new graph keeps the old one for a few faces.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from pipelines.faces.nodes import Nodes
from pipelines.faces.runtime import onnx_runtime

_LEAST_IMAGES = 8
_SIDES = range(4, 17)
"""Of the maps that gain. Larger ones cost more to transform than is saved."""
_LEAST_CHANNELS = 64
_MOST_WEIGHTS = 12_000_000
"""Of all the kernels together, as a ResNet-50 has. It bounds the new graph's size."""
_PLAIN = {"kernel_shape": [3, 3], "strides": [1, 1], "pads": [1] * 4, "dilations": [1, 1], "group": 1}

_TILE, _PATCH = 4, 6
_POINTS = np.array([0, 1, -1, 2, -2], float)


def _evaluation(terms: int) -> NDArray[np.float64]:
    """From a polynomial's coefficients to its values at the points, and at infinity."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


_OF_PATCH, _OF_KERNEL, _TO_TILE = np.linalg.inv(_evaluation(_PATCH)).T, _evaluation(3), _evaluation(_TILE).T


def with_winograd(data: bytes) -> bytes:
    """For a graph of one output, whose inputs have a row for each item."""
    model = onnx.load_from_string(data)
    graph = model.graph
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    plain = [node for node in graph.node if _is_plain(node) and set(node.input[1:]) <= weights.keys()]
    shapes = _shapes_for_one_item(model, [node.output[0] for node in plain])
    shapes = {name: shape for name, shape in shapes.items() if shape[2] == shape[3] in _SIDES}
    chosen = {
        node.output[0]: weights[node.input[1]]
        for node in plain
        if node.output[0] in shapes and min(weights[node.input[1]].shape[:2]) >= _LEAST_CHANNELS
    }
    if not 0 < sum(kernels.size for kernels in chosen.values()) <= _MOST_WEIGHTS:
        return data

    fast, top = Nodes("fast"), Nodes("top")
    for node in graph.node:
        if node.output[0] in chosen:
            _convolve(fast, node, shapes[node.output[0]][2], *(weights[name] for name in node.input[1:]))
        else:
            fast.nodes.append(node)
    least = math.ceil(_LEAST_IMAGES / min(shapes[name][0] for name in chosen))
    many = top.add("GreaterOrEqual", top.add("Shape", graph.input[0].name, end=1), [least])
    branches = {
        "then_branch": _branch(graph, fast.nodes, fast.constants),
        "else_branch": _branch(graph, graph.node, []),
    }
    top.nodes.append(helper.make_node("If", [many], ["chosen"], **branches))
    output = helper.make_value_info("chosen", graph.output[0].type)
    graph.CopyFrom(helper.make_graph(top.nodes, graph.name, graph.input, [output], top.constants))
    rewritten: bytes = model.SerializeToString()
    return rewritten


def _convolve(graph: Nodes, node: onnx.NodeProto, side: int, kernels: Any, bias: Any = 0.0) -> None:
    """On maps laid out as (row, column, image, channel), each step is one product and no value is moved."""
    filters, channels = kernels.shape[:2]
    tiles = math.ceil(side / _TILE)
    spread = _PATCH * tiles
    # Along one axis: from a padded map to all its transformed patches, and from products to all its tiles.
    patches, products = np.zeros((_PATCH, tiles, _TILE * tiles + 2)), np.zeros((_TILE * tiles, _PATCH, tiles))
    for tile in range(tiles):
        patches[:, tile, _TILE * tile : _TILE * tile + _PATCH] = _OF_PATCH
        products[_TILE * tile : _TILE * (tile + 1), :, tile] = _TO_TILE
    forth, back = patches[..., 1 : side + 1].reshape(spread, side), products[:side].reshape(side, spread)
    transformed = (_OF_KERNEL @ kernels @ _OF_KERNEL.T).transpose(2, 3, 1, 0)[:, None]

    def shaped(value: str, *shape: int) -> str:
        return graph.add("Reshape", value, list(shape))

    maps = graph.add("Transpose", node.input[0], perm=[2, 3, 0, 1])
    maps = graph.add("MatMul", forth, shaped(maps, side, -1))
    maps = graph.add("MatMul", forth, shaped(maps, spread, side, -1))
    maps = graph.add("MatMul", shaped(maps, _PATCH, tiles, _PATCH, -1, channels), transformed)
    maps = graph.add("MatMul", back, shaped(maps, spread, spread, -1))
    maps = graph.add("MatMul", back, shaped(maps, spread, -1))
    maps = graph.add("Add", shaped(maps, side, side, -1, filters), bias)
    graph.nodes.append(helper.make_node("Transpose", [maps], node.output, perm=[2, 3, 0, 1]))


def _is_plain(node: onnx.NodeProto) -> bool:
    return (
        node.op_type == "Conv"
        and {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute} == _PLAIN
    )


def _shapes_for_one_item(model: onnx.ModelProto, names: list[str]) -> dict[str, tuple[int, ...]]:
    """By running it, since shape inference loses its way in the warp at the start."""
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    types = {value.name: value.type.tensor_type for value in model.graph.input}
    item = {
        name: np.zeros(
            [1, *(one.dim_value for one in kind.shape.dim[1:])],
            helper.tensor_dtype_to_np_dtype(kind.elem_type),
        )
        for name, kind in types.items()
    }
    session = onnx_runtime().InferenceSession(probe.SerializeToString(), providers=["CPUExecutionProvider"])
    return {name: value.shape for name, value in zip(names, session.run(None, item)[1:], strict=True)}


def _branch(
    graph: onnx.GraphProto, nodes: Sequence[onnx.NodeProto], constants: list[onnx.TensorProto]
) -> onnx.GraphProto:
    used = {name for node in nodes for name in node.input}
    kept = [tensor for tensor in graph.initializer if tensor.name in used]
    return helper.make_graph(nodes, "branch", [], graph.output, [*kept, *constants])
