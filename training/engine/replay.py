"""A training step as a CUDA graph. Launched one by one, a small model's kernels leave a GPU mostly idle."""

import warnings
from collections.abc import Callable

import torch

from training.data.corpus import Tensors

_REHEARSALS = 2
"""Plain steps before a recording. The first makes the optimiser's state, and the second is watched."""
_SHAPES = 2
"""An epoch's batches come in at most two sizes, so a third shape means that the faces have grown."""
_MEMORY_SHARE = 1 / 3
"""A recording keeps its working memory, and the other size's rehearsals need as much again."""


class Replay:
    """Calls `step`, which may change tensors only in place and may depend on nothing but tensors.

    A step that waits for the GPU can't be recorded, and one that fills it gains nothing. Both run plainly.
    """

    def __init__(self, step: Callable[[Tensors], None], device: torch.device) -> None:
        self._step, self._device = step, device
        self._stream = torch.cuda.Stream(device)
        self._rehearsed: dict[tuple[torch.Size, ...], int] = {}
        self._recorded: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, Tensors]] = {}
        self._plain = False

    def __call__(self, tensors: Tensors) -> None:
        if self._plain:
            return self._step(tensors)
        shapes = tuple(tensor.shape for tensor in tensors.values())
        if shapes not in self._rehearsed and len(self._rehearsed) == _SHAPES:
            self._rehearsed.clear()
            self._recorded.clear()
        if (done := self._rehearsed.get(shapes, 0)) < _REHEARSALS:
            self._rehearsed[shapes] = done + 1
            return self._rehearse(tensors, watched=bool(done))
        if shapes not in self._recorded:
            self._recorded[shapes] = self._record(tensors)
        graph, places = self._recorded[shapes]
        for name, tensor in tensors.items():
            places[name].copy_(tensor)
        return graph.replay()

    def _rehearse(self, tensors: Tensors, watched: bool) -> None:
        computing, mode = torch.cuda.current_stream(self._device), torch.cuda.get_sync_debug_mode()
        self._stream.wait_stream(computing)
        with torch.cuda.stream(self._stream), warnings.catch_warnings(record=True, action="always") as heard:
            torch.cuda.set_sync_debug_mode("warn" if watched else mode)
            try:
                self._step(tensors)
            finally:
                torch.cuda.set_sync_debug_mode(mode)
        computing.wait_stream(self._stream)
        waits = any("synchronizing CUDA operation" in str(warning.message) for warning in heard)
        room = _MEMORY_SHARE * torch.cuda.get_device_properties(self._device).total_memory
        if waits or torch.cuda.max_memory_allocated(self._device) > room:
            self._plain = True
            self._recorded.clear()

    def _record(self, tensors: Tensors) -> tuple[torch.cuda.CUDAGraph, Tensors]:
        graph, places = torch.cuda.CUDAGraph(), {name: tensor.clone() for name, tensor in tensors.items()}
        # A step leaves nothing in its working memory, so the recordings share theirs.
        pool = next((other.pool() for other, _ in self._recorded.values()), None)
        # The loader's thread may pin memory meanwhile.
        with torch.cuda.graph(graph, pool, self._stream, capture_error_mode="thread_local"):
            self._step(places)
        return graph, places
