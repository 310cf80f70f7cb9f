"""dlib's shape predictor file as compact arrays.

The leaves, 65 MB of floats, become bytes with a scale each. They then fit a processor's cache, and all
workers share one memory map of them.
"""

from pathlib import Path
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from pipelines.faces.cache import predictor_file
from pipelines.faces.landmarks import LEAF_WIDTH, Forest
from schemas import storage
from schemas.errors import InputError
from schemas.geometry import Floats

_VALUES = 68 * 2


def save_predictor(predictor: str | None, folder: Path) -> None:
    data = storage.read(predictor_file(predictor))
    try:
        forest = _parse(_integers(np.frombuffer(data, np.uint8)))
    except (ValueError, IndexError) as error:
        raise InputError(
            f"{predictor} is not a dlib shape predictor of 68 points. Check --predictor."
        ) from error
    for name, array in forest._asdict().items():
        np.save(folder / f"{name}.npy", array)


def _parse(numbers: NDArray[np.int32]) -> Forest:
    if numbers[:3].tolist() != [1, -_VALUES, -1]:
        raise ValueError("another version, or another number of points")
    mean, rest = _floats(numbers[3 : 3 + 2 * _VALUES]).reshape(68, 2), numbers[3 + 2 * _VALUES :]
    levels, trees, nodes = rest[:3].tolist()
    tree_length = 2 + 4 * nodes + (nodes + 1) * (2 + 2 * _VALUES)
    forests, rest = _lists(rest, trees * tree_length)
    anchors, rest = _lists(rest, int(rest[1]))
    offsets, _ = _lists(rest, 4 * anchors.shape[1])
    forests = forests.reshape(levels, trees, tree_length)
    splits = forests[..., 1 : 1 + 4 * nodes].reshape(levels, trees, nodes, 4)
    leaves = _floats(forests[..., 2 + 4 * nodes :].reshape(levels, trees, nodes + 1, -1)[..., 2:])
    pixels, points = splits[..., :2].astype(np.uint32), anchors.astype(np.uint32)
    if pixels.max() >= anchors.shape[1] or points.max() >= 68 or nodes & (nodes + 1):
        raise ValueError("a number is out of range")  # The kernel checks no bounds.
    scales = np.maximum(np.abs(leaves).max(axis=-1), 1e-12) / 127
    padded = np.zeros((*scales.shape, LEAF_WIDTH), np.int8)
    padded[..., :_VALUES] = np.rint(leaves / scales[..., None])
    # Pixel differences are whole, so a threshold may be too.
    thresholds = np.floor(_floats(splits[..., 2:])).clip(-256, 256)
    tests = np.concatenate([pixels, thresholds + 256], axis=-1).astype(np.uint16)
    return Forest(mean, points, _floats(offsets).reshape(levels, -1, 2), tests, padded, scales)


def _lists(numbers: NDArray[np.int32], length: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """A list of equal lists, each after its count, and what follows it."""
    end = 1 + int(numbers[0]) * (1 + length)
    return numbers[1:end].reshape(int(numbers[0]), 1 + length)[:, 1:], numbers[end:]


def _floats(pairs: NDArray[np.int32]) -> Floats:
    """dlib stores a float as a mantissa and an exponent."""
    floats: Floats = np.ldexp(pairs[..., ::2].astype(np.float32), pairs[..., 1::2])
    return floats


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _integers(data: Any) -> Any:
    """The whole file is integers: a byte for the sign and the length, then that many bytes."""
    numbers = np.empty(len(data) // 2 + 1, np.int32)
    position = count = 0
    while position < len(data):
        length, value = int(data[position]) & 15, 0
        if not 0 < length < len(data) - position:
            break
        for index in range(length):
            value |= int(data[position + 1 + index]) << (8 * index)
        numbers[count] = -value if data[position] & 128 else value
        position += 1 + length
        count += 1
    return numbers[:count]
