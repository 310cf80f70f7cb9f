"""A fold's batches, for a training loop of your own."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset

from schemas import storage
from schemas.dataset import Dataset, open_dataset
from schemas.errors import InputError
from training.config.machine import Machine
from training.config.recipe import Recipe
from training.config.targets import Kind
from training.data.augment import Preparer, mix, mixup_share
from training.data.columns import find_column, with_targets
from training.data.corpus import Corpus, Indices, Tensors, Texts
from training.data.faces import FaceInputs, profile_inputs, require_profile
from training.data.order import BatchGroup, ordered_groups, shuffled_groups, slice_groups
from training.engine.device import Device
from training.engine.feed import Feed
from training.engine.ranks import present_ranks
from training.engine.shard_cache import open_cache
from training.evaluation.protocols import Splitter
from training.results.folder import FINAL

Batch = dict[str, Any]
Part = Literal["train", "validation", "test", "all"]


def fold_loader(
    data: storage.Location,
    fold: int | None = None,
    part: Part = "train",
    *,
    batch_size: int | None = None,
    recipe: Recipe | None = None,
    length: int | None = None,
    stride: int | None = None,
    target: str | Sequence[str] = (),
    target_kind: Kind | None = None,
    masks: bool = False,
    landmarks: bool = False,
    poses: bool = False,
    columns: str | Sequence[str] = (),
    mean: Sequence[float] = (0.0,),
    std: Sequence[float] = (1.0,),
    as_published: bool = False,
    machine: Machine | None = None,
) -> DataLoader[Batch]:
    """One side of a fold, by the rules of `training.run`. The default is the first, or the official split.

    A batch has `faces`, float (B, C, H, W) for stills and (B, T, C, H, W) for video, `example`, a list of
    names, and `label` if there are any. A long clip gives several rows of one name, each of `length` frames
    that lie `stride` apart. Training batches are shuffled anew on each pass, and augmented as the recipe
    says. They are on the CPU unless `machine` has a GPU. In a process group, each rank gets its share.
    """
    if part not in get_args(Part):
        raise InputError(f"part can't be {part!r}. Choose from: {', '.join(get_args(Part))}.")
    if part == "all" and fold is not None:
        raise InputError("part='all' gives every fold. Leave out the fold.")
    dataset, device = open_dataset(data), Device(machine or Machine(device="cpu"))
    recipe = (recipe or Recipe()).fitted_to(dataset.settings)
    recipe = recipe if batch_size is None else replace(recipe, batch_size=batch_size)
    inputs = replace(_inputs(dataset, length, stride), masks=masks, landmarks=landmarks, poses=poses)
    scratch = tempfile.TemporaryDirectory(prefix="faceshards-")
    reader = open_cache(device.machine, Path(scratch.name))
    corpus = with_targets(inputs.corpus(dataset, recipe, reader), target, target_kind)
    table = corpus.examples.columns
    wanted = {
        name: corpus.examples.texts(
            name if name in table.column_names else find_column(table, name, corpus.url)
        )
        for name in ([columns] if isinstance(columns, str) else columns)
    }
    batches = _Batches(
        corpus,
        items=corpus.items_of(_examples(corpus, recipe, fold, part, as_published)),
        trains=part == "train",
        stills=inputs.profile == "still",
        preparer=Preparer(recipe, mean, std),
        columns=wanted,
        feed=Feed(corpus.items, device),
        scratch=scratch,
    )
    return DataLoader(batches, batch_size=None, collate_fn=dict)


def _inputs(dataset: Dataset, length: int | None, stride: int | None) -> FaceInputs:
    inputs = profile_inputs(dataset.settings.profile)
    require_profile(dataset, inputs.profile)
    for name, value in (("length", length), ("stride", stride)):
        if value is not None and (not isinstance(value, int | np.integer) or value < 1):
            raise InputError(f"{name} can't be {value!r}. Give a whole number of frames, from 1 up.")
        if value is not None and inputs.profile == "still":
            raise InputError(f"{dataset.url} holds stills, which have no {name}. Leave it out.")
    inputs = replace(inputs, length=length or inputs.length)
    return replace(inputs, spacing="adjacent", stride=stride) if stride else inputs


def _examples(corpus: Corpus, recipe: Recipe, fold: int | None, part: Part, as_published: bool) -> Indices:
    examples = corpus.examples
    if part == "all":
        return np.arange(len(examples.names))
    if not examples.learnable.any():  # Unlabelled data is divided as if it were all of one class.
        corpus = replace(corpus, examples=replace(examples, labels=np.zeros_like(examples.labels)))
    splitter = Splitter(corpus, recipe, as_published)
    if not splitter.folds() and (fold is not None or part == "test"):
        raise InputError(f"{corpus.url} is a single subject or file, so it has no folds. Use part='all'.")
    chosen: Indices = getattr(splitter.fold(splitter.choose(fold)[0] if splitter.folds() else FINAL), part)
    if not len(chosen):
        raise InputError(f"{corpus.url} has no validation split. Pass recipe=Recipe(validation=0.2).")
    return chosen


@dataclass(eq=False, repr=False)
class _Batches(IterableDataset[Batch]):
    corpus: Corpus
    items: Indices
    trains: bool
    stills: bool
    preparer: Preparer
    columns: dict[str, Texts]
    feed: Feed
    scratch: object
    """The folder with copies of remote shards, which lasts as long as this does."""
    epoch: int = 0

    def __len__(self) -> int:
        return sum(map(len, self._groups()))

    def __iter__(self) -> Iterator[Batch]:
        recipe, groups = self.preparer.recipe, self._groups()
        random = np.random.default_rng((recipe.seed, self.epoch, present_ranks().rank))
        side = recipe.size_at(self.epoch)
        self.epoch += 1
        for items, stored in self.feed.batches(groups):
            owners = self.corpus.items.owners[items]
            inputs = (
                self.preparer.augmented(stored, random, side) if self.trains else self.preparer.plain(stored)
            )
            tensors = {name: tensor.squeeze(1) if self.stills else tensor for name, tensor in inputs.items()}
            tensors |= self._truth(owners, inputs["faces"].device)
            if self.trains and recipe.mixup:
                tensors = self._mixed(tensors, mixup_share(recipe, random))
            batch: Batch = {**tensors, "example": self.corpus.examples.names[owners].tolist()}
            if self.columns:
                batch["columns"] = {name: values[owners].tolist() for name, values in self.columns.items()}
            yield batch

    def _truth(self, owners: Indices, device: torch.device) -> Tensors:
        corpus, truth = self.corpus, {}
        if corpus.targets.exclusive and corpus.classes:
            truth["label"] = torch.from_numpy(corpus.examples.labels[owners]).to(device)
        if corpus.examples.values is not None:
            truth["target"] = torch.from_numpy(corpus.examples.values[owners]).to(device)
        return truth

    def _mixed(self, tensors: Tensors, share: float) -> Tensors:
        """Labels become shares of each class, which `cross_entropy` takes as it takes positions."""
        if "label" in tensors:
            labels: Tensor = tensors["label"]
            classes = torch.arange(len(self.corpus.classes), device=labels.device)
            tensors = tensors | {"label": (labels[:, None] == classes).float()}
        return mix(tensors, share)

    def _groups(self) -> list[BatchGroup]:
        recipe, ranks, items = self.preparer.recipe, present_ranks(), self.corpus.items
        if not self.trains:
            return ordered_groups(items, self.items, recipe.batch_size, ranks.rank, ranks.count)
        seed = (recipe.seed, self.epoch)
        groups = shuffled_groups(items, self.items, recipe.batch_size, seed, ranks.rank, ranks.count)
        return slice_groups(groups, 0, recipe.max_steps or len(self.items))
