"""Run by torchrun for test_ranks.py. Each rank notes which faces each of its training steps gets."""

import json
import signal
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from torch import distributed, nn

import training

TWICE = {"overrides": {"epochs": 2}}
steps = []
stop_at = []


def note(module, inputs):
    if module.training:
        steps.append(inputs[0].double().sum((1, 2, 3)).tolist())
        if len(steps) in stop_at:
            signal.raise_signal(signal.SIGTERM)


def build(task):
    network = nn.Sequential(nn.BatchNorm2d(1), nn.Flatten(), nn.Dropout(0.1), nn.Linear(2304, task.classes))
    network.register_forward_pre_hook(note)
    return network


if __name__ == "__main__":
    output, checkpoint, *datasets = map(Path, sys.argv[1:])
    distributed.init_process_group("gloo")
    rank = distributed.get_rank()
    training.register_model("noting", build, recipe=training.Recipe(epochs=1, batch_size=4))
    machine = training.Machine(memory_gb=0, quiet=True)
    for data in datasets:
        folder = output / data.name
        steps.clear()
        training.train("noting", data, folder / "trained", final=True, machine=machine)
        (folder / f"steps-{rank}.json").write_text(json.dumps(steps))
        training.evaluate(checkpoint, data, folder / "scored", machine=machine)

    training.train(
        "noting", datasets[-1], output / "whole", fold=0, machine=replace(machine, workers=1), **TWICE
    )
    steps.clear()
    stop_at += [3] * rank  # Only the second rank gets the signal.
    with suppress(SystemExit):
        training.train("noting", datasets[-1], output / "resumed", fold=0, **TWICE)
    (output / f"stopped-{rank}.json").write_text(json.dumps(len(steps)))
    training.train("noting", datasets[-1], output / "resumed", fold=0, **TWICE)
    distributed.destroy_process_group()
