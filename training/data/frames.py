"""Resizing, recolouring and joining stored frames. Prediction shares these, so they need no torch."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import cv2
import numpy as np

from schemas.geometry import Pixels


def resized(images: Pixels, side: int) -> Pixels:
    """(T, H, W, C) square images to (T, side, side, C)."""
    count, size, _, channels = images.shape
    if size == side:
        return images
    # Resizing by area never mixes two frames of a strip, since their borders fall on whole pixels.
    strip: Any = cv2.resize(
        images.reshape(-1, size, channels), (side, count * side), interpolation=cv2.INTER_AREA
    )
    return np.reshape(strip, (count, side, side, channels))


def recoloured(images: Pixels, channels: int) -> Pixels:
    """(T, H, W, C) images in grey, for 1 channel, or in RGB, for 3."""
    if images.shape[-1] == channels:
        return images
    conversion = cv2.COLOR_RGB2GRAY if channels == 1 else cv2.COLOR_GRAY2RGB
    strip: Any = cv2.cvtColor(images.reshape(-1, *images.shape[2:]), conversion)
    return np.reshape(strip, (*images.shape[:3], channels))


def joined_windows[Window](
    windows: Iterable[Window], frames: Callable[[Window], int], least: int, most: int = 0
) -> Iterator[list[Window]]:
    """Groups of neighbouring windows, each of up to `most` frames.

    A group grows past `most` rather than have fewer than `least` frames, or leave fewer at the end.
    """
    before: list[Window] = []
    group: list[Window] = []
    held = 0
    for window in windows:
        count = frames(window)
        if held + count > most and held >= least:
            if before:
                yield before
            before, group, held = group, [], 0
        group.append(window)
        held += count
    yield from filter(None, (before, group) if held >= least else (before + group,))
