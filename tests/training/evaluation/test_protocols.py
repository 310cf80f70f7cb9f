import shutil

import pytest

import training
from schemas import InputError, open_dataset
from training.data.corpus import example_table
from training.evaluation.protocols import Splitter
from training.results.folder import RunFolder


def test_the_test_labels_change_no_weight(run_training, build_stills, still_set, tmp_path, weights_of):
    tested = {row["subject"] for row in still_set.index.to_pylist() if row["fold"] == 0}
    other = {"happiness": "sadness", "sadness": "surprise", "surprise": "surprise"}
    shutil.copytree(still_set.url, tmp_path / "data")
    relabelled = build_stills(
        lambda rows: [
            row | {"label": other[row["label"]]} if row["subject"] in tested else row for row in rows
        ],
        tmp_path / "data",
        folds=3,
    )
    options = ["--fold", 0, "--set", "validation=0.3", "keep_best=true", "balance=true", "mixup=0.2"]
    before = run_training(still_set, *options)
    after = run_training(relabelled, *options, output=tmp_path / "after")
    assert before["confusion"] != after["confusion"]
    assert weights_of(tmp_path / "run/fold-0") == weights_of(tmp_path / "after/fold-0")


def test_validation_takes_whole_training_subjects(still_set):
    table = example_table(still_set)
    fold = Splitter(table, training.Recipe(validation=0.4)).fold("fold-1")
    sides = [set(table.examples.subjects[side]) for side in (fold.train, fold.validation, fold.test)]
    assert all(sides)
    assert sum(map(len, sides)) == len(set.union(*sides)) == 7


def test_copies_of_test_images_are_left_out_unless_asked_for(run_training, split_set, tmp_path):
    honest = run_training(split_set)
    published = run_training(split_set, "--as-published", output=tmp_path / "published")
    folds = [RunFolder(tmp_path / name).fold("split") for name in ("run", "published")]
    assert [fold.trained_on for fold in folds] == [30, 31]
    assert (honest["copies_left_out"], honest["without_copies"], honest["scored"]) == (1, None, 6)
    assert (published["copies_left_out"], published["without_copies"]["scored"]) == (0, 5)
    assert (honest["overlap"]["people"], honest["subject_independent"]) == ("face", True)
    assert published["overlap"]["shared_people"] > 1  # The copy shows the test subject's face.
    assert not published["subject_independent"]
    assert folds[0].history[-1].validation_accuracy is not None


def test_leaving_one_subject_out_counts_rejected_and_unlabelled_rows(run_training, build_stills, crops_table):
    crops_table.with_name("empty.jpg").touch()
    empty = {"path": "empty.jpg", "label": "sadness", "subject": "s01"}
    results = run_training(
        build_stills(lambda rows: [rows[0] | {"label": ""}, *rows[1:18], empty], folds="loso")
    )
    assert sorted(fold["scored"] for fold in results["folds"]) == [5, 6, 6]
    assert (results["scored"], results["listed"]) == (17, 18)


def test_one_subject_cannot_be_cross_validated(run_training, build_stills, refusal):
    assert "--final" in refusal(run_training, build_stills(lambda rows: rows[:6]))


def test_another_data_set_is_matched_by_class_name(run_training, build_stills, still_set, tmp_path):
    names = {"happiness": "Happy", "sadness": "bored", "surprise": "surprised"}
    other = build_stills(lambda rows: [row | {"label": names[row["label"]]} for row in rows[:12]], size=112)
    results = run_training(still_set, "--test-data", other.url)
    assert results["classes"] == ["happiness", "surprise"]
    assert (results["scored"], results["listed"], results["run"]["protocol"]) == (8, 12, "transfer")
    predictions = RunFolder(tmp_path / "run").predictions("split")
    labels = {row["example"]: row["label"] for row in other.index.to_pylist()}
    assert [labels[name] for name in predictions.examples] == [
        ("happy", "surprised")[n] for n in predictions.labels
    ]


def test_a_saved_model_is_never_scored_on_what_it_learnt(run_training, still_set, tmp_path):
    fold = run_training(still_set, "--fold", 0)
    again = training.evaluate(tmp_path / "run", still_set.url, tmp_path / "again")
    assert (again.scored, again.confusion) == (fold["scored"], fold["confusion"])
    assert again.subject_independent
    run_training(still_set, "--final")
    with pytest.raises(InputError, match="learnt from every example"):
        training.evaluate(tmp_path / "run", still_set.url, tmp_path / "leak")


def test_a_rebuilt_data_set_stops_a_reader_of_the_old_one(build_stills, still_set, tmp_path):
    shutil.copytree(still_set.url, tmp_path / "data")
    loader = training.fold_loader(tmp_path / "data", 0)
    build_stills(lambda rows: [row | {"label": row["label"][:3]} for row in rows], tmp_path / "data", folds=3)
    assert open_dataset(tmp_path / "data").classes != still_set.classes
    with pytest.raises(InputError, match="rebuilt while it was being read"):
        list(loader)
