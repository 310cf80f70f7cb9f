import csv
import json

import numpy as np
import pytest

import training
from pipelines import build_dataset, synthetic
from schemas import storage
from schemas.errors import InputError
from schemas.names import EMOTIONS
from schemas.tables.spreadsheet import csv_bytes
from training import sweep
from training.interaction.inputs import INPUTS
from training.methods.registry import find_method
from training.predict import Predictor

QUIET = training.Machine(quiet=True)
SHORT = {"epochs": 12, "folds": 3}


def write_table(path, answers, shuffled=False):
    """Forty couples. `answers` makes B's expressions from A's for each class, and a tenth are then noise."""
    random, rows = np.random.default_rng(0), []
    for couple in range(40):
        for label, answer in [*answers.items()] * 2:
            shown = random.choice([0, 3, 5], 9)
            pair = np.stack([shown, answer(shown)])
            pair = np.where(random.random(pair.shape) < 0.1, random.integers(7, size=pair.shape), pair)
            rows.append(
                [label, f"a{couple}", f"b{couple}", *(" ".join(EMOTIONS[n] for n in who) for who in pair)]
            )
    if shuffled:
        rows = [
            [label, *row[1:]]
            for label, row in zip(random.permutation([row[0] for row in rows]), rows, strict=True)
        ]
    path.write_bytes(csv_bytes(["label", "subject", "subject_b", "expressions_a", "expressions_b"], rows))
    return path


@pytest.fixture(scope="module")
def pair_set(tmp_path_factory):
    """Two couples, with six seconds of each of three classes."""
    folder = tmp_path_factory.mktemp("pairs")
    table = synthetic.write_pairs(folder / "videos", couples=2, slices=2, fps=2)
    return build_dataset(table, folder / "data", profile="pair", workers=1)


@pytest.fixture(scope="module")
def expression_model(tmp_path_factory, tiny_model):
    """A still model that has seen other people than the couples."""
    folder = tmp_path_factory.mktemp("expressions")
    classes = ("happiness", "neutral", "sadness", "surprise")
    table = synthetic.write_stills(folder / "photos", subjects=16, classes=classes, seed=1)
    stills = build_dataset(table, folder / "data", workers=1)
    settings = {"epochs": 40, "learning_rate": 0.005, "shift": 0.03, "zoom": 0.05, "schedule": "linear"}
    training.train(tiny_model, stills.url, folder / "run", overrides=settings, final=True, machine=QUIET)
    return str(folder / "run")


PATTERNS = {"sharing": lambda a: a, "clashing": lambda a: a * 0 + 4, "ignoring": lambda a: a * 0 + 6}


@pytest.mark.parametrize("model", sweep.MODELS)
def test_typed_sequences_are_learnt_and_shuffled_labels_are_not(model, tmp_path):
    real, shuffled = (
        training.train(
            model,
            write_table(tmp_path / f"{mixed}.csv", PATTERNS, mixed),
            tmp_path / str(mixed),
            overrides=SHORT,
            machine=QUIET,
        )
        for mixed in (False, True)
    )
    assert real.subject_independent
    assert real.accuracy > 0.8
    assert abs(shuffled.accuracy - 1 / 3) < 0.1


def test_only_side_by_side_tells_who_showed_what(tmp_path):
    rows = [
        (label, f"s{n}", *pair)
        for n in range(12)
        for label, pair in (("a", ("sad", "fear")), ("b", ("fear", "sad")))
    ]
    (tmp_path / "t.csv").write_bytes(csv_bytes(["label", "subject", "expressions_a", "expressions_b"], rows))
    scores = [
        training.train(
            "interaction_fcn",
            tmp_path / "t.csv",
            tmp_path / str(apart),
            overrides=SHORT | {"side_by_side": apart},
            machine=QUIET,
        ).accuracy
        for apart in (False, True)
    ]
    assert scores == [0.5, 1.0]


def test_a_table_gets_ten_folds_that_keep_partners_together(tmp_path):
    table = write_table(tmp_path / "t.csv", PATTERNS)
    table.write_bytes(table.read_bytes() + b"sharing,a0,b1,sad,sad\n")
    examples = INPUTS.open(str(table), find_method("interaction_fcn").recipe("paper"), storage.read).examples
    assert set(examples.folds) == set(range(10))
    assert len(set(examples.folds[np.isin(examples.subjects, ["a0", "a1"])])) == 1


def test_a_still_model_reads_a_pair_data_set(pair_set, expression_model, tmp_path):
    recipe = find_method("interaction_fcn").recipe("paper").updated({"still": expression_model, "slices": 2})
    corpus = INPUTS.open(pair_set.url, recipe, storage.read)
    read = corpus.items.load(corpus.items.owners)["expressions"].argmax(3).numpy()
    rows = {row["example"]: row for row in pair_set.index.to_pylist()}
    shown = [[rows[name][f"expressions_{who}"].split() for who in "ab"] for name in corpus.examples.names]
    assert np.mean(np.array(EMOTIONS)[read] == shown) > 0.6
    first = [sample for sample in pair_set if sample.example == corpus.examples.names[0]]
    assert INPUTS.cut(first, recipe)["expressions"].argmax(3).tolist() == read[:1].tolist()


def test_a_model_of_typed_sequences_predicts_on_tables_and_videos(expression_model, tmp_path):
    table = write_table(tmp_path / "t.csv", PATTERNS)
    training.train(
        "interaction_lstm",
        table,
        tmp_path / "run",
        overrides={"epochs": 12, "slices": 2},
        final=True,
        machine=QUIET,
    )
    predictor = Predictor(tmp_path / "run", still=expression_model)
    (tmp_path / "new.csv").write_text("example,a,b\nrow,happy happy,sad sad\ncold,happy happy,neu neu\n")
    assert [(row.source, row.prediction) for row in predictor.predict(tmp_path / "new.csv")] == [
        ("row", "clashing"),
        ("cold", "ignoring"),
    ]

    def couple(answer):
        poses = [
            synthetic.Pose(0, "surprise", x=0.26, scale=0.4),
            synthetic.Pose(1, answer, x=0.74, scale=0.4),
        ]
        return [synthetic.render_frame(poses, (320, 180))] * 12

    video = synthetic.write_video(tmp_path / "talk.mp4", couple("surprise") + couple("sadness"), fps=2)
    faces = list(predictor.predict(video))
    assert [(face.frame, face.track) for face in faces] == [
        (frame, track) for frame in range(24) for track in (0, 1)
    ]
    assert {(face.time < 6, face.prediction) for face in faces} == {(True, "sharing"), (False, "clashing")}


def test_data_of_another_profile_is_refused(still_set, tmp_path):
    with pytest.raises(InputError, match="--profile pair"):
        training.train("interaction_lstm", still_set.url, tmp_path, machine=QUIET)


def test_the_sweep_tabulates_windows_and_empathy(tmp_path):
    table, output = write_table(tmp_path / "t.csv", PATTERNS), tmp_path / "sweep"
    options = [
        "--models",
        "interaction_bayes",
        "interaction_knn",
        "--windows",
        "3",
        "27",
        "--set",
        "folds=2",
        "neighbours=3",
    ]
    sweep.main(["--data", str(table), "--output", str(output), *options])
    scores, means = (
        list(csv.DictReader((output / name).read_text().splitlines()))
        for name in ("sweep.csv", "empathy.csv")
    )
    assert len({(row["model"], row["seconds"], row["empathy"]) for row in scores}) == 8
    last = json.loads((output / "interaction_knn-27s-empathy/results.json").read_text())
    assert float(scores[-1]["accuracy"]) == last["accuracy"] > float(scores[3]["accuracy"])
    distance = {row["label"]: float(row["mean_empathy"]) for row in means if row["seconds"] == "27"}
    assert distance["sharing"] < distance["clashing"] / 3


def test_the_still_model_runs_on_the_device_that_was_asked_for(pair_set, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    method = find_method("interaction_fcn")
    with pytest.raises(InputError, match=r"(?i)cuda"):
        method.inputs_on(training.Machine(device="cuda")).cut(list(pair_set)[:2], method.recipe("paper"))
