"""The baseline for timings: stock webdataset with PIL and torchvision, and a plain fp32 eager loop."""

import io
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc
import torch
import webdataset
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional
from torchvision.transforms import InterpolationMode, v2

from schemas import storage
from schemas.dataset import Dataset, open_dataset
from training.config.machine import Machine
from training.config.recipe import Recipe
from training.data.corpus import Indices
from training.data.faces import FaceInputs
from training.data.fold import Fold
from training.engine.device import Device
from training.evaluation.protocols import Splitter
from training.methods.method import Method, Task

Batch = dict[str, Tensor]


class StockTransform:
    """A recipe's augmentation, with one draw for all the frames of an item."""

    def __init__(self, recipe: Recipe) -> None:
        geometry: list[Any] = [v2.RandomHorizontalFlip(0.5 * recipe.flip)]
        if recipe.rotate:
            shift, zoom = (recipe.shift, recipe.shift), (1 - recipe.zoom, 1 + recipe.zoom)
            geometry.append(
                v2.RandomAffine(recipe.rotate, shift, zoom, interpolation=InterpolationMode.BILINEAR)
            )
        self.geometry = v2.Compose(geometry)
        self.colour = v2.ColorJitter(recipe.jitter, recipe.jitter) if recipe.jitter else v2.Identity()
        self.normalize = v2.Normalize([0.5], [0.25], inplace=True)

    def __call__(self, faces: list[Image.Image], masks: list[Image.Image]) -> Batch:
        moved = self.geometry(faces + masks)
        item = {"faces": self.normalize(_to_tensor(self.colour(moved[: len(faces)])))}
        return item | {"masks": _to_tensor(moved[len(faces) :])} if masks else item


def stock_loader(
    dataset: Dataset, examples: Indices, inputs: FaceInputs, recipe: Recipe, workers: int = 0
) -> Iterable[Batch]:
    """Shuffled, augmented batches of these examples. It decodes only the members that it needs.

    Workers divide the samples, not the shards, so that none is idle where shards are few.
    """
    chosen = dataset.index.filter(
        pc.is_in(dataset.index["example"], dataset.index["example"].unique().take(examples))
    )
    labels = dict(
        zip(chosen["key"].to_pylist(), map(dataset.classes.index, chosen["label"].to_pylist()), strict=True)
    )
    shards = [storage.join(dataset.url, name) for name in chosen["shard"].unique().to_pylist()]
    transform = StockTransform(recipe)

    def items(samples: Iterable[dict[str, Any]]) -> Iterator[Batch]:
        worker = torch.utils.data.get_worker_info()
        own = set(list(labels)[worker.id :: workers]) if worker else labels
        for sample in samples:
            if sample["__key__"] not in own:
                continue
            faces = _frames(sample.get("faces.jpg") or sample["faces.png"])
            masks = _frames(sample["masks.png"]) if inputs.masks else []
            for frames in inputs.frames_of_items(len(faces)):
                item = transform(
                    [faces[frame] for frame in frames], [masks[frame] for frame in frames if masks]
                )
                if inputs.centers:
                    centers = np.load(io.BytesIO(sample["points.npy"]))[frames, 68:]
                    item["centers"] = torch.from_numpy(centers / dataset.settings.size)
                yield item | {"label": torch.tensor(labels[sample["__key__"]])}

    samples = webdataset.WebDataset(shards, shardshuffle=len(shards), workersplitter=None)
    return torch.utils.data.DataLoader(
        samples.shuffle(1000).compose(items).shuffle(64),
        recipe.batch_size,
        num_workers=workers,
        persistent_workers=bool(workers),
        pin_memory=bool(workers),
        multiprocessing_context="fork" if workers else None,  # `items` is a closure, so it can't be spawned.
    )


@dataclass(frozen=True, slots=True)
class PlainRun:
    network: nn.Module
    inputs: FaceInputs
    fold: Fold
    seconds: list[float]
    """Of each epoch."""


def plain_run(
    method: Method,
    url: str,
    recipe: Recipe,
    build: Callable[[Task], nn.Module] | None = None,
    device: str = "cpu",
) -> PlainRun:
    """Train a method's network, or `build`'s, on the first fold."""
    dataset = open_dataset(url)
    assert isinstance(method.inputs, FaceInputs)
    recipe = recipe.fitted_to(dataset.settings)
    corpus = method.inputs.open(url, recipe, storage.read)
    splitter = Splitter(corpus, recipe)
    fold = splitter.fold(splitter.choose(None)[0])
    torch.manual_seed(recipe.seed)
    network = (build or method.network)(Task(len(corpus.classes), recipe)).to(device)
    steps = math.ceil(len(corpus.items_of(fold.train)) / recipe.batch_size) * recipe.epochs
    workers = Device(Machine(device)).workers if sys.platform == "linux" else 0
    loader = stock_loader(dataset, fold.train, method.inputs, recipe, workers)
    return PlainRun(network, method.inputs, fold, _plain_epochs(network, loader, recipe, steps))


def _plain_epochs(network: nn.Module, loader: Iterable[Batch], recipe: Recipe, steps: int) -> list[float]:
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trained, recipe.learning_rate, weight_decay=recipe.weight_decay)
    rising = recipe.warmup * steps + 1
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer,
        lambda step: min((step + 1) / rising, (steps - step) / (steps - rising + 1)) if recipe.warmup else 1,
    )
    seconds = []
    for _ in range(recipe.epochs):
        start = time.perf_counter()
        for loaded in loader:
            batch = {name: tensor.to(trained[0].device, non_blocking=True) for name, tensor in loaded.items()}
            loss = functional.cross_entropy(network(batch), batch["label"])
            if recipe.l2_norm:
                loss = loss + recipe.l2_norm * torch.stack([weight.norm() for weight in trained]).norm()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
        loss.item()
        seconds.append(time.perf_counter() - start)
    return seconds


def _frames(data: bytes) -> list[Image.Image]:
    strip: Image.Image = Image.open(io.BytesIO(data))
    strip = strip.convert("L") if strip.mode == "1" else strip
    side = strip.width
    return [strip.crop((0, top, side, top + side)) for top in range(0, strip.height, side)]


def _to_tensor(images: list[Image.Image]) -> Tensor:
    return torch.stack([v2.functional.pil_to_tensor(image) for image in images]).float().div_(255)
