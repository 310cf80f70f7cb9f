"""From images, videos and folders to a prediction for each face in each frame."""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from pipelines.rejection import Rejected
from pipelines.sources.listing import list_sources
from pipelines.sources.source import Source
from schemas import storage
from schemas.errors import InputError
from schemas.reasons import REMEDIES
from schemas.sample import Sample
from schemas.tables.grids import is_table
from schemas.tables.spreadsheet import write_csv
from training.config.machine import Machine
from training.interaction.typed import holds_sequences, read_typed
from training.predict.adapters import load_judge
from training.predict.annotate import Film, filming
from training.predict.extraction import extract_sources
from training.predict.timeline import Prediction, Timeline, named

COLUMNS = ("source", "frame", "time", "track", "left", "top", "right", "bottom", "prediction")
_SPOOL_BYTES = 1 << 20
_NOBODY = ("no_face", "no_track")
"""The reasons that are an answer, not a fault."""

Inputs = storage.Location | Sequence[storage.Location]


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


class Predictor:
    """A model, ready for any number of inputs. With no checkpoint, the built-in expression model."""

    def __init__(
        self,
        checkpoint: storage.Location | None = None,
        *,
        cropped: bool = False,
        exact: bool = False,
        still: storage.Location | None = None,
        machine: Machine | None = None,
    ) -> None:
        self._machine = machine or Machine()
        self._judge = load_judge(checkpoint, still, exact, self._machine)
        # Whether the training faces came cropped says nothing of these.
        self._settings = replace(self._judge.settings, cropped=cropped, decoder="pyav")
        if cropped and self._settings.selection.people == 2:
            raise InputError("A face crop shows one person, and this model needs two. Leave out --cropped.")
        self.classes = self._judge.classes
        self.failures: list[Failure] = []
        """The inputs of the latest call that gave no prediction."""

    def predict(self, inputs: Inputs) -> Iterator[Prediction]:
        """Source by source, then by frame and track.

        A bad input is named on stderr and kept in `failures`. If all are bad, InputError is raised.
        """
        return self._predict(inputs, None)

    def write(
        self, inputs: Inputs, output: storage.Location, video: storage.Location | None = None
    ) -> Counter[str]:
        """Write the CSV and, if asked, the annotated video. Gives the number of rows of each class."""
        counts: Counter[str] = Counter()
        table, movie = storage.absolute(output), storage.absolute(video) if video else None
        _check_targets(_each(inputs), table, movie)

        def rows(predictions: Iterable[Prediction]) -> Iterator[Sequence[object]]:
            for face in predictions:
                counts[face.prediction] += 1
                time = face.time and round(face.time, 4)
                box = [round(edge, 1) for edge in face.box] if face.box else [None] * 4
                chances = (round(chance, 5) for chance in face.probabilities.values())
                yield (face.source, face.frame, time, face.track, *box, face.prediction, *chances)

        with ExitStack() as stack:
            path = stack.enter_context(storage.writing(table))
            film = stack.enter_context(filming(movie, self._settings)) if movie else None
            with path.open("wb") as file:
                header = (*COLUMNS, *(f"p_{name}" for name in self.classes))
                write_csv(file, header, rows(self._predict(inputs, film, movie)))
        return counts

    def _predict(self, inputs: Inputs, film: Film | None, skip: str | None = None) -> Iterator[Prediction]:
        self.failures = []
        answered = False
        sources: list[Source] = []
        for given in _each(inputs):
            try:
                if self._judge.sequences and is_table(given) and holds_sequences(given):
                    clips = read_typed(given)
                    rows = self._judge.sequences([clip.expressions for clip in clips]).tolist()
                    for clip, row in zip(clips, rows, strict=True):
                        yield Prediction(clip.name, None, None, None, None, *named(self.classes, row))
                    answered = True
                else:
                    sources += (item for item in self._list(given) if item.media.url != skip)
            except (InputError, OSError) as error:
                self._fail(Failure(given, "unlisted", str(error)))
        with closing(extract_sources(sources, self._settings)) as extracted:
            for source, samples in zip(self._with_progress(sources), extracted, strict=True):
                with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as spool:
                    timeline = Timeline(source.name, self.classes, spool)
                    if self._fill(timeline, source, samples):
                        answered = True
                        if film:
                            self._draw(film, source, timeline)
                        yield from timeline
        if not answered:
            raise InputError("None of the inputs could be read, so nothing was predicted.")

    def _fill(self, timeline: Timeline, source: Source, samples: Iterator[Sample]) -> bool:
        """Whether the source could be read."""
        try:
            for places, probabilities in self._judge.faces(source, samples):
                timeline.add(places, probabilities)
        except Rejected as rejection:
            self._fail(Failure(source.name, rejection.reason, rejection.detail))
            return rejection.reason in _NOBODY
        return True

    def _draw(self, film: Film, source: Source, timeline: Timeline) -> None:
        try:
            film.add(source, timeline)
        except Rejected as rejection:  # The file has changed since its faces were read.
            self._fail(Failure(source.name, rejection.reason, f"while drawing it: {rejection.detail}"))

    def _list(self, given: str) -> Iterator[Source]:
        """Each source, named by its path as the user would write it."""
        profile = "still" if self._settings.profile == "still" else "clip"
        url = storage.absolute(given)
        for source in list_sources(url, None if is_table(url) else "folder", profile=profile).sources:
            if is_table(url):
                yield source
            else:
                yield replace(
                    source, name=given if source.media.url == url else storage.join(given, source.name)
                )

    def _with_progress(self, sources: list[Source]) -> Iterable[Source]:
        if self._machine.quiet or not sys.stderr.isatty():
            return sources
        from rich.console import Console
        from rich.progress import track

        return track(sources, "Predicting", console=Console(stderr=True), transient=True)

    def _fail(self, failure: Failure) -> None:
        self.failures.append(failure)
        print(f"warning: {failure}", file=sys.stderr)


def _each(inputs: Inputs) -> list[str]:
    listed = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    return list(dict.fromkeys(os.fspath(given) for given in listed))


def _check_targets(inputs: Sequence[str], output: str, video: str | None) -> None:
    if not output.lower().endswith(".csv"):
        raise InputError(f"--output is a CSV file, so its name must end in .csv, unlike {output}.")
    if video and not video.lower().endswith(".mp4"):
        raise InputError(f"--video is an MP4 file, so its name must end in .mp4, unlike {video}.")
    for target in {output, video} & {storage.absolute(given) for given in inputs}:
        raise InputError(f"{target} is an input, and would be overwritten. Write to another name.")
