import shutil

import pytest

from pipelines import synthetic
from pipelines.driver import sharding
from pipelines.driver.lock import hold
from schemas import DamagedDataError, open_dataset
from schemas.verification import find_faults


@pytest.fixture
def out(command, table, tmp_path):
    command(table)
    return tmp_path / "out"


def files(out):
    return {path: path.stat().st_mtime_ns for path in out.glob("shards/*")}


def test_new_labels_and_folds_cost_no_decoding(command, table, out):
    before = files(out)
    assert "Decoded:  nothing" in command(table)
    assert files(out) == before

    old = open_dataset(out)
    table.write_text(table.read_text().replace("0.mp4,sadness,s01", "0.mp4,fear,s01"))
    assert "Decoded:  nothing" in command(table)
    assert len(files(out).items() & before.items()) == len(before) - 1 == len(files(out)) - 1
    with pytest.raises(DamagedDataError, match="was rebuilt"):
        list(old)

    assert "Decoded:  nothing" in command(table, "--folds", 2)
    dataset = open_dataset(out)
    assert (dataset.manifest.folds, dataset.classes) == (2, ("fear", "happiness", "sadness"))
    assert sorted(dataset.index["checksum"].to_pylist()) == sorted(old.index["checksum"].to_pylist())
    assert not find_faults(dataset)
    assert len([path for path in out.rglob("*") if path.is_file()]) == 5


def test_only_the_clip_that_changed_is_extracted(command, table, out):
    folds = {sample.subject: sample.fold for sample in open_dataset(out)}
    synthetic.write_video(table.parent / "new.mp4", synthetic.render_clip(5, "sadness", 9))
    lines = [f"{line},," for line in table.read_text().splitlines()[1:]]

    def rebuild(last):
        table.write_text("\n".join(["path,label,subject,start,end", *lines, last]))
        return command(table, "--folds", 4)

    assert "9 frames of 1 files" in rebuild("new.mp4,sadness,a,,")
    synthetic.write_video(table.parent / "new.mp4", synthetic.render_clip(5, "sadness", 11))
    assert "11 frames of 1 files" in rebuild("new.mp4,sadness,a,,")
    assert "of 1 files" in rebuild("new.mp4,sadness,a,0,0.2")
    dataset = open_dataset(out)
    assert [len(sample.faces) for sample in dataset if sample.subject == "a"] == [5]
    assert folds.items() < {sample.subject: sample.fold for sample in dataset}.items()


def test_the_guards_keep_what_is_stored(command, table, out):
    manifest, lines = (out / "dataset.json").read_bytes(), table.read_text().splitlines()
    assert "size 112 (now 48)" in command(table, "--size", 48, code=2)
    (table.parent / "s00/sadness/0.mp4").write_bytes(b"")
    assert "s00/sadness/0.mp4 (empty_file)" in command(table, "--max-rejected", 1, code=2)
    table.write_text("\n".join(line for line in lines if "s00/sadness" not in line))
    assert "no longer listed: s00/sadness/0.mp4" in command(table, code=2)
    assert (out / "dataset.json").read_bytes() == manifest

    mine = [out / "notes.txt", out / "shards/mine.tar", out / "work/draft.part"]
    for path in mine:
        path.write_text("mine")
    command(table, "--allow-drop", "--size", 48, "--replace")
    assert [sample.faces.shape for sample in open_dataset(out)] == [(8, 48, 48, 3)] * 7
    assert all(path.exists() for path in mine)


def test_a_person_who_withdrew_is_erased_for_good(command, table, out, tmp_path):
    faces = [sample.members["faces.jpg"] for sample in open_dataset(out) if sample.subject == "s02"]
    command(table, "--folds", 2)
    (tmp_path / "gone.txt").write_text("s20\n")
    assert "nothing was erased" in command(table, "--exclude", tmp_path / "gone.txt", code=2)
    (tmp_path / "gone.txt").write_text("S02\n")
    command(table, "--folds", 2, "--exclude", tmp_path / "gone.txt")
    stored = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    assert len(faces) == 2 and not any(face in stored for face in faces)

    table.write_text(table.read_text().replace(",s02", ",renamed"))
    assert "2 excluded" in command(table, "--folds", 2)
    assert len(open_dataset(out)) == 6


def test_a_rebuild_mends_lost_files(command, table, out, built):
    next(out.glob("shards/*")).write_bytes(b"short")
    assert "of 2 files" in command(table)
    next(out.glob("index-*")).unlink()
    command(table)
    assert open_dataset(out).manifest.identity == built.manifest.identity
    assert not find_faults(open_dataset(out))


def test_shards_split_by_size_and_hold_one_fold(command, table, out, monkeypatch):
    monkeypatch.setattr(sharding, "SHARD_BYTES", 80_000)
    command(table, "--folds", 2)
    dataset = open_dataset(out)
    assert len(dataset.manifest.shards) >= 4
    assert not find_faults(dataset)


def test_one_build_holds_an_output(command, table, out, tmp_path):
    with hold(str(out)):
        assert "Another build" in command(table, code=2)
        lock = next(out.glob("locks/*")).read_text()
    (out / "locks").mkdir()
    (out / "locks/1.lock").write_text(lock.replace('"born": ', '"born": -'))
    command(table)
    assert not (out / "locks").exists()


def test_a_foreign_manifest_is_left_alone(command, table, out):
    shutil.rmtree(out / "shards")
    (out / "dataset.json").write_text('{"name": "mine"}')
    assert "faceshards didn't write it" in command(table, code=2)
    assert (out / "dataset.json").read_text() == '{"name": "mine"}'
