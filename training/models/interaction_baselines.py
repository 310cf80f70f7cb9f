"""The interaction paper's classical baselines, by scikit-learn."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from training.config.recipe import Option, Recipe
from training.data.corpus import Tensors
from training.interaction.inputs import INPUTS
from training.methods.method import Estimator, Method, Task
from training.models.interaction import OPTIONS, sequence, with_empathy


class Baseline(Estimator):
    """Its state is its training set. A fitted estimator could only be pickled, and fitting is quick."""

    def __init__(self, task: Task, make: Callable[[Recipe, int], Any]) -> None:
        super().__init__()
        self.task, self.make = task, make
        self.rows: Tensor = nn.Buffer(torch.empty(0))
        self.labels: Tensor = nn.Buffer(torch.empty(0, dtype=torch.int64))
        self.fitted: Any = None

    def fit(self, inputs: Tensors, labels: Tensor) -> None:
        self.rows, self.labels, self.fitted = self._flat(inputs), labels, None

    def head(self, inputs: Tensors) -> Tensor:
        if self.fitted is None:
            estimator = self.make(self.task.recipe, len(self.rows))
            self.fitted = estimator.fit(self.rows.cpu().numpy(), self.labels.cpu().numpy())
        rows = self._flat(inputs)
        probabilities = torch.zeros(len(rows), self.task.classes)
        found = self.fitted.predict_proba(rows.cpu().numpy())
        probabilities[:, self.fitted.classes_] = torch.from_numpy(found).float()
        return probabilities.log().to(rows.device)

    def _flat(self, inputs: Tensors) -> Tensor:
        options = self.task.recipe.options
        return with_empathy(sequence(inputs, options).flatten(1), inputs, options)


def _bayes(recipe: Recipe, examples: int) -> Any:
    from sklearn.naive_bayes import MultinomialNB

    return MultinomialNB()


def _neighbours(recipe: Recipe, examples: int) -> Any:
    from sklearn.neighbors import KNeighborsClassifier

    return KNeighborsClassifier(max(min(recipe.options["neighbours"], examples), 1))


def _tree(recipe: Recipe, examples: int) -> Any:
    from sklearn.tree import DecisionTreeClassifier

    return DecisionTreeClassifier(random_state=recipe.seed % 2**32)


def _method(name: str, make: Callable[[Recipe, int], Any], **options: Option) -> Method:
    recipe = Recipe(batch_size=1024, options=OPTIONS | {"empathy": False} | options)
    return Method(name, partial(Baseline, make=make), INPUTS, {"paper": recipe, "debug": recipe})


METHODS = [
    _method("interaction_bayes", _bayes),
    _method("interaction_knn", _neighbours, neighbours=5),
    _method("interaction_tree", _tree),
]
