"""Rows that name tracks."""

import pytest

from pipelines.media.container import open_video
from pipelines.synthetic import Pose, render_frame, write_video
from schemas import open_dataset


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Two people side by side, of whom the left one then gives way to a third."""
    frames = (
        render_frame([Pose(0 if n < 12 else 2, x=0.25, scale=0.35), Pose(1, x=0.75, scale=0.3)], (400, 240))
        for n in range(24)
    )
    return write_video(tmp_path_factory.mktemp("video") / "a.mp4", frames)


@pytest.fixture
def built_from(command, video, tmp_path):
    def run(header, rows, *options, code=0):
        (tmp_path / "t.csv").write_text("\n".join([f"path,{header}", *(f"{video},{row}" for row in rows)]))
        printed = command(tmp_path / "t.csv", *options, code=code)
        return printed if code else open_dataset(tmp_path / "out")

    return run


def test_a_track_chooses_the_person_under_clip(built_from):
    samples = {s.subject: s for s in built_from("track,subject", ["1,right", "2,late"])}
    assert samples["right"].boxes[:, 0].min() > 200 and samples["right"].faces.shape[:2] == (24, 112)
    assert samples["late"].frame_numbers.tolist() == list(range(12, 24))


def test_two_tracks_with_one_subject_are_one_example(built_from, command, tmp_path):
    options = "--profile", "classroom"
    dataset = built_from("track,subject,label", ["0,Al,calm", "1,Bo,calm", "2,Al,"], *options)
    joined = [sample for sample in dataset if sample.subject == "Al"]
    assert [(s.track, s.label, s.frame_numbers[0]) for s in joined] == [(0, "calm", 0), (2, "calm", 12)]
    assert joined[0].example == joined[1].example
    assert "Decoded:  nothing" in command(tmp_path / "t.csv", *options)

    assert (
        built_from("track,subject,label", ["0,Al,calm", "2,Al,sad"], *options).manifest.counts.examples == 2
    )
    assert "in view together" in built_from("track,subject", ["0,Al", "1,Al"], *options, code=2)


def test_one_class_can_be_cross_validated_when_asked(built_from):
    rows, options = ["0,Al,calm", "1,Bo,calm", "2,Cy,sad"], ("--profile", "classroom")
    assert built_from("track,subject,label", rows, *options).manifest.protocol == "none"
    manifest = built_from("track,subject,label", rows, *options, "--allow-shared", "recordings").manifest
    assert (manifest.folds, manifest.shares_people) == (3, True)


@pytest.mark.parametrize("profile", ["clip", "pair", "classroom"])
def test_a_range_before_a_break_is_kept_and_one_far_past_the_end_is_not(command, tmp_path, profile):
    frames = [
        render_frame([Pose(0, x=0.25, scale=0.3), Pose(1, x=0.75, scale=0.3)], (400, 240), n)
        for n in [0] * 100
    ]
    data = write_video(tmp_path / "whole.mkv", frames).read_bytes()
    with open_video(str(tmp_path / "whole.mkv")) as opened:
        (tmp_path / "cut.mkv").write_bytes(data[: list(opened.packets())[50].pos + 5])
    (tmp_path / "t.csv").write_text(
        "path,start,end\ncut.mkv,0,0.3\ncut.mkv,0,\nwhole.mkv,1,4.5\nwhole.mkv,1,4000\n"
    )
    command(tmp_path / "t.csv", "--profile", profile, "--max-rejected", 1)
    dataset = open_dataset(tmp_path / "out")
    assert {sample.source for sample in dataset} == {"cut.mkv", "whole.mkv"}
    assert dataset.rejected["reason"].to_pylist() == ["truncated", "bad_range"]
