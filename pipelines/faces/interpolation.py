"""The temporal interpolation model (TIM) of Zhou, Zhao and Pietikäinen."""

import numpy as np
from numpy.typing import NDArray


def tim_weights(count: int, wanted: int) -> NDArray[np.float64]:
    """The (wanted, count) matrix that resamples `count` frames evenly from the first to the last.

    TIM embeds the frames on the curve that the eigenvectors of a path graph lie on. Those vectors are
    known sines, so the whole model is this matrix, whatever the pixels. Some weights are negative.
    """
    order = np.arange(1, count)

    def curve(times: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(np.sin(np.pi * order * times[:, None] + np.pi * (count - order) / (2 * count)))

    known, asked = np.linspace(1 / count, 1, count), np.linspace(1 / count, 1, wanted)
    weights: NDArray[np.float64] = (1 + 2 * curve(asked) @ curve(known).T) / count
    return weights
