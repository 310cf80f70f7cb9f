"""For a training loop of your own: a fold's batches, and the score of your predictions."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch.utils.data import DataLoader, IterableDataset

from schemas import storage
from schemas.dataset import open_dataset
from schemas.errors import InputError
from training.config.machine import Machine
from training.config.recipe import Recipe
from training.data.augment import Preparer
from training.data.corpus import Corpus, Indices, dataset_corpus, dataset_roster
from training.data.faces import ShardItems, profile_inputs
from training.data.order import Block, ordered_blocks, shuffled_blocks
from training.engine.device import Device
from training.engine.feed import Feed
from training.engine.inference import Probabilities
from training.engine.ranks import present_ranks
from training.engine.shard_cache import open_cache
from training.evaluation.protocols import Splitter
from training.evaluation.record import describe_run
from training.evaluation.scoring import matched_predictions
from training.results.folder import PartRecord
from training.results.summary import Results, summarize

Batch = dict[str, Any]


def fold_loader(
    data: storage.Location,
    fold: int | None = None,
    part: Literal["train", "validation", "test"] = "train",
    *,
    batch_size: int = 32,
    recipe: Recipe | None = None,
    masks: bool = False,
    mean: Sequence[float] = (0.0,),
    std: Sequence[float] = (1.0,),
    as_published: bool = False,
    machine: Machine | None = None,
) -> DataLoader[Batch]:
    """One side of a fold, by the rules of `training.run`. The default is the first, or the official split.

    A batch has `faces`, float (B, C, H, W) for stills and (B, T, C, H, W) for video, `label`, and
    `example`, a list of names. A long clip gives several rows of one name. Training batches are shuffled
    anew on each pass, and augmented as the recipe says. They are on the CPU unless `machine` has a GPU.
    In a process group, each rank gets its share.
    """
    if part not in ("train", "validation", "test"):
        raise InputError(f"part can't be {part!r}. Choose from: train, validation, test.")
    dataset, device = open_dataset(data), Device(machine or Machine(device="cpu"))
    recipe = replace(recipe or Recipe(), batch_size=batch_size).fitted_to(dataset.settings)
    scratch = tempfile.TemporaryDirectory(prefix="faceshards-")
    inputs = replace(profile_inputs(dataset.settings.profile), masks=masks)
    items = ShardItems(dataset, inputs, recipe, open_cache(device.machine, Path(scratch.name)))
    corpus = dataset_corpus(dataset, items)
    splitter = Splitter(corpus, recipe, as_published)
    examples = getattr(splitter.part(splitter.choose(fold)[0]), part)
    if not len(examples):
        raise InputError(f"{dataset.url} has no validation split. Pass recipe=Recipe(validation=0.2).")
    batches = _Batches(
        corpus, examples, part == "train", Preparer(recipe, mean, std), Feed(items, device), scratch
    )
    return DataLoader(batches, batch_size=None, collate_fn=dict)


def score(data: storage.Location, predictions: Mapping[str, str | ArrayLike]) -> Results:
    """Score a class name, or a probability for each class, by example name, under the data set's protocol.

    A fold is scored whole or not at all, and the result is partial while any is missing.
    """
    roster = dataset_roster(open_dataset(data))
    if unknown := predictions.keys() - set(roster.examples.names):
        raise InputError(
            f"{roster.url} has no example {min(map(str, unknown))!r}. Use the index's `example`."
        )
    # What the model learnt from is unknown here, so the score without copies is given as well.
    splitter = Splitter(roster, Recipe(), as_published=True)
    finished = []
    for part in map(splitter.part, splitter.choose(None)):
        names = roster.examples.names[part.test]
        missing = [name for name in names if name not in predictions]
        if len(missing) == len(names):
            continue
        if missing:
            raise InputError(
                f"{part.name} lacks {len(missing)} predictions, such as {missing[0]!r}. Give all."
            )
        rows = np.stack([_probabilities(predictions[name], roster.classes) for name in names])
        record = PartRecord(part.name, part.fold, len(part.train), 0, part.subject_independent)
        finished.append((record, matched_predictions(roster, part, roster.classes, rows)))
    if not finished:
        raise InputError(f"No prediction is for a test example of {roster.url}. Predict on part='test'.")
    return summarize(describe_run("own", roster, None, roster.classes, list(splitter.folds())), finished)


class _Batches(IterableDataset[Batch]):
    def __init__(
        self, corpus: Corpus, examples: Indices, trains: bool, preparer: Preparer, feed: Feed, scratch: object
    ) -> None:
        self._corpus, self._trains, self._preparer, self._feed = corpus, trains, preparer, feed
        self._scratch = scratch  # Copies of remote shards last as long as this does.
        self._items = corpus.items_of(examples)
        self._epoch = 0

    def __len__(self) -> int:
        return sum(map(len, self._blocks()))

    def __iter__(self) -> Iterator[Batch]:
        recipe, examples, blocks = self._preparer.recipe, self._corpus.examples, self._blocks()
        random = np.random.default_rng((recipe.seed, self._epoch, present_ranks().rank))
        self._epoch += 1
        for items, stored in self._feed.batches(blocks):
            batch = (
                self._preparer.augmented(stored, random, recipe.size)
                if self._trains
                else self._preparer.plain(stored)
            )
            owners = self._corpus.items.owners[items]
            yield {name: tensor.squeeze(1) for name, tensor in batch.items()} | {
                "label": torch.from_numpy(examples.labels[owners]).to(
                    batch["faces"].device, non_blocking=True
                ),
                "example": examples.names[owners].tolist(),
            }

    def _blocks(self) -> list[Block]:
        recipe, ranks, items = self._preparer.recipe, present_ranks(), self._corpus.items
        if self._trains:
            seed = (recipe.seed, self._epoch)
            return shuffled_blocks(items, self._items, recipe.batch_size, seed, ranks.rank, ranks.count)
        return ordered_blocks(items, self._items, recipe.batch_size, ranks.rank, ranks.count)


def _probabilities(prediction: str | ArrayLike, classes: tuple[str, ...]) -> Probabilities:
    if isinstance(prediction, str):
        row = np.array([name == prediction for name in classes], np.float32)
    else:
        row = np.asarray(prediction, np.float32)
    if row.shape != (len(classes),) or not row.any() or not np.isfinite(row).all():
        raise InputError(
            f"Can't score {prediction!r}. Give one of {', '.join(classes)}, or a number for each."
        )
    return row
