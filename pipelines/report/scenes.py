"""A recording's tracks, numbered on frames of the scene. Those are read from the source, never stored."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from pipelines.driver.columns import rows_of
from pipelines.driver.media_ids import MediaIds
from pipelines.driver.tracks import TRACK_LIST
from pipelines.media.demand import FramesFrom
from pipelines.media.frame import Affine
from pipelines.media.reading import read_frames
from pipelines.rejection import Rejected
from pipelines.sources.source import Media, Source
from pipelines.sources.table import COLUMNS
from pipelines.sources.table_paths import TablePaths
from schemas.dataset import Dataset
from schemas.errors import InputError
from schemas.geometry import Pixels
from schemas.pages.pictures import data_uri
from schemas.sample import Sample
from schemas.tables.reading import read_table

RECORDINGS = 12
_SCENES, _WIDTH = 8, 480


@dataclass(frozen=True, slots=True)
class Scene:
    uri: str
    time: float
    width: int
    height: int
    boxes: list[tuple[int, list[float]]]
    """Each track's number, with its left, top, right and bottom in the picture."""


@dataclass(frozen=True, slots=True)
class Recording:
    source: str
    tracks: list[tuple[int, str | None, float | None, float | None]]
    """Each one's number and subject, and its first and last time."""
    scenes: list[Scene]
    """None of them where the source can't be read from here."""


def recordings(dataset: Dataset) -> Iterator[Recording]:
    columns = ("media", "source", "track", "subject", "first_time", "last_time")
    windows: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
    for position, (media, *row) in enumerate(rows_of(dataset.index, *columns)):
        if media in windows or len(windows) < RECORDINGS:
            windows[media].append((position, *row))
    files, erased = _files(dataset), {erasure.file.media for erasure in dataset.manifest.erasures}
    for media, own in sorted(windows.items(), key=lambda item: item[1][0][1]):
        tracks: dict[int, tuple[int, str | None, float | None, float | None]] = {}
        for _, _, track, subject, first, last in sorted(own, key=lambda row: row[4] or 0):
            tracks[track] = track, subject, tracks[track][2] if track in tracks else first, last
        scenes = []
        with suppress(InputError, OSError, Rejected):
            # Format 1 kept no times in its index, and didn't note where its erased people are.
            if media in files and own[0][4] is not None:
                spans = [
                    (position, track, first or 0, last or 0) for position, _, track, _, first, last in own
                ]
                scenes = list(_scenes(dataset, files[media], spans, blurred=media in erased))
        yield Recording(own[0][1], sorted(tracks.values()), scenes)


def _files(dataset: Dataset) -> dict[str, Media]:
    with suppress(InputError, OSError):
        paths = TablePaths(dataset.url)
        typed = read_table(f"{dataset.url}/{TRACK_LIST}", COLUMNS, ("path",)).cells("path")
        sources = [Source(*found) for path in dict.fromkeys(typed) if path and (found := paths.find(path))]
        ids = MediaIds(sources)
        return {ids.of(source): source.media for source in sources}
    return {}


def _scenes(
    dataset: Dataset, media: Media, windows: list[tuple[int, int, float, float]], blurred: bool
) -> Iterator[Scene]:
    """Each is at a time that shows many of the tracks not yet shown."""
    positions, tracks, firsts, lasts = map(np.array, zip(*windows, strict=True))
    unseen, chosen = np.ones(len(tracks), bool), list[tuple[float, list[int]]]()
    while unseen.any() and len(chosen) < _SCENES:
        times = ((firsts + lasts) / 2)[unseen][:: np.count_nonzero(unseen) // 200 + 1]
        inside = (firsts <= times[:, None]) & (times[:, None] <= lasts)
        best = (inside & unseen).sum(axis=1).argmax()
        chosen.append((float(times[best]), positions[inside[best]].tolist()))
        unseen &= ~np.isin(tracks, tracks[inside[best]])
    for time, own in sorted(chosen):
        yield _scene(media, list(dataset.read(own)), time, blurred)


def _scene(media: Media, samples: list[Sample], time: float, blurred: bool) -> Scene:
    nearest = {sample.track: sample.records[np.abs(sample.timestamps - time).argmin()] for sample in samples}
    with closing(
        read_frames(media, demand=FramesFrom(int(next(iter(nearest.values()))["frame_number"])))
    ) as frames:
        frame = next(frames, None)
    if frame is None:
        raise InputError("The source has changed.")
    step = frame.width / _WIDTH
    picture = frame.colour(Affine.scaling(step, step), _WIDTH, round(frame.height / step))
    boxes = [(track, (record["box"] / step).round(1).tolist()) for track, record in sorted(nearest.items())]
    shown = _only_heads(picture, [box for _, box in boxes]) if blurred else picture
    return Scene(data_uri(shown), frame.time, _WIDTH, len(picture), boxes)


def _only_heads(picture: Pixels, boxes: list[list[float]]) -> Pixels:
    """Someone was erased from this recording, and may be anywhere else in the frame."""
    shown = np.asarray(cv2.GaussianBlur(picture, (0, 0), _WIDTH / 20), np.uint8)
    for box in boxes:
        left, top, right, bottom = np.array(box).clip(0).astype(int)
        shown[top:bottom, left:right] = picture[top:bottom, left:right]
    return shown
