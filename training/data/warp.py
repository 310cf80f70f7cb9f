"""One affine map for each item, applied to all its frames.

A map is (2, 3), from the output to the input, in coordinates that run from -1 to 1 across an image.
"""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

_MIRRORED_PATCHES = [3, 2, 1, 0, 6, 7, 4, 5, 8, 9, 13, 12, 11, 10, 15, 14, 19, 21, 20, 16, 18, 17, 23, 22]


def warp_images(images: Tensor, maps: Tensor, side: int) -> Tensor:
    """uint8 (B, T, H, W, C) to (B, T, side, side, C), from 0 to 255. `maps` are on the CPU."""
    return warp_by_grid(images, maps, side) if images.is_cuda else warp_by_opencv(images, maps, side)


def warp_by_grid(images: Tensor, maps: Tensor, side: int) -> Tensor:
    """The whole batch in one kernel, with frames as channels."""
    count, frames, _, _, channels = images.shape
    planes = images.permute(0, 1, 4, 2, 3).flatten(1, 2).float()
    maps = maps.to(images.device, non_blocking=True)
    grid = functional.affine_grid(maps, [count, 1, side, side], align_corners=False)
    warped: Tensor = functional.grid_sample(planes, grid, padding_mode="border", align_corners=False)
    return warped.view(count, frames, channels, side, side).permute(0, 1, 3, 4, 2).contiguous()


def warp_by_opencv(images: Tensor, maps: Tensor, side: int) -> Tensor:
    """On a CPU, OpenCV's 8-bit warp is many times faster than grid_sample."""
    count, frames, size, _, channels = images.shape
    from_pixels = np.array([[2 / side, 0, 1 / side - 1], [0, 2 / side, 1 / side - 1], [0, 0, 1]])
    matrices = maps.numpy() @ from_pixels * (size / 2)
    matrices[:, :, 2] += (size - 1) / 2
    warped = np.empty((count, frames, side, side, channels), np.uint8)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for item, matrix, targets in zip(images.numpy(), matrices, warped, strict=True):
        for frame, target in zip(item, targets, strict=True):
            cv2.warpAffine(frame, matrix, (side, side), target, flags, cv2.BORDER_REPLICATE)
    return torch.from_numpy(warped)


def warp_centers(centers: Tensor, maps: Tensor) -> Tensor:
    """Move (B, T, 24, 2) patch centres with their faces. In a mirror image, left and right trade places."""
    inverse = torch.linalg.inv(maps[:, :, :2]).to(centers.device, non_blocking=True)
    offset = maps[:, None, None, :, 2].to(centers.device, non_blocking=True)
    moved = (torch.einsum("bij,btpj->btpi", inverse, centers * 2 - 1 - offset) + 1) / 2
    mirrored = torch.linalg.det(maps[:, :, :2]) < 0
    order = torch.where(mirrored[:, None], torch.tensor(_MIRRORED_PATCHES), torch.arange(centers.shape[2]))
    return moved.take_along_dim(order.to(centers.device, non_blocking=True)[:, None, :, None], 2)
