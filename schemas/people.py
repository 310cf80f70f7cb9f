"""When stored faces seem to show one person. Distances are face distances (`schemas.descriptors`)."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from schemas.descriptors import decode_descriptors, directions

SAME_PERSON = 0.3
"""Two clear faces this near are one person, as are two sets of faces this near on average."""
_AT_ONCE = 2048


def seen_before(tested: Iterable[str | None], trained: Iterable[str | None]) -> NDArray[np.bool_]:
    """For each descriptor in `tested`, whether one in `trained` seems to be of the same person."""
    faces, known = directions(decode_descriptors(tested)), sorted(set(filter(None, trained)))
    seen = np.zeros(len(faces), bool)
    for start in range(0, len(known), _AT_ONCE):
        others = directions(decode_descriptors(known[start : start + _AT_ONCE])).T
        for at in range(0, len(faces), _AT_ONCE):
            seen[at : at + _AT_ONCE] |= (faces[at : at + _AT_ONCE] @ others).max(axis=1) > 1 - SAME_PERSON
    return seen
