"""Masks and patches from dlib's 68 landmarks. Points are x then y, with pixel centres at whole numbers."""

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]

MASK_OUTLINE = np.r_[0:17, 26:16:-1]
"""The jaw, then the brows backwards."""

_SINGLES = (18, 21, 22, 25, 38, 36, 43, 45, 27, 29, 48, 50, 52, 54, 58, 56)
_MIDPOINTS = ((19, 37), (17, 58), (40, 41), (24, 44), (46, 47), (26, 56))
_ENDS = np.array([*((point, point) for point in _SINGLES), *_MIDPOINTS, (48, 48), (54, 54)])
_CHEEK_OFFSETS = np.array([(-1, -1), (1, -1)], np.float32) * 16 / 256
_SUBPIXEL_BITS = 4

PATCH_COUNT = len(_ENDS)


def box_sides(boxes: Floats) -> Floats:
    """(T, 4) boxes to the sides of squares with the same area."""
    sides: Floats = np.sqrt((boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1]))
    return sides


def face_masks(landmarks: Floats, size: int) -> NDArray[np.bool_]:
    """(T, 68, 2) landmarks to (T, size, size) masks."""
    outlines = np.rint(landmarks[:, MASK_OUTLINE] * 2**_SUBPIXEL_BITS).astype(np.int32, order="C")
    masks = np.zeros((len(landmarks), size, size), np.uint8)
    for mask, outline in zip(masks, outlines, strict=True):
        cv2.fillPoly(mask, [outline], (1,), shift=_SUBPIXEL_BITS)
    return masks.view(np.bool_)


def patch_centers(landmarks: Floats, size: int) -> Floats:
    """(T, 68, 2) landmarks to the (T, 24, 2) micro-expression points."""
    centers = (landmarks[:, _ENDS[:, 0]] + landmarks[:, _ENDS[:, 1]]) / 2
    centers[:, -2:] += _CHEEK_OFFSETS * size
    return centers.astype(np.float32, copy=False)


def patch_side(size: int) -> int:
    """48 pixels of a 224-pixel face, and in proportion for other sizes."""
    return round(size * 48 / 224)


def patch_corners(centers: Floats, size: int) -> NDArray[np.intp]:
    """Each patch's top left pixel. A patch that would cross the border is moved back inside."""
    side = patch_side(size)
    corners: NDArray[np.intp] = np.rint(centers - (side - 1) / 2).astype(np.intp).clip(0, size - side)
    return corners


def cut_patches(faces: Pixels, centers: Floats) -> Pixels:
    """(T, H, W, C) faces to (T, 24, h, w, C) patches."""
    count, size, _, channels = faces.shape
    side = patch_side(size)
    corners = patch_corners(centers, size)
    windows = np.lib.stride_tricks.sliding_window_view(faces, (1, side, side, channels))
    patches: Pixels = windows[np.arange(count)[:, None], corners[..., 1], corners[..., 0], 0, 0]
    return patches
