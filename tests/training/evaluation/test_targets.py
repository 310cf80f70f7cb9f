import csv
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch
from torch import nn

import training
from schemas import InputError
from training.data.columns import with_targets
from training.data.corpus import Examples, ExampleTable
from training.methods.registry import find_method
from training.report.command import main as report

CLASSES = ["happiness", "sadness", "surprise"]
VALUES = {"happiness": (800, 0.3), "sadness": (200, -0.6), "surprise": (500, 0.9)}
LEARN = ["--epochs", 35, "--set", "learning_rate=0.005", "standardize=true", "schedule=linear"]


@pytest.fixture(scope="module")
def column_set(build_stills):
    """Columns of each kind that follow from the expression. Some values are missing, as are some labels."""

    def edit(rows):
        for number, row in enumerate(rows):
            label = row["label"]
            row["Valence"], row["arousal"] = VALUES[label]
            row["AU12"], row["AU26"] = int(label == "happiness"), "yes" if label == "surprise" else "no"
            row |= {name: 6 if name == label else 2 * (name != "sadness") for name in CLASSES}
            if number % 7 == 0:
                row |= {"label": "", "arousal": "NA", "AU26": ""}
        rows[1] |= {"Valence": "", "arousal": "", "AU12": "", "AU26": ""}
        return rows

    return build_stills(edit, folds=4)


def table_of(*columns, labels=None):
    count = len(columns[0]) if columns else len(labels)
    cells = {f"c{n}": [str(cell) for cell in column] for n, column in enumerate(columns)}
    index = {"example": list(map(str, range(count))), "fold": [0] * count, "label": labels or [None] * count}
    classes = tuple(sorted(set(labels or ())))
    return ExampleTable("data", "", classes, "folds", Examples.from_table(pa.table(index | cells), classes))


def read(*columns, kind=None):
    return with_targets(table_of(*columns), [f"c{n}" for n in range(len(columns))], kind)


@pytest.mark.parametrize(
    ("target", "kind", "measure", "scored"),
    [
        (["valence", "arousal"], "numbers", "ccc", 41),
        (["AU12", "AU26"], "binary", "f1", 41),
        (CLASSES, "votes", "accuracy", 36),
    ],
)
def test_each_kind_of_target_is_learnt(run_training, column_set, tmp_path, target, kind, measure, scored):
    options = ["--target", *target, "--target-kind", kind, *LEARN, "validation=0.1", "mixup=0.1"]
    results = run_training(column_set, *options)
    assert results[measure] > 0.7  # A constant answer gets 0.5 at most.
    assert (results["scored"], results["classes"]) == (scored, target)
    assert results["interval"][measure][0] <= results[measure] <= results["interval"][measure][1]

    model = training.load_model(tmp_path / "run/fold-0")
    assert list(model.history[-1].validation) == [measure]
    with (tmp_path / "run/predictions.csv").open() as file:
        rows = {row["example"]: row for row in csv.DictReader(file)}
    outputs = {name: [float(row[one]) for one in model.targets.headers] for name, row in rows.items()}
    sample = next(sample for sample in column_set if sample.fold == 0 and sample.example in rows)
    assert rows[sample.example]["source"] == sample.source
    assert model.probabilities([sample]) == pytest.approx(outputs[sample.example], rel=0.02, abs=0.02)

    own = training.score(column_set.url, outputs, target=target, target_kind=kind)
    assert getattr(own, measure) == pytest.approx(results[measure], abs=1e-4)
    again = training.evaluate(tmp_path / "run/fold-1", column_set.url, tmp_path / "again")
    assert again.measures[0] == measure
    report([str(tmp_path / "run"), str(tmp_path / "again"), "--output", str(tmp_path / "both.html")])
    assert all(target[1] in (tmp_path / page).read_text() for page in ("both.html", "run/report.html"))


def test_a_loader_gives_the_columns_with_nan_for_a_missing_value(column_set):
    batch = next(iter(training.fold_loader(column_set.url, 0, batch_size=64, target=["valence", "arousal"])))
    rows = {row["example"]: list(row.values()) for row in column_set.index.to_pylist()}
    for name, (valence, arousal) in zip(batch["example"], batch["target"].tolist(), strict=True):
        assert str(int(valence)) in rows[name]
        assert np.isnan(arousal) == (str(dict(VALUES.values())[valence]) not in rows[name])


def test_examples_with_votes_and_no_label_are_learnt_from(column_set):
    loaders = (
        training.fold_loader(column_set.url, fold, batch_size=64, target=CLASSES, target_kind="votes")
        for fold in range(4)
    )
    labels = torch.cat([batch["label"] for loader in loaders for batch in loader])
    assert (len(labels), int((labels < 0).sum())) == (3 * 42, 3 * 6)


def test_other_targets_need_another_folder(run_training, column_set, refusal):
    run_training(column_set, "--fold", 0, "--target", "valence")
    assert "differs in --target" in refusal(run_training, column_set, "--target", "arousal")
    assert "Choose from:" in refusal(run_training, column_set, "--target", "dominance")


def test_the_default_model_is_the_profiles(run_training, still_set, tiny_model, monkeypatch):
    default = replace(find_method(tiny_model), name="usual", default_for="still")
    monkeypatch.setitem(training.methods.registry.methods(), "usual", default)
    assert run_training(still_set, "--fold", 0, model=None)["run"]["model"] == "usual"


@pytest.mark.parametrize(
    ("columns", "kind"),
    [
        ([[1, 5, 3]], "numbers"),
        ([[0.5, -0.2], [1, 0]], "numbers"),
        ([[0.5, 0.2], [0.1, 0.3]], "numbers"),
        ([[0.5, 0.2], [0.5, 0.8]], "votes"),
        ([[10, 3, 0, 4], [0, 7, 10, 5]], "votes"),
        ([["Yes", "no", ""], ["1.0", "0", "TRUE"]], "binary"),
    ],
)
def test_the_values_decide_the_kind(columns, kind):
    assert read(*columns).kind == kind


def test_numbers_are_read_as_spreadsheets_save_them():
    values = read(["0,5", " \N{MINUS SIGN}1,250", "#N/A", "1E-2"]).examples.values
    np.testing.assert_allclose(values[:, 0], [0.5, -1.25, np.nan, 0.01])


def test_without_labels_the_most_votes_are_scored_and_a_tie_is_not():
    examples = read([3, 1, 2, ""], [1, 3, 2, 0], kind="votes").examples
    assert examples.labels.tolist() == [0, 1, -1, -1]
    assert examples.learnable.tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    ("columns", "kind", "cause"),
    [
        ([[1, 5, 9, 2], [3, 3, 8, 1]], None, "--target-kind"),
        ([["1,250", "3"]], None, "'1,250'"),
        ([["high", "2"]], None, "'high'"),
        ([["1e400", "2"]], None, "plain number"),
        ([["", "NA"]], None, "empty for every example"),
        ([[0, 1, 9]], "binary", "holds 9"),
        ([[1, 2]], "votes", "two or more"),
    ],
)
def test_doubtful_columns_are_refused(columns, kind, cause):
    with pytest.raises(InputError, match=cause):
        read(*columns, kind=kind)


def test_labels_that_are_fractions_never_become_classes():
    table = table_of(labels=["0.53", "-0.1", "1"])
    with pytest.raises(InputError, match="--target label"):
        with_targets(table, ())
    assert with_targets(table, "label").examples.values[:, 0] == pytest.approx([0.53, -0.1, 1])
    assert with_targets(table_of(labels=["1", "2"]), ()).kind == "classes"


def test_mixup_mixes_items_and_never_columns(build_stills, tmp_path):
    """Every example has the same answers, so mixing them changes nothing."""
    dataset = build_stills(lambda rows: [row | {"yes": 1, "no": 0} for row in rows[:6]])
    recipe = training.Recipe(epochs=30, learning_rate=0.01, mixup=5)
    training.register_model(
        "linear", lambda _: nn.Sequential(nn.Flatten(), nn.Linear(2304, 2)), recipe=recipe
    )
    training.train("linear", dataset.url, tmp_path, target=["yes", "no"], final=True)
    assert training.load_model(tmp_path).history[-1].loss < 0.05
