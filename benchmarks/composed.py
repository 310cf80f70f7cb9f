"""Synthetic recordings, composed from the real clips, in which it is known who is where in each frame."""

import functools
import itertools
from dataclasses import dataclass

import av
import cv2
import numpy as np

from benchmarks.commands import real_videos

TUNING = {
    **{f"actor {n}": f"java-sed/{n}-*" for n in ("01", "02", "04", "05")},
    **{name: f"intel/{name}.mkv" for name in ("book", "eat")},
}
"""The people on whom the thresholds were chosen."""
HELD_OUT = {
    **{f"actor {n}": f"java-sed/{n}-*" for n in ("06", "08", "09")},
    **{f"actor {n}": f"crema-d/{n}_*" for n in ("1001", "1009")},
    "ravdess": "ravdess/sample_*",
}
KINDS = ("turns", "side by side", "other sizes and light")
WIDTH, HEIGHT = 640, 240


@dataclass(frozen=True)
class Composed:
    path: object
    left: list
    """For each frame, who is in its left half; and `right`. In a turn, one person is in both."""
    right: list

    def person(self, frame, x):
        return (self.left if x < WIDTH / 2 else self.right)[frame]


def compose(path, people, seed):
    """Six shots of three or four people, so that some return. Clips of one set share their backdrop."""
    random, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    cast = random.choice(sorted(people), random.integers(3, 5), replace=False).tolist()
    left, right = [], []
    with av.open(str(path), "w") as container:
        options = {"preset": "veryfast", "crf": "25", "threads": "1"}
        stream = container.add_stream("libx264", 30, options, width=WIDTH, height=HEIGHT)
        for shot in range(6):
            if kind == "side by side":  # One of the two stays through each cut.
                shown = [cast[(shot + 1) // 2 * 2 % len(cast)], cast[(shot // 2 * 2 + 1) % len(cast)]]
            else:
                shown = [cast[shot % len(cast)]]
            length = random.integers(20, 45)
            tiles = [_shot(people[name], length, random, kind == KINDS[2]) for name in shown]
            for pictures in zip(*tiles, strict=True):
                frame = np.hstack(pictures)
                frame = np.pad(frame, ((0, 0), ((WIDTH - frame.shape[1]) // 2,) * 2, (0, 0)))
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
                left.append(shown[0])
                right.append(shown[-1])
        container.mux(stream.encode())
    return Composed(path, left, right)


def _shot(pattern, length, random, varied):
    clips = real_videos(pattern)
    frames = _frames(clips[random.integers(len(clips))])
    start = random.integers(len(frames) - length + 1)
    zoom, gamma = random.uniform((0.6, 0.75), (1.2, 1.35)) if varied else (1, 1)
    gain = random.uniform(0.6, 1.15) * random.uniform(0.92, 1.08, 3) if varied else np.ones(3)
    light = (255 * (np.arange(256)[:, None, None] / 255) ** gamma * gain).clip(0, 255).astype(np.uint8)
    size, placing = (WIDTH // 2, HEIGHT), cv2.getRotationMatrix2D((WIDTH / 4, HEIGHT / 2), 0, zoom)
    return [
        cv2.LUT(cv2.warpAffine(frame, placing, size, borderMode=cv2.BORDER_REPLICATE), light)
        for frame in frames[start : start + length]
    ]


@functools.lru_cache(16)
def _frames(clip):
    """At 4 by 3, without the black frames that some clips open on. The far shots are cut to the head."""
    frames = []
    with av.open(str(clip)) as video:
        for frame in itertools.islice(video.decode(video=0), 90):
            picture = frame.to_ndarray(format="rgb24")
            height = frame.height // 2 if clip.suffix == ".mkv" else frame.height
            margin = (frame.width - height * 4 // 3) // 2
            picture = picture[:height, margin : frame.width - margin]
            if picture[::16, ::16].mean() > 20:
                frames.append(cv2.resize(picture, (WIDTH // 2, HEIGHT), interpolation=cv2.INTER_AREA))
    return frames
