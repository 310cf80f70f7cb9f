"""ResNet-18 on each frame, then an LSTM and a Transformer side by side (Chen, Zhang and Zhao)."""

from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn

from schemas.errors import InputError
from training.config.recipe import Recipe, debugging
from training.data.corpus import Tensors
from training.data.faces import PROFILE_INPUTS
from training.methods.backbone import normalization
from training.methods.method import Method, Network, Task
from training.models.resnet_trunk import FACE_OPTIONS, FrameTrunk

INPUTS = PROFILE_INPUTS["clip"]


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
        tokens = torch.cat([self.token.expand(frames.shape[0], -1, -1), frames], 1) + self.positions
        for linear, layer in zip(self.linears, self.layers, strict=True):
            mapped = linear(tokens)
            # Only the class token is read after the last layer, so only it asks there.
            asking = slice(1 if layer is self.layers[-1] else None)
            attended, weights = layer(mapped[:, asking], mapped, mapped, need_weights=weigh)
            tokens = attended + tokens[:, asking]
        return self.norm(self.mlp(tokens[:, 0]) + tokens[:, 0]), weights


class Changes(nn.Module):
    """How far each frame's features lie from the segment's mean, which holds most of who the person is."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norm, self.dropout = nn.BatchNorm1d(width, affine=False), nn.Dropout(dropout)

    def forward(self, features: Tensor) -> Tensor:
        changes = (features.float() - features.float().mean(1, keepdim=True)).abs()
        normalized: Tensor = self.dropout(self.norm(changes.flatten(0, 1)))
        return normalized.view_as(features)


class ClipNetwork(Network):
    def __init__(self, task: Task, lstm: bool, transformer: bool) -> None:
        super().__init__()
        options = task.recipe.options
        width = options["width"]
        self.trunk = trunk = FrameTrunk(task.recipe)
        self.mean, self.std = normalization(task.recipe)
        self.changes = Changes(trunk.width, task.recipe.dropout) if options["changes"] else nn.Identity()
        self.project = nn.Sequential(nn.Linear(trunk.width, width), nn.LayerNorm(width))
        self.lstm = nn.LSTM(width, width, batch_first=True) if lstm else None
        self.transformer = Transformer(width, options["depth"], options["heads"]) if transformer else None
        self.classifier = nn.Sequential(
            nn.Dropout(task.recipe.dropout), nn.Linear(width * (lstm + transformer), task.classes)
        )

    def head(self, inputs: Tensors) -> Tensor:
        frames = self.project(self.changes(inputs["features"]))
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
        frames = self.project(self.changes(inputs["features"]))
        return {"frames": self.transformer(frames, weigh=True)[1][:, 0, 1:]}


PAPER = Recipe(
    epochs=80,
    batch_size=4,
    optimizer="adam",
    learning_rate=5e-5,
    flip=True,
    size=112,
    channels=3,
    backbone="resnet18.tv_in1k",
    options={
        "width": 1024,
        "depth": 2,
        "heads": 8,
        "stages": 4,
        "grid": 1,
        "start": "backbone",
        "border": 0.0,
        "changes": False,
    },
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
    options=PAPER.options | {"width": 64, "depth": 1, "heads": 4, "stages": 2, "grid": 7},
)
FACES = replace(
    FROZEN,
    epochs=3,
    dropout=0.3,
    label_smoothing=0.1,
    size=80,
    channels=1,
    options=FROZEN.options | FACE_OPTIONS | {"changes": True},
)
TUNED = replace(
    FACES,
    batch_size=8,
    learning_rate=3e-4,
    freeze=False,
    flip=True,
    rotate=8,
    zoom=0.08,
    shift=0.04,
)
RECIPES = {
    "paper": PAPER,
    "frozen": FROZEN,
    "faces": FACES,
    "tuned": TUNED,
    "debug": debugging(PAPER, size=48, width=32, stages=1),
}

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
