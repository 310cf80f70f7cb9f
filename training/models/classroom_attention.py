"""Spatial and temporal non-local attention over one student's face, then a small CNN."""

from dataclasses import replace

from torch import Tensor, nn
from torch.nn import functional

from training.config.recipe import Recipe, debugging
from training.data.corpus import Tensors
from training.data.faces import PROFILE_INPUTS
from training.methods.method import Method, Network, Task
from training.models.resnet_trunk import face_trunk

_WIDTH, _GRID, _PERIODS = 32, 6, 4
_FACE_GRID = 2


class NonLocal(nn.Module):
    """An embedded-Gaussian block: relates the L positions of (B, G, L, C) to each other, in each group."""

    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(_WIDTH, _WIDTH // 2, bias=False) for _ in range(3))
        self.output = nn.Linear(_WIDTH // 2, _WIDTH)

    def forward(self, cells: Tensor) -> tuple[Tensor, Tensor]:
        """The block's output, and its (B, G, L, L) weights."""
        queries, keys, values = self.query(cells), self.key(cells), self.value(cells)
        # At this size torch's fused attention is slower than the products, by far in bf16 on a CPU.
        weights = ((queries / queries.shape[-1] ** 0.5) @ keys.mT).softmax(-1)
        return self.output(weights @ values), weights


class ClassroomNetwork(Network):
    def __init__(self, task: Task) -> None:
        super().__init__()
        if task.recipe.options["face_trunk"]:
            self.trunk = trunk = face_trunk(task.recipe, border=0.0, grid=_FACE_GRID)
            layers: list[nn.Module] = [nn.Conv2d(trunk.width // _FACE_GRID**2, _WIDTH, 1, bias=False)]
        else:
            layers = [
                nn.Conv2d(task.recipe.channels, 16, 4, stride=4, bias=False),
                *(nn.BatchNorm2d(16), nn.ReLU(True)),
                nn.Conv2d(16, _WIDTH, 3, stride=2, padding=1, bias=False),
            ]
        self.stem = nn.Sequential(*layers, nn.BatchNorm2d(_WIDTH), nn.ReLU(True))
        self.spatial, self.temporal = NonLocal(), NonLocal()
        self.cnn = nn.Sequential(
            nn.Conv3d(_WIDTH, 64, (5, 3, 3), (3, 2, 2), (2, 1, 1), bias=False),
            *(nn.BatchNorm3d(64), nn.ReLU(True), nn.Flatten(3)),
            nn.Conv2d(
                64, 64, (5, (_GRID // 2) ** 2), (2, 1), (2, 0), bias=False
            ),  # over time and the whole face
            *(nn.BatchNorm2d(64), nn.ReLU(True)),
            # A mean over all of time would lose the order of slow changes.
            *(nn.AdaptiveAvgPool2d((_PERIODS, 1)), nn.Flatten()),
        )
        self.classifier = nn.Sequential(
            nn.Dropout(task.recipe.dropout), nn.Linear(64 * _PERIODS, task.classes)
        )

    def cells(self, inputs: Tensors) -> Tensor:
        """(B, T, 36, C)."""
        if "features" in inputs:
            faces = inputs["features"].unflatten(2, (_FACE_GRID, _FACE_GRID, -1)).permute(0, 1, 4, 2, 3)
        else:
            faces = inputs["faces"]
        maps = self.stem(faces.flatten(0, 1))
        if maps.shape[-1] != _GRID:
            maps = functional.adaptive_avg_pool2d(maps, _GRID)
        cells: Tensor = maps.permute(0, 2, 3, 1).reshape(*faces.shape[:2], _GRID**2, _WIDTH)
        return cells

    def head(self, inputs: Tensors) -> Tensor:
        cells = self.cells(inputs)
        cells = cells + self.spatial(cells)[0] + self.temporal(cells.transpose(1, 2))[0].transpose(1, 2)
        volume = cells.unflatten(2, (_GRID, _GRID)).permute(0, 4, 1, 2, 3)
        logits: Tensor = self.classifier(self.cnn(volume))
        return logits

    def attention(self, inputs: Tensors) -> Tensors:
        cells = self.cells(inputs)
        return {
            "map": self.spatial(cells)[1].float().mean((1, 2)).unflatten(1, (_GRID, _GRID)),
            "frames": self.temporal(cells.transpose(1, 2))[1].float().mean((1, 2)),
        }


PAPER = Recipe(
    epochs=40,
    batch_size=8,
    learning_rate=2e-3,
    schedule="linear",
    warmup=0.05,
    weight_decay=0.05,
    normalized_decay=True,
    dropout=0.1,
    flip=True,
    rotate=5,
    zoom=0.05,
    shift=0.03,
    jitter=0.2,
    size=48,
    channels=1,
    options={"face_trunk": False},
)
FACES = replace(
    PAPER,
    epochs=6,
    learning_rate=1e-3,
    dropout=0.3,
    label_smoothing=0.1,
    flip=False,
    rotate=0,
    zoom=0,
    shift=0,
    jitter=0,
    size=64,
    freeze=True,
    options={"face_trunk": True},
)

METHODS = [
    Method(
        "classroom_attention",
        ClassroomNetwork,
        PROFILE_INPUTS["classroom"],
        {"paper": PAPER, "faces": FACES, "debug": debugging(PAPER)},
    )
]
