"""Gated VGG-16 features of 24 patches and of the whole face, then a Bi-LSTM (Zhu, Li, Huang and Yang)."""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from schemas.errors import InputError
from schemas.geometry import PATCH_COUNT, patch_side
from training.config.recipe import Recipe, debugging
from training.data.corpus import Tensors
from training.data.faces import PROFILE_INPUTS
from training.methods.backbone import load_vgg_layers, normalization
from training.methods.method import Method, Network, Task
from training.models.resnet_trunk import face_trunk

_CONV4_2, _CONV5_2 = 21, 28
"""How many of VGG-16's layers lead up to each, with its ReLU."""
_STRIDE, _LEAST_SIZE = 8, 64


class PatchTrunk(nn.Module):
    """Gives `patches`, (B, T, 24, 6, 6, 512) at 224 pixels, and `whole`, (B, T, 1, 14, 14, 512)."""

    channels = (512, 512)

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        if not recipe.backbone.startswith("vgg16.") or recipe.size < _LEAST_SIZE or recipe.channels != 3:
            raise InputError(
                f"acnn_bilstm needs a vgg16 backbone, 3 channels, and a size of {_LEAST_SIZE} or more."
            )
        layers = load_vgg_layers(recipe, _CONV5_2)
        self.early, self.late = layers[:_CONV4_2], layers[_CONV4_2:]
        self.window, self.side = round(patch_side(recipe.size) / _STRIDE), recipe.size // (2 * _STRIDE)

    def forward(self, inputs: Tensors) -> Tensors:
        patches, whole = [], []
        # A clip at a time: VGG's first layers take 13 MB a frame.
        for faces, centers in zip(inputs["faces"], inputs["centers"], strict=True):
            maps = self.early(faces)
            patches.append(cut_windows(maps.permute(0, 2, 3, 1), centers, self.window))
            whole.append(self.late(maps).permute(0, 2, 3, 1)[:, None])
        return {"patches": torch.stack(patches), "whole": torch.stack(whole)}


class FacePatchTrunk(nn.Module):
    """The same from the included face model: patches of its second stage, and the whole of its third."""

    channels = (128, 256)

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        if recipe.size < _LEAST_SIZE:
            raise InputError(f"acnn_bilstm needs a size of {_LEAST_SIZE} or more.")
        self.resnet = face_trunk(recipe)
        inner = recipe.size - 2 * self.resnet.border
        self._zoom = recipe.size / inner
        self.window, self.side = round(patch_side(recipe.size) / _STRIDE), math.ceil(inner / (2 * _STRIDE))

    def forward(self, inputs: Tensors) -> Tensors:
        clips, layers = inputs["faces"].shape[:2], self.resnet.layers
        maps = layers[:-1](self.resnet.frames(inputs["faces"]))
        centers = (inputs["centers"].flatten(0, 1) - 0.5) * self._zoom + 0.5
        return {
            "patches": cut_windows(maps.permute(0, 2, 3, 1), centers, self.window).unflatten(0, clips),
            "whole": layers[-1](maps).permute(0, 2, 3, 1)[:, None].unflatten(0, clips),
        }


def cut_windows(maps: Tensor, centers: Tensor, window: int) -> Tensor:
    """(N, h, w, C) maps to (N, 24, window, window, C). One that would cross the border is moved inside."""
    side = maps.shape[1]
    corners = (centers * side - window / 2).round().long().clamp(0, side - window)
    columns, rows = (corners[..., None] + torch.arange(window, device=maps.device)).unbind(2)
    frames = torch.arange(len(maps), device=maps.device)[:, None, None, None]
    return maps[frames, rows[..., None], columns[..., None, :]]


class UnitLinear(nn.Module):
    """A linear layer for each unit, as one batched product: (units, N, inputs) to (units, N, outputs)."""

    def __init__(self, units: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = 1 / math.sqrt(inputs)
        self.weight = nn.Parameter(torch.empty(units, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(units * outputs))

    def forward(self, rows: Tensor) -> Tensor:
        return torch.baddbmm(self.bias.view(len(self.weight), 1, -1), rows, self.weight)


class UnitNorm(nn.Module):
    """Batch norm for each unit. VGG's features are large and much alike, and would saturate what follows."""

    def __init__(self, units: int, width: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(units * width)

    def forward(self, rows: Tensor) -> Tensor:
        normalized: Tensor = self.norm(rows.transpose(0, 1).flatten(1))
        return normalized.view(-1, len(rows), rows.shape[2]).transpose(0, 1)


class GatedUnits(nn.Module):
    """For each region, a feature and the one weight that an attention net gives it."""

    def __init__(self, units: int, side: int, channels: int, width: int) -> None:
        super().__init__()
        self.feature = nn.Sequential(UnitLinear(units, side * side * channels, width), UnitNorm(units, width))
        self.convolution = UnitLinear(units, channels, 128)
        self.gate = nn.Sequential(
            *(UnitNorm(units, 128), UnitLinear(units, 128, 64), nn.ReLU()),
            *(UnitLinear(units, 64, 1), nn.Sigmoid()),
        )

    def weigh(self, regions: Tensor) -> Tensor:
        """(N, units, side, side, C) to (units, N, 1)."""
        count, units = regions.shape[:2]
        pooled = functional.max_pool2d(regions.flatten(0, 1).permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)
        cells = pooled.unflatten(0, (count, units)).transpose(0, 1).reshape(units, -1, regions.shape[-1])
        weights: Tensor = self.gate(self.convolution(cells).relu().unflatten(1, (count, -1)).mean(2))
        return weights

    def forward(self, regions: Tensor) -> Tensor:
        features: Tensor = self.feature(regions.flatten(2).transpose(0, 1)).relu() * self.weigh(regions)
        return features.transpose(0, 1).flatten(1)


class AttentionBiLstm(Network):
    def __init__(self, task: Task) -> None:
        super().__init__()
        recipe = task.recipe
        self.trunk = trunk = FacePatchTrunk(recipe) if recipe.options["face_trunk"] else PatchTrunk(recipe)
        self.mean, self.std = normalization(recipe)
        self.patches = GatedUnits(PATCH_COUNT, trunk.window, trunk.channels[0], 64)
        self.whole = GatedUnits(1, trunk.side, trunk.channels[1], 512)
        self.lstm = nn.LSTM(PATCH_COUNT * 64 + 512, 256, batch_first=True, bidirectional=True)
        self.classifier = nn.Sequential(
            nn.Dropout(task.recipe.dropout),
            *(nn.Linear(512, 256), nn.ReLU(), nn.Linear(256, 64), nn.ReLU(), nn.Linear(64, task.classes)),
        )

    def head(self, inputs: Tensors) -> Tensor:
        patches, whole = inputs["patches"], inputs["whole"]
        features = torch.cat([self.patches(patches.flatten(0, 1)), self.whole(whole.flatten(0, 1))], 1)
        _, (last, _) = self.lstm(features.unflatten(0, patches.shape[:2]))
        logits: Tensor = self.classifier(last.transpose(0, 1).flatten(1))
        return logits

    def attention(self, inputs: Tensors) -> Tensors:
        patches = inputs["patches"]
        return {
            "patches": self.patches.weigh(patches.flatten(0, 1))[..., 0].T.unflatten(0, patches.shape[:2])
        }


PAPER = Recipe(
    epochs=100,
    batch_size=16,
    optimizer="adam",
    learning_rate=1.6e-4,
    l2_norm=0.01,
    dropout=0.5,
    size=224,
    channels=3,
    backbone="vgg16.tv_in1k",
    freeze=True,
    options={"face_trunk": False},
)
FACES = replace(
    PAPER, epochs=15, size=80, channels=1, backbone="resnet18.tv_in1k", options={"face_trunk": True}
)
RECIPES = {
    "paper": PAPER,
    "small": replace(PAPER, epochs=30, size=112),
    "faces": FACES,
    "debug": debugging(PAPER, size=64),
}

METHODS = [
    Method("acnn_bilstm", AttentionBiLstm, PROFILE_INPUTS["micro"], RECIPES, paper={"CASME II": 0.6904})
]
