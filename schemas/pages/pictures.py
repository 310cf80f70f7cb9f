"""A stored face in the form that a page embeds."""

import base64
from dataclasses import dataclass

import cv2
import numpy as np

from schemas.geometry import MASK_OUTLINE, Pixels, patch_corners, patch_side
from schemas.sample import Sample

_QUALITY = 80

Points = list[list[float]]


@dataclass(frozen=True, slots=True)
class Picture:
    """Places are x then y, in face pixels from the face's top left corner, as SVG counts them."""

    uri: str
    size: int
    landmarks: Points
    outline: Points
    """Of the mask."""
    patch_centers: Points
    patch_corners: Points
    patch_side: int


def key_frame(sample: Sample) -> int:
    """The frame that best stands for a sample."""
    return len(sample.records) // 2 if sample.apex is None else sample.apex


def picture(sample: Sample, frame: int) -> Picture:
    size = sample.settings.size
    landmarks, centers = sample.landmarks[frame], sample.patch_centers[frame]
    points, outline, middles = (
        np.round(places.astype(float) + 0.5, 1).tolist()
        for places in (landmarks, landmarks[MASK_OUTLINE], centers)
    )
    corners = patch_corners(centers, size).tolist()
    return Picture(image_uri(sample.faces[frame]), size, points, outline, middles, corners, patch_side(size))


def image_uri(image: Pixels, largest: int = 160) -> str:
    """A square (H, W, C) image, RGB or grey, as a small data URI."""
    side = min(len(image), largest)
    return data_uri(
        np.asarray(cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA), np.uint8).reshape(
            side, side, -1
        )
    )


def data_uri(image: Pixels) -> str:
    encoded = cv2.imencode(
        ".jpg", np.ascontiguousarray(image[..., ::-1]), (cv2.IMWRITE_JPEG_QUALITY, _QUALITY)
    )[1]
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.tobytes()).decode()}"
