"""The share of MTCNN's faces that the skin detector finds too, on every fifth frame."""

import itertools

from benchmarks.commands import real_videos
from benchmarks.extraction import ONE_FACE
from benchmarks.table import Row
from pipelines.faces.mtcnn import Mtcnn
from pipelines.faces.skin import SkinDetector
from pipelines.media.frame import Frame
from pipelines.media.video import read_video


def measure(work):
    portraits, studio = _frames(*ONE_FACE, last=70), _frames("crema-d/1*")
    darkened = [Frame.of((frame.rgb() * (0.42, 0.36, 0.33)).astype("uint8")) for frame in studio]
    groups = {
        "one-face clips": portraits,
        "CREMA-D alone, on green": studio,
        "CREMA-D with synthetically darkened skin": darkened,
        "the classroom": _frames("intel/classroom.gif"),
        "a dark-skinned audience in dim light": _frames("misc/short_hamilton*", first=215),
    }
    return [_recall(name, frames) for name, frames in groups.items()]


def _frames(*patterns, first=0, last=None):
    return [
        f for path in real_videos(*patterns) for f in itertools.islice(read_video(str(path)), first, last, 5)
    ]


def _recall(name, frames):
    skin, hits = SkinDetector(), []
    for frame in frames:
        whole = 0, 0, frame.width, frame.height
        regions = skin.search(frame, whole, 15, 1e9)
        for face in Mtcnn().search(frame, whole, 15, 1e9):
            if face.score > 0.9:
                hits.append(
                    any(face.distance(other) < 0.5 and 0.5 < other.side / face.side < 2 for other in regions)
                )
    return Row(f"Skin detector's recall, {name} ({len(hits)} faces)", 100 * sum(hits) / len(hits), "%")
