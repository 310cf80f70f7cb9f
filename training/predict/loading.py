"""A checkpoint in the form that runs it: its ONNX export on a CPU, and torch on a GPU.

Exports are cached, so that later runs of a still model import neither torch nor timm.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import xxhash

from pipelines.faces.cache import cache_folder
from schemas import storage
from schemas.geometry import Floats
from schemas.settings import Settings
from training.config.machine import Machine
from training.methods.still import StillModel
from training.predict.graph import Graph

if TYPE_CHECKING:
    from training.data.corpus import Tensors
    from training.engine.trained import TrainedModel

_EXPORT_VERSION = 4
_EXPORTED_PROFILES = ("still", "clip")
_OUR_NETWORKS = ("training.models.", "training.methods.timm_still")


@dataclass(frozen=True, slots=True)
class Loader:
    machine: Machine
    in_torch: bool
    """Use no export."""

    def load(self, weights: str) -> StillModel | TrainedModel:
        """A still model ready to run, or any other as torch has it."""
        exports = self.machine.device != "cuda" and not self.in_torch
        if exports and (graph := _cached(weights, "still")):
            return _still_model(graph)

        from training.engine.trained import load_model

        # In bfloat16 the answer would depend on the processor.
        machine = replace(self.machine, precision=self.machine.precision.replace("auto", "fp32"))
        model = load_model(weights, machine)
        if _profile(model) != "still":
            return model
        if exports and not _on_cpu(model):  # As it will be in the runs that find its export cached.
            model = load_model(weights, replace(machine, device="cpu"))
        graph = _exported(model) if exports else None
        return _still_model(graph) if graph else model.as_still()

    def item_scorer(self, model: TrainedModel) -> Callable[[Tensors], Floats]:
        """From a model's items to its outputs."""
        if self.in_torch or not (graph := _exported(model)):
            return model.predict
        return lambda items: graph({name: tensor.numpy() for name, tensor in items.items()})


def _exported(model: TrainedModel) -> Graph | None:
    """A plugin's network is never exported, since its code may change under a cached graph."""
    profile = _profile(model)
    ours = type(model.scorer.network).__module__.startswith(_OUR_NETWORKS)
    if model.recipe.calibrate or not (ours and profile in _EXPORTED_PROFILES and _on_cpu(model)):
        return None
    if graph := _cached(model.url, profile):
        return graph

    from training.predict.export import NotExportable, export_model
    from training.predict.winograd import with_winograd

    try:
        data = with_winograd(export_model(model))
    except NotExportable as error:
        print(f"note: {error} It runs in torch, which is slower.", file=sys.stderr)
        return None
    with suppress(OSError):  # Without a cache, each run exports again.
        storage.write(_cache_file(model.url, profile), data + xxhash.xxh3_64_digest(data))
    return Graph(data)


def _cached(weights: str, profile: str) -> Graph | None:
    file = _cache_file(weights, profile)
    try:
        stored = storage.read(file)
    except OSError:
        return None
    data, checksum = stored[:-8], stored[-8:]
    return Graph(data) if xxhash.xxh3_64_digest(data) == checksum else None


def _cache_file(weights: str, profile: str) -> str:
    digest = xxhash.xxh3_128_hexdigest(storage.read(weights))
    return str(cache_folder().parent / f"exports-{_EXPORT_VERSION}" / f"{digest}.{profile}")


def _still_model(graph: Graph) -> StillModel:
    side, channels = graph.shapes["faces"][-2:]
    classes, settings = tuple(graph.metadata("classes")), Settings(**graph.metadata("settings"))
    return StillModel(
        classes, settings, side, channels, "masks" in graph.shapes, graph, graph.metadata("kind")
    )


def _profile(model: TrainedModel) -> str:
    return getattr(model.method.inputs, "profile", "")


def _on_cpu(model: TrainedModel) -> bool:
    return not any(tensor.is_cuda for tensor in model.scorer.network.state_dict().values())
