"""The members of a sample: arrays to bytes and back.

A window's frames are stacked top to bottom in one image, since a few large members read much faster
than one a frame.
"""

import io
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from schemas.errors import DamagedDataError
from schemas.geometry import PATCH_COUNT, Pixels, cut_patches, face_masks
from schemas.settings import Settings

FrameRecords = NDArray[np.void]
"""An array of FRAME_RECORD, one a frame."""

FRAME_RECORD = np.dtype(
    [
        ("timestamp", "<f8"),  # seconds from the first frame shown
        ("frame_number", "<i8"),  # position in the source, from 0
        ("landmarks", "<f4", (68, 2)),  # x then y, in face pixels
        ("patch_centers", "<f4", (PATCH_COUNT, 2)),  # likewise
        ("transform", "<f4", (2, 3)),  # from the frame as a player shows it to the face
        ("box", "<f4", (4,)),  # left, top, right, bottom in that frame
        ("confidence", "<f4"),  # the detector's
        ("detected", "?"),  # False where a short gap was bridged
    ],
    align=False,
)

JPEG_QUALITY = 90


def encode_members(faces: Pixels, records: FrameRecords, settings: Settings) -> dict[str, bytes]:
    """The members for (T, H, W, C) faces, by their extension in the tar."""
    size = settings.size
    strip = faces.reshape(-1, size, settings.channels)
    masks = face_masks(records["landmarks"], size).view(np.uint8).reshape(-1, size, 1)
    saved = io.BytesIO()
    np.save(saved, records, allow_pickle=False)
    members = {
        faces_member(settings): _encode(".png", strip)
        if settings.lossless
        else _encode(".jpg", strip, cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY),
        "masks.png": _encode(".png", masks, cv2.IMWRITE_PNG_BILEVEL, 1),
        "frames.npy": saved.getvalue(),
    }
    if settings.store_patches:
        patches = cut_patches(faces, records["patch_centers"])
        members["patches.png"] = _encode(".png", patches.reshape(-1, *patches.shape[-2:]))
    return members


def faces_member(settings: Settings) -> str:
    return "faces.png" if settings.lossless else "faces.jpg"


def decode_strip(data: bytes, channels: int) -> Pixels:
    """A strip of square images to (N, side, side, channels)."""
    mode = cv2.IMREAD_GRAYSCALE if channels == 1 else cv2.IMREAD_COLOR_RGB
    strip: Any = cv2.imdecode(np.frombuffer(data, np.uint8), mode)
    if strip is None:
        raise DamagedDataError("A stored image can't be decoded. Check the data set with pipelines.verify.")
    side = strip.shape[1]
    images: Pixels = strip.reshape(-1, side, side, channels)
    return images


def decode_records(data: bytes) -> FrameRecords:
    # The type is fixed by the format version, so the header is skipped: parsing it costs more than a still.
    header_end = 10 + int.from_bytes(data[8:10], "little")
    return np.frombuffer(data, FRAME_RECORD, offset=header_end)


def _encode(extension: str, image: Pixels, *options: int) -> bytes:
    native = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.shape[2] == 3 else image
    return cv2.imencode(extension, native, options)[1].tobytes()
