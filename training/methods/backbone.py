"""Pretrained networks from timm, which is imported late because it takes seconds."""

import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import safetensors
import torch
from torch import nn

from schemas import storage
from schemas.errors import InputError
from training.config.recipe import Recipe


def is_backbone(name: str) -> bool:
    import timm

    architecture, _, tag = name.partition(".")
    return timm.is_model(architecture) and (not tag or name in timm.list_pretrained(f"{architecture}.*"))


def require_backbone(name: str) -> None:
    if not is_backbone(name):
        raise InputError(f"timm has no model {name!r}. `timm.list_pretrained()` gives the names.")


def download_backbone(name: str) -> str:
    """The path of its weights in the Hugging Face cache."""
    import timm
    from huggingface_hub import constants, hf_hub_download

    constants.HF_HUB_DISABLE_TELEMETRY = True  # Or its requests describe this machine's software.
    published: Any = timm.get_pretrained_cfg(name)
    return str(hf_hub_download(published.hf_hub_id, "model.safetensors"))


def load_backbone(recipe: Recipe) -> Any:
    """The recipe's timm model without its classifier."""
    import timm

    with _weights(recipe) as file:
        arguments: dict[str, Any] = {"num_classes": 0, "in_chans": recipe.channels}
        if getattr(timm.get_pretrained_cfg(recipe.backbone), "fixed_input_size", False):
            if recipe.start_size:
                raise InputError(f"{recipe.backbone} takes faces of one size. Use --set start_size=0.")
            arguments["img_size"] = recipe.size
        if file:
            arguments["pretrained_cfg_overlay"] = {"file": file, "custom_load": False}
        return timm.create_model(recipe.backbone, pretrained=bool(file), **arguments)


def load_vgg_layers(recipe: Recipe, count: int) -> nn.Sequential:
    """The first layers of a VGG. Nine tenths of its weights lie after them, and are never made or read."""
    import timm

    with _weights(recipe) as file:
        with torch.device("meta"):
            whole: Any = timm.create_model(recipe.backbone)
        layers: nn.Sequential = whole.features[:count].to_empty(device="cpu")
        if file:
            with safetensors.safe_open(file, "pt") as stored:
                layers.load_state_dict(
                    {name: stored.get_tensor(f"features.{name}") for name in layers.state_dict()}
                )
        else:
            for parameter in layers.parameters():
                (nn.init.kaiming_normal_ if parameter.ndim > 1 else nn.init.zeros_)(parameter)
        return layers


def normalization(recipe: Recipe) -> tuple[Sequence[float], Sequence[float]]:
    """The mean and deviation that the backbone was trained with."""
    import timm

    published: Any = timm.get_pretrained_cfg(recipe.backbone)
    if recipe.channels == len(published.mean):
        return published.mean, published.std
    return [statistics.mean(published.mean)], [statistics.mean(published.std)]


@contextmanager
def _weights(recipe: Recipe) -> Iterator[str | None]:
    """The file of pretrained weights, if the recipe wants them. Failures to load it get one message."""
    require_backbone(recipe.backbone)
    with storage.scratch_folder() as folder:
        try:
            if recipe.weights:
                # Under this name timm reads it as safetensors, and never as a pickle.
                storage.download(storage.absolute(recipe.weights), folder / "backbone.safetensors")
                yield str(folder / "backbone.safetensors")
            else:
                yield download_backbone(recipe.backbone) if recipe.pretrained else None
        except InputError:
            raise
        except Exception as error:  # The hub's client, safetensors and timm each have their own.
            raise InputError(
                f"Can't load {recipe.backbone}: {error}\nWithout the Hugging Face hub, give its safetensors "
                "file with --set weights=FILE, or start from random weights with --set pretrained=false."
            ) from error
