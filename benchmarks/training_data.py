"""Synthetic data sets for the streaming and training benchmarks, built by the real pipeline."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.commands import medians
from training.engine.allocator import keep_freed_memory


def dataset_of(profile: str, work: Path) -> str:
    output = work / "training-data" / profile
    if not (output / "dataset.json").exists():
        _build(profile, work / "training-sources" / profile, output)
    return str(output)


def _build(profile: str, folder: Path, output: Path) -> None:
    from pipelines import build_dataset, synthetic

    writers: dict[str, Callable[[Path], Path]] = {
        "clip": partial(synthetic.write_videos, subjects=3),
        "still": partial(synthetic.write_stills, subjects=3, takes=64, cropped=True),
        "micro": partial(synthetic.write_micro, subjects=5),
        "pair": partial(synthetic.write_pairs, couples=2, fps=2),
        "classroom": partial(synthetic.write_classrooms, rooms=3, takes=4, frames=120),
    }
    build_dataset(writers[profile](folder), output, profile=profile, cropped=profile == "still", quiet=True)


def on_one_thread[T](function: Callable[..., T], *arguments: object, ours: bool = False) -> T:
    with _process(ours) as process:
        return process.submit(function, *arguments).result()


def in_turns(function: Callable[..., float], *arguments: object) -> list[float]:
    """The medians of ours and the peer's. The function's last argument says whether it is ours."""
    with _process(True) as ours, _process(False) as theirs:
        return medians(
            lambda: ours.submit(function, *arguments, True).result(),
            lambda: theirs.submit(function, *arguments, False).result(),
        )


def _process(ours: bool) -> ProcessPoolExecutor:
    """A new one, so that neither side of a comparison inherits the other's caches or settings."""
    return ProcessPoolExecutor(1, get_context("spawn"), _use_one_thread, (ours,))


def _use_one_thread(ours: bool) -> None:
    if ours:  # As our commands do.
        keep_freed_memory()

    import cv2
    import torch

    torch.set_num_threads(1)
    cv2.setNumThreads(1)
