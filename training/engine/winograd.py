"""3 × 3 and 5 × 5 convolutions by Winograd's method, which takes a quarter of the multiplications or less."""

import math
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn

from training.engine.winograd_transforms import LANES, MATRICES, TILE, transform

_LEAST_CHANNELS = 32
_LEAST_TILES = 32
"""In a batch. Fewer don't repay the transform of the kernels."""

_PART_TILES = 128
"""What a thread takes at a time: enough for a fast product, and few enough to stay in its cache."""


def use_winograd(network: nn.Module) -> None:
    """For training on a CPU in fp32. The weights stay as they are, and so do the answers but for rounding."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and _gains(layer):  # A subclass may compute something else.
            layer.__class__ = WinogradConv2d


def _gains(layer: nn.Conv2d) -> bool:
    side = layer.kernel_size[0]
    return (
        side in MATRICES
        and (layer.kernel_size, layer.padding) == ((side, side), (side // 2, side // 2))
        and (layer.stride, layer.dilation, layer.groups, layer.padding_mode) == ((1, 1), (1, 1), 1, "zeros")
        and layer.in_channels >= _LEAST_CHANNELS
        and layer.in_channels % LANES == layer.out_channels % LANES == 0
    )


class WinogradConv2d(nn.Conv2d):
    def forward(self, maps: Tensor) -> Tensor:
        few = maps.numel() < _LEAST_TILES * TILE**2 * self.in_channels
        if few or maps.ndim != 4 or maps.dtype != torch.float32 or torch.is_autocast_enabled("cpu"):
            return super().forward(maps)
        result: Tensor = _Convolution.apply(maps.permute(0, 2, 3, 1), self.weight)
        return (result if self.bias is None else result + self.bias).permute(0, 3, 1, 2)


class _Convolution(torch.autograd.Function):
    """Maps are (images, rows, columns, channels)."""

    @staticmethod
    def forward(context: Any, maps: Tensor, weight: Tensor) -> Tensor:
        filters, _, side, _ = weight.shape
        kernels = (_of_kernel(side) @ weight.permute(0, 2, 3, 1).flatten(1, 2)).transpose(0, 1)
        context.side = side
        context.save_for_backward(maps, kernels)
        result = maps.new_empty(*maps.shape[:3], filters)
        for part, patches, tiles in _parts(maps, filters, side):
            torch.bmm(patches.spread(maps[part]), kernels.mT, out=tiles.values)
            result[part] = tiles.collect()
        return result

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
        maps, kernels = context.saved_tensors
        side, (of_maps, of_weight) = context.side, context.needs_input_grad
        maps_gradient, kernels_gradient = torch.empty_like(maps), kernels.new_empty(kernels.shape)
        for part, patches, tiles in _parts(maps, gradient.shape[3], side):
            spread = tiles.spread(gradient[part])
            if of_weight:
                kernels_gradient.baddbmm_(spread.mT, patches.spread(maps[part]), beta=int(part.start > 0))
            if of_maps:
                torch.bmm(spread, kernels, out=patches.values)
                maps_gradient[part] = patches.collect()
        weight_gradient = None
        if of_weight:
            flat = _of_kernel(side).T @ kernels_gradient.transpose(0, 1)
            weight_gradient = flat.unflatten(1, (side, side)).permute(0, 3, 1, 2)
        return maps_gradient if of_maps else None, weight_gradient


def _of_kernel(side: int) -> Tensor:
    return torch.from_numpy(np.kron(MATRICES[side].of_kernel, MATRICES[side].of_kernel)).float()


def _parts(maps: Tensor, filters: int, side: int) -> Iterator[tuple[slice, _Windows, _Windows]]:
    """A few images at a time, with room for their transformed input and output."""
    images, height, width, channels = maps.shape
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    if torch.get_num_threads() != threads:  # Numba's first start resets the OpenMP that they share.
        torch.set_num_threads(threads)
    tiles = math.ceil(height / TILE) * math.ceil(width / TILE)
    step = threads * math.ceil(max(_PART_TILES, channels) / tiles)
    for start in range(0, images, step):
        if start == 0 or start + step > images:
            shape = (min(step, images - start), height, width)
            patches = _Windows(MATRICES[side].of_patch, *shape, channels)
            outputs = _Windows(MATRICES[side].of_tile, *shape, filters)
        yield slice(start, start + step), patches, outputs


class _Windows:
    """Maps as windows that lie a tile apart, each transformed along its rows and its columns."""

    def __init__(self, matrix: Any, images: int, height: int, width: int, channels: int) -> None:
        points, side = matrix.shape
        down, across, margin = math.ceil(height / TILE), math.ceil(width / TILE), (side - TILE) // 2
        self._matrix = matrix
        self._padded = torch.zeros(images, TILE * down + 2 * margin, TILE * across + 2 * margin, channels)
        self._maps = self._padded[:, margin : margin + height, margin : margin + width]
        self._half = torch.empty(images, down, points, TILE * across + 2 * margin, channels)
        # For each point of a window, a matrix with a row for each window.
        self.values = torch.empty(points**2, images * down * across, channels)
        self._margin_is_zero = True
        self._rows = (
            self._padded.unfold(1, side, TILE).permute(0, 1, 2, 4, 3).numpy(),
            self._half.transpose(2, 3).numpy(),
        )
        self._columns = (
            self._half.flatten(0, 1).unfold(2, side, TILE).transpose(3, 4).numpy(),
            self.values.view(points, points, -1, across, channels).permute(2, 0, 3, 1, 4).numpy(),
        )

    def spread(self, maps: Tensor) -> Tensor:
        if not self._margin_is_zero:
            self._padded.zero_()
        self._maps.copy_(maps)
        transform(self._matrix, *self._rows)
        transform(self._matrix, *self._columns)
        return self.values

    def collect(self) -> Tensor:
        """The transpose of `spread`: from `values` to maps, summed where windows overlap."""
        self._margin_is_zero = False
        self._half.zero_()
        self._padded.zero_()
        transform(self._matrix, *self._columns[::-1], back=True)
        transform(self._matrix, *self._rows[::-1], back=True)
        return self._maps
