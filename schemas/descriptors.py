"""Face descriptors as the index stores them: dlib's 128 numbers, one signed byte each, in base64."""

import base64
from collections.abc import Iterable

import numpy as np

from schemas.geometry import Floats

LENGTH = 128
_STEP = 1 / 200
"""The values stay within about 0.6 of zero, and rounding moves a descriptor by about 0.016."""


def encode_descriptor(descriptor: Floats) -> str:
    steps = np.rint(descriptor / _STEP).clip(-127, 127).astype(np.int8)
    return base64.b64encode(steps.tobytes()).decode("ascii")


def decode_descriptors(column: Iterable[str | None]) -> Floats:
    """(N, 128), with a row of NaN for each null. Euclidean distance compares two rows."""
    texts = list(column)
    data = b"".join(base64.b64decode(text) for text in texts if text is not None)
    descriptors = np.full((len(texts), LENGTH), np.nan, np.float32)
    known = np.array([text is not None for text in texts], bool)
    descriptors[known] = np.frombuffer(data, np.int8).reshape(-1, LENGTH) * np.float32(_STEP)
    return descriptors
