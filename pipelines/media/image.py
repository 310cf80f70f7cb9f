"""Images as a viewer shows them, still or animated."""

import errno
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from pipelines import limits
from pipelines.media.access import check_memory, open_media, reading_faults
from pipelines.media.depth import to_8_bits, white_level
from pipelines.rejection import Rejected
from schemas.geometry import Pixels

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "PPM", "GIF", "AVIF", "JPEG2000")
_ANIMATED = ("PNG", "WEBP", "GIF", "AVIF", "TIFF")
"""The further pictures in a JPEG or HEIF file are previews, depth maps or other takes."""
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*")


def read_image(path: str) -> Pixels:
    """(H, W) grey or (H, W, 3) RGB, turned by its EXIF tag, with transparency shown on white."""
    return to_8_bits(read_at_full_depth(path))


def read_at_full_depth(path: str) -> NDArray[Any]:
    """As `read_image`, but values of more than 8 bits are left as they are."""
    with open_media(path) as file, _open(file) as image:
        return _load(image, file)


def read_animation(path: str, period: float) -> Iterator[tuple[float, Pixels]]:
    """Each picture of an image file with its time. `period` serves where the file states none."""
    with open_media(path) as file, _open(file) as image:
        with _decoding(file):
            count = getattr(image, "n_frames", 1) if image.format in _ANIMATED else 1
        limits.check_limit(count, limits.FRAMES, "frames")
        # An animated PNG may hold a picture for viewers that can't play it.
        first = int(count > 1 and bool(image.info.get("default_image")))
        time, shape, white = 0.0, None, 0.0
        for number in range(first, count):
            with _decoding(file):
                image.seek(number)
            picture = _load(image, file)
            if picture.shape[:2] != (shape := shape or picture.shape[:2]):  # A TIFF file's preview.
                continue
            white = max(white, white_level(picture))
            yield time, to_8_bits(picture, white)
            time += image.info.get("duration", 0) / 1000 or period


def shown_pixels(image: Image.Image) -> Pixels:
    """As `read_image`, for an image that is open already. It is left unchanged."""
    return to_8_bits(_pixels(ImageOps.exif_transpose(image)))


def _open(file: BufferedReader) -> Image.Image:
    formats: tuple[str, ...] = _FORMATS
    if file.peek(8)[4:8] == b"ftyp":
        import pillow_heif  # It takes as long to load as a hundred small photos do.

        pillow_heif.register_heif_opener(decode_threads=1)
        formats += ("HEIF",)
    with _decoding(file):
        return Image.open(file, formats=formats)


def _load(image: Image.Image, file: BufferedReader) -> NDArray[Any]:
    limits.check_limit(pixels := image.width * image.height, limits.IMAGE_PIXELS, "pixels")
    deep_colour = image.mode == "RGB" and any(";16" in str(tile.args) for tile in getattr(image, "tile", ()))
    with _decoding(file, pixels):
        image.load()
        shown = ImageOps.exif_transpose(image) if image.getexif() else image
        # Pillow keeps the high bytes of 16-bit colour, which are nearly black if it holds 12 bits.
        if deep_colour and image.format in ("PNG", "TIFF") and getattr(image, "n_frames", 1) == 1:
            file.seek(0)
            deep = cv2.imdecode(
                np.frombuffer(file.read(), np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH
            )
            if deep is not None:
                return deep
    return _pixels(shown)


@contextmanager
def _decoding(file: BufferedReader, pixels: int = 0) -> Iterator[None]:
    """Around calls to Pillow alone, so that no error of ours is blamed on the file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Image.DecompressionBombError as error:
        raise Rejected("too_large", f"the limit is {limits.IMAGE_PIXELS:,} pixels") from error
    except UnidentifiedImageError as error:
        file.seek(0)
        if file.read(4) in _TIFF_SIGNATURES:
            raise Rejected(
                "unreadable", "it is a damaged TIFF, or has 32-bit or floating-point colour"
            ) from error
        raise Rejected("unreadable", "it is not an image in a known format") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # That is a bad offset.
            with reading_faults():
                raise
        check_memory(pixels)
        cut = "truncated" in str(error).lower()
        raise Rejected("truncated" if cut else "unreadable", str(error).strip()) from error


def _pixels(image: Image.Image) -> NDArray[Any]:
    if image.mode.startswith(("I", "F")):
        return np.asarray(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))
