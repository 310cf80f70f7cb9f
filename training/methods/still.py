"""A still model as a reader of expressions in the samples of any profile. It needs no torch of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from schemas import storage
from schemas.geometry import Floats, Pixels
from schemas.sample import Sample
from schemas.settings import Settings
from training.results.folder import find_weights

SHIPPED = Path(__file__).parents[1] / "weights" / "expression.safetensors"


def checkpoint_or_shipped(url: storage.Location | None) -> str:
    return find_weights(storage.absolute(url or SHIPPED))


@dataclass(frozen=True, slots=True)
class StillModel:
    classes: tuple[str, ...]
    settings: Settings
    """Of its training faces."""
    side: int
    """Of the faces that `run` takes, as is `channels`."""
    channels: int
    masks: bool
    run: Callable[[dict[str, NDArray[Any]]], Floats]
    """From items, as `FaceInputs` cuts them, to (N, classes) probabilities."""

    def probabilities(self, samples: Sequence[Sample]) -> Floats:
        """A row for each frame of these samples, which share their settings."""
        given = samples[0].settings
        # Only as much of the margin is kept as the training faces had.
        share = (1 + 2 * self.settings.margin) / (1 + 2 * given.margin)
        border = max(round(given.size * (1 - share) / 2), 0)
        faces = self._fitted(np.concatenate([sample.faces for sample in samples]), border)
        if faces.shape[-1] != self.channels:
            conversion = cv2.COLOR_RGB2GRAY if self.channels == 1 else cv2.COLOR_GRAY2RGB
            strip: Any = cv2.cvtColor(faces.reshape(-1, *faces.shape[-2:]), conversion)
            faces = strip.reshape(*faces.shape[:-1], self.channels)
        items = {"faces": faces}
        if self.masks:
            masks = np.concatenate([sample.masks for sample in samples])
            items["masks"] = self._fitted(masks[..., None] * np.uint8(255), border)
        return self.run(items)

    def _fitted(self, images: Pixels, border: int) -> Pixels:
        inner = images[:, border : images.shape[1] - border, border : images.shape[2] - border]
        if inner.shape[1] != self.side:
            inner = np.array(
                [cv2.resize(image, (self.side,) * 2, interpolation=cv2.INTER_AREA) for image in inner]
            )
        return np.ascontiguousarray(inner).reshape(len(images), 1, self.side, self.side, -1)
