"""Pretrained networks from timm, which is imported late because it takes seconds."""

import functools
import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import safetensors
import torch
from torch import nn

from schemas import storage
from schemas.errors import InputError
from training.config.recipe import Recipe

_DAY_SECONDS = 86_400
_SHAPE_ERRORS = (AssertionError, RuntimeError, ValueError)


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
    # Behind a mirror this is often set to years, which overflows in the client's wait for a connection.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _DAY_SECONDS)
    published: Any = timm.get_pretrained_cfg(name)
    return str(hf_hub_download(published.hf_hub_id, "model.safetensors"))


def load_backbone(recipe: Recipe) -> Any:
    """The recipe's timm model without its classifier."""
    import timm

    require_backbone(recipe.backbone)
    arguments: dict[str, Any] = {"num_classes": 0, "in_chans": recipe.channels}
    if _has_fixed_size(recipe.backbone):
        if recipe.start_size:
            raise InputError(f"{recipe.backbone} takes faces of one size. Use --set start_size=0.")
        if (size := usable_size(recipe.backbone, recipe.size)) != recipe.size:
            raise InputError(
                f"{recipe.backbone} can't take faces of {recipe.size} pixels. Use --set size={size}."
            )
        arguments["img_size"] = recipe.size
    with _weights(recipe) as file:
        if file:
            arguments["pretrained_cfg_overlay"] = {"file": file, "custom_load": False}
        backbone = timm.create_model(recipe.backbone, pretrained=bool(file), **arguments)
    if not _runs(backbone, recipe.channels, smallest := recipe.start_size or recipe.size):
        setting = f"size={_published_size(recipe.backbone)}{' start_size=0' * bool(recipe.start_size)}"
        raise InputError(f"{recipe.backbone} can't take faces of {smallest} pixels. Use --set {setting}.")
    return backbone


@functools.cache
def usable_size(name: str, wanted: int) -> int:
    """`wanted`, or the published size for a backbone whose attention windows don't divide it."""
    import timm

    def works(size: int) -> bool:
        with suppress(*_SHAPE_ERRORS), torch.device("meta"):
            return _runs(timm.create_model(name, img_size=size), 3, size)
        return False

    # Some models run at no size on the meta device, which then says nothing.
    refused = _has_fixed_size(name) and not works(wanted) and works(_published_size(name))
    return _published_size(name) if refused else wanted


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


def _has_fixed_size(name: str) -> bool:
    import timm

    return bool(getattr(timm.get_pretrained_cfg(name), "fixed_input_size", False))


def _published_size(name: str) -> int:
    import timm

    published: Any = timm.get_pretrained_cfg(name)
    return int(published.input_size[-1])


@torch.no_grad()
def _runs(backbone: nn.Module, channels: int, size: int) -> bool:
    try:
        backbone.eval()(torch.zeros(1, channels, size, size))
    except _SHAPE_ERRORS:
        return False
    finally:
        backbone.train()
    return True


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
