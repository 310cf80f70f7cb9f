"""The first stages of a ResNet on each frame, from ImageNet's weights or from the included face model's."""

import functools
from dataclasses import replace

from torch import Tensor, nn
from torch.nn import functional

from schemas.errors import InputError
from training.config.recipe import Option, Recipe
from training.data.augment import standardized
from training.data.corpus import Tensors
from training.methods.backbone import load_backbone
from training.methods.included import INCLUDED
from training.methods.tensor_files import load_tensors

FACE_MODEL = "ferplus"
"""As a recipe's `start`, it takes that model's trunk: three stages of a ResNet-18, for grey faces."""
FACE_OPTIONS: dict[str, Option] = {"stages": 3, "grid": 1, "start": FACE_MODEL, "border": 0.1}
"""With `size` 80, they give that trunk a clip's faces as it learnt them: 64 pixels, with no margin."""


class FrameTrunk(nn.Module):
    """Gives (B, T, width) `features`, averaged over the cells of a `grid` by `grid` division of the face."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        stages, self.grid, start = (recipe.options[name] for name in ("stages", "grid", "start"))
        self._standardizes = start == FACE_MODEL
        self.border = round(recipe.options["border"] * recipe.size)
        if 2 * self.border > recipe.size - 16:
            raise InputError(
                "border is the share of each side that is cut off. Give one from 0 to about 0.2."
            )
        if start not in ("backbone", FACE_MODEL):
            raise InputError(f"start can't be {start!r}. Choose from: backbone, {FACE_MODEL}.")
        from_faces = start == FACE_MODEL and recipe.pretrained and not recipe.weights
        backbone = load_backbone(recipe.updated({"pretrained": False}) if from_faces else recipe)
        if not hasattr(backbone, "layer4") or not 1 <= stages <= 4 or not self.grid:
            raise InputError("This model needs a ResNet as backbone, 1 to 4 stages, and a grid of 1 or more.")
        layers = [getattr(backbone, f"layer{number + 1}") for number in range(stages)]
        self.layers = nn.Sequential(backbone.conv1, backbone.bn1, backbone.maxpool, backbone.act1, *layers)
        self.width = backbone.feature_info[stages]["num_chs"] * self.grid**2
        if from_faces:
            self._load_face_weights()

    def _load_face_weights(self) -> None:
        stored = face_weights()
        try:
            self.load_state_dict({name: stored[f"trunk.{name}"] for name in self.state_dict()})
        except KeyError, RuntimeError:
            raise InputError(
                f"start={FACE_MODEL} needs a ResNet-18, channels=1 and at most 3 stages. Use those, or "
                "--set start=backbone."
            ) from None

    def frames(self, faces: Tensor) -> Tensor:
        """(B, T, C, H, W) faces to the (B × T, C, h, w) that `layers` takes."""
        inner = slice(self.border, -self.border or None)
        each = faces[..., inner, inner].flatten(0, 1)
        # As the face model's own faces were, each by itself.
        return standardized(each[:, None])[:, 0] if self._standardizes else each

    def forward(self, inputs: Tensors) -> Tensors:
        maps = functional.adaptive_avg_pool2d(self.layers(self.frames(inputs["faces"])), self.grid)
        return {"features": maps.permute(0, 2, 3, 1).reshape(*inputs["faces"].shape[:2], -1)}


def face_trunk(recipe: Recipe, **options: Option) -> FrameTrunk:
    """For a model whose own recipe has none of a `FrameTrunk`'s options."""
    return FrameTrunk(replace(recipe, backbone="resnet18.tv_in1k", options=FACE_OPTIONS | options))


@functools.cache
def face_weights() -> Tensors:
    return load_tensors(INCLUDED[FACE_MODEL].weights)[0]["network"]
