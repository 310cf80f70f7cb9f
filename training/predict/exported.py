"""Still models in ONNX Runtime. Each is exported once, and later runs never import torch or timm."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from pipelines.faces.weights import cache_folder
from schemas import storage
from schemas.geometry import Floats
from schemas.settings import Settings
from training.machine import Machine
from training.still import StillModel

if TYPE_CHECKING:
    from training.trained import TrainedModel

DESCRIPTION = "faceshards"
"""The key in an export's metadata."""
_EXPORT_VERSION = 1
_BATCH = 8


def cached_still(weights: str, machine: Machine) -> StillModel | None:
    if machine.device == "cuda":
        return None
    path = _cached_path(weights)
    return open_export(path.read_bytes()) if path.exists() else None


def quickest_still(model: "TrainedModel", machine: Machine) -> StillModel:
    """The export, where one can be made that agrees with the model; otherwise the model in torch."""
    from training.predict.export import export_still

    still = StillModel.of(model)
    # A plugin's code may change while its weights don't.
    ours = type(model.scorer.network).__module__.startswith("training.models.")
    graph = export_still(model, still) if ours and machine.device != "cuda" else None
    if graph is None:
        return still
    with suppress(OSError):  # Without a cache, each run exports again.
        storage.write(str(_cached_path(model.url)), graph)
    return open_export(graph)


def open_export(graph: bytes) -> StillModel:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    stored = json.loads(session.get_modelmeta().custom_metadata_map[DESCRIPTION])
    shapes = {item.name: item.shape for item in session.get_inputs()}

    def run(items: dict[str, NDArray[Any]]) -> Floats:
        starts = range(0, len(items["faces"]), _BATCH)
        batches = ({name: items[name][start : start + _BATCH] for name in shapes} for start in starts)
        return np.concatenate([session.run(None, batch)[0] for batch in batches])

    side, channels = shapes["faces"][-2:]
    return StillModel(
        tuple(stored["classes"]), Settings(**stored["settings"]), side, channels, "masks" in shapes, run
    )


def _cached_path(weights: str) -> Path:
    digest = xxhash.xxh3_128_hexdigest(storage.read(weights))
    return cache_folder().parent / f"stills-{_EXPORT_VERSION}" / f"{digest}.onnx"
