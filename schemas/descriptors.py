"""Face descriptors as the index stores them: dlib's 128 numbers, one signed byte each, in base64."""

import base64
from collections.abc import Iterable

import numpy as np

from schemas.geometry import Floats

LENGTH = 128
_STEP = 1 / 200
"""The values stay within about 0.6 of zero, and rounding moves a descriptor by about 0.016."""
AVERAGE_FACE = (
    "6RAM9O35++sg7Cv31fX6H+Dl8fcGAwMK57zw7ATz/Qvb9wQP+/UkAdj9CjEkAwXwFNIHGhIKDOMEFdsIDPH39i0U6eYi5PkN6N7KBFAY"
    "3gbu/gwR9gHvBSb7/Sv/AwUG7v7o/Ab0/xXcGgD9AALw9h3RJCIFGwwM/vrh9Az5CgQ="
)
"""The mean over 1,025 FairFace photos, drawn evenly from its seven groups."""


def encode_descriptor(descriptor: Floats) -> str:
    steps = np.rint(descriptor / _STEP).clip(-127, 127).astype(np.int8)
    return base64.b64encode(steps.tobytes()).decode("ascii")


def decode_descriptors(column: Iterable[str | None]) -> Floats:
    """(N, 128), with a row of NaN for each null."""
    texts = list(column)
    data = b"".join(base64.b64decode(text) for text in texts if text is not None)
    descriptors = np.full((len(texts), LENGTH), np.nan, np.float32)
    known = np.array([text is not None for text in texts], bool)
    descriptors[known] = np.frombuffer(data, np.int8).reshape(-1, LENGTH) * np.float32(_STEP)
    return descriptors


def directions(descriptors: Floats) -> Floats:
    """Unit vectors from the average face. One minus the dot product of two is their *face distance*.

    It varies less between groups of people than the Euclidean distance that dlib suggests.
    """
    centred = descriptors - decode_descriptors([AVERAGE_FACE])[0]
    unit: Floats = centred / np.linalg.norm(centred, axis=-1, keepdims=True)
    return unit
