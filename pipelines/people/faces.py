"""The distinct faces of a data set, held compactly: millions of them as floats would outweigh its index."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from schemas.descriptors import LENGTH, decode_descriptors, directions
from schemas.geometry import Floats
from schemas.groups import Indices

_AT_ONCE = 16_384


class Faces:
    def __init__(self, descriptors: Callable[[Indices], pa.ChunkedArray], samples: Indices) -> None:
        """`descriptors` gives those of any samples. `samples` has one sample for each face."""
        self._descriptors, self._samples = descriptors, samples

    def chunks(self) -> Iterator[tuple[slice, Floats]]:
        """Their directions, a few at a time."""
        for start in range(0, len(self._samples), _AT_ONCE):
            part = slice(start, start + _AT_ONCE)
            yield part, directions(decode_descriptors(self._descriptors(self._samples[part]).to_pylist()))

    def means(self, owners: Indices) -> Floats:
        """Each owner's mean direction, in 16 bits. The faces are sorted by owner."""
        counts = np.bincount(owners)
        means = np.zeros((len(counts), LENGTH), np.float16)
        for part, vectors in self.chunks():
            own, starts = np.unique(owners[part], return_index=True)
            means[own] += np.add.reduceat(vectors, starts) / counts[own, None]
        return means  # type: ignore[return-value]
