"""ResNet-18 on each frame, then an LSTM and a Transformer side by side (Chen, Zhang and Zhao)."""

from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from schemas.errors import InputError
from training.config.recipe import Recipe, debugging
from training.data.corpus import Tensors
from training.data.faces import PROFILE_INPUTS
from training.methods.backbone import load_backbone, normalization
from training.methods.method import Method, Network, Task

INPUTS = PROFILE_INPUTS["clip"]


class FrameTrunk(nn.Module):
    """The first `stages` of a ResNet, averaged over the cells of a `grid` by `grid` division of the face."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        stages, self.grid = recipe.options["stages"], recipe.options["grid"]
        backbone = load_backbone(recipe)
        if not hasattr(backbone, "layer4") or not 1 <= stages <= 4 or not self.grid:
            raise InputError(
                "The clip models need a ResNet as backbone, 1 to 4 stages, and a grid of 1 or more."
            )
        layers = [getattr(backbone, f"layer{number + 1}") for number in range(stages)]
        self.layers = nn.Sequential(backbone.conv1, backbone.bn1, backbone.maxpool, backbone.act1, *layers)
        self.width = backbone.feature_info[stages]["num_chs"] * self.grid**2

    def forward(self, inputs: Tensors) -> Tensors:
        faces = inputs["faces"]
        maps = functional.adaptive_avg_pool2d(self.layers(faces.flatten(0, 1)), self.grid)
        return {"features": maps.permute(0, 2, 3, 1).reshape(*faces.shape[:2], -1)}


class Transformer(nn.Module):
    """Residual attention layers with nothing between them, then one MLP on the class token."""

    def __init__(self, width: int, depth: int, heads: int) -> None:
        super().__init__()
        if not (depth and heads) or width % heads:
            raise InputError("depth and heads must be 1 or more, and heads must divide width.")
        self.token = nn.Parameter(torch.zeros(1, 1, width))
        # As large as the normalised frames: the usual 0.02 hides their order for thousands of steps.
        self.positions = nn.Parameter(torch.randn(1, INPUTS.length + 1, width))
        self.linears = nn.ModuleList(nn.Linear(width, width) for _ in range(depth))
        self.layers = nn.ModuleList(
            nn.MultiheadAttention(width, heads, batch_first=True) for _ in range(depth)
        )
        self.mlp = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width), nn.GELU())
        self.norm = nn.LayerNorm(width)

    def forward(self, frames: Tensor, weigh: bool = False) -> tuple[Tensor, Tensor]:
        """The segment's feature and, if asked, the class token's last attention to each token."""
        tokens = torch.cat([self.token.expand(len(frames), -1, -1), frames], 1) + self.positions
        for linear, layer in zip(self.linears, self.layers, strict=True):
            mapped = linear(tokens)
            # Only the class token is read after the last layer, so only it asks there.
            asking = slice(1 if layer is self.layers[-1] else None)
            attended, weights = layer(mapped[:, asking], mapped, mapped, need_weights=weigh)
            tokens = attended + tokens[:, asking]
        return self.norm(self.mlp(tokens[:, 0]) + tokens[:, 0]), weights


class ClipNetwork(Network):
    def __init__(self, task: Task, lstm: bool, transformer: bool) -> None:
        super().__init__()
        options = task.recipe.options
        width = options["width"]
        self.trunk = trunk = FrameTrunk(task.recipe)
        self.mean, self.std = normalization(task.recipe)
        self.project = nn.Sequential(nn.Linear(trunk.width, width), nn.LayerNorm(width))
        self.lstm = nn.LSTM(width, width, batch_first=True) if lstm else None
        self.transformer = Transformer(width, options["depth"], options["heads"]) if transformer else None
        self.classifier = nn.Sequential(
            nn.Dropout(task.recipe.dropout), nn.Linear(width * (lstm + transformer), task.classes)
        )

    def head(self, inputs: Tensors) -> Tensor:
        frames = self.project(inputs["features"])
        features = []
        if self.lstm is not None:
            features.append(self.lstm(frames)[0][:, -1])
        if self.transformer is not None:
            features.append(self.transformer(frames)[0])
        logits: Tensor = self.classifier(torch.cat(features, 1))
        return logits

    def attention(self, inputs: Tensors) -> Tensors:
        if self.transformer is None:
            return {}
        return {"frames": self.transformer(self.project(inputs["features"]), weigh=True)[1][:, 0, 1:]}


PAPER = Recipe(
    epochs=80,
    batch_size=4,
    optimizer="adam",
    learning_rate=5e-5,
    flip=True,
    size=112,
    channels=3,
    backbone="resnet18.tv_in1k",
    options={"width": 1024, "depth": 2, "heads": 8, "stages": 4, "grid": 1},
)
FROZEN = replace(
    PAPER,
    epochs=30,
    batch_size=16,
    optimizer="adamw",
    learning_rate=1e-3,
    schedule="linear",
    warmup=0.1,
    weight_decay=0.05,
    flip=False,
    freeze=True,
    options={"width": 64, "depth": 1, "heads": 4, "stages": 2, "grid": 7},
)
RECIPES = {"paper": PAPER, "frozen": FROZEN, "debug": debugging(PAPER, size=48, width=32, stages=1)}

METHODS = [
    Method(
        name,
        partial(ClipNetwork, lstm=lstm, transformer=transformer),
        INPUTS,
        RECIPES,
        pooling="max",
        paper={"BAUM-1s": baum, "RML": rml},
    )
    for name, lstm, transformer, baum, rml in (
        ("clip_transformer", True, True, 0.6072, 0.7544),
        ("clip_lstm", True, False, 0.5773, 0.7020),
        ("clip_attention", False, True, 0.5904, 0.7496),
    )
]
