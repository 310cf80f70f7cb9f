"""Methods by name: the package's own, any timm backbone, and the user's."""

import functools
import importlib
import pkgutil
import runpy
from collections.abc import Callable

from torch import Tensor, nn

from schemas import storage
from schemas.dataset import open_dataset
from schemas.errors import InputError
from schemas.tables.grids import is_table
from training.config.recipe import Recipe, debugging
from training.data.corpus import Tensors
from training.data.faces import profile_inputs
from training.methods.backbone import is_backbone
from training.methods.method import Method, Network, Task
from training.methods.timm_still import still_method


@functools.cache
def methods() -> dict[str, Method]:
    package = importlib.import_module("training.models")  # Found like plugins: nothing here names a model.
    names = (found.name for found in pkgutil.iter_modules(package.__path__, "training.models."))
    modules = map(importlib.import_module, names)
    return {method.name: method for module in modules for method in getattr(module, "METHODS", ())}


def find_method(name: str) -> Method:
    if name in methods():
        return methods()[name]
    if is_backbone(name):
        return still_method(name)
    raise InputError(
        f"There is no model {name!r}. Choose from {', '.join(methods())} or a timm name such as resnet18, "
        "or load your own with --plugin."
    )


def default_method(data: storage.Location) -> Method:
    """The model that we recommend for a data set's profile. A table holds a pair's typed expressions."""
    url = storage.absolute(data)
    profile = "pair" if is_table(url) else open_dataset(url).settings.profile
    for method in reversed(methods().values()):  # A plugin's comes last, and wins.
        if method.default_for == profile:
            return method
    raise InputError(f"No model is the default for the {profile} profile. Name one with --model.")


def register_method(method: Method) -> None:
    """Add a method, or replace the one of that name."""
    methods()[method.name] = method


def register_model(
    name: str, build: Callable[[Task], nn.Module], *, profile: str = "still", recipe: Recipe | None = None
) -> None:
    """Add a model for the data sets of a profile.

    `build` gives a `Network`, or any module from normalised faces to logits. Such a module gets
    (B, C, H, W) under the still profile, and (B, T, C, H, W) under the others.
    """

    def network(task: Task) -> Network:
        module = build(task)
        return module if isinstance(module, Network) else _FacesOnly(module, profile == "still")

    recipe = recipe or Recipe()
    recipes = {"default": recipe, "debug": debugging(recipe)}
    register_method(Method(name, network, profile_inputs(profile), recipes))


def load_plugin(name: str) -> None:
    """Run the user's Python file, or import their module, so that it can register models."""
    if name.endswith(".py"):
        runpy.run_path(name)
        return
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(f"Can't load {name}: {error}. Give a .py file or an installed module.") from error


class _FacesOnly(Network):
    def __init__(self, module: nn.Module, still: bool) -> None:
        super().__init__()
        self.module = module
        self.still = still

    def head(self, inputs: Tensors) -> Tensor:
        logits: Tensor = self.module(inputs["faces"][:, 0] if self.still else inputs["faces"])
        return logits
