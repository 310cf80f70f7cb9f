"""One long file among several workers."""

import av
import numpy as np
import pytest

from pipelines import build_dataset
from pipelines.media.stretches import STRETCH_FRAMES
from pipelines.synthetic import Pose, render_frame
from schemas import open_dataset
from tests.numbered import shown_number, write_numbered

COUNT = 2 * STRETCH_FRAMES + 400


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A small face stays throughout. The larger one gives way to another exactly where a stretch ends."""
    path, random = tmp_path_factory.mktemp("scene") / "a.mp4", np.random.default_rng(0)
    pictures = [
        render_frame([Pose(n, x=0.3, scale=0.5), Pose(1, x=0.8, scale=0.25)], (192, 112)) for n in (0, 2)
    ]
    grain = random.integers(0, 256, (50, 8, 192, 3), np.uint8)
    with av.open(str(path), "w") as container:
        options = {"preset": "ultrafast", "crf": "20", "x264-params": "keyint=100:scenecut=0", "threads": "1"}
        stream = container.add_stream("libx264", 25, options, width=192, height=120)
        for number in range(COUNT):
            picture = np.vstack([pictures[number >= 2 * STRETCH_FRAMES], grain[number % 50]])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    return path


def frames_by(dataset, name):
    found = {}
    for sample in dataset:
        found.setdefault(getattr(sample, name), []).extend(sample.frame_numbers.tolist())
    return found


def test_people_keep_their_tracks_across_stretches_with_any_number_of_workers(scene, tmp_path):
    options = {"profile": "classroom", "fps": 5, "quiet": True}
    one, two = (build_dataset(scene, tmp_path / str(count), workers=count, **options) for count in (1, 2))
    assert one.manifest.shards == two.manifest.shards
    change = 2 * STRETCH_FRAMES
    spans = {0: range(0, change, 5), 1: range(0, COUNT, 5), 2: range(change, COUNT, 5)}
    assert frames_by(one, "track") == {track: list(span) for track, span in spans.items()}
    assert STRETCH_FRAMES in [sample.frame_numbers[0] for sample in one]


def test_ranges_long_and_short_hold_the_frames_that_they_name(command, tmp_path):
    write_numbered(tmp_path / "a.mkv", COUNT, grain=60, options={"preset": "veryfast"})
    spans = {
        "long": (100, COUNT - 50),
        "across": (STRETCH_FRAMES - 20, STRETCH_FRAMES + 80),
        "late": (2300, 2310),
    }
    rows = "".join(f"a.mkv,{name},{first},{last}\n" for name, (first, last) in spans.items())
    (tmp_path / "t.csv").write_text(f"path,label,onset,offset\n{rows}")
    assert "of 1 files" in command(tmp_path / "t.csv", "--cropped", "--size", 48, "--workers", 2)
    dataset = open_dataset(tmp_path / "out")
    assert frames_by(dataset, "label") == {name: list(range(a, b + 1)) for name, (a, b) in spans.items()}
    assert all(list(map(shown_number, s.faces)) == s.frame_numbers.tolist() for s in dataset)
    assert [len(sample.faces) for sample in dataset if sample.label == "across"] == [101]
    assert {len(sample.faces) for sample in dataset if sample.label == "long"} > {256, 0} - {0}
    assert "Decoded:  nothing" in command(tmp_path / "t.csv", "--cropped", "--size", 48)
