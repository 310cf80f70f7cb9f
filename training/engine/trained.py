"""A trained model in one file, with all that is needed to use it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import torch

from schemas import storage
from schemas.errors import DamagedDataError, InputError
from schemas.sample import Sample
from schemas.settings import Settings
from training.config.machine import Machine
from training.config.recipe import Recipe
from training.config.targets import Kind, Targets
from training.data.corpus import Indices, Tensors
from training.data.faces import Arrays, FaceInputs, stored_form
from training.engine.device import Device
from training.engine.inference import Probabilities, Scorer, finite
from training.methods.included import find_checkpoint
from training.methods.method import Estimator, Method, Network, Task
from training.methods.objectives import Objective, objective_of
from training.methods.registry import find_method
from training.methods.still import StillModel
from training.methods.tensor_files import load_tensors, save_tensors
from training.results.folder import WEIGHTS
from training.results.records import Epoch


@dataclass(frozen=True, slots=True)
class TrainedModel:
    url: str
    method: Method
    settings: Settings | None
    """How its training faces were prepared, and so how new ones must be."""
    scorer: Scorer
    history: list[Epoch]
    seen_media: Indices
    """Digests of the content that it learnt from, so that a later test can leave that out."""
    seen_subjects: Indices
    seen_files: Indices

    @property
    def recipe(self) -> Recipe:
        return self.scorer.recipe

    @property
    def objective(self) -> Objective:
        return self.scorer.objective

    @property
    def targets(self) -> Targets:
        return self.objective.targets

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of its outputs: classes, or the columns that it learnt."""
        return self.targets.names

    def probabilities(self, samples: Sequence[Sample]) -> Probabilities:
        """(classes,) for the samples of one example. For numeric targets, the numbers."""
        items = self.item_probabilities(samples)
        owners = np.zeros(len(items), np.int64)
        pooled: Probabilities = self.objective.pool(items, owners, self.method.pooling)[0]
        return pooled

    def item_probabilities(self, samples: Sequence[Sample]) -> Probabilities:
        """(items, classes): a row a frame from a still model, a segment from a clip model, and so on."""
        return self.predict(self.method.inputs_on(self.scorer.device.machine).cut(samples, self.recipe))

    def predict(self, items: Tensors) -> Probabilities:
        """(items, classes) for any number of items, as `method.inputs.cut` gives them."""
        return finite(torch.cat([self.scorer.batch(batch) for batch in self._batches(items)]).cpu().numpy())

    def calibrated(self, examples: Iterable[Sequence[Sample]]) -> TrainedModel:
        """A model whose recipe calibrates, ready for the one person whom these examples show."""
        cut = (self.method.inputs.cut(samples, self.recipe) for samples in examples)
        outputs = [self.scorer.trunk(batch) for items in cut for batch in self._batches(items)]
        means = {name: torch.cat([one[name] for one in outputs]).float().mean(0) for name in outputs[0]}
        return replace(self, scorer=replace(self.scorer, baseline=means))

    def as_still(self) -> StillModel:
        inputs = self.method.inputs
        if self.settings is None or not isinstance(inputs, FaceInputs) or inputs.profile != "still":
            raise InputError(f"{self.url} holds {self.method.name}, not a still model such as msfsn.")

        def run(items: Arrays) -> Probabilities:
            return self.predict({name: torch.from_numpy(array) for name, array in items.items()})

        side, channels = stored_form(self.settings, self.recipe)
        return StillModel(self.classes, self.settings, side, channels, inputs.masks, run)

    def save(self) -> None:
        state = self.scorer.network.state_dict()
        if self.recipe.half_weights:
            state = {
                name: value.half() if value.is_floating_point() else value for name, value in state.items()
            }
        digests = {"media": self.seen_media, "subjects": self.seen_subjects, "files": self.seen_files}
        seen = {name: torch.from_numpy(values) for name, values in digests.items()}
        description = {
            "model": self.method.name,
            "classes": self.classes,
            "kind": self.targets.kind,
            "center": self.objective.center,
            "scale": self.objective.scale,
            "settings": self.settings and asdict(self.settings.without_paths()),
            # A checkpoint is shared, so it names the backbone's file without its folder.
            "recipe": asdict(replace(self.recipe, weights=os.path.basename(self.recipe.weights))),
            "history": [asdict(epoch) for epoch in self.history],
        }
        save_tensors(self.url, {"network": state, "seen": seen}, description)

    def _batches(self, items: Tensors) -> list[Tensors]:
        splits = zip(*(tensor.split(self.recipe.batch_size) for tensor in items.values()), strict=True)
        return [dict(zip(items, map(self.scorer.device.put, tensors), strict=True)) for tensors in splits]


def load_model(url: storage.Location, machine: Machine | None = None) -> TrainedModel:
    """Load an included model by its name, a weights file, a fold's folder, or a run's folder.

    A run stands for its final model if it has one, and else for its first fold's. `url` says which.
    """
    file = find_checkpoint(url)
    groups, stored = load_tensors(file)
    try:
        method, recipe = find_method(stored["model"]), Recipe(**stored["recipe"])
        recipe = replace(recipe, options=method.defaults.options | recipe.options)
        targets = Targets(stored.get("kind", "classes"), tuple(stored["classes"]))
        objective = objective_of(targets, tuple(stored.get("center", ())), tuple(stored.get("scale", ())))
        untrained = replace(recipe, pretrained=False, weights="")
        network = build_network(method, len(targets.names), untrained, targets.kind)
        load_weights(network, groups["network"])
        device = Device(machine or Machine())
        device.place(network)
        return TrainedModel(
            url=file,
            method=method,
            settings=stored["settings"] and Settings(**stored["settings"]),
            scorer=Scorer(network.eval(), recipe, method.pooling, device, objective),
            history=[Epoch(**epoch) for epoch in stored["history"]],
            seen_media=groups["seen"]["media"].numpy(),
            seen_subjects=groups["seen"]["subjects"].numpy(),
            seen_files=groups["seen"].get("files", torch.zeros(0, dtype=torch.int64)).numpy(),
        )
    except (KeyError, TypeError, RuntimeError) as error:
        raise DamagedDataError(
            f"{file} is not a finished model, or its network has changed ({error}). Give a run's {WEIGHTS}."
        ) from error


def build_network(method: Method, classes: int, recipe: Recipe, kind: Kind = "classes") -> Network:
    """The same initial weights on every rank and in every fold."""
    if recipe.weights and not recipe.backbone:
        raise InputError(f"{method.name} has no backbone to load {recipe.weights} into. Leave weights unset.")
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(recipe.seed)
        network = method.network(Task(classes, recipe, kind))
    if isinstance(network, Estimator) and kind not in network.kinds:
        raise InputError(f"{method.name} can't learn {kind}. Choose a network, or leave out --target.")
    if recipe.freeze:
        if not list(network.trunk.parameters()):
            raise InputError(f"{method.name} has no trunk to freeze. Leave freeze false.")
        network.freeze()
    return network


def load_weights(network: Network, state: Tensors) -> None:
    for name, buffer in network.named_buffers():
        if not buffer.numel() and name in state:
            buffer.resize_(state[name].shape)
    network.load_state_dict(state)
