"""Our loop beside a plain fp32 eager loop with the stock loader: the same model, recipe and one thread."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.table import Row
from benchmarks.training_data import in_turns

_MODELS = {"clip_transformer": (2, 2.3), "msfsn": (1, 2), "classroom_attention": (3, 2)}
"""The steps of an epoch, and the least ratio."""


def measure(work: Path) -> Iterator[Row]:
    for model, (_, must) in _MODELS.items():
        ours, theirs = in_turns(_epoch_seconds, model, work)
        yield Row(f"An epoch of {model}", 60 / ours, "epochs/min", "a plain fp32 loop", 60 / theirs, must, 3)


def _epoch_seconds(model: str, work: Path, ours: bool) -> float:
    """A run takes two epochs of the paper's recipe, and the second counts. Each decodes its shards."""
    from training import Machine, train
    from training.check.plain import plain_run
    from training.check.synthetic import FOLDS, stripes_in
    from training.methods.registry import find_method
    from training.results.folder import RunFolder

    method = find_method(model)
    recipe = method.recipe("paper").updated({"epochs": 2, "pretrained": False})
    url = stripes_in(work, method.inputs, recipe.size, FOLDS * _MODELS[model][0] * recipe.batch_size)
    if not ours:
        return plain_run(method, url, recipe).seconds[-1]
    with tempfile.TemporaryDirectory() as output:
        train(model, url, output, recipe=recipe, fold=0, machine=Machine("cpu", memory_gb=0, quiet=True))
        return RunFolder(output).fold("fold-0").history[-1].seconds
