"""Stored items to a network's inputs, a whole batch at a time, on the device that holds them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from schemas.geometry import Floats
from training.config.recipe import Recipe
from training.data.corpus import Tensors
from training.data.degrade import degraded
from training.data.warp import is_tracing, warp_by_grid, warp_images, warp_points, warp_poses

_IDENTITY = np.eye(2, 3, dtype=np.float32)
_MOVERS = {"centers": warp_points, "landmarks": warp_points, "poses": warp_poses}
_MID_GREY = 127.5
_LEAST_VARIANCE = 1e-3


@dataclass(frozen=True, slots=True)
class Preparer:
    """Batches without faces pass through unchanged."""

    recipe: Recipe
    mean: Sequence[float]
    std: Sequence[float]

    def plain(self, batch: Tensors, mirror: bool = False, zoom: float = 1.0) -> Tensors:
        """With no augmentation. The ONNX export traces this, for any size of batch."""
        if "faces" not in batch:
            return batch
        maps = _IDENTITY[None] * np.array([-zoom if mirror else zoom, zoom, 0], np.float32)
        return self._apply(batch, maps, self.recipe.size, np.ones(1), np.zeros(1), warp_by_grid)

    def augmented(self, batch: Tensors, random: np.random.Generator, side: int) -> Tensors:
        """All the frames of an item change alike, so that no false motion appears."""
        if "faces" not in batch:
            return batch
        recipe, count = self.recipe, len(batch["faces"])
        turn, zoom, right, down, mirror, contrast, brightness = random.uniform(-1, 1, (7, count))
        angle, scale = np.radians(turn * recipe.rotate), 1 + zoom * recipe.zoom
        cos, sin = scale * np.cos(angle), scale * np.sin(angle)
        sign = np.where(recipe.flip & (mirror < 0), -1, 1)
        rows = [cos * sign, -sin, 2 * recipe.shift * right, sin * sign, cos, 2 * recipe.shift * down]
        maps = np.stack(rows, 1).reshape(count, 2, 3).astype(np.float32)
        if recipe.degrades:
            batch = batch | {"faces": degraded(batch["faces"], recipe, random)}
        gain = 1 + contrast * recipe.jitter
        inputs = self._apply(batch, maps, side, gain, _MID_GREY * (1 - gain + brightness * recipe.jitter))
        if recipe.erase:
            _erase(inputs["faces"], random, recipe.erase)
        return inputs

    def _apply(
        self,
        batch: Tensors,
        maps: NDArray[np.float32],
        side: int,
        gain: NDArray[np.float64],
        bias: NDArray[np.float64],
        warp: Callable[[Tensor, Floats, int], Tensor] = warp_images,
    ) -> Tensors:
        moves = side != int(batch["faces"].shape[2]) or bool((maps != _IDENTITY).any())

        def warped(name: str) -> Tensor:
            return _floats(warp(batch[name], maps, side) if moves else batch[name])

        faces = self._normalize(warped("faces"), gain, bias).permute(0, 1, 4, 2, 3)
        inputs = batch | {"faces": standardized(faces) if self.recipe.standardize else faces}
        if "masks" in batch:
            inputs["masks"] = (warped("masks") / 255).permute(0, 1, 4, 2, 3)
        if moves:
            inputs |= {name: move(batch[name], maps) for name, move in _MOVERS.items() if name in batch}
        return inputs

    def _normalize(self, faces: Tensor, gain: NDArray[np.float64], bias: NDArray[np.float64]) -> Tensor:
        """Contrast, brightness and normalisation in one pass, in place."""
        side, channels = map(int, faces.shape[3:])
        # Factors for a whole row of pixels let the pass be vectorised; three at a time would not.
        mean, std = (255 * np.tile(np.resize(values, channels), side) for values in (self.mean, self.std))
        factors = np.stack([gain[:, None] / std, (bias[:, None] - mean) / std]).astype(np.float32)
        scale, offset = torch.from_numpy(factors).to(faces.device, non_blocking=True)[:, :, None]
        rows = faces.flatten(3).flatten(1, 2)
        return torch.addcmul(offset, rows, scale, out=None if is_tracing() else rows).view_as(faces)


def standardized(faces: Tensor) -> Tensor:
    """Each item with a mean of 0 and a deviation of 1, over all its frames. A blank one stays blank."""
    centered = faces - faces.mean((1, 2, 3, 4), keepdim=True)
    return centered / (centered.square().mean((1, 2, 3, 4), keepdim=True) + _LEAST_VARIANCE).sqrt()


def mixup_share(recipe: Recipe, random: np.random.Generator) -> float:
    """From 0.5 to 1, so that an item stays mostly itself."""
    return 0.5 + abs(random.beta(recipe.mixup, recipe.mixup) - 0.5) if recipe.mixup else 1.0


def mix(inputs: Tensors, share: float) -> Tensors:
    """Mixup: each item keeps `share` of itself, and takes the rest from its neighbour in the batch."""
    return {
        name: tensor.roll(1, 0).lerp_(tensor, share) if tensor.is_floating_point() else tensor
        for name, tensor in inputs.items()
    }


def _floats(images: Tensor) -> Tensor:
    """On a CPU, NumPy allocates it. torch's aligned blocks are seldom reused, and new pages are slow."""
    if images.is_cuda or is_tracing() or images.dtype != torch.uint8:
        return images.float()
    return torch.from_numpy(images.numpy().astype(np.float32))


def _erase(faces: Tensor, random: np.random.Generator, chance: float) -> None:
    count, side = len(faces), faces.shape[-1]
    extent = random.uniform(0.15, 0.45, (2, count, 1)) * (random.random((count, 1)) < chance)
    start = random.random((2, count, 1)) * (1 - extent)
    places = (np.arange(side) + 0.5) / side
    rows, columns = torch.from_numpy((places > start) & (places < start + extent)).to(
        faces.device, non_blocking=True
    )
    faces.masked_fill_((rows[:, :, None] & columns[:, None])[:, None, None], 0)
