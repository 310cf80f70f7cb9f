"""An exported network in ONNX Runtime."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schemas.geometry import Floats

DESCRIPTION = "faceshards"
"""The key in an export's metadata."""
_BATCH = 8

Items = dict[str, NDArray[Any]]


class Graph:
    """An export, which scores each face as it is given, with no mirror image."""

    def __init__(self, data: bytes) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
        self.shapes = {item.name: item.shape for item in self._session.get_inputs()}

    @property
    def description(self) -> Any:
        return json.loads(self._session.get_modelmeta().custom_metadata_map[DESCRIPTION])

    def __call__(self, items: Items) -> Floats:
        starts = range(0, len(items["faces"]), _BATCH)
        batches = ({name: items[name][start : start + _BATCH] for name in self.shapes} for start in starts)
        return np.concatenate([self._session.run(None, batch)[0] for batch in batches])

    def with_mirror(self, items: Items) -> Floats:
        return (self(items) + self({name: array[:, :, :, ::-1].copy() for name, array in items.items()})) / 2

    def with_mirrored_neighbours(self, items: Items) -> Floats:
        """Every other frame is mirrored, and stands in for the mirror images of the two beside it."""
        odd = (np.arange(len(items["faces"])) % 2 == 1)[:, None, None, None, None]
        own = self({name: np.where(odd, array[:, :, :, ::-1], array) for name, array in items.items()})
        padded = np.pad(own, ((1, 1), (0, 0)), "reflect")
        return np.asarray(own / 2 + (padded[:-2] + padded[2:]) / 4, np.float32)
