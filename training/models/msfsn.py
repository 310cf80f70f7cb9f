"""The multi-scale network for stills, with and without feature selection (Qi, Yan, Xu and Sun)."""

from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.config.recipe import Recipe, debugging
from training.data.corpus import Tensors
from training.data.faces import PROFILE_INPUTS
from training.methods.method import Method, Network, Task

_WIDTH = 64


class MultiScale(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.scales = nn.ModuleList(
            nn.Conv2d(channels, filters, kernel, padding=kernel // 2, bias=False)
            for kernel, filters in ((1, 16), (3, 32), (5, 16))
        )
        self.norm = nn.BatchNorm2d(_WIDTH)

    def forward(self, maps: Tensor) -> Tensor:
        normalized: Tensor = self.norm(torch.cat([scale(maps) for scale in self.scales], 1))
        return normalized


class _RowNorm(nn.BatchNorm1d):
    def forward(self, rows: Tensor) -> Tensor:
        if self.training and len(rows) == 1:  # One row has no statistics of its own.
            return functional.batch_norm(rows, self.running_mean, self.running_var, self.weight, self.bias)
        return super().forward(rows)


class MultiScaleNetwork(Network):
    def __init__(self, task: Task, selects: bool) -> None:
        super().__init__()
        recipe = task.recipe
        # Pooling before the ReLU gives the same values as after it, for a quarter of the work.
        self.features = nn.Sequential(
            *(MultiScale(recipe.channels), nn.ReLU(True)),
            *(MultiScale(_WIDTH), nn.MaxPool2d(2), nn.ReLU(True)),
            *(*_convolution(_WIDTH, _WIDTH, 3), nn.ReLU(True)),
            *(*_convolution(_WIDTH, _WIDTH, 3), nn.MaxPool2d(2), nn.ReLU(True)),
        )
        self.selector = None
        if selects:
            self.selector = nn.Sequential(
                *(*_convolution(_WIDTH, 128, 1), nn.ReLU(True)),
                *(*_convolution(128, 128, 1), nn.ReLU(True)),
                *(nn.Conv2d(128, 1, 1), nn.Sigmoid()),
            )
        width = _WIDTH * (recipe.size // 4) ** 2 * (2 if selects else 1)
        norm = _RowNorm if recipe.options["linear_norm"] else nn.Identity
        self.classifier = nn.Sequential(
            *(nn.Linear(width, 512), norm(512), nn.ReLU(True), nn.Dropout(recipe.dropout)),
            *(nn.Linear(512, 512), norm(512), nn.ReLU(True), nn.Dropout(recipe.dropout)),
            nn.Linear(512, task.classes),
        )

    def head(self, inputs: Tensors) -> Tensor:
        maps = self.features(inputs["faces"][:, 0])
        if self.selector is not None:
            masks = functional.avg_pool2d(inputs["masks"][:, 0], 4).to(maps.dtype)
            maps = torch.cat([maps * self.selector(maps), maps * masks], 1)
        logits: Tensor = self.classifier(maps.permute(0, 2, 3, 1).flatten(1))
        return logits

    def attention(self, inputs: Tensors) -> Tensors:
        if self.selector is None:
            return {}
        return {"map": self.selector(self.features(inputs["faces"][:, 0]))[:, 0]}


def _convolution(channels: int, filters: int, kernel: int) -> tuple[nn.Module, nn.Module]:
    return nn.Conv2d(channels, filters, kernel, padding=kernel // 2, bias=False), nn.BatchNorm2d(filters)


PAPER = Recipe(
    epochs=60,
    batch_size=128,
    optimizer="adam",
    learning_rate=4e-4,
    schedule="linear",
    warmup=0.03,
    dropout=0.5,
    flip=True,
    rotate=10,
    zoom=0.1,
    shift=0.06,
    size=48,
    channels=1,
    options={"linear_norm": False},
)
FER2013 = replace(
    PAPER,
    epochs=25,
    batch_size=64,
    optimizer="adamw",
    learning_rate=1e-3,
    muon_rate=4e-3,
    weight_decay=0.05,
    label_smoothing=0.1,
    dropout=0.3,
    erase=0.1,
    average=0.998,
    test_flip=True,
    test_zoom=0.08,
    standardize=True,
    options={"linear_norm": True},
)
RECIPES = {"paper": PAPER, "fer2013": FER2013, "debug": debugging(PAPER)}

METHODS = [
    Method("msn", partial(MultiScaleNetwork, selects=False), PROFILE_INPUTS["still"], RECIPES),
    Method(
        "msfsn",
        partial(MultiScaleNetwork, selects=True),
        replace(PROFILE_INPUTS["still"], masks=True),
        RECIPES,
        paper={"FER2013": 0.7125, "RAF-DB": 0.7679},
    ),
]
