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

from training.predict.exported import DESCRIPTION, open_export
from training.still import StillModel
from training.trained import TrainedModel

_TOLERANCE = 1e-3


class _WholeScorer(nn.Module):
    """What `Scorer.batch` does, in operations that can be traced."""

    def __init__(self, model: TrainedModel) -> None:
        super().__init__()
        self.network = copy.deepcopy(model.scorer.network).cpu()
        self.recipe = model.recipe
        self.mean, self.std = (
            255 * torch.tensor(values)[:, None, None] for values in (self.network.mean, self.network.std)
        )

    def forward(self, faces: Tensor, masks: Tensor | None = None) -> Tensor:
        inputs = {"faces": (self._planes(faces) - self.mean) / self.std}
        if masks is not None:
            inputs["masks"] = self._planes(masks) / 255
        if self.recipe.test_flip:
            inputs = {name: torch.cat([planes, planes.flip(3)]) for name, planes in inputs.items()}
        probabilities: Tensor = self.network(
            {name: planes[:, None] for name, planes in inputs.items()}
        ).softmax(1)
        return probabilities.reshape(1 + self.recipe.test_flip, -1, probabilities.shape[1]).mean(0)

    def _planes(self, images: Tensor) -> Tensor:
        planes = images[:, 0].permute(0, 3, 1, 2).float()
        if images.shape[2] == self.recipe.size:
            return planes
        enlarged: Tensor = functional.interpolate(planes, self.recipe.size, mode="bilinear")
        return enlarged


def export_still(model: TrainedModel, still: StillModel) -> bytes | None:
    """None for the rare backbone that doesn't export, or whose export gives other numbers."""
    random, scorer = np.random.default_rng(0), _WholeScorer(model).eval()
    depths = {"faces": still.channels, "masks": 1} if still.masks else {"faces": still.channels}
    items = {
        name: random.integers(0, 256, (3, 1, still.side, still.side, depth), np.uint8)
        for name, depth in depths.items()
    }
    tensors = [torch.from_numpy(array) for array in items.values()]
    file = io.BytesIO()
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            expected = scorer(*tensors).numpy()
            torch.onnx.export(
                scorer,
                tuple(tensor[:2] for tensor in tensors),
                file,  # type: ignore[arg-type]
                input_names=list(items),
                dynamic_axes={name: {0: "count"} for name in items},
                dynamo=False,
            )
        graph = onnx.load_from_string(file.getvalue())
        description = {"classes": still.classes, "settings": asdict(still.settings)}
        onnx.helper.set_model_props(graph, {DESCRIPTION: json.dumps(description)})
        data: bytes = graph.SerializeToString()
        return data if np.allclose(open_export(data).run(items), expected, atol=_TOLERANCE) else None
    except Exception:  # The tracer and ONNX Runtime each fail in ways of their own.
        return None
