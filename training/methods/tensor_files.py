"""Weights and checkpoints: safetensors with a versioned JSON description. Nothing is pickled."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from schemas import storage
from schemas.errors import DamagedDataError
from training.data.corpus import Tensors
from training.results.folder import FORMAT_VERSION, WEIGHTS, require_version

_KEY = "faceshards"


def save_tensors(url: str, groups: dict[str, Tensors], description: dict[str, Any]) -> None:
    flat = {
        # A copy, since safetensors refuses tensors that share memory, as a fused LSTM's do.
        f"{group}.{name}": tensor.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        for group, tensors in groups.items()
        for name, tensor in tensors.items()
    }
    metadata = {_KEY: json.dumps(description | {"format_version": FORMAT_VERSION})}
    with storage.writing(url) as path:
        safetensors.torch.save_file(flat, path, metadata)


def load_tensors(url: str) -> tuple[dict[str, Tensors], dict[str, Any]]:
    groups: dict[str, Tensors] = {}
    with storage.scratch_folder() as folder:
        path = Path(url) if storage.is_local(url) else folder / "download"
        if not storage.is_local(url):
            storage.download(url, path)
        try:
            with safetensors.safe_open(path, "pt") as file:
                description = json.loads(file.metadata()[_KEY])
                require_version(description.pop("format_version"), url)
                for key in file.keys():  # noqa: SIM118
                    group, _, name = key.partition(".")
                    groups.setdefault(group, {})[name] = file.get_tensor(key)
        except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
            raise DamagedDataError(
                f"{url} is damaged, or training.run didn't write it. Give a run's folder or its {WEIGHTS}."
            ) from error
    return groups, description
