"""What release ac5c5e0 stored keeps working. make_format_1.py wrote the archive, from synthetic faces."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

import training
from pipelines import build_dataset, write_report
from schemas import open_dataset
from schemas.verification import find_faults
from training import run
from training.predict import Predictor

PROFILES = {
    "clip": ("clip_lstm", {}),
    "still": ("msn", {"cropped": True}),
    "micro": ("acnn_bilstm", {"frames": 2}),
    "pair": ("interaction_knn", {}),
    "classroom": ("classroom_attention", {}),
}
RUNS = {
    "still": ["--model", "test_efficientnet", "--recipe", "debug", "--set", "half_weights=true"],
    "clip": ["--model", "clip_lstm", "--recipe", "debug", "--set", "width=8", "--set", "half_weights=true"],
    "pair": ["--model", "interaction_knn"],
}


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def identities(dataset):
    rows = dataset.index.select(["key", "source", "track", "role", "subject", "label", "fold"]).to_pylist()
    return sorted(rows, key=lambda row: row["key"])


@pytest.mark.parametrize("profile", PROFILES)
def test_a_data_set_opens_whole(profile):
    dataset = open_dataset(f"data/{profile}")
    assert dataset.manifest.format_version == 1
    assert not find_faults(dataset)
    for sample, frames in zip(dataset, dataset.index["frames"].to_pylist(), strict=True):
        assert sample.faces.shape[:3] == sample.masks.shape == (frames, 48, 48)
        assert sample.landmarks.shape == (frames, 68, 2)
        assert sample.patches.shape[:2] == (frames, 24)
        assert np.isnan(sample.poses).all()
    write_report(dataset.url, "report.html")
    assert "data:image/jpeg" in Path("report.html").read_text()


@pytest.mark.parametrize("profile", PROFILES)
def test_a_data_set_trains(profile):
    results = training.train(PROFILES[profile][0], f"data/{profile}", "new", recipe="debug", fold=0)
    assert results.scored > 0


@pytest.mark.parametrize("profile", PROFILES)
def test_a_rebuild_keeps_keys_labels_and_folds(profile):
    before = identities(open_dataset(f"data/{profile}"))
    options = {"profile": profile, "size": 48, "workers": 1} | PROFILES[profile][1]
    after = build_dataset(f"media/{profile}/labels.csv", f"data/{profile}", **options)
    assert after.manifest.format_version == 2
    assert identities(after) == before
    assert not find_faults(after)


def test_an_erased_person_stays_out_by_another_way_in():
    dataset = build_dataset("media/clip", "data/excluded", size=48, workers=1)
    assert set(dataset.index["subject"].to_pylist()) == {"s00", "s01"}


@pytest.mark.parametrize("profile", RUNS)
def test_a_run_goes_on(profile):
    """The still and clip runs hold their first fold alone."""
    first_fold = Path(f"runs/{profile}/fold-0/model.safetensors")
    weights, before = first_fold.read_bytes(), training.read_results(f"runs/{profile}")
    training.write_report(f"runs/{profile}", "report.html")
    run.main([*RUNS[profile], "--data", f"data/{profile}", "--output", f"runs/{profile}"])
    after = training.read_results(f"runs/{profile}")
    assert first_fold.read_bytes() == weights
    assert after.folds[0].accuracy == before.folds[0].accuracy
    assert after.scored == open_dataset(f"data/{profile}").manifest.counts.examples


@pytest.mark.parametrize("profile", RUNS)
def test_a_checkpoint_predicts_as_it_did(profile):
    """Loosely, since the faces are extracted anew."""
    expected = json.loads(Path("predictions.json").read_text())[profile]
    faces = list(
        Predictor(f"runs/{profile}", cropped=profile == "still").predict(f"media/{profile}/labels.csv")
    )
    assert [(face.source, face.time) for face in faces] == [(source, time) for source, time, _ in expected]
    for face, (_, _, probabilities) in zip(faces, expected, strict=True):
        assert face.probabilities == pytest.approx(probabilities, abs=0.03)
