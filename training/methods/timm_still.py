"""Any timm backbone as a classifier of stills."""

from dataclasses import replace

from torch import Tensor, nn

from training.config.recipe import Recipe, debugging
from training.data.corpus import Tensors
from training.data.faces import PROFILE_INPUTS
from training.methods.backbone import load_backbone, normalization, usable_size
from training.methods.method import Method, Network, Task

MODERN = Recipe(
    epochs=30,
    batch_size=128,
    learning_rate=1e-3,
    schedule="linear",
    warmup=0.05,
    weight_decay=0.05,
    label_smoothing=0.1,
    dropout=0.1,
    average=0.995,
    flip=True,
    rotate=12,
    zoom=0.12,
    shift=0.07,
    jitter=0.2,
    erase=0.25,
    mixup=0.2,
    test_flip=True,
    size=112,
)
FER2013 = replace(
    MODERN, epochs=15, size=128, start_size=64, standardize=True, jitter=0.0, mixup=0.0, half_weights=True
)


class StillTrunk(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.backbone = load_backbone(recipe)

    def forward(self, inputs: Tensors) -> Tensors:
        return {"features": self.backbone(inputs["faces"][:, 0])}


class StillNetwork(Network):
    def __init__(self, task: Task) -> None:
        super().__init__()
        self.trunk = trunk = StillTrunk(task.recipe)
        self.mean, self.std = normalization(task.recipe)
        width = getattr(trunk.backbone, "head_hidden_size", None) or trunk.backbone.num_features
        self.classifier = nn.Sequential(nn.Dropout(task.recipe.dropout), nn.Linear(width, task.classes))

    def head(self, inputs: Tensors) -> Tensor:
        logits: Tensor = self.classifier(inputs["features"])
        return logits


def still_method(backbone: str) -> Method:
    recipes = {
        "modern": MODERN,
        "fer2013": FER2013,
        "frozen": Recipe(
            epochs=20, batch_size=64, learning_rate=3e-3, schedule="linear", size=112, freeze=True
        ),
        "debug": debugging(MODERN, size=64),
    }
    named = {
        name: replace(recipe, backbone=backbone, size=usable_size(backbone, recipe.size))
        for name, recipe in recipes.items()
    }
    return Method(backbone, StillNetwork, PROFILE_INPUTS["still"], named)
