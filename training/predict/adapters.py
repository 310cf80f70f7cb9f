"""How each kind of model gives every face of a source its scores."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np

from pipelines.profiles import PROFILES
from pipelines.rejection import Rejected
from pipelines.sources.source import Source, Span
from schemas import storage
from schemas.errors import InputError
from schemas.geometry import Floats
from schemas.sample import Sample
from schemas.settings import Settings
from training.config.targets import Targets
from training.data.frames import joined_windows
from training.interaction.sequences import Expressions, held
from training.interaction.slices import read_expressions, slice_numbers, still_weights
from training.methods.included import find_checkpoint
from training.methods.still import StillModel, finite
from training.predict.extraction import extract_sources
from training.predict.loading import Loader
from training.predict.timeline import TrackFrames

if TYPE_CHECKING:
    from training.engine.trained import TrainedModel

Scored = Iterator[tuple[TrackFrames, Floats]]
_STILL_WINDOW = 128


@dataclass(frozen=True, slots=True)
class Adapter:
    targets: Targets
    settings: Settings
    """How faces are prepared for the model."""
    score: Callable[[Span, Iterator[Sample]], Scored]
    """Takes a range's samples track by track, each in time order."""
    still: StillModel | None = None
    """The model itself, where it answers each frame alone."""
    sequences: Callable[[list[Expressions]], Floats] | None = None
    """Where the model also takes typed expressions."""


def load_adapter(
    weights: str, still: storage.Location | None, baseline: Sequence[Source], loader: Loader
) -> Adapter:
    model = loader.load(weights)
    if bool(baseline) != (not isinstance(model, StillModel) and model.recipe.calibrate):
        raise InputError(
            "--baseline is for a calibrated model, and the checkpoint is none. Leave it out."
            if baseline
            else "This model is calibrated. Give --baseline, with varied unlabelled video of the one person."
        )
    if isinstance(model, StillModel):
        adapter = _by_frame(model)
    else:
        from training.interaction.inputs import InteractionInputs

        pairs = isinstance(model.method.inputs, InteractionInputs)
        adapter = _by_slices(model, still, loader) if pairs else _by_window(model, baseline, loader)
    if still and not adapter.sequences:
        raise InputError("--still is for the interaction models, and the checkpoint is none. Leave it out.")
    return adapter


def _by_frame(model: StillModel) -> Adapter:
    def score(span: Span, samples: Iterator[Sample]) -> Scored:
        return ((TrackFrames.of(sample), model.probabilities([sample])) for sample in samples)

    settings = replace(model.settings, faces="all", window=_STILL_WINDOW, fps=None)
    return Adapter(Targets(model.kind, model.classes), settings, score, still=model)


def _by_window(model: TrainedModel, baseline: Sequence[Source], loader: Loader) -> Adapter:
    if model.settings is None:
        raise InputError(f"{model.url} wasn't trained on faces, so it can't be used on images or videos.")
    if baseline:
        try:
            model = model.calibrated(
                map(list, extract_sources(baseline, replace(model.settings, descriptors=False)))
            )
        except Rejected as rejection:
            raise InputError(f"A file of --baseline gave no face ({rejection}). Leave it out.") from None
    assert model.settings
    inputs, run = model.method.inputs, loader.item_scorer(model)
    least = getattr(inputs, "length", 1)

    def score(span: Span, samples: Iterator[Sample]) -> Scored:
        for _, track in itertools.groupby(samples, attrgetter("track")):
            for windows in joined_windows(track, lambda sample: len(sample.records), least):
                items = finite(run(inputs.cut(windows, model.recipe)))
                scores = model.objective.pool(items, np.zeros(len(items), np.int64), model.method.pooling)
                yield from ((TrackFrames.of(sample), scores) for sample in windows)

    return Adapter(model.targets, replace(model.settings, faces="all"), score)


def _by_slices(model: TrainedModel, still: storage.Location | None, loader: Loader) -> Adapter:
    from training.interaction.inputs import tensors

    length, recorded = model.recipe.options["slices"], model.recipe.options["still"]

    @cache  # On first use, since typed sequences need none.
    def still_model() -> StillModel:
        try:
            loaded = loader.load(find_checkpoint(still) if still else still_weights(recorded))
        except InputError as error:
            raise InputError(f"A still model, named by --still, must read the two faces. {error}") from error
        return loaded if isinstance(loaded, StillModel) else loaded.as_still()

    def sequences(clips: list[Expressions]) -> Floats:
        return model.predict(tensors(clips, model.recipe))

    def score(span: Span, samples: Iterator[Sample]) -> Scored:
        reader, first = still_model(), next(samples)
        start = float(first.timestamps[0]) if span.onset else span.start or 0.0
        seen: list[TrackFrames] = []

        def noted() -> Iterator[Sample]:
            for sample in itertools.chain([first], samples):
                seen.append(TrackFrames.of(sample))
                yield sample

        whole = held(read_expressions(noted(), reader, start))
        # The last sequence reaches back, so that it is as long as those that the model learnt from.
        starts = np.minimum(np.arange(0, whole.shape[1], length), max(whole.shape[1] - length, 0))
        scores = sequences([whole[:, begin : begin + length] for begin in starts])
        return ((frames, scores[slice_numbers(frames.times, start) // length]) for frames in seen)

    settings = model.settings or PROFILES["pair"]
    return Adapter(model.targets, settings, score, sequences=sequences)
