"""How each kind of model gives every face of a source its probabilities."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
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
from training.config.machine import Machine
from training.interaction.sequences import Expressions, held
from training.interaction.slices import read_expressions, slice_numbers
from training.methods.still import StillModel, checkpoint_or_shipped
from training.predict.exported import ExportedStill, cached_export, keep_export
from training.predict.timeline import Places

if TYPE_CHECKING:
    from training.engine.trained import TrainedModel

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
    checkpoint: storage.Location | None, still: storage.Location | None, exact: bool, machine: Machine
) -> Judge:
    model = _load(checkpoint_or_shipped(checkpoint), machine)
    if isinstance(model, ExportedStill | StillModel):
        judge = _still_judge(model, exact)
    else:
        judge = _sequence_judge(model, still, machine)
    if still and not judge.sequences:
        raise InputError("--still is for the interaction models, and the checkpoint is none. Leave it out.")
    return judge


def _load(weights: str, machine: Machine) -> "ExportedStill | StillModel | TrainedModel":
    """A still model in its quickest form, or any other as it is."""
    on_cpu = machine.device != "cuda"
    if on_cpu and (cached := cached_export(weights)):
        return cached

    from training.engine.trained import load_model

    model = load_model(weights, machine)
    if getattr(model.method.inputs, "profile", None) != "still":
        return model

    from training.predict.export import export_still

    graph = export_still(model) if on_cpu else None
    return keep_export(weights, graph) if graph else model.as_still()


def _still_judge(model: ExportedStill | StillModel, exact: bool) -> Judge:
    still = model.exact if isinstance(model, ExportedStill) else model

    def by_frame(source: Source, samples: Iterator[Sample]) -> Verdicts:
        for sample in samples:
            if isinstance(model, ExportedStill) and source.media.kind == "video" and not exact:
                yield Places.of(sample), model.quickly(sample)
            else:
                yield Places.of(sample), still.probabilities([sample])

    return Judge(
        still.classes, replace(still.settings, faces="all", window=_STILL_WINDOW, fps=None), by_frame
    )


def _sequence_judge(model: "TrainedModel", still: storage.Location | None, machine: Machine) -> Judge:
    from training.interaction.inputs import InteractionInputs

    if isinstance(model.method.inputs, InteractionInputs):
        return _pair_judge(model, still or model.recipe.options["still"], machine)
    if model.settings is None:
        raise InputError(f"{model.url} wasn't trained on faces, so it can't be used on images or videos.")
    least = getattr(model.method.inputs, "length", 1)
    return Judge(model.classes, replace(model.settings, faces="all"), partial(_by_window, model, least))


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

    length = model.recipe.options["slices"]

    @cache  # On first use, since typed sequences need none.
    def still_model() -> StillModel:
        try:
            loaded = _load(checkpoint_or_shipped(still), machine)
        except InputError as error:
            raise InputError(f"A still model, named by --still, must read the two faces. {error}") from error
        if isinstance(loaded, ExportedStill):
            return loaded.exact
        return loaded if isinstance(loaded, StillModel) else loaded.as_still()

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
