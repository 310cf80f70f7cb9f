"""Augmentation that makes sharp faces look like those in video: blurred, tiny, noisy and compressed."""

import math
from typing import Any

import cv2
import numpy as np
import simplejpeg
import torch
from torch import Tensor

from training.config.recipe import Recipe

_LEAST_SIDE = 16
_BLUR = (0.008, 0.03)
"""The Gaussian's deviation, in shares of the side."""
_NOISE = (2.0, 12.0)
"""The deviation in grey levels."""
_QUALITY = (15, 75)
"""JPEG's."""


def degraded(faces: Tensor, recipe: Recipe, random: np.random.Generator) -> Tensor:
    """uint8 (B, T, H, W, C), degraded in a camera's order and alike for an item's frames, on the CPU."""
    count, _, size, _, _ = faces.shape
    happens = random.random((count, 4)) < (recipe.blur, recipe.shrink, recipe.noise, recipe.compress)
    sides = np.exp(random.uniform(math.log(min(_LEAST_SIDE, size)), math.log(size), count)).round()
    blurs, noises, qualities = (random.uniform(low, high, count) for low, high in (_BLUR, _NOISE, _QUALITY))
    strengths = happens * np.stack([blurs * size, sides, noises, qualities], 1)
    images = faces.cpu().numpy().copy()
    for item in np.flatnonzero(happens.any(1)):
        for frame in images[item]:
            frame[:] = _degraded_frame(frame, random, *strengths[item].tolist()).reshape(frame.shape)
    return torch.from_numpy(images).to(faces.device)


def _degraded_frame(
    frame: Any, random: np.random.Generator, blur: float, side: float, noise: float, quality: float
) -> Any:
    """A strength of 0 skips its step."""
    size, _, channels = frame.shape
    if blur:
        frame = cv2.GaussianBlur(frame, (0, 0), blur)
    if side:
        frame = cv2.resize(frame, (int(side), int(side)), interpolation=cv2.INTER_AREA)
    if noise:
        grain = random.standard_normal(frame.shape, np.float32)
        frame = cv2.addWeighted(frame, 1, grain, noise, 0, dtype=cv2.CV_8U)
    if quality:
        space, chroma = ("RGB", "420") if channels == 3 else ("GRAY", "Gray")
        data = simplejpeg.encode_jpeg(frame.reshape(*frame.shape[:2], channels), int(quality), space, chroma)
        frame = simplejpeg.decode_jpeg(data, space)
    return cv2.resize(frame, (size, size), interpolation=cv2.INTER_LINEAR) if side else frame
