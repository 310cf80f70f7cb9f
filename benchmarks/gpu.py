"""On a GPU: our loop beside a plain fp32 eager loop with the stock loader and as many workers."""

import tempfile
from pathlib import Path

from benchmarks.table import Row
from benchmarks.training_data import dataset_of

MODELS = {
    "clip_transformer": ("clip", 100, 9),
    "msfsn": ("still", 40, 15),
    "classroom_attention": ("classroom", 16, 45),
}
"""The profile, the copies of its synthetic sources that make the data set, and the epochs that we run."""
_RECIPE = {"pretrained": False}


def measure(work: Path) -> list[Row]:
    import torch

    from benchmarks.training_stock import plain_run

    if not torch.cuda.is_available():
        return []
    rows = []
    for model, (profile, copies, epochs) in MODELS.items():
        url = dataset_of(profile, work, copies)
        held, streamed = _our_epoch(model, url, epochs), _our_epoch(model, url, epochs, memory_gb=0)
        replayed = _our_epoch(model, url, epochs, compile="graph")
        plain = min(plain_run(model, url, _RECIPE | {"epochs": 2}, device="cuda").seconds)
        beside = {"beside": "a plain fp32 loop", "theirs": 60 / plain, "goal": 5}
        rows += [
            Row(f"GPU epoch of {model}", 60 / held, "epochs/min", **beside),
            Row("The same with `--compile graph`", 60 / replayed, "epochs/min", **beside),
            Row("The same, streamed", 60 / streamed, "epochs/min", **beside),
            Row("Its time lost to streaming", 100 - 100 * held / streamed, "%", goal=5, lower_is_better=True),
        ]
    return rows


def _our_epoch(model: str, url: str, epochs: int, **machine: float | str) -> float:
    """The mean of the middle third of fold 0's epochs, where reading ahead gives no head start."""
    from training import Machine, train
    from training.results.folder import RunFolder

    with tempfile.TemporaryDirectory() as output:
        settings = _RECIPE | {"epochs": epochs}
        train(model, url, output, overrides=settings, fold=0, machine=Machine("cuda", quiet=True, **machine))
        middle = RunFolder(output).fold("fold-0").history[epochs // 3 : -epochs // 3]
        return sum(epoch.seconds for epoch in middle) / len(middle)
