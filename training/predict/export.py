"""A still model as one ONNX graph, from stored pixels to probabilities."""

import copy
import io
import json
import warnings
from dataclasses import asdict

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from training.data.augment import standardized
from training.engine.trained import TrainedModel
from training.predict.graph import DESCRIPTION, Graph

_TOLERANCE = 1e-3


class _FromPixels(nn.Module):
    """The network with what `Preparer.plain` does before it, in operations that can be traced."""

    def __init__(self, model: TrainedModel) -> None:
        super().__init__()
        self.network = network = copy.deepcopy(model.scorer.network).cpu()
        self.size, self.standardize = model.recipe.size, model.recipe.standardize
        self.mean, self.std = (
            255 * torch.tensor(values)[:, None, None] for values in (network.mean, network.std)
        )

    def forward(self, faces: Tensor, masks: Tensor | None = None) -> Tensor:
        normalized = ((self._planes(faces) - self.mean) / self.std)[:, None]
        inputs = {"faces": standardized(normalized) if self.standardize else normalized}
        if masks is not None:
            inputs["masks"] = self._planes(masks)[:, None] / 255
        probabilities: Tensor = self.network(inputs).softmax(1)
        return probabilities

    def _planes(self, images: Tensor) -> Tensor:
        planes = images[:, 0].permute(0, 3, 1, 2).float()
        if images.shape[2] == self.size:
            return planes
        enlarged: Tensor = functional.interpolate(planes, self.size, mode="bilinear")
        return enlarged


def export_still(model: TrainedModel) -> bytes | None:
    """None for a backbone that won't export, for zoomed views, and for a plugin, whose code may change."""
    if model.recipe.test_zoom or not type(model.scorer.network).__module__.startswith("training."):
        return None
    still, module, random = model.as_still(), _FromPixels(model).eval(), np.random.default_rng(0)
    depths = {"faces": still.channels, "masks": 1} if still.masks else {"faces": still.channels}
    shape = (3, 1, still.side, still.side)
    items = {name: random.integers(0, 256, (*shape, depth), np.uint8) for name, depth in depths.items()}
    tensors = [torch.from_numpy(array) for array in items.values()]
    description = {
        "classes": still.classes,
        "settings": asdict(still.settings),
        "test_flip": model.recipe.test_flip,
    }
    file = io.BytesIO()
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            expected = module(*tensors).numpy()
            torch.onnx.export(
                module,
                tuple(tensor[:2] for tensor in tensors),
                file,  # type: ignore[arg-type]
                input_names=list(items),
                dynamic_axes={name: {0: "count"} for name in items},
                dynamo=False,
            )
        graph = onnx.load_from_string(file.getvalue())
        onnx.helper.set_model_props(graph, {DESCRIPTION: json.dumps(description)})
        data: bytes = graph.SerializeToString()
        return data if np.allclose(Graph(data)(items), expected, atol=_TOLERANCE) else None
    except Exception:  # The tracer and ONNX Runtime each fail in ways of their own.
        return None
