import itertools
import signal

import numpy as np
import pytest
from torch import nn

import training
from training.methods.registry import find_method
from training.results.folder import RunFolder

EVERYTHING = ["average=0.9", "muon_rate=0.01", "mixup=0.2", "rotate=10", "erase=0.5", "schedule=linear"]
OPTIONS = ["--fold", 0, "--epochs", 3, "--set", *EVERYTHING, "validation=0.25", "keep_best=true"]


def register_interrupted(tiny_model, call, interrupt):
    """The tiny model, with an interruption at one of its forward passes."""
    calls, tiny = itertools.count(1), find_method(tiny_model)

    def build(task):
        network = tiny.network(task)
        network.module.register_forward_pre_hook(lambda *_: interrupt() if next(calls) == call else None)
        return network

    training.register_model("interrupted", build, recipe=tiny.recipe("default"))


def crash():
    raise MemoryError


@pytest.mark.parametrize(
    ("call", "interrupt", "ending", "options"),
    [
        (2, lambda: signal.raise_signal(signal.SIGTERM), SystemExit, []),
        (4, lambda: signal.raise_signal(signal.SIGTERM), SystemExit, []),  # while validating
        (7, crash, MemoryError, ["--checkpoint-seconds", 0]),
    ],
)
def test_a_stopped_run_resumes_to_the_same_weights(
    run_training, still_set, tiny_model, tmp_path, weights_of, call, interrupt, ending, options
):
    run_training(still_set, *OPTIONS, output=tmp_path / "whole")
    register_interrupted(tiny_model, call, interrupt)
    with pytest.raises(ending):
        run_training(still_set, *OPTIONS, *options, model="interrupted")
    assert (tmp_path / "run/fold-0/checkpoint.safetensors").exists()
    run_training(still_set, *OPTIONS, model="interrupted")
    assert weights_of(tmp_path / "run/fold-0") == weights_of(tmp_path / "whole/fold-0")
    losses = [
        [epoch.loss for epoch in RunFolder(tmp_path / run).fold("fold-0").history] for run in ("run", "whole")
    ]
    assert losses[0] == losses[1]
    assert not (tmp_path / "run/fold-0/checkpoint.safetensors").exists()


@pytest.mark.parametrize(("balance", "expected"), [("false", 0.8), ("true", 0.5)])
def test_balancing_evens_the_prior(run_training, build_stills, tmp_path, balance, expected):
    def prior_only(task):
        return nn.Sequential(nn.Flatten(), nn.Threshold(np.inf, 0), nn.Linear(48 * 48, task.classes))

    training.register_model(
        "prior", prior_only, recipe=training.Recipe(epochs=40, learning_rate=0.1, schedule="linear")
    )
    skewed = build_stills(lambda rows: [row | {"label": "ab"[n < 2]} for n, row in enumerate(rows[:10])])
    run_training(skewed, "--final", "--set", f"balance={balance}", model="prior")
    probabilities = training.load_model(tmp_path / "run").probabilities([next(iter(skewed))])
    assert probabilities[0] == pytest.approx(expected, abs=0.05)


def test_a_trunk_run_once_trains_the_weights_of_one_run_at_each_step(run_training, clip_set, tmp_path):
    options = ["--recipe", "debug", "--fold", 0, "--precision", "fp32", "--set", "freeze=true", "flip=false"]
    runs = {
        "each": ["max_steps=100"],
        "memory": ["max_steps=0"],
        "disk": ["max_steps=0", "--memory-gb", 0],
    }
    for name, extra in runs.items():
        run_training(clip_set, *options, *extra, model="clip_lstm", output=tmp_path / name)
    each, memory, disk = (RunFolder(tmp_path / name).predictions("fold-0").probabilities for name in runs)
    np.testing.assert_allclose(memory, each, atol=1e-4)
    np.testing.assert_array_equal(memory, disk)
