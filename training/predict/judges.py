"""How each kind of model gives every face of a source its probabilities."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np

from pipelines.profiles import PROFILES
from pipelines.sources.source import Source
from schemas import storage
from schemas.errors import InputError
from schemas.geometry import Floats
from schemas.sample import Sample
from schemas.settings import Settings
from training.interaction.sequences import Expressions, held
from training.interaction.slices import read_expressions, slice_numbers
from training.machine import Machine
from training.predict.exported import cached_still, quickest_still
from training.predict.timeline import Places
from training.results.folder import find_weights
from training.still import StillModel, checkpoint_or_shipped

if TYPE_CHECKING:
    from training.trained import TrainedModel

Verdicts = Iterator[tuple[Places, Floats]]
_STILL_WINDOW = 128


@dataclass(frozen=True, slots=True)
class Judge:
    classes: tuple[str, ...]
    settings: Settings
    """By which faces are prepared for it."""
    faces: Callable[[Source, Iterator[Sample]], Verdicts]
    """From samples that come track by track, each in time order."""
    sequences: Callable[[list[Expressions]], Floats] | None = None
    """Where the model also takes typed expressions."""


def load_judge(
    checkpoint: storage.Location | None, still: storage.Location | None, machine: Machine
) -> Judge:
    weights = find_weights(checkpoint_or_shipped(checkpoint, "--checkpoint"))
    if not still and (cached := cached_still(weights, machine)):
        return _still_judge(cached)

    from training.data.faces import FaceInputs
    from training.interaction.inputs import InteractionInputs
    from training.trained import load_model

    model = load_model(weights, machine)
    inputs = model.method.inputs
    if isinstance(inputs, InteractionInputs):
        return _pair_judge(model, still or model.recipe.options["still"], machine)
    if still:
        raise InputError(
            f"--still is for the interaction models, and this is {model.method.name}. Leave it out."
        )
    if model.settings is None:
        raise InputError(f"{weights} wasn't trained on faces, so it can't be used on images or videos.")
    if isinstance(inputs, FaceInputs) and inputs.profile == "still":
        return _still_judge(quickest_still(model, machine))
    least = inputs.length if isinstance(inputs, FaceInputs) else 1
    return Judge(model.classes, replace(model.settings, faces="all"), partial(_by_window, model, least))


def _still_judge(still: StillModel) -> Judge:
    def by_frame(source: Source, samples: Iterator[Sample]) -> Verdicts:
        return ((Places.of(sample), still.probabilities([sample])) for sample in samples)

    return Judge(
        still.classes, replace(still.settings, faces="all", window=_STILL_WINDOW, fps=None), by_frame
    )


def _by_window(model: "TrainedModel", least: int, source: Source, samples: Iterator[Sample]) -> Verdicts:
    for _, track in itertools.groupby(samples, attrgetter("track")):
        for passage in _passages(track, least):
            probabilities = model.probabilities(passage)
            yield from ((Places.of(sample), probabilities) for sample in passage)


def _passages(samples: Iterable[Sample], least: int) -> Iterator[list[Sample]]:
    """Each window alone, except that one too short for the model joins its neighbour."""
    full: list[Sample] = []
    short: list[Sample] = []
    for sample in samples:
        short.append(sample)
        if sum(len(waiting.records) for waiting in short) >= least:
            if full:
                yield full
            full, short = short, []
    yield full + short


def _pair_judge(model: "TrainedModel", still: storage.Location | None, machine: Machine) -> Judge:
    from training.interaction.inputs import tensors
    from training.trained import load_model

    length = model.recipe.options["slices"]
    loaded: list[StillModel] = []

    def still_model() -> StillModel:
        # Loaded on first use, since typed sequences need none.
        if not loaded:
            try:
                weights = find_weights(checkpoint_or_shipped(still, "--still"))
            except InputError as error:
                raise InputError(
                    f"A still model must read the two faces, named by --still. {error}"
                ) from error
            loaded.append(
                cached_still(weights, machine) or quickest_still(load_model(weights, machine), machine)
            )
        return loaded[0]

    def sequences(clips: list[Expressions]) -> Floats:
        return model.predict(tensors(clips, model.recipe))

    def by_stretch(source: Source, samples: Iterator[Sample]) -> Verdicts:
        reader, first = still_model(), next(samples)
        start = float(first.timestamps[0]) if source.span.onset else source.span.start or 0.0
        seen: list[Places] = []

        def noted() -> Iterator[Sample]:
            for sample in itertools.chain([first], samples):
                seen.append(Places.of(sample))
                yield sample

        whole = held(read_expressions(noted(), reader, start))
        # The last stretch reaches back, so that it is as long as those that the model learnt from.
        starts = np.minimum(np.arange(0, whole.shape[1], length), max(whole.shape[1] - length, 0))
        probabilities = sequences([whole[:, begin : begin + length] for begin in starts])
        return ((places, probabilities[slice_numbers(places.times, start) // length]) for places in seen)

    return Judge(model.classes, model.settings or PROFILES["pair"], by_stretch, sequences)
