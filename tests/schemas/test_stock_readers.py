"""Each profile's shards, through other people's readers."""

import numpy as np
import pytest
import webdataset

from pipelines import build_dataset, synthetic

MAKERS = {
    "clip": lambda folder: synthetic.write_videos(folder, 1, frames=6),
    "still": lambda folder: synthetic.write_stills(folder, 1),
    "micro": lambda folder: synthetic.write_micro(folder, 1, frames=7),
    "pair": lambda folder: synthetic.write_pairs(folder, 1, slices=1),
    "classroom": lambda folder: synthetic.write_classrooms(folder, 1, frames=6),
}


@pytest.mark.parametrize("profile", MAKERS)
def test_hugging_face_and_webdataset_read_it(tmp_path, monkeypatch, profile):
    for name in ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE"):
        monkeypatch.setenv(name, "1")
    import datasets

    dataset = build_dataset(MAKERS[profile](tmp_path / "in"), tmp_path / "out", profile=profile, workers=1)
    shards = [f"{dataset.url}/{shard.path}" for shard in dataset.manifest.shards]
    hub = datasets.load_dataset("webdataset", data_files=shards, split="train", cache_dir=tmp_path / "cache")
    stock = webdataset.WebDataset(shards, shardshuffle=False).decode("pil")
    faces = "faces.png" if dataset.settings.lossless else "faces.jpg"
    for sample, *read in zip(dataset, hub, stock, strict=True):
        for row in read:
            assert (row["__key__"], row["json"]["label"]) == (sample.key, sample.label)
            assert np.array_equal(np.array(row["points.npy"], np.float32)[:, :68], sample.landmarks)
            assert np.array(row["measures.npy"])[:, 0].tolist() == sample.timestamps.tolist()
            assert np.array_equal(np.asarray(row["masks.png"].convert("1")).ravel(), sample.masks.ravel())
            pixels = np.asarray(row[faces].convert("L" if dataset.settings.grey else "RGB"), int)
            assert np.abs(pixels.ravel() - sample.faces.ravel()).max() <= 2
