"""An epoch of our loop, beside one of a plain fp32 loop with the stock loader."""

import statistics
from dataclasses import replace
from pathlib import Path

from training.check.plain import plain_run
from training.check.synthetic import FOLDS, stripes_in
from training.data.faces import FaceInputs
from training.engine.device import Device
from training.engine.trained import build_network
from training.evaluation.experiment import train
from training.methods.method import Estimator, Method
from training.results.folder import RunFolder

_EPOCHS = 4
"""The first is a warm-up, and the median of the others counts."""
_GPU_FRAMES, _CPU_STEPS = 4000, 2
"""An epoch's size."""


def can_time(method: Method) -> bool:
    """The plain loop takes gradient steps on faces, masks and patch centres."""
    inputs = method.inputs
    if not isinstance(inputs, FaceInputs) or inputs.landmarks or inputs.poses or inputs.extras:
        return False
    recipe = method.recipes.get("debug")
    fitted = recipe and replace(recipe, size=recipe.size or 48, channels=recipe.channels or 3)
    return fitted is not None and not isinstance(build_network(method, 2, fitted), Estimator)


def epoch_seconds(method: Method, device: Device, folder: Path) -> tuple[float, float]:
    """Ours and the plain loop's: by the default recipe on a GPU, and by the debug recipe on a CPU."""
    assert isinstance(method.inputs, FaceInputs)
    recipe = method.default_recipe if device.cuda else method.recipe("debug")
    recipe = replace(recipe, epochs=_EPOCHS, max_steps=0, start_size=0, pretrained=False)
    steps = max(_GPU_FRAMES // (method.inputs.length * recipe.batch_size), 1) if device.cuda else _CPU_STEPS
    data = stripes_in(folder, method.inputs, recipe.size, FOLDS * steps * recipe.batch_size)
    output = folder / method.name / "timed"
    train(method.name, data, output, recipe=recipe, fold=0, machine=device.machine)
    ours = [epoch.seconds for epoch in RunFolder(output).fold("fold-0").history]
    plain = plain_run(method, data, recipe, device=device.torch.type).seconds
    return statistics.median(ours[1:]), statistics.median(plain[1:])
