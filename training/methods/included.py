"""The still models that come with the package, by name."""

import os
import posixpath
import sys
from dataclasses import dataclass
from pathlib import Path

from schemas import storage
from training.results.folder import RECORD, find_weights

DEFAULT_MODEL = "ferplus"
MIN_FACE_SIZE = 16
"""In pixels of the source. A smaller face gets no expression from any model, unless the user asks."""


@dataclass(frozen=True, slots=True)
class Included:
    file: str
    min_face_size: int = MIN_FACE_SIZE

    @property
    def weights(self) -> str:
        return os.fspath(Path(__file__).parents[1] / "weights" / self.file)


INCLUDED = {
    "ferplus": Included("ferplus.safetensors"),
    "fer2013": Included("expression.safetensors", min_face_size=32),
}


def find_checkpoint(given: storage.Location | None) -> str:
    """The weights file of a path, a URL or an included model's name. None gives the default model.

    A run of the user's that is named like an included model comes first.
    """
    if not given:
        return INCLUDED[DEFAULT_MODEL].weights
    if isinstance(given, str) and given in INCLUDED and not Path(given, RECORD).exists():
        return INCLUDED[given].weights
    return find_weights(storage.absolute(given))


def included_name(weights: str) -> str | None:
    return next((name for name, one in INCLUDED.items() if one.weights == weights), None)


def min_face_size(weights: str) -> int:
    return INCLUDED[name].min_face_size if (name := included_name(weights)) else MIN_FACE_SIZE


def say_which_fold(checkpoint: storage.Location | None, weights: str) -> None:
    """Where a run's folder stood for one of its folds, the user may not expect it."""
    run, fold = posixpath.split(posixpath.dirname(weights))
    if checkpoint and storage.absolute(checkpoint) == run and fold.startswith("fold-"):
        print(
            f"note: Using the model of {fold}, which didn't learn from that fold's examples. For one that "
            "learns from all, run the training command again with --final.",
            file=sys.stderr,
        )
