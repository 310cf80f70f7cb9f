"""The face models, converted once from their publishers' files into a cache."""

import functools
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
from schemas.settings import BY_CONTENT, Settings, predictor_digest

_CONVERSION_VERSION = 2
READY = "ready"
"""The file that marks a folder's conversion as finished."""
NETWORKS_ONLY = "--networks-only"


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
    try:
        return predictor_digest(predictor)
    except OSError as error:
        raise InputError(
            f"The landmark model {predictor} can't be read ({error}). Check --predictor."
        ) from error


def predictor_file(predictor: str | None) -> str:
    """The path or URL of dlib's own file."""
    if predictor is None:
        return str(packaged_file("face_recognition_models", "models/shape_predictor_68_face_landmarks.dat"))
    if BY_CONTENT.fullmatch(predictor):
        raise InputError(
            "This model was trained on faces that another landmark model aligned. "
            "Give that dlib file with --predictor FILE."
        )
    return predictor


def prepare(settings: Settings) -> None:
    """Convert the models that these settings need, or say what is missing, before any worker asks."""
    if settings.engine == "reference":
        if missing := [name for name in ("dlib", "torch") if importlib.util.find_spec(name) is None]:
            raise InputError(
                f"--engine reference needs {' and '.join(missing)}. Run: pip install 'faceshards[dlib]'"
            )
        predictor_file(settings.predictor)
    converted(settings.predictor)


@functools.cache
def converted(predictor: str | None = None) -> Path:
    """The folder of the converted landmark model. The networks are converted with it, if need be."""
    folder = cache_folder() / predictor_name(predictor)
    if not (folder / READY).exists():
        predictor_file(predictor)
        _convert(*filter(None, [predictor]))
    return folder


def _convert(*arguments: str) -> None:
    command = [sys.executable, "-m", "pipelines.faces.weights", *arguments]
    done = subprocess.run(command, env=child_environment(), capture_output=True, text=True, check=False)
    if done.returncode:
        raise InputError(f"The face models can't be prepared. {done.stderr.removeprefix('error: ').strip()}")


@functools.cache
def network(name: str) -> Any:
    """An ONNX Runtime session on one thread."""
    onnxruntime = onnx_runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It would be planned anew for each picture size.
    options.log_severity_level = 3
    if not (cache_folder() / READY).exists():
        _convert(NETWORKS_ONLY)
    return onnxruntime.InferenceSession(cache_folder() / f"{name}.onnx", options, ["CPUExecutionProvider"])
