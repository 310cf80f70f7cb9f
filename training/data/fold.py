"""The examples that one model of a run learns from and is tested on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from training.config.overlap import Overlap
from training.data.corpus import Indices


@dataclass(frozen=True, slots=True)
class Fold:
    """A fold of cross-validation, an official split, or the final model's data.

    The arrays are positions among the examples.
    """

    name: str
    number: int | None
    train: Indices
    validation: Indices
    test: Indices
    copied: NDArray[np.bool_]
    """Which test examples have a copy among the training examples, as only --as-published allows."""
    copies_left_out: int
    overlap: Overlap

    @property
    def subject_independent(self) -> bool:
        return self.overlap.independent and not self.copied.any()
