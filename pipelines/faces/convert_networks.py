"""facenet-pytorch's MTCNN and dlib's face descriptor as ONNX graphs, which take (N, H, W, 3) RGB bytes."""

import hashlib
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from facenet_pytorch.models import mtcnn
from numpy.typing import NDArray

from pipelines.faces.cache import packaged_file
from pipelines.faces.nodes import Nodes
from schemas.errors import InputError

_MTCNN = {
    "pnet": (mtcnn.PNet, "a2a71925e0b9996a42f63e47efc1ca19043e69558b5c523b978d611dfae49c8f"),
    "rnet": (mtcnn.RNet, "bbb937de72efc9ef83b186c49f5f558467a1d7e3453a8ece0d71a886633f6a86"),
    "onet": (mtcnn.ONet, "165bfbe42940416ccfb977545cf0e976d5bf321f67083ae2aaaa5c764280118d"),
}
# Each residual block's channels, and whether it halves the map.
_BLOCKS = [(width, down and not index) for width, count, down in
           [(32, 3, False), (64, 4, True), (128, 3, True), (256, 3, True), (256, 1, True)]
           for index in range(count)]  # fmt: skip


class _Graph(Nodes):
    def __init__(self, mean: list[float], scale: float) -> None:
        super().__init__()
        planes = self.add(
            "Cast", self.add("Transpose", "pictures", perm=[0, 3, 1, 2]), to=onnx.TensorProto.FLOAT
        )
        centred = self.add("Sub", planes, np.array(mean, np.float32).reshape(-1, 1, 1))
        self.input = self.add("Mul", centred, np.array(scale, np.float32))

    def save(self, path: Path, output: str) -> None:
        value = onnx.helper.make_tensor_value_info
        inputs = [value("pictures", onnx.TensorProto.UINT8, ["n", "height", "width", 3])]
        outputs = [value(output, onnx.TensorProto.FLOAT, None)]
        graph = onnx.helper.make_graph(self.nodes, path.stem, inputs, outputs, self.constants)
        opsets = [onnx.helper.make_opsetid("", 17)]
        onnx.save(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=9), path)


def save_networks(folder: Path) -> None:
    for name in _MTCNN:
        _save_stage(load_stage(name), folder / f"{name}.onnx")
    _save_descriptor(folder / "descriptor.onnx")


def load_stage(name: str) -> torch.nn.Module:
    kind, checksum = _MTCNN[name]
    data = packaged_file("facenet_pytorch", f"data/{name}.pt").read_bytes()
    if hashlib.sha256(data).hexdigest() != checksum:
        raise InputError(
            f"facenet-pytorch's {name}.pt is not the published file. Install version 2.5.3 again."
        )
    stage: torch.nn.Module = kind(pretrained=False)
    # New versions of torch refuse these old files as weights only. The checksum vouches for them.
    stage.load_state_dict(torch.load(io.BytesIO(data), weights_only=False))
    return stage


def _save_stage(stage: torch.nn.Module, path: Path) -> None:
    """The one output holds the face logit, the four box offsets and, from O-Net, five x and five y."""
    graph = _Graph([127.5], 1 / 128)
    value, flat = graph.input, False
    heads = []
    layer: Any
    for name, layer in stage.named_children():
        weights = [parameter.detach().numpy() for parameter in layer.parameters()]
        if weights and "_" in name:
            heads.append(weights)
        elif isinstance(layer, torch.nn.Conv2d):
            value = graph.add("Conv", value, *weights)
        elif isinstance(layer, torch.nn.PReLU):
            # ONNX Runtime's own PRelu branches on each value, and takes longer than the convolutions.
            slope = weights[0] if flat else weights[0].reshape(-1, 1, 1)
            rise = graph.add("Mul", graph.add("Relu", value), 1 - slope)
            value = graph.add("Add", graph.add("Mul", value, slope), rise)
        elif isinstance(layer, torch.nn.MaxPool2d):
            value = graph.add(
                "MaxPool", value, kernel_shape=[layer.kernel_size] * 2, strides=[2, 2], ceil_mode=1
            )
        elif isinstance(layer, torch.nn.Linear):
            columns = graph.add("Flatten", graph.add("Transpose", value, perm=[0, 3, 2, 1]))
            value, flat = graph.add("Gemm", columns, *weights, transB=1), True
    heads[0] = [array[1:] - array[:1] for array in heads[0]]
    joined = [np.concatenate(arrays) for arrays in zip(*heads, strict=True)]
    graph.save(
        path, graph.add("Gemm", value, *joined, transB=1) if flat else graph.add("Conv", value, *joined)
    )


def _save_descriptor(path: Path) -> None:
    """dlib's 29-layer ResNet on a 150-pixel chip. dlib's own wheel takes fifteen times as long over it."""
    file = packaged_file("face_recognition_models", "models/dlib_face_recognition_resnet_model_v1.dat")
    tensors = _dlib_tensors(file.read_bytes())
    graph = _Graph([122.782, 117.001, 104.298], 1 / 256)

    def convolve(value: str, width: int, kernel: int, stride: int) -> str:
        filters, (gain, shift) = next(tensors), next(tensors).reshape(2, -1)
        weights = filters[:-width].reshape(width, -1, kernel, kernel) * gain[:, None, None, None]
        padding = [kernel // 2 if stride == 1 else 0] * 4
        bias = filters[-width:] * gain + shift
        return graph.add("Conv", value, weights, bias, strides=[stride] * 2, pads=padding)

    def pad(value: str, channels: int, pixels: int) -> str:
        return graph.add("Pad", value, [0, 0, 0, 0, 0, channels, pixels, pixels])

    value = graph.add("Relu", convolve(graph.input, 32, 7, 2))
    value, channels, side = graph.add("MaxPool", value, kernel_shape=[3, 3], strides=[2, 2]), 32, 35
    for width, halves in _BLOCKS:
        branch = convolve(graph.add("Relu", convolve(value, width, 3, 1 + halves)), width, 3, 1)
        if halves:  # dlib adds maps of unequal shape as if the smaller had zeros.
            pooled = graph.add("AveragePool", value, kernel_shape=[2, 2], strides=[2, 2])
            value, branch = pad(pooled, width - channels, 0), pad(branch, 0, 1 - side % 2)
            channels, side = width, side // 2
        value = graph.add("Relu", graph.add("Add", value, branch))
    features = graph.add("Flatten", graph.add("GlobalAveragePool", value))
    graph.save(path, graph.add("MatMul", features, next(tensors).reshape(channels, -1)))


def _dlib_tensors(data: bytes) -> Iterator[NDArray[np.float32]]:
    """Each layer's parameters. After its name come a version, four sizes and the raw floats."""
    for name in re.finditer(rb"\x01\x05con_4|\x01\x07affine_|\x01\x04fc_2\x01\x80\x02\x00\x01", data):
        position, count = name.end() + 2, 1
        for _ in range(4):
            length = data[position]
            count *= int.from_bytes(data[position + 1 : position + 1 + length], "little")
            position += 1 + length
        yield np.frombuffer(data, "<f4", count, position)
