"""A still model as a reader of expressions in the samples of any profile. It needs no torch of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schemas.errors import InputError
from schemas.geometry import Floats, Pixels
from schemas.sample import Sample
from schemas.settings import Settings
from training.config.targets import Kind
from training.data.frames import recoloured, resized

Arrays = dict[str, NDArray[Any]]


def finite(scores: Floats) -> Floats:
    """A model's outputs, checked: NaN would be read as the first class, as if the model had chosen it."""
    if not np.isfinite(scores).all():
        raise InputError(
            "The model's outputs are not finite numbers, so they can't be used. Its training may have "
            "diverged: lower learning_rate with --set, under a new --output."
        )
    return scores


@dataclass(frozen=True, slots=True)
class StillModel:
    classes: tuple[str, ...]
    settings: Settings
    """Of its training faces."""
    side: int
    """Of the faces that `run` takes, as is `channels`."""
    channels: int
    masks: bool
    run: Callable[[Arrays], Floats]
    """From items, as `FaceInputs` cuts them, to (N, classes) outputs."""
    kind: Kind = "classes"

    def probabilities(self, samples: Sequence[Sample]) -> Floats:
        """A row for each frame of these samples, which share their settings."""
        given = samples[0].settings
        # Only as much of the margin is kept as the training faces had.
        share = (1 + 2 * self.settings.margin) / (1 + 2 * given.margin)
        border = max(round(given.size * (1 - share) / 2), 0)
        faces = self._fitted(np.concatenate([sample.faces for sample in samples]), border)
        items = {"faces": recoloured(faces, self.channels)[:, None]}
        if self.masks:
            masks = np.concatenate([sample.masks for sample in samples])
            items["masks"] = self._fitted(masks[..., None] * np.uint8(255), border)[:, None]
        return finite(self.run(items))

    def _fitted(self, images: Pixels, border: int) -> Pixels:
        inner = slice(border, images.shape[1] - border)
        return resized(np.ascontiguousarray(images[:, inner, inner]), self.side)
