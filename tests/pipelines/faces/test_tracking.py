import cv2
import numpy as np
import pytest

from pipelines.media.video import read_video
from pipelines.rejection import Rejected
from pipelines.synthetic import Pose, render_clip, render_frame, write_video
from pipelines.synthetic.scenes import sway


def numbers(samples):
    return np.concatenate([sample.frame_numbers for sample in samples]).tolist()


def centres(samples):
    boxes = np.concatenate([sample.boxes for sample in samples])
    return (boxes[:, 0] + boxes[:, 2]) / 2


def test_a_face_is_kept_from_its_first_frame_to_its_last(extract, tmp_path):
    frames = (render_frame([Pose(x=0.3 + n / 200)] * (21 <= n < 50)) for n in range(70))
    (samples,) = extract(write_video(tmp_path / "a.mp4", frames)).values()
    assert numbers(samples) == list(range(21, 50))
    assert len(samples) == 1


def test_a_short_occlusion_is_bridged_and_marked(extract, tmp_path):
    frames = [render_frame([Pose(scale=0.25)]) for _ in range(20)]
    for frame in frames[8:11]:
        frame[85:155, 130:190] = frame[85:155, 130:190].mean(axis=(0, 1))
    ((sample,),) = extract(write_video(tmp_path / "a.mp4", frames)).values()
    assert np.flatnonzero(~sample.detected).tolist() == [8, 9, 10]
    assert len(sample.faces) == 20


def test_people_who_cross_keep_their_tracks(extract, tmp_path):
    places = np.linspace(0.15, 0.85, 60)
    poses = ([Pose(0, x=x, scale=0.3), Pose(1, x=1 - x, scale=0.3)] for x in places)
    tracks = extract(
        write_video(tmp_path / "a.mp4", (render_frame(p, (480, 240)) for p in poses)), faces="all"
    )
    assert list(tracks) == [0, 1]
    for track, path in enumerate([places, 1 - places]):
        seen = numbers(tracks[track])
        assert (seen[0], seen[-1]) == (0, 59)
        assert np.abs(centres(tracks[track]) - 480 * path[seen]).max() < 30


@pytest.mark.parametrize("backdrops", [1, 2])
def test_shot_and_reverse_shot_give_two_people(extract, tmp_path, backdrops):
    shots = np.arange(48) // 8 % 2
    frames = (render_frame([Pose(int(shot))], backdrop=int(shot) % backdrops) for shot in shots)
    tracks = extract(write_video(tmp_path / "a.mp4", frames), faces="all")
    assert [numbers(samples) for samples in tracks.values()] == [
        np.flatnonzero(shots == n).tolist() for n in (0, 1)
    ]


def test_the_main_face_is_the_most_present_over_all_its_shots(extract, tmp_path):
    shots = [0] * 8 + [1] * 12 + [0] * 8 + [2] * 4 + [0] * 8
    frames = (render_frame([Pose(shot)] * (shot < 2), backdrop=shot) for shot in shots)
    (samples,) = extract(write_video(tmp_path / "a.mp4", frames)).values()
    assert numbers(samples) == [number for number, shot in enumerate(shots) if shot == 0]


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_video_without_a_tag_gives_upright_crops(extract, tmp_path, turns):
    frames = render_clip(frames=6)
    ((upright,),) = extract(write_video(tmp_path / "a.mp4", frames)).values()
    ((turned,),) = extract(write_video(tmp_path / "b.mp4", np.rot90(frames, turns, (1, 2)))).values()
    assert np.corrcoef(turned.faces.ravel(), upright.faces.ravel())[0, 1] > 0.9
    assert (turned.poses[:, 2] - upright.poses[:, 2] + 90 * turns + 180) % 360 == pytest.approx(
        [180] * 6, abs=8
    )


def test_a_larger_picture_on_the_wall_is_not_the_main_face(extract, tmp_path):
    person = sway(Pose(0, "happiness", x=0.25, scale=0.3), np.linspace(0, 1, 40), np.random.default_rng(0))
    frames = (render_frame([Pose(1, x=0.72, scale=0.45), pose], (480, 240)) for pose in person)
    (samples,) = extract(write_video(tmp_path / "a.mp4", frames)).values()
    assert centres(samples).max() < 240


def test_a_dissolve_to_someone_else_gives_two_tracks(extract, tmp_path):
    first, second = (render_frame([Pose(subject)], backdrop=subject) for subject in (0, 1))
    shares = np.interp(np.arange(200), (70, 100), (0, 1))
    frames = (cv2.addWeighted(first, 1 - share, second, share, 0) for share in shares)
    before, after = extract(write_video(tmp_path / "a.mp4", frames), "classroom").values()
    assert numbers(before)[:70] == list(range(70)) and numbers(after)[-90:] == list(range(110, 200))


def test_the_skin_detector_follows_a_face(extract, tmp_path):
    frames = np.full((10, 240, 320, 3), (40, 70, 160), np.uint8)
    for number, frame in enumerate(frames):
        cv2.ellipse(frame, (100 + 4 * number, 120), (30, 40), 0, 0, 360, (205, 155, 130), -1)
        cv2.rectangle(frame, (0, 220), (319, 239), (205, 155, 130), -1)
    (samples,) = extract(write_video(tmp_path / "a.mp4", frames), "classroom", detector="skin").values()
    assert centres(samples) == pytest.approx(100 + 4 * np.arange(10), abs=6)


def test_two_real_people_never_swap_also_as_close_ups(extract, real_data, tmp_path):
    path = real_data / "video/intel/head-pose-face-detection-female-and-male.gif"
    left, right = extract(path, "pair", fps=None).values()
    assert numbers(left) == numbers(right) == list(range(56))
    assert centres(left).max() < centres(right).min()

    shots = np.arange(56) // 8 % 2
    crops = (
        frame.rgb()[20:220, 200 * shots[frame.number] + 20 :][:, :220] for frame in read_video(str(path))
    )
    recut = write_video(tmp_path / "a.mp4", (cv2.resize(crop, None, fx=2, fy=2) for crop in crops), fps=12)
    found = [numbers(samples) for samples in extract(recut, "pair", fps=None).values()]
    assert found == [np.flatnonzero(shots == person).tolist() for person in (0, 1)]


def test_the_real_classroom_has_four_people(extract, real_data):
    tracks = extract(real_data / "video/intel/classroom.gif", "classroom")
    assert [numbers(samples) for samples in tracks.values()] == [list(range(45))] * 4


def test_real_faceless_frames_give_nothing(extract, real_data):
    with pytest.raises(Rejected, match="no_face"):
        extract(real_data / "video/misc/no_face.mp4")
    assert numbers(extract(real_data / "video/misc/face_noface.mov")[0]) == list(range(72))


def test_a_real_clip_passes_the_quality_gate(extract, real_data):
    from benchmarks.quality import compare
    from benchmarks.stock import Stock

    path = real_data / "video/crema-d/1001_DFA_HAP_XX.flv"
    frames, landmarks, _ = zip(*Stock().faces(path), strict=True)
    quality = compare(extract(path)[0], np.array(frames), np.array(landmarks))
    assert quality.kept >= 0.99 * quality.frames
    assert np.median(quality.distances) <= 0.03
    assert quality.jitter < quality.stock_jitter
