import numpy as np
import pytest
import torch

import training
from schemas import InputError, open_dataset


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


def test_the_recipes_batch_size_start_size_and_mixup_apply(stripes):
    url, recipe = stripes(), training.Recipe(epochs=3, batch_size=3, start_size=16)
    loader = training.fold_loader(url, recipe=recipe)
    assert [next(iter(loader))["faces"].shape for _ in range(3)] == [
        (3, 1, side, side) for side in (16, 16, 32)
    ]
    assert len(training.fold_loader(url, recipe=recipe, batch_size=6)) == 1

    plain, mixed = (next(iter(training.fold_loader(url, recipe=training.Recipe(mixup=a)))) for a in (0, 5))
    share, hot = mixed["label"].max(1).values.min(), torch.eye(3)[plain["label"]]
    assert 0.5 <= share < 1
    torch.testing.assert_close(mixed["label"], share * hot + (1 - share) * hot.roll(1, 0))
    torch.testing.assert_close(
        mixed["faces"], share * plain["faces"] + (1 - share) * plain["faces"].roll(1, 0)
    )


@pytest.mark.parametrize(
    ("length", "stride", "expected"),
    [
        (4, None, [[0, 3, 6, 9], [1, 4, 7, 10], [2, 5, 8, 11]]),
        (3, 2, [[0, 2, 4], [6, 8, 10]]),
        (5, 1, [[0, 1, 2, 3, 4], [3, 4, 5, 6, 7], [7, 8, 9, 10, 11]]),
        (4, 5, [[0, 5, 10, 11]]),
        (1, 6, [[0], [6]]),
    ],
)
def test_length_and_stride_choose_the_frames_with_their_landmarks_and_poses(
    stripes, length, stride, expected
):
    url = stripes(range(1), frames=12)
    (sample,) = open_dataset(url)
    (batch,) = training.fold_loader(url, part="all", length=length, stride=stride, landmarks=True, poses=True)
    np.testing.assert_allclose(batch["faces"][:, :, 0] * 255, sample.faces[expected, ..., 0], atol=1e-3)
    np.testing.assert_allclose(batch["landmarks"] * 32 - 0.5, sample.landmarks[expected], atol=1e-4)
    np.testing.assert_array_equal(batch["poses"], sample.poses[expected])


def test_unlabelled_data_loads_with_its_tables_columns(build_stills, stripes):
    dataset = build_stills(
        lambda rows: [
            {"path": row["path"], "subject": row["subject"], "Mood Now": row["label"]} for row in rows
        ],
        folds=2,
    )
    rows = {row["example"]: row for row in dataset.index.to_pylist()}
    (batch,) = training.fold_loader(dataset.url, 1, "test", columns=["mood_now", "subject"], batch_size=99)
    assert "label" not in batch
    assert sorted(batch["example"]) == sorted(name for name, row in rows.items() if row["fold"] == 1)
    assert batch["columns"]["mood_now"] == [rows[name]["source"].split("/")[1] for name in batch["example"]]
    assert batch["columns"]["subject"] == [rows[name]["subject"] for name in batch["example"]]
    assert len(names(training.fold_loader(stripes(range(0, 6, 2), lambda _: {"label": None})))) == 3
    for options, cause in [({"columns": "age"}, "no column 'age'"), ({"length": 4}, "holds stills")]:
        with pytest.raises(InputError, match=cause):
            training.fold_loader(dataset.url, **options)
