"""The default for clips: linear models on how a face looks and moves, for a few hundred examples and a CPU.

Nothing but the linear models is trained. Each reads one view of a clip, a summary over its frames, and their
logits are averaged. Each one's penalty is chosen by cross-validation over the training subjects.
"""

from dataclasses import replace

import torch
from torch import Tensor, nn

from training.config.recipe import Recipe
from training.config.targets import Targets
from training.data.corpus import Tensors
from training.data.faces import FaceInputs
from training.methods.linear import fit_views
from training.methods.method import Estimator, Method, Task
from training.methods.objectives import objective_of
from training.models.resnet_trunk import FACE_MODEL, FACE_OPTIONS, FrameTrunk, face_weights

_CROP_SIDE = 112
"""The usual one. It only sets the unit in which the head's path is measured."""
_EMOTIONS = 8
_VIEWS = ("appearance", "expression", "shape", "motion")


class Views(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.frames = FrameTrunk(recipe)
        self.emotions = nn.Linear(self.frames.width, _EMOTIONS)
        if recipe.pretrained and recipe.options["start"] == FACE_MODEL:
            self.emotions.load_state_dict(
                {name: face_weights()[f"classifier.1.{name}"] for name in ("weight", "bias")}
            )
        self._stride = recipe.options["face_stride"]

    def forward(self, inputs: Tensors) -> Tensors:
        features = self.frames({"faces": inputs["faces"][:, :: self._stride]})["features"].float()
        emotions = self.emotions(features).float().log_softmax(2)
        points, times = inputs["landmarks"].flatten(2), inputs["timestamps"].float()
        head = torch.cat([_head_path(inputs["transforms"]), inputs["poses"].nan_to_num()[..., :2] / 60], 2)
        motion = [_speed(points, times), _speed(head, times), head.std(1)]
        return {
            "appearance": _mean_and_spread(features),
            "expression": _mean_and_spread(emotions),
            "shape": _mean_and_spread(points),
            "motion": (torch.cat(motion, 1) + 1e-3).log(),
        }


class Summary(Estimator):
    kinds = ("classes", "votes", "binary", "numbers")

    def __init__(self, task: Task) -> None:
        super().__init__()
        self._task = task
        self.trunk = Views(task.recipe)
        self.weight: Tensor = nn.Buffer(torch.empty(0))
        self.bias: Tensor = nn.Buffer(torch.empty(0))

    def fit(self, inputs: Tensors, labels: Tensor) -> None:
        task = self._task
        objective = objective_of(Targets(task.kind, tuple(map(str, range(task.classes)))))
        views = [inputs[view] for view in _VIEWS]
        self.weight, self.bias = fit_views(views, labels, inputs["groups"], objective, task.recipe)

    def head(self, inputs: Tensors) -> Tensor:
        rows = torch.cat([inputs[view] for view in _VIEWS], 1)
        # Not a matrix product, which autocast would round to a few bits.
        return (rows[..., None] * self.weight).sum(1) + self.bias


def _mean_and_spread(values: Tensor) -> Tensor:
    return torch.cat([values.mean(1), values.std(1)], 1)


def _speed(values: Tensor, times: Tensor) -> Tensor:
    """(B, T, N) to the mean change a second."""
    return (values[:, 1:] - values[:, :-1]).abs().sum(1) / (times[:, -1:] - times[:, :1] + 0.1)


def _head_path(transforms: Tensor) -> Tensor:
    """(B, T, 4): where the crop lies in the source, in faces, and its turn and the log of its scale."""
    (a, b, x), (_, _, y) = transforms[:, :, 0].unbind(2), transforms[:, :, 1].unbind(2)
    square = a * a + b * b
    x, y = _CROP_SIDE / 2 - x, _CROP_SIDE / 2 - y
    place = torch.stack([a * x - b * y, b * x + a * y], 2) / square[..., None]
    faces = square.mean(1, keepdim=True).sqrt()[..., None] / _CROP_SIDE
    return torch.cat([place * faces, torch.stack([b / square.sqrt(), square.log() / 2], 2)], 2)


CLIP = Recipe(
    batch_size=8,
    freeze=True,
    size=80,
    channels=1,
    backbone="resnet18.tv_in1k",
    options=FACE_OPTIONS | {"face_stride": 2},
)


def _method(profile: str, frames: int, recipe: Recipe) -> Method:
    inputs = FaceInputs(
        profile, frames, "whole", landmarks=True, poses=True, extras=("transforms", "timestamps")
    )
    debug = recipe.updated({"face_stride": frames // 2})
    recipes = {"default": recipe, "calibrated": replace(recipe, calibrate=True), "debug": debug}
    return Method(f"{profile}_summary", Summary, inputs, recipes, default_for=profile)


METHODS = [
    _method("clip", 48, CLIP),
    _method("classroom", 48, CLIP.updated({"size": 64, "border": 0.0})),
    _method("micro", 10, CLIP.updated({"face_stride": 1})),
]
