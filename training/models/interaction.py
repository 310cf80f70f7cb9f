"""Two people's pattern of interaction, from their expressions (Liu, Zhao, Zhang, Chen and Yu)."""

from abc import abstractmethod
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from schemas.errors import InputError
from schemas.names import EMOTIONS
from training.config.recipe import Option, Recipe, debugging
from training.data.corpus import Tensors
from training.interaction.inputs import INPUTS
from training.methods.included import DEFAULT_MODEL
from training.methods.method import Method, Network, Task

OPTIONS: dict[str, Option] = {
    "slices": 9,
    "empathy": True,
    "side_by_side": False,
    "still": DEFAULT_MODEL,
    "folds": 0,
}
_KERNELS = 16


def sequence(inputs: Tensors, options: Mapping[str, Option]) -> Tensor:
    """(B, slices, 7), the sum of the two people's one-hot rows; or (B, slices, 14), side by side."""
    first, second = inputs["expressions"].unbind(1)
    return torch.cat([first, second], 2) if options["side_by_side"] else first + second


def with_empathy(features: Tensor, inputs: Tensors, options: Mapping[str, Option]) -> Tensor:
    return torch.cat([features, inputs["empathy"]], 1) if options["empathy"] else features


class InteractionNetwork(Network):
    def __init__(self, task: Task, width: int) -> None:
        super().__init__()
        self.options = task.recipe.options
        self.classifier = nn.Linear(width + self.options["empathy"], task.classes)
        self.dropout = nn.Dropout(task.recipe.dropout)

    @abstractmethod
    def features(self, slices: Tensor) -> Tensor:
        """(B, width)."""

    def head(self, inputs: Tensors) -> Tensor:
        # Layers this small gain nothing from bfloat16.
        with torch.autocast(inputs["empathy"].device.type, enabled=False):
            features = self.dropout(self.features(sequence(inputs, self.options)))
            logits: Tensor = self.classifier(with_empathy(features, inputs, self.options))
        return logits


class FullyConnected(InteractionNetwork):
    def __init__(self, task: Task) -> None:
        super().__init__(task, task.recipe.options["slices"] * _columns(task))

    def features(self, slices: Tensor) -> Tensor:
        return slices.flatten(1)


class Convolutional(InteractionNetwork):
    def __init__(self, task: Task) -> None:
        super().__init__(task, _KERNELS * ((task.recipe.options["slices"] + 1) // 2) * _columns(task))
        self.layers = nn.Sequential(
            nn.Conv2d(1, _KERNELS, (3, 1), padding=(1, 0)), nn.ReLU(), nn.MaxPool2d((2, 1), ceil_mode=True)
        )

    def features(self, slices: Tensor) -> Tensor:
        maps: Tensor = self.layers(slices[:, None])
        return maps.flatten(1)


class Recurrent(InteractionNetwork):
    def __init__(self, task: Task) -> None:
        hidden = task.recipe.options["hidden"]
        if not hidden:
            raise InputError("hidden must be 1 or more.")
        super().__init__(task, hidden)
        self.lstm = nn.LSTM(_columns(task), hidden, batch_first=True)

    def features(self, slices: Tensor) -> Tensor:
        """The state at each clip's own end, not at the end of its padding."""
        states: Tensor = self.lstm(slices)[0]
        last = (slices.any(2).sum(1) - 1).clamp(min=0)
        return states.take_along_dim(last[:, None, None], 1)[:, 0]


def _columns(task: Task) -> int:
    return len(EMOTIONS) * (2 if task.recipe.options["side_by_side"] else 1)


def _recipes(**options: Option) -> dict[str, Recipe]:
    paper = Recipe(
        epochs=60,
        batch_size=64,
        optimizer="adam",
        learning_rate=0.02,
        schedule="linear",
        options=OPTIONS | options,
    )
    return {"paper": paper, "debug": debugging(paper)}


METHODS = [
    Method("interaction_fcn", FullyConnected, INPUTS, _recipes()),
    Method("interaction_cnn", Convolutional, INPUTS, _recipes()),
    Method(
        "interaction_lstm",
        Recurrent,
        INPUTS,
        _recipes(hidden=64),
        paper={"1,000 private TV clips": 0.752},
        default_for="pair",
    ),
]
