import numpy as np
import pytest
import torch

import training
from schemas import InputError


def names(loader):
    return [name for batch in loader for name in batch["example"]]


def test_a_fold_is_divided_and_reshuffled(still_set):
    train, test = (training.fold_loader(still_set.url, 1, part, batch_size=8) for part in ("train", "test"))
    first, second = names(train), names(train)
    assert first != second
    assert sorted(first) == sorted(second)
    assert sorted(first + names(test)) == sorted(still_set.index["example"].to_pylist())
    assert len(train) == len(list(train))


def test_a_batch_holds_the_stored_faces(still_set):
    samples = {sample.example: sample for sample in still_set}
    batch = next(iter(training.fold_loader(still_set.url, 0, masks=True)))
    for name, face, mask, label in zip(
        *(batch[key] for key in ("example", "faces", "masks", "label")), strict=True
    ):
        np.testing.assert_allclose(face[0] * 255, samples[name].faces[0, ..., 0], atol=1e-3)
        assert torch.equal(mask, torch.from_numpy(samples[name].masks).float())
        assert still_set.classes[label] == samples[name].label


def test_clips_come_as_interleaved_segments(clip_set, clip_examples):
    batch = next(iter(training.fold_loader(clip_set.url, 0, "test", batch_size=2)))
    faces = np.concatenate([sample.faces for sample in clip_examples[batch["example"][1]]])
    np.testing.assert_allclose(batch["faces"][1].permute(0, 2, 3, 1) * 255, faces[1:32:2], atol=1e-3)


def test_own_predictions_are_scored_by_whole_folds(still_set):
    rows = still_set.index.to_pylist()
    assert training.score(still_set.url, {row["example"]: row["label"] for row in rows}).accuracy == 1
    one_fold = {row["example"]: [0.1, 0.7, 0.2] for row in rows if row["fold"] == 0}
    results = training.score(still_set.url, one_fold)
    assert (results.partial, results.uar) == (True, pytest.approx(1 / 3))
    for wrong, cause in [
        (dict(list(one_fold.items())[1:]), "lacks 1 predictions"),
        (one_fold | {"nobody": "sadness"}, "has no example"),
        (dict.fromkeys(one_fold, "glee"), "Give one of"),
        ({}, "No prediction"),
    ]:
        with pytest.raises(InputError, match=cause):
            training.score(still_set.url, wrong)
