"""A face model as one ONNX graph: from stored pixels, through its test views, to its outputs."""

import io
import json
import warnings
from dataclasses import asdict, replace
from typing import Any

import cv2
import numpy as np
import onnx
import torch
from torch import Tensor, nn

from schemas.codec import FRAME_RECORD, encode_members
from schemas.errors import InputError
from schemas.sample import Sample
from schemas.settings import Settings
from training.data.corpus import Tensors
from training.data.faces import FaceInputs
from training.engine.trained import TrainedModel
from training.methods.included import min_face_size
from training.predict.graph import Graph

_MARK = "faceshards_export"
"""The key that ends an export's metadata, and so its file."""
_TOLERANCE = 1e-3
_OPSET = 20


class NotExportable(InputError):
    """The network has no faithful ONNX form."""


class _Scoring(nn.Module):
    """The very path that scores a run's test examples, so that nothing is written twice."""

    def __init__(self, model: TrainedModel, names: list[str]) -> None:
        super().__init__()
        self.network, self._scorer, self._names = model.scorer.network, model.scorer, names

    def forward(self, *tensors: Tensor) -> Tensor:
        return self._scorer.batch(dict(zip(self._names, tensors, strict=True)))


def is_export(tail: bytes) -> bool:
    return _MARK.encode() in tail


def export_model(model: TrainedModel) -> bytes:
    """The graph of a model that is loaded in 32 bits on the CPU, once it has been checked against torch."""
    inputs, settings = model.method.inputs, model.settings
    if not isinstance(inputs, FaceInputs) or settings is None:
        raise NotExportable(
            f"{model.method.name} doesn't read faces, and only networks that do are exported."
        )
    items = _trial_items(model, settings, inputs.length)
    expected = model.predict(items)
    file = io.BytesIO()
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                _Scoring(model, list(items)).eval(),
                # Fewer than are checked, which shows up a network that has fixed its batch size.
                tuple(tensor[:2] for tensor in items.values()),
                file,  # type: ignore[arg-type]
                input_names=list(items),
                output_names=["scores"],
                dynamic_axes={name: {0: "count"} for name in (*items, "scores")},
                opset_version=_OPSET,
                dynamo=False,
            )
        graph = onnx.load_from_string(file.getvalue())
        metadata = _metadata(model, settings, items)
        onnx.helper.set_model_props(graph, {key: json.dumps(value) for key, value in metadata.items()})
        data: bytes = graph.SerializeToString()
        found = Graph(data)({name: tensor.numpy() for name, tensor in items.items()})
    except Exception as error:  # The tracer and ONNX Runtime each fail with types of their own.
        cause = str(error).strip().partition("\n")[0]
        raise NotExportable(f"{model.method.name} can't be exported to ONNX: {cause}") from error
    if found.shape != expected.shape or not np.allclose(found, expected, _TOLERANCE, _TOLERANCE):
        raise NotExportable(f"{model.method.name} gives other answers in ONNX Runtime than in torch.")
    return data


def _metadata(model: TrainedModel, settings: Settings, items: Tensors) -> dict[str, Any]:
    _, frames, _, side, channels = items["faces"].shape
    preprocessing = {
        "frames": frames,
        "size": side,
        "colour": "grey" if channels == 1 else "RGB",
        "margin": settings.margin,
        "min_face_size": min_face_size(model.url),
        "views": len(model.recipe.views),
        "pooling": model.method.pooling if model.targets.exclusive else "mean",
    }
    return {
        "model": model.method.name,
        "classes": model.classes,
        "kind": model.targets.kind,
        "preprocessing": preprocessing,
        "settings": asdict(settings.without_paths()),
        _MARK: 1,
    }


def _trial_items(model: TrainedModel, settings: Settings, length: int) -> Tensors:
    """Three items of smooth noise, cut by the model's own inputs."""
    random, side = np.random.default_rng(0), settings.size
    items = []
    for _ in range(3):
        noise = random.integers(0, 256, (length * 8, 8, settings.channels), np.uint8)
        faces: Any = cv2.resize(noise, (side, length * side), interpolation=cv2.INTER_CUBIC)
        records = np.zeros(length, FRAME_RECORD)
        for name in ("landmarks", "patch_centers"):
            shape = records[name].shape
            records[name] = side * (random.uniform(0.2, 0.8, shape[1:]) + random.normal(0, 0.005, shape))
        records["transform"] = np.eye(2, 3) + random.normal(0, (0.01, 0.01, 2), (length, 2, 3))
        records["box"] = np.array([0, 0, side, side]) + random.normal(0, 1, (length, 4))
        records["pose"] = random.normal(0, 5, (length, 3))
        records["timestamp"], records["trusted"] = np.arange(length) / 25, True
        plain = replace(settings, store_patches=False)
        members = encode_members(faces.reshape(length, side, side, -1), records, plain)
        items.append(model.method.inputs.cut([Sample(plain, members, "", "", "")], model.recipe))
    return {name: torch.cat([item[name] for item in items]) for name in items[0]}
