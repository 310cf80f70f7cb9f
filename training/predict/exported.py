"""Still models in ONNX Runtime. Each is exported once, and later runs never import torch or timm."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from pipelines.faces.weights import cache_folder
from schemas import storage
from schemas.geometry import Floats
from schemas.sample import Sample
from schemas.settings import Settings
from training.still import StillModel

DESCRIPTION = "faceshards"
"""The key in an export's metadata."""
_EXPORT_VERSION = 2
_BATCH = 8
_ADJACENT_SECONDS = 0.051
"""Frames this close, 20 a second or more, show all but the same face."""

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


class ExportedStill:
    def __init__(self, data: bytes, folder: Path) -> None:
        self._data, self._folder = data, folder
        graph = Graph(data)
        stored = graph.description
        self._mirrors = stored["test_flip"]
        side, channels = graph.shapes["faces"][-2:]
        self.exact = StillModel(
            tuple(stored["classes"]),
            Settings(**stored["settings"]),
            side,
            channels,
            "masks" in graph.shapes,
            graph.with_mirror if self._mirrors else graph,
        )

    def quickly(self, sample: Sample) -> Floats:
        """A row for each frame of a video's window, close to `exact` at a fraction of its cost."""
        run: Callable[[Items], Floats] = self._quick
        if self._mirrors:
            steps = np.diff(sample.timestamps)
            adjacent = len(steps) and steps.max() < _ADJACENT_SECONDS
            run = self._quick.with_mirrored_neighbours if adjacent else self._quick.with_mirror
        return replace(self.exact, run=run).probabilities([sample])

    @cached_property
    def _quick(self) -> Graph:
        path = self._folder / "video.onnx"
        if path.exists():
            return Graph(path.read_bytes())
        from training.predict.quantize import quantized

        return Graph(_keep(path, quantized(self._data, self.exact)))


def cached_export(weights: str) -> ExportedStill | None:
    folder = _folder(weights)
    return (
        ExportedStill((folder / "exact.onnx").read_bytes(), folder)
        if (folder / "exact.onnx").exists()
        else None
    )


def keep_export(weights: str, data: bytes) -> ExportedStill:
    folder = _folder(weights)
    return ExportedStill(_keep(folder / "exact.onnx", data), folder)


def _keep(path: Path, data: bytes) -> bytes:
    with suppress(OSError):  # Without a cache, each run exports again.
        storage.write(str(path), data)
    return data


def _folder(weights: str) -> Path:
    return (
        cache_folder().parent / f"stills-{_EXPORT_VERSION}" / xxhash.xxh3_128_hexdigest(storage.read(weights))
    )
