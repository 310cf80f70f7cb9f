"""Weights and checkpoints: safetensors with a versioned JSON description and a checksum. No pickles."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
import xxhash

from schemas import storage
from schemas.errors import DamagedDataError
from training.data.corpus import Tensors
from training.results.folder import WEIGHTS
from training.results.records import FORMAT_VERSION, require_version

_KEY = "faceshards"


def save_tensors(url: str, groups: dict[str, Tensors], description: dict[str, Any]) -> None:
    flat = {
        # A copy, since safetensors refuses tensors that share memory, as a fused LSTM's do.
        f"{group}.{name}": tensor.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        for group, tensors in groups.items()
        for name, tensor in tensors.items()
    }
    stamps = {"format_version": FORMAT_VERSION, "checksum": _checksum(flat, description)}
    # Not save_file, which ignores the umask and reports a full disk by an exception of its own.
    storage.write(url, safetensors.torch.save(flat, {_KEY: json.dumps(description | stamps)}))


def load_tensors(url: str) -> tuple[dict[str, Tensors], dict[str, Any]]:
    with storage.scratch_folder() as folder:
        path = Path(url) if storage.is_local(url) else folder / "download"
        if not storage.is_local(url):
            storage.download(url, path)
        try:
            with safetensors.safe_open(path, "pt") as file:
                description = json.loads(file.metadata()[_KEY])
                require_version(version := description.pop("format_version"), url)
                flat = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
            raise DamagedDataError(
                f"{url} is damaged, or training.run didn't write it. Give a run's folder or its {WEIGHTS}."
            ) from error
    checksum = description.pop("checksum", None)
    if checksum or version > 1:
        intact = checksum == _checksum(flat, description)
    else:  # Format 1 has no checksum, so only gross damage shows.
        intact = all(tensor.isfinite().all() for tensor in flat.values())
    if not intact:
        raise DamagedDataError(f"{url} is damaged. Copy it again, or delete it and train again.")
    groups: dict[str, Tensors] = {}
    for key, tensor in flat.items():
        group, _, name = key.partition(".")
        groups.setdefault(group, {})[name] = tensor
    return groups, description


def _checksum(tensors: Tensors, description: dict[str, Any]) -> str:
    digest = xxhash.xxh3_128(json.dumps(description).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        if tensor.numel():
            digest.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
