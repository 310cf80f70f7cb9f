"""What a model must provide to join the one loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self

from torch import Tensor, nn

from schemas.dataset import RangeReader
from schemas.errors import InputError
from schemas.sample import Sample
from training.config.machine import Machine
from training.config.recipe import Recipe
from training.config.targets import Kind
from training.data.corpus import Corpus, Tensors
from training.methods.objectives import Pooling


@dataclass(frozen=True, slots=True)
class Task:
    """What a network is built for."""

    classes: int
    """The number of outputs: one for each class, or for each --target column."""
    recipe: Recipe
    """Its `size` and `channels` are filled in."""
    kind: Kind = "classes"


class Network(nn.Module, ABC):
    """A trunk, which a recipe may freeze, and a head. Both take a batch as named tensors.

    A face model gets `faces`, float (B, T, C, H, W), normalised by `mean` and `std`. It also gets what
    its `FaceInputs` ask for, with `masks` as (B, T, 1, H, W) from 0 to 1.
    """

    mean: Sequence[float] = (0.5,)
    std: Sequence[float] = (0.25,)

    def __init__(self) -> None:
        super().__init__()
        self.trunk: nn.Module = nn.Identity()
        self.frozen = False

    @abstractmethod
    def head(self, inputs: Tensors) -> Tensor:
        """The trunk's output to (B, classes) logits."""

    def attention(self, inputs: Tensors) -> Tensors:
        """From the trunk's output, any of `patches` (B, T, 24), `map` (B, h, w) and `frames` (B, T)."""
        return {}

    def forward(self, inputs: Tensors, past_trunk: bool = False) -> Tensor:
        return self.head(inputs if past_trunk else self.trunk(inputs))

    def freeze(self) -> None:
        self.frozen = True
        self.trunk.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.trunk.train(mode and not self.frozen)
        return self


class Estimator(Network):
    """Fitted in one call, not by gradients. Its state is in buffers, which may start empty."""

    kinds: Sequence[Kind] = ("classes",)
    """The kinds of target that `fit` can learn."""

    @abstractmethod
    def fit(self, inputs: Tensors, labels: Tensor) -> None:
        """Learn from the trunk's output for the whole training set.

        `inputs` also has `groups`, (N,) numbers that are equal for the items of one subject. `labels` is
        as `Objective.encode` gives it: (N,) positions among the classes, or (N, columns) for the other kinds.
        """


class Inputs(Protocol):
    """How a method turns data into items: the rows of its batches. An example has one or more."""

    def open(self, url: str, recipe: Recipe, reader: RangeReader) -> Corpus:
        """What --data names. `reader` is for `Dataset.read`."""

    def cut(self, samples: Sequence[Sample], recipe: Recipe) -> Tensors:
        """The items of one example."""


@dataclass(frozen=True, slots=True)
class Method:
    name: str
    network: Callable[[Task], Network]
    inputs: Inputs
    recipes: Mapping[str, Recipe]
    """The first is the default."""
    pooling: Pooling = "mean"
    """How the probabilities of an example's items become the example's."""
    paper: Mapping[str, float] = field(default_factory=dict)
    """The published accuracy, by data set."""
    default_for: str | None = None
    """The profile of the data sets on which it is trained when no model is named."""

    @property
    def default_recipe(self) -> Recipe:
        return next(iter(self.recipes.values()))

    @property
    def defaults(self) -> Recipe:
        """The values that stand in for settings that a stored recipe predates."""
        return Recipe(options=self.default_recipe.options)

    def inputs_on(self, machine: Machine) -> Inputs:
        """Inputs that run a model of their own have a method `on`, which binds them to the machine."""
        return self.inputs.on(machine) if hasattr(self.inputs, "on") else self.inputs

    def recipe(self, name: str) -> Recipe:
        if name not in self.recipes:
            raise InputError(f"{self.name} has no recipe {name!r}. Choose from: {', '.join(self.recipes)}.")
        return self.recipes[name]
