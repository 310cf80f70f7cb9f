"""The examples that one model of a run learns from and is tested on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from training.data.corpus import Indices


@dataclass(frozen=True, slots=True)
class Part:
    """One model of a run. The arrays are positions among examples."""

    name: str
    fold: int | None
    train: Indices
    validation: Indices
    test: Indices
    copied: NDArray[np.bool_]
    """Which test examples have a copy among the training examples, as only --as-published allows."""
    copies_left_out: int = 0
    subject_independent: bool = False
