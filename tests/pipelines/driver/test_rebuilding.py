import shutil

import pytest

from pipelines import synthetic, verify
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
    assert len([path for path in out.rglob("*") if path.is_file()]) == 6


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


def test_a_rebuild_mends_lost_files(command, table, out, built):
    next(out.glob("shards/*")).write_bytes(b"short")
    assert "of 2 files" in command(table)
    next(out.glob("index-*")).unlink()
    command(table)
    assert open_dataset(out).manifest.identity == built.manifest.identity
    assert not find_faults(open_dataset(out))


@pytest.mark.parametrize("lost", ["index-*", "rejected-*", "dataset.json"])
def test_the_guards_and_the_folds_outlive_a_lost_file(command, table, out, lost):
    command(table, "--folds", 2)
    folds = {sample.subject: sample.fold for sample in open_dataset(out)}
    next(out.glob(lost)).unlink()
    table.write_text("\n".join(line for line in table.read_text().splitlines() if "s00/sad" not in line))
    assert "no longer listed: s00/sadness/0.mp4" in command(table, code=2)
    command(table, "--allow-drop")
    assert {sample.subject: sample.fold for sample in open_dataset(out)} == folds


def test_a_build_refuses_where_it_cannot_tell_what_it_would_drop(command, table, out):
    next(out.glob("index-*")).unlink()
    next(out.glob("shards/*")).unlink()
    assert "can't tell which samples" in command(table, code=2)
    for path in out.glob("dataset*.json"):
        path.unlink()
    assert "list of who is excluded" in command(table, code=2)


def test_a_fault_of_the_machine_is_not_remembered(command, table, tmp_path):
    clip, away = table.parent / "s00/sadness/0.mp4", tmp_path / "away.mp4"
    clip.rename(away)
    clip.symlink_to("/proc/self/mem")  # Reading it fails with an I/O error, as a lost mount does.
    assert "no_access" in command(table, "--max-rejected", 1)
    assert "of 1 files" in command(table, "--max-rejected", 1)


def test_verify_goes_on_to_the_new_state_of_a_rebuilt_data_set(command, table, out, monkeypatch, capsys):
    stale = open_dataset(out)
    command(table, "--folds", 2)
    states = iter([stale, open_dataset(out)])
    monkeypatch.setattr("schemas.dataset.open_dataset", lambda url: next(states))
    verify.main([str(out)])
    assert "OK: 8 samples and 64 frames in 2 shards" in capsys.readouterr().out


def test_one_file_is_one_file_by_any_link(command, table, tmp_path):
    clip = table.parent / "s00/sadness/0.mp4"
    (table.parent / "soft.mp4").symlink_to(clip)
    (table.parent / "hard.mp4").hardlink_to(clip)
    (table.parent / "more.csv").write_text("path,label,subject\nsoft.mp4,fear,x\nhard.mp4,fear,y\n")
    assert "of 8 files" in command(table, "--source", table.parent / "more.csv", "--allow-shared", "people")
    assert len({s.fold for s in open_dataset(tmp_path / "out") if s.subject in ("s00", "x", "y")}) == 1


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
