"""One model's checks, through the same `train` that users call."""

import signal
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.optim.optimizer import register_optimizer_step_post_hook

from schemas import storage
from training.check.synthetic import sequences_in, stripes_in
from training.check.timing import can_time, epoch_seconds
from training.config.machine import Machine
from training.config.recipe import Option, Recipe
from training.data.faces import FaceInputs
from training.engine.device import Device
from training.engine.trained import build_network, load_model
from training.evaluation.experiment import train
from training.methods.method import Method
from training.results.folder import RunFolder

_EXAMPLES, _FOLD = 12, "fold-0"
_MOVED = 5e-5
"""A weight that changed by less may have had nothing but rounding errors for its gradient."""


@dataclass(frozen=True, slots=True)
class _Tolerance:
    probability: float
    """The most by which one may differ."""
    cosine: float
    """The least between the two runs' changes to the weights. Unrelated changes give 0."""


_EXACT = _Tolerance(1e-5, 0.9999)
_ROUNDED = _Tolerance(0.05, 0.5)
"""Where kernels or precisions differ."""


@dataclass(frozen=True, slots=True)
class Trial:
    method: Method
    device: Device
    folder: Path
    workers: int = 0
    """Of the run that is stopped and resumed, which streams its data. The others hold theirs in memory."""

    def run(self) -> Iterator[str]:
        """A few words for each check that passes. One that fails raises AssertionError."""
        machine = replace(self.device.machine, workers=0)
        whole = self._train("whole", machine)
        if whole.fold(_FOLD).history:  # A model that is fitted in one call has no epochs to resume.
            self._stop("resumed", streamed := replace(machine, memory_gb=0))
            resumed = self._train("resumed", replace(streamed, workers=self.workers))
            _compare(whole, resumed, "the resumed run", _ROUNDED if self.device.cuda else _EXACT)
            yield "trains, resumes"
        else:
            yield "fits"
        reference = self._train("cpu", replace(machine, device="cpu", precision="fp32"))
        yield _compare(whole, reference, "the CPU", _ROUNDED)
        if can_time(self.method):
            ours, plain = epoch_seconds(self.method, self.device, self.folder)
            caveat = " that reruns the frozen trunk" * self._recipe.freeze
            yield f"{plain / ours:.2f}x as fast as a plain loop{caveat}"

    @property
    def _recipe(self) -> Recipe:
        """No dropout, since a GPU draws other random numbers, and no change to a weight but by gradient."""
        recipe = self.method.recipes.get("debug", self.method.default_recipe)
        rates = {name: min(getattr(recipe, name), 1e-4) for name in ("learning_rate", "muon_rate")}
        off: dict[str, Option] = dict.fromkeys(("max_steps", "dropout", "weight_decay", "l2_norm"), 0)
        return recipe.updated(
            {"epochs": 3, "batch_size": 6, "pretrained": False, "half_weights": False, **rates, **off}
        )

    def _train(self, name: str, machine: Machine) -> RunFolder:
        inputs, output = self.method.inputs, self.folder / self.method.name / name
        data = (
            stripes_in(self.folder, inputs, self._recipe.size, _EXAMPLES)
            if isinstance(inputs, FaceInputs)
            else sequences_in(self.folder, 5 * _EXAMPLES)
        )
        train(self.method.name, data, output, recipe=self._recipe, fold=0, machine=machine)
        return RunFolder(output)

    def _stop(self, name: str, machine: Machine) -> None:
        """Send SIGTERM after the first step."""
        try:
            with register_optimizer_step_post_hook(lambda *_: signal.raise_signal(signal.SIGTERM)):
                self._train(name, machine)
        except SystemExit:
            if not storage.exists(RunFolder(self.folder / self.method.name / name).checkpoint(_FOLD)):
                raise AssertionError("SIGTERM left no checkpoint") from None
        else:
            raise AssertionError("SIGTERM didn't stop the run")


def _compare(run: RunFolder, other: RunFolder, title: str, tolerance: _Tolerance) -> str:
    gap = float(np.abs(run.predictions(_FOLD).probabilities - other.predictions(_FOLD).probabilities).max())
    if gap > tolerance.probability:
        raise AssertionError(f"a probability differs by {gap:.2g} from that of {title}")
    if not run.fold(_FOLD).history:
        return f"agrees with {title} within {gap:.1g}"
    ours, theirs = _changes(run), _changes(other)
    if stuck := [name for name in ours if theirs[name].abs().max() > _MOVED and not ours[name].any()]:
        raise AssertionError(f"{stuck[0]} got no gradient, and it did with {title}")
    first, second = (torch.cat(list(changes.values())).double() for changes in (ours, theirs))
    if not (cosine := float(first @ second / first.norm() / second.norm())) >= tolerance.cosine:
        raise AssertionError(f"the weights' changes have a cosine of {cosine:.2f} with those of {title}")
    return f"agrees with {title} within {gap:.1g} (cosine {cosine:.2f})"


def _changes(run: RunFolder) -> dict[str, Tensor]:
    """What training added to each weight."""
    model = load_model(run.url, Machine("cpu"))
    initial = build_network(model.method, len(model.classes), model.recipe).named_parameters()
    pairs = zip(initial, model.scorer.network.parameters(), strict=True)
    return {name: (new - old).detach().flatten() for (name, old), new in pairs if old.requires_grad}
