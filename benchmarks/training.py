"""Our loop beside a plain fp32 eager loop with the stock loader: the same model, recipe and one thread."""

import statistics
import tempfile
from pathlib import Path

from benchmarks.table import Row
from benchmarks.training_data import on_one_thread

_MODELS = {"clip_transformer": (2, 2.3), "msfsn": (1, 2), "classroom_attention": (3, 2)}
"""The steps of an epoch, and the least ratio."""
_RUNS = 3


def measure(work: Path) -> list[Row]:
    ours, theirs = (on_one_thread(_median_seconds, work, plain, ours=not plain) for plain in (False, True))
    return [
        Row(
            f"An epoch of {model}",
            60 / ours[model],
            "epochs/min",
            "a plain fp32 loop",
            60 / theirs[model],
            must,
            3,
        )
        for model, (_, must) in _MODELS.items()
    ]


def _median_seconds(work: Path, plain: bool) -> dict[str, float]:
    """Each run takes two epochs of the paper's recipe, and the second counts. Each decodes its shards."""
    from training import Machine, train
    from training.check.plain import plain_run
    from training.check.synthetic import FOLDS, stripes_in
    from training.methods.registry import find_method
    from training.results.folder import RunFolder

    def run(model: str) -> float:
        method = find_method(model)
        recipe = method.recipe("paper").updated({"epochs": 2, "pretrained": False})
        url = stripes_in(work, method.inputs, recipe.size, FOLDS * _MODELS[model][0] * recipe.batch_size)
        if plain:
            return plain_run(method, url, recipe).seconds[-1]
        with tempfile.TemporaryDirectory() as output:
            train(model, url, output, recipe=recipe, fold=0, machine=Machine("cpu", memory_gb=0, quiet=True))
            return RunFolder(output).fold("fold-0").history[-1].seconds

    return {model: statistics.median(run(model) for _ in range(_RUNS)) for model in _MODELS}
