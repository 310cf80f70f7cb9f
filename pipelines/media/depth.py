"""Images of more than 8 bits, whose files seldom say which value is white."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipelines.rejection import Rejected
from schemas.geometry import Pixels

_WHITES = (255, 1023, 4095, 16383, 65535)
_OVERSHOOT = 0.25
"""How far, as a share of white, filtering may have pushed floating-point values past black or white."""


def white_level(picture: NDArray[Any]) -> float:
    """The smallest usual depth that holds the picture: a 12-bit camera writes 0 to 4,095 in 16 bits."""
    if picture.dtype == np.uint8:
        return 0
    floats = picture.dtype.kind == "f"
    values = np.nan_to_num(picture, posinf=0, neginf=0) if floats else picture
    low, high, slack = float(values.min()), float(values.max()), _OVERSHOOT * floats
    white = next((level for level in (1,) * floats + _WHITES if high <= level * (1 + slack)), None)
    if white is None or low < -slack * white:
        kind = f"{8 * picture.itemsize}-bit {'floating-point' if floats else 'integer'}"
        raise Rejected("bad_depth", f"its {kind} values run from {low:g} to {high:g}")
    return white


def to_8_bits(picture: NDArray[Any], least_white: float = 0) -> Pixels:
    """`least_white` keeps a clip's dark frames from being brightened more than its others."""
    if picture.dtype == np.uint8:
        return picture
    white = max(white_level(picture), least_white)
    if picture.ndim == 3 and picture.dtype == np.uint16 and white == _WHITES[-1]:
        return np.asarray(picture >> 8, np.uint8)  # As Pillow reads 16-bit colour.
    return np.asarray(np.rint(np.nan_to_num(picture) / (white / 255)).clip(0, 255), np.uint8)
