"""`python -m pipelines.faces.weights [PREDICTOR]`: convert the face models into their cache.

A first build does so by itself. It has its own process because it imports torch, which workers never need.
"""

import sys

from pipelines.faces.cache import cache_folder, predictor_name
from schemas.errors import command_errors


def _convert(predictor: str | None) -> None:
    import filelock

    folder = cache_folder() / predictor_name(predictor)
    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(cache_folder() / "lock"):
        if (folder / "ready").exists():
            return
        from pipelines.faces import convert_networks, convert_predictor, landmarks

        if predictor is None:
            convert_networks.save_networks(cache_folder())
        convert_predictor.save_predictor(predictor, folder)
        landmarks.Landmarker(folder)  # Compiles the kernel into Numba's cache.
        (folder / "ready").touch()


if __name__ == "__main__":
    with command_errors():
        _convert(sys.argv[1] if len(sys.argv) > 1 else None)
