"""The members of a sample: arrays to bytes and back.

A window's frames are stacked top to bottom in one image, since a few large members read much faster
than one a frame.
"""

import functools
import io
import struct
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import cv2
import numpy as np
import simplejpeg
from numpy.typing import DTypeLike, NDArray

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
        # Format 1 ends here.
        ("pose", "<f4", (3,)),  # yaw, pitch and roll in degrees; see Sample.poses
        ("sharpness", "<f4"),
        ("trusted", "?"),  # the landmarks lie on the features they name
        ("hidden", "?"),  # the face is covered or absent
    ],
    align=False,
)

_FORMAT_1_RECORD = np.dtype(FRAME_RECORD.descr[:8])
_POINTS = ("landmarks", "patch_centers")
_MEASURES = [name for name in FRAME_RECORD.names or () if name not in _POINTS]
_MEASURES_ROW = np.dtype([(name, "<f8", FRAME_RECORD[name].shape) for name in _MEASURES])
"""A row of measures.npy. It is stored as plain floats, since Arrow can't load a structured array."""

JPEG_QUALITY = 90
_UNCOMPRESSED = cv2.IMWRITE_PNG_COMPRESSION, 0, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE
"""For lossless faces. Deflate would save a third of the bytes, and make reading eight times as slow."""


class Planes(NamedTuple):
    """Pictures as JPEG holds them, stacked top to bottom: Y, and Cb and Cr at half the size."""

    luma: Any
    blue: Any
    red: Any


def encode_members(faces: Pixels | Planes, records: FrameRecords, settings: Settings) -> dict[str, bytes]:
    """The members for (T, H, W, C) faces, by their extension in the tar. Planes are for lossy colour."""
    size = settings.size
    if isinstance(faces, Planes):
        image = bytes(simplejpeg.encode_jpeg_yuv_planes(*faces, JPEG_QUALITY))
    else:
        strip = faces.reshape(-1, size, settings.channels)
        image = _png(strip, *_UNCOMPRESSED) if settings.lossless else _jpeg(strip)
    members = {
        faces_member(settings): image,
        "masks.png": _one_bit_png(face_masks(records["landmarks"], size).reshape(-1, size)),
        "points.npy": _npy(np.concatenate([records[name] for name in _POINTS], axis=1)),
        "measures.npy": _npy(records[_MEASURES].astype(_MEASURES_ROW).view("<f8").reshape(len(records), -1)),
    }
    if settings.store_patches and not isinstance(faces, Planes):
        patches = cut_patches(faces, records["patch_centers"])
        members["patches.png"] = _png(patches.reshape(-1, *patches.shape[-2:]))
    return members


def faces_member(settings: Settings) -> str:
    return "faces.png" if settings.lossless else "faces.jpg"


def decode_strip(data: bytes, channels: int) -> Pixels:
    """A strip of square images to (N, side, side, channels)."""
    strip = _decoded(data, channels)
    if strip is None:
        raise DamagedDataError("A stored image can't be decoded. Check the data set with pipelines.verify.")
    side = strip.shape[1]
    images: Pixels = strip.reshape(-1, side, side, channels)
    return images


def _decoded(data: bytes, channels: int) -> Any:
    """None if it is damaged."""
    if channels == 1 or not simplejpeg.is_jpeg(data):
        mode = cv2.IMREAD_GRAYSCALE if channels == 1 else cv2.IMREAD_COLOR_RGB
        return cv2.imdecode(np.frombuffer(data, np.uint8), mode)
    try:
        height, width, *_ = simplejpeg.decode_jpeg_header(data)
        # libjpeg-turbo writes past the cache to memory aligned to 16 bytes, which takes a third longer.
        unaligned = np.empty(height * width * 3 + 1, np.uint8)[1:]
        return simplejpeg.decode_jpeg(data, "RGB", buffer=unaligned)
    except ValueError:
        return None


def decode_records(members: Mapping[str, bytes]) -> FrameRecords:
    if "frames.npy" in members:
        return _upgraded(_npy_values(members["frames.npy"], _FORMAT_1_RECORD))
    measures = _npy_values(members["measures.npy"], _MEASURES_ROW)
    points = _npy_values(members["points.npy"], "<f4").reshape(len(measures), -1, 2)
    records = np.empty(len(measures), FRAME_RECORD)
    records["landmarks"], records["patch_centers"] = points[:, :68], points[:, 68:]
    for name in _MEASURES:
        records[name] = measures[name]
    return records


def _upgraded(stored: NDArray[np.void]) -> FrameRecords:
    records = np.zeros(len(stored), FRAME_RECORD)
    for name in stored.dtype.names or ():
        records[name] = stored[name]
    records["pose"], records["sharpness"], records["trusted"] = np.nan, np.nan, True
    return records


def _png(image: Pixels, *options: int) -> bytes:
    native = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.shape[2] == 3 else image
    return cv2.imencode(".png", native, options)[1].tobytes()


def _one_bit_png(mask: NDArray[np.bool_]) -> bytes:
    """libpng packs bits one at a time, which made this a twentieth of all extraction."""
    height, width = mask.shape
    rows = np.zeros((height, 1 + (width + 7) // 8), np.uint8)  # Each begins with its filter: none.
    rows[:, 1:] = np.packbits(mask, axis=1)
    chunks = b"IHDR" + struct.pack(">IIB4x", width, height, 1), b"IDAT" + zlib.compress(rows.data, 1), b"IEND"
    framed = (struct.pack(">I", len(one) - 4) + one + struct.pack(">I", zlib.crc32(one)) for one in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _jpeg(image: Pixels) -> bytes:
    # Unlike OpenCV it takes RGB as it is, which spares a copy of the whole window.
    space, chroma = ("RGB", "420") if image.shape[2] == 3 else ("GRAY", "Gray")
    return bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(image), JPEG_QUALITY, space, chroma))


def _npy(array: NDArray[Any]) -> bytes:
    return _npy_header(array.dtype.str, array.shape) + array.tobytes()


@functools.cache
def _npy_header(dtype: str, shape: tuple[int, ...]) -> bytes:
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": dtype, "fortran_order": False, "shape": shape})
    return header.getvalue()


def _npy_values(data: bytes, dtype: DTypeLike) -> NDArray[Any]:
    # The member's name fixes the type, so the header is skipped: parsing it costs more than decoding a still.
    return np.frombuffer(data, dtype, offset=10 + int.from_bytes(data[8:10], "little"))
