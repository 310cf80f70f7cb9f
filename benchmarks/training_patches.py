"""Five folds of acnn_bilstm, beside a plain loop over a module for each patch."""

import tempfile
import time
from pathlib import Path

import torch
from torch import Tensor, nn

from benchmarks.table import Row
from benchmarks.training_data import dataset_of, on_one_thread
from training import Machine, train
from training.check.plain import Batch, plain_run
from training.methods.backbone import load_vgg_layers
from training.methods.registry import find_method

_EPOCHS, _FOLDS = 3, 5


def measure(work: Path) -> list[Row]:
    micro = dataset_of("micro", work)
    fast, slow = (
        3600 / on_one_thread(side, micro, ours=side is _our_folds) for side in (_our_folds, _looped_folds)
    )
    title = f"Five folds of acnn_bilstm, {_EPOCHS} epochs each"
    return [Row(title, fast, "runs/h", "a loop over patches (from one step)", slow, 5, 10)]


def _our_folds(url: str) -> float:
    """The whole run: loading VGG, the trunk, training, testing, and writing weights and results."""
    import timm  # noqa: F401  (Imports are timed on neither side.)

    with tempfile.TemporaryDirectory() as output:
        start, machine = time.perf_counter(), Machine(device="cpu", quiet=True)
        train("acnn_bilstm", url, output, overrides={"epochs": _EPOCHS}, machine=machine)
        return time.perf_counter() - start


def _looped_folds(url: str) -> float:
    """Its training steps alone. All cost the same, and each takes half a minute, so one is timed."""
    method = find_method("acnn_bilstm")
    run = plain_run(
        method,
        url,
        method.default_recipe.updated({"epochs": 1}),
        lambda task: LoopedAttentionBiLstm(load_vgg_layers(task.recipe, 28), task.classes),
    )
    return run.seconds[0] * _EPOCHS * _FOLDS


class LoopedAttentionBiLstm(nn.Module):
    """acnn_bilstm as the paper draws it: a module for each patch, and the frozen trunk run at each step."""

    def __init__(self, vgg: nn.Sequential, classes: int) -> None:
        super().__init__()
        self.early, self.late = vgg[:21].requires_grad_(False), vgg[21:].requires_grad_(False)
        self.units = nn.ModuleList(_Unit(6, 64) for _ in range(24))
        self.whole = _Unit(14, 512)
        self.lstm = nn.LSTM(24 * 64 + 512, 256, batch_first=True, bidirectional=True)
        self.classifier = nn.Sequential(
            nn.Dropout(),
            nn.Linear(512, 256),
            nn.ReLU(),
            nn.Linear(256, 64),
            nn.ReLU(),
            nn.Linear(64, classes),
        )

    def forward(self, batch: Batch) -> Tensor:
        maps = torch.cat([self.early(clip) for clip in batch["faces"]])
        corners = (batch["centers"].flatten(0, 1) * 28 - 3).round().long().clamp(0, 22)
        features = []
        for unit, places in zip(self.units, corners.transpose(0, 1).tolist(), strict=True):
            windows = [frame[:, y : y + 6, x : x + 6] for frame, (x, y) in zip(maps, places, strict=True)]
            features.append(unit(torch.stack(windows)))
        features.append(self.whole(self.late(maps)))
        _, (last, _) = self.lstm(torch.cat(features, 1).unflatten(0, batch["faces"].shape[:2]))
        logits: Tensor = self.classifier(torch.cat(tuple(last), 1))
        return logits


class _Unit(nn.Module):
    def __init__(self, side: int, width: int) -> None:
        super().__init__()
        self.feature = nn.Sequential(
            nn.Flatten(), nn.Linear(512 * side * side, width), nn.BatchNorm1d(width), nn.ReLU()
        )
        self.gate = nn.Sequential(
            *(nn.MaxPool2d(2), nn.Conv2d(512, 128, 1), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()),
            *(nn.BatchNorm1d(128), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 1), nn.Sigmoid()),
        )

    def forward(self, region: Tensor) -> Tensor:
        gated: Tensor = self.feature(region) * self.gate(region)
        return gated
