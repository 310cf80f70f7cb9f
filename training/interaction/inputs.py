"""What --data may be for the interaction methods: a table of typed sequences, or a pair data set."""

import itertools
from collections.abc import Sequence

import pyarrow as pa
import torch
import xxhash

from schemas import storage
from schemas.dataset import RangeReader, open_dataset
from schemas.errors import InputError
from schemas.folds import assign_folds
from schemas.sample import Sample
from schemas.tables.grids import is_table
from training.config.recipe import Recipe
from training.data.corpus import Corpus, Examples, TensorItems, Tensors, dataset_roster, example_bounds
from training.data.faces import require_profile
from training.interaction.sequences import Expressions, encode
from training.interaction.slices import read_expressions
from training.interaction.typed import MAX_SLICES, read_typed
from training.methods.still import StillModel, checkpoint_or_shipped

_PAPER_FOLDS = 10


def tensors(clips: Sequence[Expressions], recipe: Recipe) -> Tensors:
    slices = recipe.options["slices"]
    if not 1 <= slices <= MAX_SLICES:
        raise InputError(f"slices can't be {slices}. Give a number from 1 to {MAX_SLICES}.")
    return {name: torch.from_numpy(array) for name, array in encode(clips, slices).items()}


class InteractionInputs:
    def __init__(self) -> None:
        self._read: dict[str, list[Expressions]] = {}
        """The last pair data set's expressions, by its identity, so that a sweep reads the faces once."""

    def open(self, url: str, recipe: Recipe, reader: RangeReader) -> Corpus:
        return _table_corpus(url, recipe) if is_table(url) else self._pair_corpus(url, recipe, reader)

    def cut(self, samples: Sequence[Sample], recipe: Recipe) -> Tensors:
        start = min(float(sample.timestamps[0]) for sample in samples)
        return tensors(
            [read_expressions(samples, _load_still(checkpoint_or_shipped(recipe.options["still"])), start)],
            recipe,
        )

    def _pair_corpus(self, url: str, recipe: Recipe, reader: RangeReader) -> Corpus:
        dataset = open_dataset(url)
        require_profile(dataset, "pair")
        roster, weights = dataset_roster(dataset), checkpoint_or_shipped(recipe.options["still"])
        identity = xxhash.xxh3_128_hexdigest(roster.identity.encode() + storage.read(weights))
        if identity not in self._read:
            still, starts = _load_still(weights), dataset.index["start"].to_pylist()
            bounds = itertools.pairwise(example_bounds(dataset).tolist())
            self._read = {
                identity: [
                    read_expressions(dataset.read(range(first, end), reader), still, starts[first])
                    for first, end in bounds
                ]
            }
        items = TensorItems(tensors(self._read[identity], recipe))
        known = (roster.classes, roster.protocol, roster.examples)
        return Corpus(roster.url, identity, *known, items, dataset.settings, rejected=roster.rejected)


def _load_still(weights: str) -> StillModel:
    from training.engine.trained import load_model  # It loads the registry, which loads this module.

    return load_model(weights).as_still()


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
        Examples.from_table(pa.table(columns), classes),
        TensorItems(tensors([clip.expressions for clip in clips], recipe)),
    )


INPUTS = InteractionInputs()
