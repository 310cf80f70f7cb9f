import dataclasses

import cv2
import numpy as np
import pytest
from PIL import Image

from pipelines.media.video import read_video
from pipelines.profiles import PROFILES
from pipelines.sources.source import Media, Span
from pipelines.synthetic import Pose, render_clip, render_frame, write_video
from pipelines.workers.file_spans import FileSpans


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "a.mp4", render_clip(0, "happiness", 75))


@pytest.fixture
def outcomes(results):
    def run(video, spans, profile, on_frame=lambda: None):
        file = FileSpans(Media("video", str(video), 0, ""), False, {str(span): span for span in spans})
        found = results(file, PROFILES[profile], on_frame)
        return {place: found[str(span)] for place, span in enumerate(spans)}

    return run


def frame_folder(folder, pictures, first=1):
    files = tuple((first + n, f"img{first + n}.png") for n in range(len(pictures)))
    for (_, name), picture in zip(files, pictures, strict=True):
        Image.fromarray(picture).save(folder / name, compress_level=1)
    return Media("frames", str(folder), 0, "", files, 200)


@pytest.mark.parametrize("profile", ["clip", "classroom"])
def test_ranges_share_one_decoding_and_do_not_affect_each_other(outcomes, video, profile):
    spans = [Span(2.0, 2.6), Span(0.4, 1.0), Span(0.8, 2.2), Span(onset=5, offset=9), Span(9, 10)]
    decoded = []
    together = outcomes(video, spans, profile, lambda: decoded.append(1))
    assert len(decoded) == 75
    assert together.pop(4).reason == "bad_range"
    for place, samples in together.items():
        assert samples == outcomes(video, [spans[place]], profile)[0]


@pytest.mark.parametrize(
    ("span", "fps", "expected"),
    [
        (Span(0.4, 1.0), None, range(10, 25)),
        (Span(start=2.8), None, range(70, 75)),
        (Span(onset=5, offset=9), None, range(5, 10)),
        (Span(start=1), 5, range(25, 75, 5)),
    ],
)
def test_a_range_has_the_right_frames(extract, video, span, fps, expected):
    ((sample,),) = extract(video, span=span, fps=fps).values()
    assert sample.frame_numbers.tolist() == list(expected)


def test_windows_split_a_track_without_changing_it(extract, video):
    (whole,), windows = extract(video)[0], extract(video, window=32)[0]
    assert [(sample.window, len(sample.faces)) for sample in windows] == [(0, 32), (1, 32), (2, 11)]
    assert np.array_equal(np.concatenate([sample.records for sample in windows]), whole.records)


def test_the_transform_takes_the_frame_to_the_face(extract, video):
    ((sample,),) = extract(video, size=224).values()
    frame = list(read_video(str(video)))[40].rgb()
    expected = cv2.warpAffine(frame, sample.transforms[40], (224, 224), borderMode=cv2.BORDER_REPLICATE)
    assert np.abs(expected.astype(int) - sample.faces[40]).mean() < 2


def test_micro_frames_hold_still_while_a_one_pixel_lift_survives(extract, tmp_path):
    random, still = np.random.default_rng(0), render_frame([Pose(scale=0.4)], (480, 400))
    Image.fromarray(still).save(tmp_path / "still.png")
    ((first,),) = extract(tmp_path / "still.png", "micro").values()
    to_frame = cv2.invertAffineTransform(first.transforms[0])
    x, y = to_frame @ [*first.landmarks[0, 54], 1]
    rows, columns = np.indices(still.shape[:2], np.float32)
    bump = np.exp(-((((columns - x) ** 2 + (rows - y) ** 2) / 20**2) ** 2)).astype(np.float32)
    lifted = [cv2.remap(still, columns, rows + bump * n / 29, cv2.INTER_CUBIC) for n in range(30)]
    noisy = [(picture + random.normal(0, 2, still.shape)).clip(0, 255).astype(np.uint8) for picture in lifted]

    ((sample,),) = extract(
        frame_folder(tmp_path, noisy, 101), "micro", Span(onset=101, apex=121, offset=130)
    ).values()
    assert (sample.patches.shape, sample.apex) == ((10, 24, 48, 48, 3), 6)
    assert not np.ptp(sample.transforms, axis=0).any() and not np.ptp(sample.patch_centers, axis=0).any()

    def shift(frame, patch, inset):
        before, after = (sample.patches[n, patch, inset:-inset, inset:-inset, 1] for n in (0, frame))
        return cv2.findTransformECC(before, after, np.eye(2, 3, dtype=np.float32), cv2.MOTION_TRANSLATION)[1][
            :, 2
        ]

    assert max(np.hypot(*shift(frame, 5, 1)) for frame in range(1, 10)) < 0.1
    assert shift(9, 13, 12)[1] * to_frame[1, 1] == pytest.approx(-1, abs=0.25)


def test_a_crop_is_kept_as_it_is_even_with_no_face(extract, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (48, 48), np.uint8)
    Image.fromarray(noise).save(tmp_path / "a.png")
    ((sample,),) = extract(tmp_path / "a.png", "still", cropped=True).values()
    assert np.array_equal(sample.faces[0, ..., 0], noise)
    assert 0.3 < sample.masks.mean() < 0.9


def test_a_still_is_its_largest_face_turned_upright(extract, tmp_path):
    poses = [Pose(0, x=0.25, scale=0.2), Pose(1, x=0.7, scale=0.35, roll=20)]
    Image.fromarray(render_frame(poses, (640, 480))).save(tmp_path / "a.png")
    ((sample,),) = extract(tmp_path / "a.png", "still").values()
    assert sample.boxes[0, 0] > 320
    assert sample.landmarks[0, 36, 1] == pytest.approx(sample.landmarks[0, 45, 1], abs=1.5)


def test_too_many_frames_to_interpolate_are_refused(results, tmp_path):
    media = frame_folder(tmp_path, [np.zeros((8, 8), np.uint8)])
    media = dataclasses.replace(media, files=tuple((n, "img1.png") for n in range(2001)))
    settings = dataclasses.replace(PROFILES["micro"], size=48)
    assert results(FileSpans(media, True, {"key": Span()}), settings)["key"].reason == "too_large"
