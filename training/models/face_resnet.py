"""A small still network, three stages of a ResNet-18 on grey faces. The included `ferplus` model is one."""

from dataclasses import replace

from torch import Tensor, nn

from training.config.recipe import Recipe, debugging
from training.data.corpus import Tensors
from training.data.faces import PROFILE_INPUTS
from training.methods.method import Method, Network, Task
from training.models.resnet_trunk import FACE_MODEL, FrameTrunk


class FaceResnet(Network):
    def __init__(self, task: Task) -> None:
        super().__init__()
        self.trunk = trunk = FrameTrunk(task.recipe)
        self.classifier = nn.Sequential(nn.Dropout(task.recipe.dropout), nn.Linear(trunk.width, task.classes))

    def head(self, inputs: Tensors) -> Tensor:
        logits: Tensor = self.classifier(inputs["features"][:, 0])
        return logits


FERPLUS = Recipe(
    epochs=18,
    batch_size=128,
    learning_rate=1e-3,
    muon_rate=2e-3,
    schedule="linear",
    warmup=0.02,
    weight_decay=0.1,
    dropout=0.1,
    average=0.995,
    flip=True,
    rotate=12,
    zoom=0.15,
    shift=0.08,
    erase=0.25,
    blur=0.15,
    shrink=0.35,
    noise=0.15,
    compress=0.2,
    size=64,
    start_size=48,
    channels=1,
    standardize=True,
    backbone="resnet18.tv_in1k",
    half_weights=True,
    options={"stages": 3, "grid": 1, "start": "backbone"},
)
FINE_TUNE = replace(
    FERPLUS,
    epochs=10,
    batch_size=32,
    muon_rate=5e-4,
    warmup=0.1,
    average=0.0,
    start_size=0,
    half_weights=False,
    options=FERPLUS.options | {"start": FACE_MODEL},
)
RECIPES = {"fine_tune": FINE_TUNE, "ferplus": FERPLUS, "debug": debugging(FINE_TUNE)}

METHODS = [Method("face_resnet", FaceResnet, PROFILE_INPUTS["still"], RECIPES, default_for="still")]
