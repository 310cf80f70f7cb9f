import csv
import shutil
from pathlib import Path

import av
import numpy as np
import pytest

from pipelines import synthetic
from schemas import open_dataset


def write_sound(path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("aac", rate=8000)
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), format="fltp", layout="mono")
        frame.sample_rate = 8000
        container.mux([*stream.encode(frame), *stream.encode()])


def test_bad_files_are_listed_and_odd_names_stay_distinct(command, clips, tmp_path):
    folder, clip = tmp_path / "in", next(clips.parent.rglob("*.mp4"))
    good = ["a/take.1.mp4", "a/take.2.mp4", "a/my clip %d.mp4", "a/表情.mp4", "b/表情.mp4"]
    for name in good:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip, folder / name)
    (folder / "a/empty.mp4").touch()
    (folder / "a/cut.mp4").write_bytes(clip.read_bytes()[:2000])
    (folder / "a/pointer.flv").write_text(
        "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"
    )
    write_sound(folder / "a/sound.mp4")
    synthetic.write_video(folder / "a/wall.mp4", [synthetic.render_frame([])] * 5)

    refusal = command(folder, code=2)
    assert "5 of 10 sources gave no sample" in refusal and "git lfs pull" in refusal
    assert not (tmp_path / "out/dataset.json").exists()
    assert "Decoded:  nothing" in command(folder, "--max-rejected", 1)
    dataset = open_dataset(tmp_path / "out")
    assert sorted(sample.source for sample in dataset) == sorted(good)
    assert len({sample.key for sample in dataset if "." not in sample.key}) == 5
    assert len(set(dataset.index["content_hash"].to_pylist())) == 1
    assert {row["source"]: row["reason"] for row in dataset.rejected.to_pylist()} == {
        "a/empty.mp4": "empty_file",
        "a/cut.mp4": "unreadable",
        "a/pointer.flv": "lfs_pointer",
        "a/sound.mp4": "no_video",
        "a/wall.mp4": "no_face",
    }


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--profil", "clip"], "Did you mean --profile?"),
        (["--max_rejected=1"], "Did you mean --max-rejected?"),
        (["--direct_num_worker", "2"], "Did you mean --direct_num_workers?"),
        (["--runner", "Nonesuch"], "Nonesuch"),
        (["--max-rejected", "10"], "from 0 to 1"),
        (["--fps", "0"], "above 0"),
        (["--frames", "10"], "micro"),
        (["--predictor", "missing.dat"], "missing.dat"),
    ],
)
def test_a_mistake_gets_a_message(command, clips, options, words):
    assert words in command(clips, *options, code=2)


def test_a_dry_run_prints_the_plan_and_writes_nothing(command, clips, tmp_path):
    printed = command(clips, "--dry-run", "--folds", "loso")
    assert all(words in printed for words in ("Sources:  8", "Subjects: 4", "happiness: 4", "4 folds"))
    assert not (tmp_path / "out").exists()


def test_a_second_source_shares_its_subjects_and_leaves_the_first_its_keys(command, clips, table, tmp_path):
    command(clips)
    before = {(sample.key, sample.subject) for sample in open_dataset(tmp_path / "out")}
    assert "of 8 files" in command(table, "--source", clips)
    after = {(sample.key, sample.subject) for sample in open_dataset(tmp_path / "out")}
    assert before < after
    assert len({(sample.subject, sample.fold) for sample in open_dataset(tmp_path / "out")}) == 4


def test_other_columns_reach_the_index(command, table, tmp_path):
    table.write_text("path,label,Age,key\ns00/happiness/0.mp4,happy,31,C minor\n")
    command(table)
    (row,) = open_dataset(tmp_path / "out").index.to_pylist()
    assert (row["Age"], row["table_key"]) == ("31", "C minor")


def test_tracks_are_listed_then_named_and_labelled(command, tmp_path):
    synthetic.write_classrooms(tmp_path / "in", rooms=1, students=3, frames=12)
    command(next((tmp_path / "in").rglob("*.mp4")), "--profile", "classroom")
    listing = tmp_path / "out/tracks.csv"
    first = {sample.track: sample.members["faces.jpg"] for sample in open_dataset(listing.parent)}
    rows = list(csv.DictReader(listing.read_text("utf-8-sig").splitlines()))
    assert [row["track"] for row in rows] == ["0", "1", "2"]
    assert all((listing.parent / row["thumbnail"]).is_file() for row in rows)

    typed = "path,track,subject,label,start,end\n{0},2,Cy,focused,,\n{0},0,Al,excited,,\n".format(
        rows[0]["path"]
    )
    listing.write_text(typed)
    assert "Decoded:  nothing" in command(listing, "--profile", "classroom")
    named = {(s.track, s.subject, s.label): s.members["faces.jpg"] for s in open_dataset(listing.parent)}
    assert named == {(0, "Al", "excited"): first[0], (2, "Cy", "focused"): first[2]}
    assert listing.read_text() == typed

    listing.write_text(typed + "{0},1,Bo,focused,0.2,0.4\n{0},7,Di,focused,0.2,0.4\n".format(rows[0]["path"]))
    (tmp_path / "gone.txt").write_text("cy\n")
    command(listing, "--profile", "classroom", "--max-rejected", 1, "--exclude", tmp_path / "gone.txt")
    dataset = open_dataset(listing.parent)
    assert {s.subject: s.frame_numbers.tolist() for s in dataset} == {
        "Al": [*range(12)],
        "Bo": [*range(5, 10)],
    }
    assert dataset.rejected["reason"].to_pylist() == ["no_track"]
    assert sorted(path.name[-5:] for path in Path(dataset.url).glob("tracks/*")) == ["0.jpg", "1.jpg"]


def test_a_pair_is_one_example_of_two_people(command, tmp_path):
    table = synthetic.write_pairs(tmp_path / "in", couples=1, slices=2, close_ups=True)
    command(table, "--profile", "pair")
    dataset = open_dataset(tmp_path / "out")
    people = {(sample.example, sample.role, sample.track, sample.subject) for sample in dataset}
    assert len(people) == 2 * dataset.manifest.counts.examples == 6
    assert {(role, track) for _, role, track, _ in people} == {("A", 0), ("B", 1)}
    assert len({subject for *_, subject in people}) == 2


def test_a_name_in_another_encoding_is_named_and_nothing_is_left(command, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "caf\udce9.mp4").touch()
    assert "is not UTF-8" in command(tmp_path / "in", code=2)
    assert not (tmp_path / "out").exists()
