"""A network's outputs for items and for examples. Training and prediction share this path."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from schemas.errors import InputError
from training.config.recipe import Recipe
from training.data.augment import Preparer
from training.data.corpus import Corpus, Indices, Tensors
from training.data.order import ordered_groups
from training.engine.device import Device
from training.engine.feed import Feed
from training.engine.ranks import Ranks
from training.methods.method import Network
from training.methods.objectives import Objective, Pooling

Probabilities = NDArray[np.float32]
"""A model's outputs. For numeric targets they are the numbers."""


@dataclass(frozen=True, slots=True)
class Scorer:
    """The network must be in evaluation mode, and batches on the device."""

    network: Network
    recipe: Recipe
    pooling: Pooling
    device: Device
    objective: Objective
    baseline: Tensors | None = None
    """For a calibrated model in use: the trunk's mean output for the person."""

    @property
    def preparer(self) -> Preparer:
        return Preparer(self.recipe, self.network.mean, self.network.std)

    @torch.no_grad()
    def trunk(self, batch: Tensors, mirror: bool = False, zoom: float = 1.0) -> Tensors:
        inputs = self.preparer.plain(batch, mirror, zoom)
        with self.device.autocast():
            encoded: Tensors = self.network.trunk(inputs)
        return encoded

    @torch.no_grad()
    def batch(self, batch: Tensors, past_trunk: bool = False) -> Tensor:
        views = []
        for mirror, zoom in self.recipe.views:
            encoded = batch if past_trunk else self._calibrated(self.trunk(batch, mirror, zoom))
            with self.device.autocast():
                logits = self.network.head(encoded)
            views.append(self.objective.activate(logits.float()))
        return torch.stack(views).mean(0)

    @torch.no_grad()
    def attention(self, batch: Tensors, past_trunk: bool = False) -> dict[str, Probabilities]:
        encoded = batch if past_trunk else self.trunk(batch)
        with self.device.autocast():
            return {
                name: tensor.float().cpu().numpy() for name, tensor in self.network.attention(encoded).items()
            }

    def _calibrated(self, encoded: Tensors) -> Tensors:
        if not self.recipe.calibrate:
            return encoded
        if self.baseline is None:
            raise InputError(
                "This model is calibrated, so it needs other video of the person. Give --baseline."
            )
        return {name: tensor - self.baseline[name] for name, tensor in encoded.items()}

    def share(self, corpus: Corpus, feed: Feed, examples: Indices, ranks: Ranks) -> Iterator[Tensor]:
        """This rank's batches of outputs, with a row an item."""
        items = corpus.items_of(examples)
        groups = ordered_groups(corpus.items, items, self.recipe.batch_size, ranks.rank, ranks.count)
        return (self.batch(batch, feed.past_trunk) for _, batch in feed.batches(groups))

    def collect(self, corpus: Corpus, examples: Indices, share: list[Tensor], ranks: Ranks) -> Probabilities:
        """Every rank's share, pooled into a row for each example."""
        shares = ranks.gather(torch.cat(share).cpu().numpy() if share else None)
        items = np.concatenate([share for share in shares if share is not None])
        owners = corpus.items.owners[corpus.items_of(examples)]
        return self.objective.pool(finite(items), owners, self.pooling)


def finite(outputs: Probabilities) -> Probabilities:
    """NaN would be read as the first class, and scored as if the model had chosen it."""
    if not np.isfinite(outputs).all():
        raise InputError(
            "The model's outputs are not finite numbers, so they can't be used. Its training may have "
            "diverged: lower learning_rate with --set, under a new --output."
        )
    return outputs
