"""The face models, converted once from their publishers' files into a cache."""

import functools
import hashlib
import importlib.util
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import platformdirs

from pipelines.environment import child_environment
from pipelines.faces.runtime import onnx_runtime
from schemas.errors import InputError

_CONVERSION_VERSION = 1


def packaged_file(package: str, path: str) -> Path:
    """A data file of an installed package, found without importing that package."""
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise InputError(f"The package {package} is missing. Install faceshards again with its dependencies.")
    return Path(spec.origin).parent / path


def cache_folder() -> Path:
    root = os.environ.get("FACESHARDS_CACHE") or platformdirs.user_cache_dir("faceshards")
    return Path(root) / f"faces-{_CONVERSION_VERSION}"


def predictor_name(predictor: str | None) -> str:
    """Tells landmark models apart by content."""
    if predictor is None:
        return "standard"
    from schemas import storage

    try:
        return hashlib.sha256(storage.read(predictor)).hexdigest()[:32]
    except FileNotFoundError as error:
        raise InputError(f"The landmark model {predictor} doesn't exist. Check --predictor.") from error


@functools.cache
def converted(predictor: str | None = None) -> Path:
    """The folder of the converted landmark model. The networks lie beside it."""
    folder = cache_folder() / predictor_name(predictor)
    if not (folder / "ready").exists():
        command = [sys.executable, "-m", "pipelines.faces.weights", *([predictor] if predictor else [])]
        done = subprocess.run(command, env=child_environment(), capture_output=True, text=True, check=False)
        if done.returncode:
            raise InputError(
                f"The face models can't be prepared. {done.stderr.removeprefix('error: ').strip()}"
            )
    return folder


@functools.cache
def network(name: str) -> Any:
    """An ONNX Runtime session on one thread."""
    onnxruntime = onnx_runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It would be planned anew for each picture size.
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(
        converted().parent / f"{name}.onnx", options, ["CPUExecutionProvider"]
    )
