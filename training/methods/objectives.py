"""For each kind of target: the loss, the activation, and how an example's items are pooled.

`training.results.metrics` scores the outputs by the same kinds.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from schemas.geometry import Floats
from training.config.recipe import Recipe
from training.config.targets import Kind, Targets
from training.data.corpus import Indices, run_starts
from training.results.metrics import Metric, metric_of

Pooling = Literal["mean", "max"]
Truth = NDArray[Any]
"""(N,) positions among the classes, or (N, columns) float32 with NaN where a value is missing."""


@dataclass(frozen=True, slots=True)
class Objective:
    """Learns one label an example, by cross-entropy. The subclasses learn columns."""

    targets: Targets
    center: tuple[float, ...] = ()
    """For numbers, the training set's mean of each column. The network learns standard scores."""
    scale: tuple[float, ...] = ()

    def fitted(self, truth: Truth) -> Self:
        """With whatever it takes from the training set."""
        return self

    def encode(self, truth: Truth) -> Truth:
        """The training set's truth as `loss` takes it."""
        return truth

    def weights(self, encoded: Truth, balance: bool) -> Floats:
        """The weights that `loss` takes. With `balance`, rare classes count as much as common ones."""
        return _class_weights(np.bincount(encoded, minlength=len(self.targets.names)), balance)

    def loss(self, logits: Tensor, truth: Tensor, weights: Tensor, recipe: Recipe) -> Tensor:
        smoothing = recipe.label_smoothing
        each = functional.cross_entropy(logits, truth, reduction="none", label_smoothing=smoothing)
        return (each * weights[truth]).mean()

    def hits(self, logits: Tensor, truth: Tensor) -> Tensor | None:
        """(B,) from 0 to 1, for the training accuracy. Numbers have none."""
        return logits.argmax(1) == truth

    def activate(self, logits: Tensor) -> Tensor:
        """(B, outputs) float32 logits to probabilities or numbers. It can be traced for export."""
        return logits.softmax(1)

    def pool(self, outputs: Floats, owners: Indices, pooling: Pooling) -> Floats:
        """A row for each example, from its items' rows. Only classes are ever pooled by their maximum."""
        starts = run_starts(owners)
        if self.targets.exclusive:
            pooled = (np.maximum if pooling == "max" else np.add).reduceat(outputs, starts)
            totals = pooled.sum(1)
        else:
            pooled, totals = np.add.reduceat(outputs, starts), np.diff(starts, append=len(owners))
        return np.asarray(pooled / totals[:, None], np.float32)

    def metric(self, truth: Truth, outputs: Floats) -> Metric:
        return metric_of(self.targets.kind, truth, outputs)


class Votes(Objective):
    """Cross-entropy against each example's votes. Every vote counts alike, so few votes count little."""

    def encode(self, truth: Truth) -> Truth:
        return np.asarray(truth / truth.sum(1).mean(), np.float32)

    def weights(self, encoded: Truth, balance: bool) -> Floats:
        return _class_weights(encoded.sum(0), balance)

    def loss(self, logits: Tensor, truth: Tensor, weights: Tensor, recipe: Recipe) -> Tensor:
        votes = truth * weights
        smoothed = votes.lerp(votes.mean(1, keepdim=True), recipe.label_smoothing)
        return -(smoothed * logits.log_softmax(1)).sum(1).mean()

    def hits(self, logits: Tensor, truth: Tensor) -> Tensor:
        return logits.argmax(1) == truth.argmax(1)


class Binary(Objective):
    """Binary cross-entropy for each column."""

    def weights(self, encoded: Truth, balance: bool) -> Floats:
        """(2, columns), for no and for yes."""
        counts = np.stack([(encoded == 0).sum(0), (encoded == 1).sum(0)], 1)
        return np.stack([_class_weights(column, balance) for column in counts], 1)

    def loss(self, logits: Tensor, truth: Tensor, weights: Tensor, recipe: Recipe) -> Tensor:
        yes = truth.nan_to_num()
        smoothed = yes + (0.5 - yes) * recipe.label_smoothing
        each = functional.binary_cross_entropy_with_logits(logits, smoothed, reduction="none")
        return _mean_of_known(each * weights[0].lerp(weights[1], yes), truth)

    def hits(self, logits: Tensor, truth: Tensor) -> Tensor:
        return ((logits > 0) == truth).sum(1) / (~truth.isnan()).sum(1)

    def activate(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()


class Numbers(Objective):
    """The squared error of standard scores, so that columns in any unit count alike."""

    def fitted(self, truth: Truth) -> Self:
        center, scale = np.nanmean(truth, 0, np.float64), np.nanstd(truth, 0, np.float64)
        return replace(
            self, center=tuple(np.asarray(center).tolist()), scale=tuple(np.where(scale, scale, 1).tolist())
        )

    def encode(self, truth: Truth) -> Truth:
        return np.asarray((truth - self.center) / self.scale, np.float32)

    def weights(self, encoded: Truth, balance: bool) -> Floats:
        return np.ones(0, np.float32)

    def loss(self, logits: Tensor, truth: Tensor, weights: Tensor, recipe: Recipe) -> Tensor:
        return _mean_of_known((logits - truth.nan_to_num()).square(), truth)

    def hits(self, logits: Tensor, truth: Tensor) -> None:
        return None

    def activate(self, logits: Tensor) -> Tensor:
        scale, center = (torch.tensor(values, device=logits.device) for values in (self.scale, self.center))
        return logits * scale + center


_OBJECTIVES: dict[Kind, type[Objective]] = {
    "classes": Objective,
    "votes": Votes,
    "binary": Binary,
    "numbers": Numbers,
}


def objective_of(
    targets: Targets, center: tuple[float, ...] = (), scale: tuple[float, ...] = ()
) -> Objective:
    return _OBJECTIVES[targets.kind](targets, center, scale)


def _class_weights(counts: NDArray[Any], balance: bool) -> Floats:
    if not balance:
        return np.ones(len(counts), np.float32)
    return np.asarray(counts.sum() / np.count_nonzero(counts) / np.where(counts, counts, 1), np.float32)


def _mean_of_known(losses: Tensor, truth: Tensor) -> Tensor:
    known = ~truth.isnan()
    return (losses * known).sum() / known.sum()
