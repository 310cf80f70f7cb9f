"""Labelled sets of each kind of input. Each function fills a folder and returns the path of its table.

A set has `takes` recordings of each class by each subject. Another seed gives other people.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from pipelines.synthetic.scenes import Pose, Size, render_clip, render_frame, sway, write_video
from schemas.geometry import Pixels
from schemas.tables.spreadsheet import csv_bytes

CLASSES = ("happiness", "sadness", "surprise")
MICRO_CLASSES = {"negative": "disgust", "positive": "happiness", "surprise": "surprise"}
"""The expression that each class shows."""
PAIR_CLASSES = {"clashing": "sadness", "ignoring": "neutral", "sharing": None}
"""B's answer to A, who is happy or surprised. None is A's own expression."""
CLASSROOM_CLASSES = ("excited", "fatigued", "focused")

_SLICE_SECONDS = 3
_SUBJECTS_A_SEED = 10_000


@dataclass(frozen=True, slots=True)
class _Take:
    person: int
    """What `Pose.subject` takes."""
    subject: str
    label: str
    stem: str
    random: np.random.Generator


def write_videos(
    folder: Path | str,
    subjects: int = 6,
    classes: Sequence[str] = CLASSES,
    takes: int = 1,
    frames: int = 32,
    size: Size = (320, 240),
    seed: int = 0,
) -> Path:
    """Clips of one face, as <subject>/<label>/<take>.mp4."""
    rows = []
    for take in _takes(subjects, classes, takes, seed):
        path = f"{take.stem}.mp4"
        write_video(Path(folder, path), render_clip(take.person, take.label, frames, size, take.random))
        rows.append((path, take.label, take.subject))
    return _write_table(folder, rows)


def write_orders(
    folder: Path | str,
    subjects: int = 6,
    takes: int = 1,
    frames: int = 32,
    size: Size = (320, 240),
    seed: int = 0,
) -> Path:
    """Clips of a mouth that opens ("rising"), and the same frames backwards ("falling")."""
    rows = []
    for take in _takes(subjects, ["rising"], takes, seed):
        clip = render_clip(take.person, "surprise", frames, size, take.random, strengths=(0, 1))
        for label, ordered in (("rising", clip), ("falling", clip[::-1])):
            path = f"{take.stem.replace(take.label, label)}.mp4"
            write_video(Path(folder, path), ordered)
            rows.append((path, label, take.subject))
    return _write_table(folder, rows)


def write_stills(
    folder: Path | str,
    subjects: int = 6,
    classes: Sequence[str] = CLASSES,
    takes: int = 1,
    cropped: bool = False,
    seed: int = 0,
) -> Path:
    """Photographs with a face somewhere in them, or 96-pixel face crops."""
    size, wander, scales = ((96, 96), 0.02, (0.9, 1.0)) if cropped else ((320, 240), 0.15, (0.3, 0.5))
    rows = []
    for take in _takes(subjects, classes, takes, seed):
        x, y = 0.5 + take.random.uniform(-wander, wander, 2)
        strength, scale, roll = take.random.uniform((0.8, scales[0], -6), (1.1, scales[1], 6))
        pose = Pose(take.person, take.label, strength, x, y, scale, roll)
        path = f"{take.stem}.jpg"
        _write_image(Path(folder, path), render_frame([pose], size, take.person))
        rows.append((path, take.label, take.subject))
    return _write_table(folder, rows)


def write_micro(
    folder: Path | str,
    subjects: int = 6,
    takes: int = 1,
    frames: int = 16,
    strength: float = 0.6,
    size: Size = (320, 240),
    seed: int = 0,
) -> Path:
    """Folders of img1.jpg, img2.jpg, ...: a still head whose expression peaks at the apex, at `strength`."""
    rows = []
    for take in _takes(subjects, list(MICRO_CLASSES), takes, seed):
        onset, offset = int(take.random.integers(1, 4)), frames - int(take.random.integers(3))
        apex = round(onset + (offset - onset) * take.random.uniform(0.35, 0.6))
        x, y = take.random.uniform(0.46, 0.54, 2)
        for number in range(1, frames + 1):
            now = float(np.interp(number, (onset, apex, offset), (0, strength, 0)))
            pose = Pose(take.person, MICRO_CLASSES[take.label], now, x, y, scale=0.55)
            _write_image(Path(folder, take.stem, f"img{number}.jpg"), render_frame([pose], size, take.person))
        rows.append((take.stem, take.label, take.subject, onset, apex, offset))
    return _write_table(folder, rows, "onset", "apex", "offset")


def write_pairs(
    folder: Path | str,
    couples: int = 4,
    takes: int = 1,
    slices: int = 5,
    close_ups: bool = False,
    fps: int = 4,
    size: Size = (320, 180),
    seed: int = 0,
) -> Path:
    """Two people, with one expression each in every 3 s slice. The table lists those expressions too.

    A is on the left, or with `close_ups` has the first half of each slice.
    """
    length = _SLICE_SECONDS * fps
    rows = []
    for take in _takes(2 * couples, list(PAIR_CLASSES), takes, seed, step=2):
        shown = [str(name) for name in take.random.choice(["happiness", "surprise"], slices)]
        answers = [PAIR_CLASSES[take.label] or name for name in shown]
        places, scale = ((0.42, 0.58), 0.5) if close_ups else ((0.26, 0.74), 0.4)
        courses = []
        for side, expressions in enumerate((shown, answers)):
            seated = Pose(take.person + side, x=places[side], scale=scale)
            moves = sway(seated, [1.0] * slices * length, take.random)
            courses.append(
                [replace(pose, expression=expressions[n // length]) for n, pose in enumerate(moves)]
            )
        moments = list(zip(*courses, strict=True))
        if close_ups:
            moments = [(both[2 * n // length % 2],) for n, both in enumerate(moments)]
        path = f"{take.stem}.mp4"
        write_video(Path(folder, path), (render_frame(now, size, now[0].subject) for now in moments), fps)
        partner = _name(take.person + 1)
        rows.append((path, take.label, take.subject, partner, " ".join(shown), " ".join(answers)))
    return _write_table(folder, rows, "subject_b", "expressions_a", "expressions_b")


def write_classrooms(
    folder: Path | str,
    rooms: int = 3,
    students: int = 3,
    takes: int = 1,
    frames: int = 24,
    seed: int = 0,
) -> Path:
    """Rows of 54-pixel faces, each in a state of its own. The table has a row a track, from 0 on the left."""
    size = (110 * students, 180)
    rows = []
    for room, lesson in itertools.product(range(rooms), range(takes)):
        random = np.random.default_rng([seed, room, lesson])
        path = f"room{room:02}/{lesson}.mp4"
        courses = []
        for seat in range(students):
            person = seed * _SUBJECTS_A_SEED + room * students + seat
            label = CLASSROOM_CLASSES[(seat + room + lesson) % len(CLASSROOM_CLASSES)]
            pose = Pose(person, label, x=(seat + 0.5) / students, y=random.uniform(0.4, 0.6), scale=0.3)
            courses.append(sway(pose, 0.9 + 0.1 * np.sin(np.arange(frames) / 4), random))
            rows.append((path, label, _name(person), seat))
        write_video(Path(folder, path), (render_frame(now, size, room) for now in zip(*courses, strict=True)))
    return _write_table(folder, rows, "track")


def _takes(subjects: int, classes: Sequence[str], takes: int, seed: int, step: int = 1) -> Iterator[_Take]:
    people = range(seed * _SUBJECTS_A_SEED, seed * _SUBJECTS_A_SEED + subjects, step)
    for person, label, number in itertools.product(people, classes, range(takes)):
        random = np.random.default_rng([person, number, *label.encode()])
        yield _Take(person, _name(person), label, f"{_name(person)}/{label}/{number}", random)


def _name(person: int) -> str:
    return f"s{person:02}"


def _write_image(path: Path, frame: Pixels) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(frame).save(path, quality=95)


def _write_table(folder: Path | str, rows: Iterable[Sequence[str | int]], *columns: str) -> Path:
    table = Path(folder, "labels.csv")
    table.write_bytes(csv_bytes(["path", "label", "subject", *columns], rows))
    return table
