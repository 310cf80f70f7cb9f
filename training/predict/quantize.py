"""An export with 8-bit convolutions, for the frames of videos."""

import itertools
import logging

import cv2
import numpy as np
import onnx
from onnxruntime import quantization

from pipelines.synthetic.scenes import Pose, render_frame
from schemas import storage
from schemas.names import EMOTIONS
from training.methods.still import StillModel
from training.predict.graph import Graph, Items

_FACES = 56
_TOLERANCE = 0.04
"""On the mean share of a face's probability that may move to other classes."""


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, items: Items) -> None:
        self._batches = (
            {name: array[start : start + 8] for name, array in items.items()} for start in range(0, _FACES, 8)
        )

    def get_next(self) -> Items | None:
        return next(self._batches, None)


def quantized(exact: bytes, still: StillModel) -> bytes:
    """The exact graph again where 8 bits cost this model too much, as on processors that saturate."""
    logging.getLogger().addFilter(
        hush := logging.Filter("none")
    )  # The quantiser advises through the root logger.
    try:
        with storage.scratch_folder() as folder:
            quantization.quantize_static(
                onnx.load_from_string(exact),
                folder / "video.onnx",
                _Calibration(_synthetic_items(still, seed=0)),
                op_types_to_quantize=["Conv", "Gemm", "Add", "Relu", "MaxPool", "Concat"],
                per_channel=True,
                activation_type=quantization.QuantType.QUInt8,
            )
            quick = (folder / "video.onnx").read_bytes()
        trial = _synthetic_items(still, seed=1)
        moved = np.abs(Graph(quick)(trial) - Graph(exact)(trial)).sum(1).mean() / 2
    except Exception:  # Not every operator has an 8-bit form, and each says so in its own way.
        return exact
    finally:
        logging.getLogger().removeFilter(hush)
    return quick if moved < _TOLERANCE else exact


def _synthetic_items(still: StillModel, seed: int) -> Items:
    """Faces of every expression, from dull to harsh. With the user's own, order would matter."""
    random, side = np.random.default_rng(seed), still.side
    faces = []
    for subject, expression in zip(range(_FACES), itertools.cycle(EMOTIONS)):
        scale = random.uniform(0.9, 1.1) / (1 + 2 * still.settings.margin)
        face = render_frame(
            [Pose(subject % 8 + 8 * seed, expression, scale=scale, roll=random.uniform(-10, 10))],
            (side, side),
            subject,
        )
        face = np.asarray(
            face if still.channels == 3 else cv2.cvtColor(face, cv2.COLOR_RGB2GRAY)[..., None], np.uint8
        )
        faces.append((face - face.mean()) * random.uniform(0.6, 1.8) + random.uniform(80, 170))
    items = {"faces": np.clip(faces, 0, 255).astype(np.uint8)[:, None]}
    if still.masks:
        items["masks"] = np.full((_FACES, 1, side, side, 1), 255, np.uint8)
    return items
