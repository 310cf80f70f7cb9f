"""What --data may be for the interaction methods: a table of typed sequences, or a pair data set."""

import copy
import itertools
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import torch
import xxhash

from schemas import storage
from schemas.dataset import RangeReader, open_dataset
from schemas.errors import InputError
from schemas.folds import assign_folds
from schemas.sample import Sample
from schemas.tables.grids import is_table
from training.config.machine import Machine
from training.config.recipe import Recipe
from training.data.corpus import Corpus, Examples, TensorItems, Tensors, dataset_corpus, example_bounds
from training.data.faces import require_profile
from training.engine.trained import load_model
from training.interaction.sequences import Expressions, encode
from training.interaction.slices import read_expressions, still_weights
from training.interaction.typed import MAX_SLICES, read_typed
from training.methods.still import StillModel

_PAPER_FOLDS = 10


def tensors(clips: Sequence[Expressions], recipe: Recipe) -> Tensors:
    slices = recipe.options["slices"]
    if not 1 <= slices <= MAX_SLICES:
        raise InputError(f"slices can't be {slices}. Give a number from 1 to {MAX_SLICES}.")
    return {name: torch.from_numpy(array) for name, array in encode(clips, slices).items()}


class InteractionInputs:
    def __init__(self) -> None:
        self._machine = Machine()
        self._read: dict[str, list[Expressions]] = {}
        """The last pair data set's expressions, by its identity, so that a sweep reads the faces once."""

    def on(self, machine: Machine) -> InteractionInputs:
        """The same inputs, with the still model on this machine's device."""
        placed = copy.copy(self)
        placed._machine = machine
        return placed

    def open(self, url: str, recipe: Recipe, reader: RangeReader) -> Corpus:
        return _table_corpus(url, recipe) if is_table(url) else self._pair_corpus(url, recipe, reader)

    def cut(self, samples: Sequence[Sample], recipe: Recipe) -> Tensors:
        start = min(float(sample.timestamps[0]) for sample in samples)
        return tensors(
            [read_expressions(samples, self._load_still(still_weights(recipe.options["still"])), start)],
            recipe,
        )

    def _pair_corpus(self, url: str, recipe: Recipe, reader: RangeReader) -> Corpus:
        dataset = open_dataset(url)
        require_profile(dataset, "pair")
        weights = still_weights(recipe.options["still"])
        identity = xxhash.xxh3_128_hexdigest(dataset.manifest.identity.encode() + storage.read(weights))
        if identity not in self._read:
            still, starts = self._load_still(weights), dataset.index["start"].to_pylist()
            bounds = itertools.pairwise(example_bounds(dataset).tolist())
            self._read.clear()
            self._read[identity] = [
                read_expressions(dataset.read(range(first, end), reader), still, starts[first])
                for first, end in bounds
            ]
        items = TensorItems(tensors(self._read[identity], recipe))
        return replace(dataset_corpus(dataset, items), identity=identity)

    def _load_still(self, weights: str) -> StillModel:
        """In 32 bits, as in prediction, so that both read the same expressions."""
        return load_model(weights, replace(self._machine, precision="fp32")).as_still()


def _table_corpus(url: str, recipe: Recipe) -> Corpus:
    clips = read_typed(url)
    try:
        folding = assign_folds(clips, recipe.options["folds"] or None, _PAPER_FOLDS)
    except InputError as error:
        raise InputError(f"{url}: {error}".replace("--folds", "--set folds=").replace("= ", "=")) from error
    columns = {
        "example": [clip.example for clip in clips],
        "label": [clip.label for clip in clips],
        "subject": [clip.subject for clip in clips],
        "group": folding.groups,
        "fold": folding.folds,
        "split": folding.splits,
        # Two clips may well have the same expressions, so equal rows are no copies of each other.
        "content_hash": [None] * len(clips),
    }
    classes = tuple(sorted({clip.label for clip in clips if clip.label}))
    content = ascii((columns, [clip.expressions.tolist() for clip in clips]))
    return Corpus(
        url,
        xxhash.xxh3_128_hexdigest(content.encode()),
        classes,
        folding.protocol,
        Examples.from_table(pa.table(columns | {"source": [clip.name for clip in clips]}), classes),
        TensorItems(tensors([clip.expressions for clip in clips], recipe)),
    )


INPUTS = InteractionInputs()
