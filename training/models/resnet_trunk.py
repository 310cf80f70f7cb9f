"""The first stages of a ResNet on each frame, from ImageNet's weights or from the included face model's."""

from torch import Tensor, nn
from torch.nn import functional

from schemas.errors import InputError
from training.config.recipe import Recipe
from training.data.corpus import Tensors
from training.methods.backbone import load_backbone
from training.methods.included import INCLUDED
from training.methods.tensor_files import load_tensors

FACE_MODEL = "ferplus"
"""As a recipe's `start`, it takes that model's trunk: three stages of a ResNet-18, for grey faces."""


class FrameTrunk(nn.Module):
    """Gives (B, T, width) `features`, averaged over the cells of a `grid` by `grid` division of the face."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        stages, self.grid, start = (recipe.options[name] for name in ("stages", "grid", "start"))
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
        except (KeyError, RuntimeError):
            raise InputError(
                f"start={FACE_MODEL} needs a ResNet-18, channels=1 and at most 3 stages. Use those, or "
                "--set start=backbone."
            ) from None

    def maps(self, faces: Tensor) -> Tensor:
        """(B, T, C, H, W) faces to (B × T, channels, h, w)."""
        maps: Tensor = self.layers(faces.flatten(0, 1))
        return maps

    def forward(self, inputs: Tensors) -> Tensors:
        faces = inputs["faces"]
        maps = functional.adaptive_avg_pool2d(self.maps(faces), self.grid)
        return {"features": maps.permute(0, 2, 3, 1).reshape(*faces.shape[:2], -1)}


def face_weights() -> Tensors:
    return load_tensors(INCLUDED[FACE_MODEL].weights)[0]["network"]
