"""Images as a viewer shows them."""

import warnings

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from pipelines import limits
from pipelines.rejection import Rejected
from schemas.geometry import Pixels

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "PPM", "GIF", "AVIF", "JPEG2000")


def read_image(path: str) -> Pixels:
    """(H, W) grey or (H, W, 3) RGB, turned by its EXIF tag, with transparency shown on white."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            limits.check_limit(image.width * image.height, limits.IMAGE_PIXELS, "pixels")
            ImageOps.exif_transpose(image, in_place=True)
            return _pixels(image)
    except Image.DecompressionBombError as error:
        raise Rejected("too_large", f"the limit is {limits.IMAGE_PIXELS:,} pixels") from error
    except UnidentifiedImageError as error:
        raise Rejected("unreadable", "it is not an image in a known format") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise Rejected(
            "truncated" if "truncated" in str(error).lower() else "unreadable", str(error)
        ) from error


def shown_pixels(image: Image.Image) -> Pixels:
    """As `read_image`, for an image that is open already. It is left unchanged."""
    return _pixels(ImageOps.exif_transpose(image))


def _pixels(image: Image.Image) -> Pixels:
    if image.mode.startswith("I"):
        return np.asarray(np.rint(np.asarray(image) / 257).clip(0, 255), np.uint8)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))
