"""From images, videos and folders to a prediction for each face in each frame."""

import math
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from pipelines.extraction.live import LiveExtractor
from pipelines.faces.cache import prepare
from pipelines.media.frame import Frame
from pipelines.rejection import Rejected
from schemas import storage
from schemas.errors import InputError
from schemas.reasons import REMEDIES
from schemas.tables.grids import is_table
from training.config.machine import Machine
from training.interaction.typed import holds_sequences, read_typed
from training.methods import included
from training.predict.adapters import load_adapter
from training.predict.extraction import extract_sources
from training.predict.inputs import (
    Example,
    Inputs,
    Picture,
    Tiers,
    each_input,
    list_examples,
    picture_example,
    picture_pixels,
    table_columns,
)
from training.predict.loading import Loader
from training.predict.prediction import Prediction, answer
from training.predict.timeline import Reading, Timeline, TrackFrames
from training.predict.writing import Files, Result

_SPOOL_BYTES = 1 << 20
_NOBODY = ("no_face", "no_track")
"""The reasons that are an answer, not a fault."""


@dataclass(frozen=True, slots=True)
class Failure:
    source: str
    reason: str
    """A key of `schemas.reasons.REMEDIES`, or "unlisted" for an input that names no media."""
    detail: str

    def __str__(self) -> str:
        if self.reason not in REMEDIES:
            return self.detail
        return f"{self.source}: {self.reason} ({self.detail}). {REMEDIES[self.reason]}"


@dataclass(slots=True)
class _Listed:
    examples: list[Example] = field(default_factory=list)
    typed: list[Result] = field(default_factory=list)
    """The rows of tables of typed sequences, which need no extraction."""


class Predictor:
    """A model, ready for any number of inputs. With no checkpoint, the default included model."""

    def __init__(
        self,
        checkpoint: storage.Location | None = None,
        *,
        cropped: bool = False,
        exact: bool = False,
        still: storage.Location | None = None,
        predictor: storage.Location | None = None,
        min_face_size: float | None = None,
        baseline: Sequence[storage.Location] = (),
        machine: Machine | None = None,
    ) -> None:
        self._machine = machine or Machine()
        self.weights = included.find_checkpoint(checkpoint)
        """The file that `checkpoint` stands for."""
        self._min_face_size = included.min_face_size(self.weights) if min_face_size is None else min_face_size
        if not 0 <= self._min_face_size < math.inf:
            raise InputError(f"--min-face-size can't be {min_face_size}. Give a number of pixels, from 0 up.")
        included.say_which_fold(checkpoint, self.weights)
        own_video = [one.source for path in baseline for one in list_examples(os.fspath(path), "clip", None)]
        self._adapter = load_adapter(self.weights, still, own_video, Loader(self._machine, exact))
        # Whether the training faces came cropped says nothing of these.
        self._settings = replace(self._adapter.settings, cropped=cropped, decoder="pyav", descriptors=False)
        if predictor:
            self._settings = replace(self._settings, predictor=storage.absolute(predictor))
        if cropped and self._settings.selection.people == 2:
            raise InputError("A face crop shows one person, and this model needs two. Leave out --cropped.")
        self.classes = self._adapter.targets.names
        self.failures: list[Failure] = []
        """The inputs of the latest call that gave no prediction."""

    def predict(self, inputs: Inputs, *, tier: Tiers = None) -> Iterator[Prediction]:
        """For paths, URLs, RGB arrays and PIL images: source by source, then by frame and track.

        A bad input is named on stderr and kept in `failures`. If all are bad, InputError is raised.
        """
        with storage.scratch_folder() as scratch:
            for result in self._results(self._list(each_input(inputs), tier, scratch)):
                yield from result.faces

    def stream(self, frames: Iterable[Picture], fps: float = 30.0) -> Iterator[list[Prediction]]:
        """For each RGB array or PIL image its faces, before the next is asked for. Tracks last between them.

        `fps` gives the frames their times.
        """
        still = self._adapter.still
        if still is None:
            raise InputError("Only a still model answers frame by frame. Use `predict` for this checkpoint.")
        if not 0 < fps < math.inf:
            raise InputError(f"fps can't be {fps}. Give the frames a second, such as 30.")
        prepare(self._settings)
        extractor = LiveExtractor(self._settings)
        reading = Reading("stream", {}, self._adapter.targets, self._min_face_size)
        for number, picture in enumerate(frames):
            # A copy, since the tracker looks back at frames and a camera may reuse its buffer.
            pixels = picture_pixels(picture, f"frame {number}").copy()
            samples = extractor.step(Frame.of(pixels, number, number / fps))
            scores = still.probabilities(samples) if samples else ()
            yield [
                reading.prediction(sample.track, reading.rows(TrackFrames.of(sample), row)[0].tolist())
                for sample, row in zip(samples, scores, strict=True)
            ]

    def write(
        self,
        inputs: Inputs,
        output: storage.Location | None = None,
        video: storage.Location | None = None,
        *,
        summary: storage.Location | None = None,
        report: storage.Location | None = None,
        tier: Tiers = None,
    ) -> Counter[str | None]:
        """Write the files that the command's options of these names do. Counts the faces by `prediction`."""
        files, given = Files(output, video, summary, report), each_input(inputs)
        with storage.scratch_folder() as scratch:
            listed = self._list(given, tier, scratch)
            listed.examples = files.check([one for one in given if isinstance(one, str)], listed.examples)
            rows: list[Result | Example] = [*listed.typed, *listed.examples]
            columns = (name for one in rows for name in one.columns)
            return files.write(
                self._results(listed),
                list(dict.fromkeys(columns)),
                self._adapter.targets,
                self._settings,
                included.included_name(self.weights) or self.weights,
                self.failures,
            )

    def _list(self, inputs: Sequence[str | Picture], tier: Tiers, scratch: Path) -> _Listed:
        self.failures = []
        listed, profile = _Listed(), "still" if self._settings.profile == "still" else "clip"
        for place, given in enumerate(inputs):
            name = storage.public(given) if isinstance(given, str) else f"picture {place}"
            try:
                if not isinstance(given, str):
                    listed.examples.append(picture_example(given, name, scratch))
                elif self._adapter.sequences and is_table(given) and holds_sequences(given):
                    listed.typed += self._typed(given)
                else:
                    listed.examples += list_examples(given, profile, tier)
            except (InputError, OSError) as error:
                self._fail(Failure(name, "unlisted", str(error)))
        return listed

    def _typed(self, table: str) -> Iterator[Result]:
        assert self._adapter.sequences
        clips = read_typed(table)
        rows = self._adapter.sequences([clip.expressions for clip in clips]).tolist()
        for clip, row in zip(clips, rows, strict=True):
            columns = table_columns(clip)
            face = Prediction(
                clip.name, None, None, None, None, *answer(self._adapter.targets, row), columns=columns
            )
            yield Result(clip.name, columns, [face])

    def _results(self, listed: _Listed) -> Iterator[Result]:
        """Each is to be read before the next is asked for."""
        yield from listed.typed
        answered = bool(listed.typed)
        sources = [example.source for example in listed.examples]
        with closing(extract_sources(sources, self._settings)) as extracted:
            for example, samples in zip(self._with_progress(listed.examples), extracted, strict=True):
                source, columns, failure = example.source, example.columns, None
                with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as spool:
                    reading = Reading(source.name, columns, self._adapter.targets, self._min_face_size)
                    timeline = Timeline(reading, spool)
                    try:
                        for frames, scores in self._adapter.score(source.span, samples):
                            timeline.add(frames, scores)
                    except Rejected as rejection:
                        self._fail(Failure(source.name, failure := rejection.reason, rejection.detail))
                    readable = failure in (None, *_NOBODY)
                    answered |= readable
                    drawn = source if readable else None
                    yield Result(source.name, columns, timeline, timeline.portraits, drawn, failure)
        if not answered:
            cause = f" The first: {self.failures[0]}" if self.failures else ""
            raise InputError(f"None of the inputs could be read, so nothing was predicted.{cause}")

    def _with_progress(self, examples: list[Example]) -> Iterable[Example]:
        if self._machine.quiet or not sys.stderr.isatty():
            return examples
        from rich.console import Console
        from rich.progress import track

        return track(examples, "Predicting", console=Console(stderr=True), transient=True)

    def _fail(self, failure: Failure) -> None:
        self.failures.append(failure)
        print(f"warning: {failure}", file=sys.stderr)
