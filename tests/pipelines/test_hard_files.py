"""Real files that have been misread, against the results that their README gives."""

import itertools

import cv2
import numpy as np
import pytest

from pipelines.sources.source import Media, Span


@pytest.fixture
def hard(extract, real_data):
    def one_track(name, *options, **changes):
        path = real_data / "hard" / name
        kind = "image" if path.suffix in (".HEIC", ".webp", ".tif", ".jpg") else "video"
        (samples,) = extract(Media(kind, str(path), 0, ""), *options, **changes).values()
        return samples[0]

    return one_track


def skin(sample):
    return np.median(sample.faces[0][sample.masks[0]], axis=0)


@pytest.mark.parametrize("name", ["h264_bframes.avi", "xvid_bframes.avi", "remuxed_from_avi.mp4", "raw.h264"])
def test_times(hard, name):
    sample = hard(name)
    assert sample.timestamps == pytest.approx(np.arange(max(len(sample.faces), 28)) / 29.97, abs=0.003)
    assert hard(name, "clip", Span(0.5, 1.0)).frame_numbers[0] == 15


def test_frame_counts(hard):
    assert len(hard("one_fps.mp4").faces) == 8
    assert len(hard("animated.webp").faces) > 1
    damaged = hard("one_bad_packet.mp4")
    assert 50 <= len(damaged.faces) < damaged.frame_numbers[-1] + 1
    assert damaged.timestamps == pytest.approx(damaged.frame_numbers / 29.97, abs=0.02)


@pytest.mark.parametrize("name", ["hdr_hlg.MOV", "hdr_pq.MOV", "photo.HEIC"])
def test_colours(hard, name):
    assert np.abs(skin(hard(name)) - skin(hard("control.mp4"))).max() <= 15


@pytest.mark.parametrize("name", ["12bit_in_16.tif", "float.tif"])
def test_depths(hard, name):
    assert skin(hard(name)).mean() > 100


def test_no_combing(hard):
    def combing(sample):
        faces = sample.faces[..., 1].astype(float)
        return np.abs(np.diff(faces, 2, axis=1)).mean() / np.abs(np.diff(faces, 2, axis=2)).mean()

    assert combing(hard("interlaced.MTS", size=224)) < 1.2 * combing(hard("control.mp4", size=224))


@pytest.mark.parametrize("name", ["upside_down.mp4", "upside_down.jpg"])
def test_a_turned_picture_gives_an_upright_crop(hard, name):
    sample, control = hard(name), hard("control.mp4")
    assert cv2.matchTemplate(sample.faces[0], control.faces[0], cv2.TM_CCOEFF_NORMED) > 0.7
    assert (np.abs(sample.poses[:, 2]) > 160).all()


def test_a_hidden_face_is_marked(hard):
    sample = hard("face_hidden.mp4")
    assert sample.frame_numbers[~sample.hidden].tolist() == [*range(8), *range(21, 30)]


def test_a_poster_is_not_the_main_face(hard):
    assert hard("poster.mp4").boxes[:, 2].max() < 480


def test_seven_people_in_turn(extract, real_data):
    tracks = extract(real_data / "hard/seven_in_turn.mp4", "classroom")
    shots = sorted((sample.frame_numbers[0], track) for track, own in tracks.items() for sample in own)
    assert [track for track, _ in itertools.groupby(track for _, track in shots)] == [*range(7)] * 2


def test_a_grey_photograph_that_stock_finds(extract, real_data):
    ((sample,),) = extract(real_data / "landmarks/einstein.jpg", "still").values()
    assert sample.boxes[0].reshape(2, 2).mean(axis=0) == pytest.approx((398, 323), abs=20)


def test_a_hand_over_the_mouth_is_not_trusted(extract, real_data):
    ((sample,),) = extract(real_data / "video/intel/bird.mkv").values()
    assert sample.trusted[16:39].mean() < 0.2 and sample.trusted[np.r_[:12, 44:63]].all()


def test_the_singer_is_the_main_face_and_profiles_read_as_such(extract, real_data):
    path = real_data / "video/misc/short_hamilton_clip.mp4"
    (singer,) = extract(path).values()
    assert {100, 200} <= {number for sample in singer for number in sample.frame_numbers}
    audience = [own[0] for own in extract(path, "classroom").values() if 240 in own[0].frame_numbers]
    profiles = [sample for sample in audience if abs(np.median(sample.poses[:, 0])) > 50]
    assert len(profiles) == 3 and not any(sample.trusted.any() for sample in profiles)
