"""Still models in ONNX Runtime. Each is exported once, and later runs never import torch or timm."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import xxhash

from pipelines.faces.cache import cache_folder
from schemas import storage
from schemas.geometry import Floats
from schemas.sample import Sample
from schemas.settings import Settings
from training.methods.still import StillModel
from training.predict.graph import Graph, Items

_EXPORT_VERSION = 2
_ADJACENT_SECONDS = 0.051
"""Frames this close, 20 a second or more, show all but the same face."""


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
