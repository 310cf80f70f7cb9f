import numpy as np
import pytest
import torch

from training.engine.replay import Replay
from training.results.folder import RunFolder

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def replayed_sum(lengths, add):
    """The total that the steps reach, and how many of them ran as Python."""
    total, calls = torch.zeros((), device="cuda"), []

    def step(tensors):
        calls.append(None)
        total.add_(add(tensors["values"]))

    replay = Replay(step, total.device)
    for number, length in enumerate(lengths):
        replay({"values": torch.full((length,), float(number), device="cuda")})
    return total.item(), len(calls)


def test_each_step_counts_once_with_its_own_tensors():
    lengths = [3, 4] * 10 + [5] * 10
    assert replayed_sum(lengths, torch.sum) == (np.arange(30) @ lengths, 9)


def test_a_step_that_waits_for_the_gpu_runs_plainly():
    assert replayed_sum([2] * 10, lambda values: values.sum().item()) == (90, 10)


@pytest.mark.parametrize(
    ("model", "data", "settings"),
    [
        ("msfsn", "still_set", ["muon_rate=0.001", "average=0.9", "mixup=0.2", "erase=0.5"]),
        ("resnet10t", "still_set", ["start_size=32"]),
        ("clip_transformer", "clip_set", []),
        ("acnn_bilstm", "micro_set", ["max_steps=0"]),
        ("classroom_attention", "classroom_set", []),
    ],
)
def test_replayed_steps_learn_what_plain_ones_do(
    run_training, request, tmp_path, monkeypatch, model, data, settings
):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", False)
    options = ["--recipe", "debug", "--fold", 0, "--epochs", 6, "--set", "learning_rate=1e-4", *settings]
    losses = []
    for mode in ("off", "graph"):
        run_training(
            request.getfixturevalue(data), *options, "--compile", mode, model=model, output=tmp_path / mode
        )
        losses.append([epoch.loss for epoch in RunFolder(tmp_path / mode).fold("fold-0").history])
    assert losses[1] == pytest.approx(losses[0], rel=0.01)
