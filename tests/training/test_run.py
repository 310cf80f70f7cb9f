import csv
import json
import os
import resource
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn import metrics
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import training
from schemas import InputError, open_dataset, storage
from training.check.synthetic import sequences_in
from training.methods.registry import find_method, methods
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


def test_a_plugin_trains_where_extraction_is_not_installed_in_the_c_locale(stripes, tmp_path):
    url = stripes(row=lambda number: {"label": "colère"} if number < 2 else {})
    plugin = tmp_path / "mine.py"
    plugin.write_text(
        "from torch import nn\nimport training\n"
        "training.register_model('mine', lambda _: nn.Sequential(nn.Flatten(), nn.Linear(1024, 4)))"
    )
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['pipelines', 'apache_beam', 'dlib', 'av']))\n"
        "from training.run import main; main()"
    )
    options = ["--plugin", plugin, "--model", "mine", "--data", url, "--output", tmp_path / "run"]
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(
        [sys.executable, "-c", script, *options, "--epochs", "1"],
        env=ascii_only,
        capture_output=True,
        text=True,
    )
    assert "Scored 12 of 12" in done.stdout, done.stderr
    for name in ("predictions.csv", "report.html"):
        assert "colère" in (tmp_path / "run" / name).read_text("utf-8")


def test_a_run_outlives_new_settings(run_training, still_set, tmp_path, refusal):
    """A stored record that lacks a setting is what a later version of `Recipe` finds."""
    run_training(still_set, "--fold", 0)
    record = json.loads((tmp_path / "run/run.json").read_text())
    del record["recipe"]["blur"], record["kind"]
    (tmp_path / "run/run.json").write_text(json.dumps(record))
    assert "blur (was 0.0)" in refusal(run_training, still_set, "--set", "blur=0.5")
    assert not run_training(still_set)["partial"]


def test_without_a_model_the_profiles_default_trains(
    stripes, tiny_model, tmp_path, monkeypatch, capsys, refusal
):
    command = ["--data", stripes(), "--output", str(tmp_path), "--fold", "0"]
    for name, method in methods().items():
        monkeypatch.setitem(methods(), name, replace(method, default_for=None))
    assert "Name one with --model" in refusal(main, command)
    monkeypatch.setitem(methods(), tiny_model, replace(find_method(tiny_model), default_for="still"))
    main(command)
    assert "tiny, default recipe" in capsys.readouterr().err
    assert training.read_results(tmp_path).run.model == tiny_model

    monkeypatch.setitem(methods(), "newer", replace(find_method(tiny_model), name="newer"))
    main(command[:-2])
    assert (training.read_results(tmp_path).run.model, training.read_results(tmp_path).partial) == (
        tiny_model,
        False,
    )


def test_outputs_that_are_not_numbers_are_never_scored(run_training, stripes, refusal, tmp_path):
    dataset = open_dataset(stripes())
    run_training(dataset, "--fold", 0)
    model = training.load_model(tmp_path / "run")
    with torch.no_grad():
        next(model.scorer.network.parameters()).fill_(torch.nan)
    model.save()
    scoring = ("--checkpoint", model.url)
    assert "not finite" in refusal(run_training, dataset, *scoring, model=None, output=tmp_path / "scored")
    with pytest.raises(InputError, match="not finite"):
        model.probabilities([next(iter(dataset))])


def test_a_page_that_is_not_the_runs_is_kept(run_training, stripes, refusal, tmp_path):
    dataset, page = open_dataset(stripes()), tmp_path / "run/report.html"
    run_training(dataset, "--fold", 0)
    page.write_text("<p>My notes</p>")
    assert "Move or rename it" in refusal(run_training, dataset)
    with pytest.raises(InputError, match="Move or rename it"):
        training.write_comparison([tmp_path / "run"], page)
    assert page.read_text() == "<p>My notes</p>"
    assert not (tmp_path / "run/fold-1").exists()


@pytest.mark.parametrize("room", [0, 5000])
def test_a_run_that_has_no_room_says_so_and_goes_on_later(run_training, stripes, refusal, room):
    dataset, limits = open_dataset(stripes()), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        message = refusal(run_training, dataset, "--fold", 0)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Make room for" in message
    assert run_training(dataset, "--fold", 0)["scored"] == 6


def test_the_remedy_for_an_empty_fold_record_works(run_training, stripes, refusal, tmp_path):
    dataset, record = open_dataset(stripes()), tmp_path / "run/fold-0/part.json"
    before = run_training(dataset, "--fold", 0)
    record.write_bytes(b"")
    assert f"Delete {record}" in refusal(run_training, dataset, "--fold", 0)
    record.unlink()
    assert run_training(dataset, "--fold", 0) == before


def test_predictions_name_each_examples_source_and_range(run_training, stripes, tmp_path):
    dataset = open_dataset(stripes(row=lambda n: {"source": f"{n}.mp4", "start": n + 0.5, "end": n + 2.0}))
    run_training(dataset, "--fold", 1)
    found = [(row["source"], float(row["start"]), float(row["end"])) for row in rows_of(tmp_path / "run")]
    assert found == [(f"{n}.mp4", n + 0.5, n + 2) for n in range(1, 12, 2)]


def test_the_greatest_seed_trains(tmp_path):
    table = sequences_in(tmp_path, 30)
    for model in ("interaction_tree", "interaction_fcn"):
        options = {"recipe": "debug", "overrides": {"seed": 2**63 - 1}, "fold": 0}
        assert training.train(model, table, tmp_path / model, **options).run.recipe["seed"] == 2**63 - 1


def test_a_checkpoint_holds_no_local_path(run_training, stripes, tmp_path):
    dataset, predictor = open_dataset(stripes()), tmp_path / "own.dat"
    predictor.write_bytes(b"landmarks")
    manifest = replace(dataset.manifest, settings=replace(dataset.settings, predictor=str(predictor)))
    storage.write(f"{dataset.url}/dataset.json", manifest.to_bytes())
    run_training(dataset, "--fold", 0)
    assert str(tmp_path.parent).encode() not in (tmp_path / "run/fold-0/model.safetensors").read_bytes()
    assert training.load_model(tmp_path / "run").settings.predictor.startswith("sha256:")


def test_inputs_that_run_a_model_get_the_machine(run_training, stripes, tiny_model, monkeypatch, tmp_path):
    tiny, machines = find_method(tiny_model), []

    class Inputs:
        def on(self, machine):
            machines.append((machine.device, machine.precision))
            return tiny.inputs

    monkeypatch.setitem(methods(), tiny_model, replace(tiny, inputs=Inputs()))
    run_training(dataset := open_dataset(stripes()), "--fold", 0, "--device", "cpu", "--precision", "fp32")
    training.load_model(tmp_path / "run", training.Machine("cpu")).probabilities([next(iter(dataset))])
    assert machines == [("cpu", "fp32"), ("cpu", "auto")]
