"""The quality gate: our samples against stock MTCNN and dlib on every frame."""

from dataclasses import dataclass

import numpy as np

from pipelines.faces.alignment import fit_similarities, inverted
from pipelines.faces.landmarks import moved

_CHIP_POINTS = np.r_[27:55, 60:65]
"""Those that dlib's face chip is fitted to: no jaw, brows or lower lip."""


@dataclass(frozen=True)
class Quality:
    frames: int
    """In which stock finds a face."""
    kept: int
    distances: np.ndarray
    """For each frame, the mean over landmarks, as a share of the distance between the outer eye corners."""
    jitter: float
    stock_jitter: float


def compare(samples, numbers, landmarks):
    """One track's samples against the stock script's output for the same file."""
    records = np.concatenate([sample.records for sample in samples])
    to_frames = inverted(records["transform"])
    ours = moved(records["landmarks"], to_frames)
    shared, mine, theirs = np.intersect1d(records["frame_number"], numbers, return_indices=True)
    stock = landmarks[theirs]
    eyes = np.linalg.norm(stock[:, 36] - stock[:, 45], axis=1)
    distances = np.linalg.norm(ours[mine] - stock, axis=2).mean(axis=1) / eyes
    mean = records["landmarks"].mean(axis=0)
    stock_to_frames = fit_similarities(mean[_CHIP_POINTS], stock[:, _CHIP_POINTS])
    jitters = (
        _jitter(transforms, mean) / np.median(eyes) for transforms in (to_frames[mine], stock_to_frames)
    )
    return Quality(len(numbers), len(shared), distances, *jitters)


def _jitter(to_frames, points):
    """The median acceleration, in the frame, of points that are fixed in the crop."""
    paths = moved(np.broadcast_to(points, (len(to_frames), *points.shape)), to_frames)
    return float(np.median(np.linalg.norm(np.diff(paths, 2, axis=0), axis=2).mean(axis=1)))
