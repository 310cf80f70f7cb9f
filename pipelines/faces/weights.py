"""`python -m pipelines.faces.weights [PREDICTOR]`: convert the face models into their cache.

A first build does so by itself. It has its own process because converting the networks imports torch, which
workers never need. Converting a landmark model needs no torch.
"""

import sys

import filelock

from pipelines.faces.cache import NETWORKS_ONLY, READY, cache_folder, predictor_name
from schemas.errors import command_errors


def _convert_networks() -> None:
    if not (cache_folder() / READY).exists():
        from pipelines.faces.convert_networks import save_networks

        save_networks(cache_folder())
        (cache_folder() / READY).touch()


def _convert_predictor(predictor: str | None) -> None:
    folder = cache_folder() / predictor_name(predictor)
    if not (folder / READY).exists():
        from pipelines.faces.convert_predictor import save_predictor

        folder.mkdir(exist_ok=True)
        save_predictor(predictor, folder)
        (folder / READY).touch()


def main(predictor: str | None = None) -> None:
    cache_folder().mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(cache_folder() / "lock"):
        _convert_networks()
        if predictor != NETWORKS_ONLY:
            _convert_predictor(predictor)
            from pipelines.faces.engines import warm_up

            warm_up()  # Compiles the kernels into Numba's cache.


if __name__ == "__main__":
    with command_errors():
        main(*sys.argv[1:2])
