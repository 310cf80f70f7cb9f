"""One affine map for each item, applied to all its frames.

A map is (2, 3), from the output to the input, in coordinates that run from -1 to 1 across an image.
Maps are NumPy arrays, (B, 2, 3), or (1, 2, 3) for a whole batch. With one map, all this can be traced.
"""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from schemas.geometry import Floats

is_tracing: Callable[[], bool] = torch.jit.is_tracing  # type: ignore[attr-defined]

_MIRRORED_PATCHES = [3, 2, 1, 0, 6, 7, 4, 5, 8, 9, 13, 12, 11, 10, 15, 14, 19, 21, 20, 16, 18, 17, 23, 22]
_MIRRORED_LANDMARKS = [
    *range(16, -1, -1),  # the jaw
    *range(26, 16, -1),  # the brows
    *(27, 28, 29, 30, 35, 34, 33, 32, 31),  # the nose
    *(45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40),  # the eyes
    *(54, 53, 52, 51, 50, 49, 48, 59, 58, 57, 56, 55),  # the outer lips
    *(64, 63, 62, 61, 60, 67, 66, 65),  # the inner lips
]
_TWINS = {len(twins): twins for twins in (_MIRRORED_PATCHES, _MIRRORED_LANDMARKS)}


def warp_images(images: Tensor, maps: Floats, side: int) -> Tensor:
    """uint8 (B, T, H, W, C) to (B, T, side, side, C), from 0 to 255."""
    return warp_by_grid(images, maps, side).round() if images.is_cuda else warp_by_opencv(images, maps, side)


def warp_by_grid(images: Tensor, maps: Floats, side: int) -> Tensor:
    """The whole batch in one kernel, with frames as channels. Unrounded, so an export agrees with it."""
    count, frames, _, _, channels = images.shape
    planes = images.permute(0, 1, 4, 2, 3).flatten(1, 2).float()
    across = (torch.arange(side, device=images.device) * 2 + 1) / side - 1
    x, y, offset = _on(images, maps)[:, None, None].unbind(-1)
    grid = (across[:, None] * x + across[:, None, None] * y + offset).expand(count, side, side, 2)
    warped: Tensor = functional.grid_sample(planes, grid, padding_mode="border", align_corners=False)
    return warped.view(count, frames, channels, side, side).permute(0, 1, 3, 4, 2).contiguous()


def warp_by_opencv(images: Tensor, maps: Floats, side: int) -> Tensor:
    """On a CPU, OpenCV's 8-bit warp is many times faster than grid_sample."""
    count, frames, size, _, channels = images.shape
    from_pixels = np.array([[2 / side, 0, 1 / side - 1], [0, 2 / side, 1 / side - 1], [0, 0, 1]])
    matrices = np.broadcast_to(maps, (count, 2, 3)) @ from_pixels * (size / 2)
    matrices[:, :, 2] += (size - 1) / 2
    warped = np.empty((count, frames, side, side, channels), np.float32)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for item, matrix, targets in zip(images.numpy(), matrices, warped, strict=True):
        for frame, target in zip(item, targets, strict=True):
            # OpenCV warps floats faster than bytes, and a frame converted here is still in the cache.
            cv2.warpAffine(
                frame.astype(np.float32), matrix, (side, side), target, flags, cv2.BORDER_REPLICATE
            )
    return torch.from_numpy(warped)


def warp_points(points: Tensor, maps: Floats) -> Tensor:
    """Move (B, T, N, 2) patch centres or landmarks with their faces. A mirror swaps left and right ones."""
    inverse, offset = _on(points, np.linalg.inv(maps[:, :, :2])), _on(points, maps[:, None, None, :, 2])
    moved = (((points * 2 - 1 - offset)[..., None, :] * inverse[:, None, None]).sum(-1) + 1) / 2
    twins = moved[:, :, _TWINS[int(points.shape[2])]]
    return torch.where(_on(points, _mirrors(maps))[:, None, None, None], twins, moved)


def warp_poses(poses: Tensor, maps: Floats) -> Tensor:
    """(B, T, 3) poses are the head's in the source, so only a mirror changes them."""
    return poses * _on(poses, np.where(_mirrors(maps)[:, None, None], [-1, 1, -1], 1).astype(np.float32))


def _mirrors(maps: Floats) -> NDArray[np.bool_]:
    return np.asarray(np.linalg.det(maps[:, :, :2]) < 0)


def _on(tensor: Tensor, array: NDArray[Any]) -> Tensor:
    """The array on the tensor's device."""
    return torch.from_numpy(np.ascontiguousarray(array)).to(tensor.device, non_blocking=True)
