"""Our loop beside a plain fp32 eager loop with the stock loader: the same model, recipe and one thread."""

import tempfile
import time
from pathlib import Path

from benchmarks.table import Row
from benchmarks.training_data import dataset_of, on_one_thread

_PROFILES = {"clip_transformer": "clip", "msfsn": "still", "classroom_attention": "classroom"}
_EPOCHS, _FOLDS = 3, 5


def measure(work: Path) -> list[Row]:
    urls = {model: dataset_of(profile, work) for model, profile in _PROFILES.items()}
    ours, theirs = (on_one_thread(side, urls) for side in (_our_epochs, _plain_epochs))
    rows = [
        Row(
            f"An epoch of {model}",
            60 / ours[model],
            "epochs/min",
            "a plain fp32 loop",
            60 / theirs[model],
            2,
            3,
        )
        for model in urls
    ]
    micro = dataset_of("micro", work)
    fast, slow = (3600 / on_one_thread(side, micro) for side in (_our_folds, _looped_folds))
    title = f"Five folds of acnn_bilstm, {_EPOCHS} epochs each"
    return [*rows, Row(title, fast, "runs/h", "a loop over patches (from one step)", slow, 5, 10)]


def _our_epochs(urls: dict[str, str]) -> dict[str, float]:
    """The fastest epoch of fold 0. Nothing is kept in memory, so each epoch decodes its shards."""
    from training import Machine, train
    from training.engine.allocator import keep_freed_memory
    from training.results.folder import RunFolder

    keep_freed_memory()
    seconds = {}
    for model, url in urls.items():
        with tempfile.TemporaryDirectory() as output:
            machine = Machine(device="cpu", memory_gb=0, quiet=True)
            train(model, url, output, overrides={"epochs": _EPOCHS}, fold=0, machine=machine)
            seconds[model] = min(epoch.seconds for epoch in RunFolder(output).fold("fold-0").history)
    return seconds


def _plain_epochs(urls: dict[str, str]) -> dict[str, float]:
    from benchmarks.training_stock import plain_run

    return {model: min(plain_run(model, url, {"epochs": _EPOCHS}).seconds) for model, url in urls.items()}


def _our_folds(url: str) -> float:
    """The whole run: loading VGG, the trunk, training, testing, and writing weights and results."""
    import timm  # noqa: F401  (Imports are timed on neither side.)

    from training import Machine, train
    from training.engine.allocator import keep_freed_memory

    keep_freed_memory()
    with tempfile.TemporaryDirectory() as output:
        start = time.perf_counter()
        train(
            "acnn_bilstm",
            url,
            output,
            overrides={"epochs": _EPOCHS},
            machine=Machine(device="cpu", quiet=True),
        )
        return time.perf_counter() - start


def _looped_folds(url: str) -> float:
    """Its training steps alone. All cost the same, and each takes half a minute, so one is timed."""
    from benchmarks.training_stock import LoopedAttentionBiLstm, plain_run
    from training.methods.backbone import load_vgg_layers

    run = plain_run(
        "acnn_bilstm",
        url,
        {"epochs": 1},
        lambda task: LoopedAttentionBiLstm(load_vgg_layers(task.recipe, 28), task.classes),
    )
    return run.seconds[0] * _EPOCHS * _FOLDS
