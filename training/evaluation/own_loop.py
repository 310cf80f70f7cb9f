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
from training.config.targets import Kind, Targets
from training.data.augment import Preparer
from training.data.columns import with_targets
from training.data.corpus import Corpus, Indices, dataset_corpus, example_table
from training.data.faces import Arrays, ShardItems, profile_inputs
from training.data.order import BatchGroup, ordered_groups, shuffled_groups
from training.engine.device import Device
from training.engine.feed import Feed
from training.engine.inference import Probabilities
from training.engine.ranks import present_ranks
from training.engine.shard_cache import open_cache
from training.evaluation.protocols import Splitter
from training.evaluation.record import describe_run
from training.evaluation.scoring import matched_predictions
from training.results.records import FoldRecord
from training.results.summary import Results, summarize

Batch = dict[str, Any]


def fold_loader(
    data: storage.Location,
    fold: int | None = None,
    part: Literal["train", "validation", "test"] = "train",
    *,
    batch_size: int = 32,
    recipe: Recipe | None = None,
    target: str | Sequence[str] = (),
    target_kind: Kind | None = None,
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
    corpus = with_targets(dataset_corpus(dataset, items), target, target_kind)
    splitter = Splitter(corpus, recipe, as_published)
    examples = getattr(splitter.fold(splitter.choose(fold)[0]), part)
    if not len(examples):
        raise InputError(f"{dataset.url} has no validation split. Pass recipe=Recipe(validation=0.2).")
    batches = _Batches(
        corpus, examples, part == "train", Preparer(recipe, mean, std), Feed(items, device), scratch
    )
    return DataLoader(batches, batch_size=None, collate_fn=dict)


def score(
    data: storage.Location,
    predictions: Mapping[str, str | ArrayLike],
    *,
    target: str | Sequence[str] = (),
    target_kind: Kind | None = None,
) -> Results:
    """Score a class name, or a probability for each class, by example name, under the data set's protocol.

    A fold is scored whole or not at all, and the result is partial while any is missing.
    """
    table = with_targets(example_table(open_dataset(data)), target, target_kind)
    if unknown := predictions.keys() - set(table.examples.names):
        raise InputError(f"{table.url} has no example {min(map(str, unknown))!r}. Use the index's `example`.")
    # What the model learnt from is unknown here, so the score without copies is given as well.
    splitter = Splitter(table, Recipe(), as_published=True)
    finished = []
    for fold in map(splitter.fold, splitter.choose(None)):
        names = table.examples.names[fold.test]
        missing = [name for name in names if name not in predictions]
        if len(missing) == len(names):
            continue
        if missing:
            raise InputError(
                f"{fold.name} lacks {len(missing)} predictions, such as {missing[0]!r}. Give all."
            )
        rows = np.stack([_outputs(predictions[name], table.targets) for name in names])
        record = FoldRecord(fold.name, fold.number, len(fold.train), 0, fold.subject_independent)
        finished.append((record, matched_predictions(table, fold, table.classes, rows)))
    if not finished:
        raise InputError(f"No prediction is for a test example of {table.url}. Predict on part='test'.")
    return summarize(describe_run("own", table, None, table.targets, list(splitter.folds())), finished)


class _Batches(IterableDataset[Batch]):
    def __init__(
        self, corpus: Corpus, examples: Indices, trains: bool, preparer: Preparer, feed: Feed, scratch: object
    ) -> None:
        self._corpus, self._trains, self._preparer, self._feed = corpus, trains, preparer, feed
        self._scratch = scratch  # Copies of remote shards last as long as this does.
        self._items = corpus.items_of(examples)
        self._epoch = 0

    def __len__(self) -> int:
        return sum(map(len, self._groups()))

    def __iter__(self) -> Iterator[Batch]:
        recipe, examples, groups = self._preparer.recipe, self._corpus.examples, self._groups()
        random = np.random.default_rng((recipe.seed, self._epoch, present_ranks().rank))
        self._epoch += 1
        for items, stored in self._feed.batches(groups):
            batch = (
                self._preparer.augmented(stored, random, recipe.size)
                if self._trains
                else self._preparer.plain(stored)
            )
            owners = self._corpus.items.owners[items]
            truth: Arrays = {"label": examples.labels} if self._corpus.targets.exclusive else {}
            truth |= {} if examples.values is None else {"target": examples.values}
            device = batch["faces"].device
            yield (
                {name: tensor.squeeze(1) for name, tensor in batch.items()}
                | {name: torch.from_numpy(values[owners]).to(device) for name, values in truth.items()}
                | {"example": examples.names[owners].tolist()}
            )

    def _groups(self) -> list[BatchGroup]:
        recipe, ranks, items = self._preparer.recipe, present_ranks(), self._corpus.items
        if self._trains:
            seed = (recipe.seed, self._epoch)
            return shuffled_groups(items, self._items, recipe.batch_size, seed, ranks.rank, ranks.count)
        return ordered_groups(items, self._items, recipe.batch_size, ranks.rank, ranks.count)


def _outputs(prediction: str | ArrayLike, targets: Targets) -> Probabilities:
    names = ", ".join(targets.names)
    if isinstance(prediction, str):
        row = np.array([name == prediction and targets.exclusive for name in targets.names], np.float32)
    else:
        row = np.atleast_1d(np.asarray(prediction, np.float32))
    chooses = row.any() or not (targets.exclusive or isinstance(prediction, str))
    if row.shape != (len(targets.names),) or not chooses or not np.isfinite(row).all():
        wanted = (
            f"one of {names}, or a number for each" if targets.exclusive else f"a number for each of {names}"
        )
        raise InputError(f"Can't score {prediction!r}. Give {wanted}.")
    if targets.kind == "binary" and not 0 <= row.min() <= row.max() <= 1:
        raise InputError(f"Can't score {prediction!r}. Give probabilities from 0 to 1, not logits.")
    return row
