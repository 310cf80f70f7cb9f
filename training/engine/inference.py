"""A network's probabilities for items and for examples. Training and prediction share this path."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from training.config.recipe import Recipe
from training.data.augment import Preparer
from training.data.corpus import Corpus, Indices, Tensors, run_starts
from training.data.order import ordered_blocks
from training.engine.device import Device
from training.engine.feed import Feed
from training.engine.ranks import Ranks
from training.methods.method import Network, Pooling

Probabilities = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Scorer:
    """The network must be in evaluation mode, and batches on the device."""

    network: Network
    recipe: Recipe
    pooling: Pooling
    device: Device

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
            encoded = batch if past_trunk else self.trunk(batch, mirror, zoom)
            with self.device.autocast():
                views.append(self.network.head(encoded).float().softmax(1))
        return torch.stack(views).mean(0)

    @torch.no_grad()
    def attention(self, batch: Tensors, past_trunk: bool = False) -> dict[str, Probabilities]:
        encoded = batch if past_trunk else self.trunk(batch)
        with self.device.autocast():
            return {
                name: tensor.float().cpu().numpy() for name, tensor in self.network.attention(encoded).items()
            }

    def share(self, corpus: Corpus, feed: Feed, examples: Indices, ranks: Ranks) -> Iterator[Tensor]:
        """This rank's batches of item probabilities."""
        items = corpus.items_of(examples)
        blocks = ordered_blocks(corpus.items, items, self.recipe.batch_size, ranks.rank, ranks.count)
        return (self.batch(batch, feed.past_trunk) for _, batch in feed.batches(blocks))

    def collect(self, corpus: Corpus, examples: Indices, share: list[Tensor], ranks: Ranks) -> Probabilities:
        """Every rank's share, pooled into a row for each example."""
        shares = ranks.gather(torch.cat(share).cpu().numpy() if share else None)
        items = np.concatenate([part for part in shares if part is not None])
        return pool(items, corpus.items.owners[corpus.items_of(examples)], self.pooling)


def pool(items: Probabilities, owners: Indices, pooling: Pooling) -> Probabilities:
    """Each class's greatest or mean probability over an example's items, scaled to sum to 1."""
    pooled = (np.maximum if pooling == "max" else np.add).reduceat(items, run_starts(owners))
    scaled: Probabilities = pooled / pooled.sum(1, keepdims=True)
    return scaled
