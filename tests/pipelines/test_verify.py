"""Stored data sets: reading them, with our code and without, and finding damage."""

import hashlib
import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

from pipelines.verify import main
from schemas import DamagedDataError, InputError, open_dataset


@pytest.fixture
def copy(built, tmp_path):
    return shutil.copytree(built.url, tmp_path / "copy")


def faults(folder, capsys):
    with pytest.raises(SystemExit) as stop:
        main([str(folder)])
    assert stop.value.code == 2
    return capsys.readouterr().err


def test_a_sample_has_every_field(built, capsys):
    main([built.url])
    assert "OK: 8 samples and 64 frames in 4 shards" in capsys.readouterr().out
    assert [sample.key for sample in built] == built.index["key"].to_pylist()
    sample = built[built.index["key"][3].as_py()]
    arrays = ["faces", "landmarks", "masks", "patch_centers", "patches", "transforms", "detected"]
    assert [(getattr(sample, name).shape, getattr(sample, name).dtype) for name in arrays] == [
        ((8, 112, 112, 3), np.uint8),
        ((8, 68, 2), np.float32),
        ((8, 112, 112), bool),
        ((8, 24, 2), np.float32),
        ((8, 24, 24, 24, 3), np.uint8),
        ((8, 2, 3), np.float32),
        ((8,), bool),
    ]
    assert sample.frame_numbers.tolist() == list(range(8))
    assert sample.timestamps == pytest.approx(np.arange(8) / 25)
    assert sample.source == f"{sample.subject}/{sample.label}/0.mp4"


def test_a_shard_cut_between_samples_is_an_error(copy, capsys):
    dataset = open_dataset(copy)
    shard = copy / dataset.index["shard"][0].as_py()
    shard.write_bytes(shard.read_bytes()[: dataset.index["size"][0].as_py()])
    with pytest.raises(DamagedDataError, match="short or damaged"):
        list(dataset)
    assert shard.name in faults(copy, capsys)


@pytest.mark.parametrize("position", [300, 530, 5000, -1])
def test_any_altered_byte_is_found(copy, capsys, position):
    shard = next(copy.glob("shards/*"))
    data = bytearray(shard.read_bytes())
    data[position] ^= 1
    shard.write_bytes(data)
    assert shard.name in faults(copy, capsys)


def test_a_subject_in_two_folds_is_found(copy, capsys):
    manifest = json.loads((copy / "dataset.json").read_text())
    path = copy / manifest["index"]["path"]
    index = pq.read_table(path)
    pq.write_table(index.set_column(index.column_names.index("subject"), "subject", [["x"] * 8]), path)
    assert "checksum" in faults(copy, capsys)
    manifest["index"]["sha256"] = hashlib.sha256(path.read_bytes()).hexdigest()
    (copy / "dataset.json").write_text(json.dumps(manifest))
    assert "subject x is in both fold 0 and fold 3" in faults(copy, capsys)


def test_other_folders_and_later_formats_are_named(copy, tmp_path):
    with pytest.raises(InputError, match="not a data set"):
        open_dataset(tmp_path)
    manifest = json.loads((copy / "dataset.json").read_text())
    (copy / "dataset.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(InputError, match="format version 99"):
        open_dataset(copy)
