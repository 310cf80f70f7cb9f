import csv
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from sklearn import metrics
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import training
from schemas import storage
from training.results.folder import RunFolder
from training.run import main


def rows_of(run):
    with (run / "predictions.csv").open() as file:
        return list(csv.DictReader(file))


def test_a_run_scores_each_example_once_and_its_files_agree(run_training, still_set, tmp_path):
    results = run_training(still_set)
    rows = rows_of(tmp_path / "run")
    stored = {(row["example"], str(row["fold"]), row["label"]) for row in still_set.index.to_pylist()}
    assert sorted((row["example"], row["fold"], row["label"]) for row in rows) == sorted(stored)
    labels, predicted = ([row[name] for row in rows] for name in ("label", "prediction"))
    assert results["accuracy"] == pytest.approx(metrics.accuracy_score(labels, predicted))
    assert results["confusion"] == metrics.confusion_matrix(labels, predicted).tolist()
    assert results["mean"]["uf1"] == pytest.approx(np.mean([fold["uf1"] for fold in results["folds"]]))
    assert results["interval"]["accuracy"][0] <= results["accuracy"] <= results["interval"]["accuracy"][1]
    assert (results["scored"], results["listed"], results["partial"]) == (42, 42, False)
    assert results["subject_independent"]
    logged = EventAccumulator(str(tmp_path / "run/fold-0/tensorboard")).Reload().Scalars("loss")
    history = RunFolder(tmp_path / "run").fold("fold-0").history
    assert [event.value for event in logged] == pytest.approx([epoch.loss for epoch in history])


def test_a_saved_model_repeats_its_test_scores(run_training, still_set, tmp_path):
    run_training(
        still_set, "--fold", 1, "--precision", "fp32", "--set", "half_weights=true", "test_flip=true"
    )
    model = training.load_model(tmp_path / "run", training.Machine(precision="fp32"))
    samples = {sample.example: sample for sample in still_set}
    assert model.settings == still_set.settings
    for row in rows_of(tmp_path / "run"):
        expected = [float(row[f"p_{name}"]) for name in model.classes]
        assert model.probabilities([samples[row["example"]]]) == pytest.approx(expected, abs=1e-5)


def test_separate_jobs_merge_and_finished_folds_are_not_run_again(run_training, still_set, tmp_path):
    partial = run_training(still_set, "--fold", 2)
    assert (partial["partial"], partial["missing"]) == (True, ["fold-0", "fold-1"])
    written = (tmp_path / "run/fold-2/model.safetensors").stat().st_mtime_ns
    assert not run_training(still_set)["partial"]
    assert (tmp_path / "run/fold-2/model.safetensors").stat().st_mtime_ns == written
    run_training(still_set, output=tmp_path / "whole")
    assert rows_of(tmp_path / "run") == rows_of(tmp_path / "whole")


def test_a_script_without_a_main_guard_streams_to_the_same_weights(still_set, tmp_path, weights_of):
    script = tmp_path / "script.py"
    script.write_text(
        """
import os, sys
from torch import nn
import training
from training.data import order

print("started", flush=True)
order._GROUP_ITEMS = 4
os.register_at_fork(after_in_child=lambda: print("forked", flush=True))
recipe = training.Recipe(epochs=2, batch_size=4, flip=True)
training.register_model("mine", lambda _: nn.Sequential(nn.Flatten(), nn.Linear(2304, 3)), recipe=recipe)
for name, machine in [("held", None), ("streamed", training.Machine(workers=1, memory_gb=0))]:
    training.train("mine", sys.argv[1], name, fold=0, machine=machine)
"""
    )
    environment = os.environ | {"PYTHONPATH": os.getcwd()}
    done = subprocess.run(
        [sys.executable, script, still_set.url], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "started\n"), done.stderr
    assert weights_of(tmp_path / "held/fold-0") == weights_of(tmp_path / "streamed/fold-0")
    assert rows_of(tmp_path / "held") == rows_of(tmp_path / "streamed")


def test_a_changed_run_is_refused(run_training, still_set, split_set, refusal):
    run_training(still_set, "--fold", 0)
    assert "seed (was 0)" in refusal(run_training, still_set, "--set", "seed=1")
    assert "epochs (was 2)" in refusal(run_training, still_set, "--epochs", 3)
    assert "the data set" in refusal(run_training, split_set)
    assert "the model" in refusal(run_training, still_set, model="msn")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--fold", 3], "Choose from: 0, 1, 2"),
        (["--set", "lr=1"], "Did you mean learning_rate?"),
        (["--set", "seed"], "KEY=VALUE"),
        (["--set", "flip=perhaps"], "true or false"),
        (["--set", "learning_rate=nan"], "from 0 up"),
        (["--set", f"seed={10**400}"], "below 2^63"),
        (["--set", "blur=2"], "is a chance"),
        (["--set", "keep_best=true"], "needs a validation set"),
        (["--set", "freeze=true"], "no trunk"),
        (["--epochs", 0], "above 0"),
        (["--recipe", "best"], "default, debug"),
        (["--final", "--fold", 0], "Leave out --fold"),
        (["--workers", -1], "from 0 up"),
        (["--epoch", 1], "unrecognized"),
        (["--model", "clip_transformer"], "--profile clip"),
        (["--model", "nothing"], "There is no model"),
        (["--compile", "graph"], "invalid choice"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_no_files(
    run_training, still_set, refusal, tmp_path, options, cause
):
    assert cause in refusal(run_training, still_set, *options)
    assert not (tmp_path / "run").exists()


def test_a_run_that_diverges_says_so(run_training, still_set, refusal):
    assert "Lower learning_rate" in refusal(run_training, still_set, "--set", "learning_rate=1e18")


@pytest.mark.parametrize("workers", [0, 1])
def test_a_short_shard_is_an_error(run_training, still_set, refusal, tmp_path, workers):
    shutil.copytree(still_set.url, tmp_path / "data")
    shard = tmp_path / "data" / still_set.manifest.shards[0].path
    shard.write_bytes(shard.read_bytes()[: still_set.index["offset"][2].as_py()])
    options = ["--data", tmp_path / "data", "--workers", workers, "--memory-gb", 0, "--fold", 1]
    message = refusal(run_training, still_set, *options)
    assert "short or damaged" in message


def test_the_final_model_learns_from_everything_and_is_the_one_loaded(run_training, still_set, tmp_path):
    run_training(still_set, "--fold", 0)
    run_training(still_set, "--final")
    assert RunFolder(tmp_path / "run").fold("final").trained_on == len(still_set)
    assert training.load_model(tmp_path / "run").url.endswith("final/model.safetensors")


def test_data_and_results_on_s3(run_training, still_set, tiny_model, tmp_path, s3):
    for entry in storage.list_files(still_set.url):
        storage.write(f"{s3}/data/{entry.path}", storage.read(f"{still_set.url}/{entry.path}"))
    remote = ["--model", tiny_model, "--data", f"{s3}/data", "--output", f"{s3}/run", "--fold", "0"]
    main([*remote, "--memory-gb", "0", "--workers", "1", "--checkpoint-seconds", "0"])
    run_training(still_set, "--fold", 0)
    assert storage.read(f"{s3}/run/predictions.csv") == (tmp_path / "run/predictions.csv").read_bytes()
    assert training.load_model(f"{s3}/run").classes == still_set.classes


def test_a_plugin_trains_where_extraction_is_not_installed(still_set, tmp_path):
    plugin = tmp_path / "mine.py"
    plugin.write_text(
        "from torch import nn\nimport training\n"
        "training.register_model('mine', lambda _: nn.Sequential(nn.Flatten(), nn.Linear(2304, 3)))"
    )
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['pipelines', 'apache_beam', 'dlib', 'av']))\n"
        "from training.run import main; main()"
    )
    options = ["--plugin", plugin, "--model", "mine", "--data", still_set.url, "--output", tmp_path / "run"]
    done = subprocess.run(
        [sys.executable, "-c", script, *options, "--epochs", "1"], capture_output=True, text=True
    )
    assert "Scored 42 of 42" in done.stdout, done.stderr


def test_a_run_outlives_new_settings(run_training, still_set, tmp_path, refusal):
    """A stored record that lacks a setting is what a later version of `Recipe` finds."""
    run_training(still_set, "--fold", 0)
    record = json.loads((tmp_path / "run/run.json").read_text())
    del record["recipe"]["blur"], record["kind"]
    (tmp_path / "run/run.json").write_text(json.dumps(record))
    assert "blur (was 0.0)" in refusal(run_training, still_set, "--set", "blur=0.5")
    assert not run_training(still_set)["partial"]
