"""Linear models for any objective, with their settings chosen among the training subjects."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from training.config.recipe import Recipe
from training.methods.objectives import Objective

_PENALTIES = (10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.003)
"""Strongest first, so that each fit starts from the one before."""
_FOLDS, _STEPS = 5, 40


def fit_views(
    views: Sequence[Tensor], truth: Tensor, groups: Tensor, objective: Objective, recipe: Recipe
) -> tuple[Tensor, Tensor]:
    """A model for each (N, columns) view, summed: the weights for the joined columns, and the bias.

    No group is divided while a setting is chosen.
    """
    balance = torch.from_numpy(objective.weights(truth.numpy(), recipe.balance))

    def loss(logits: Tensor, chosen: Tensor | slice = slice(None)) -> Tensor:
        return objective.loss(logits, truth[chosen], balance, recipe)

    folds = (groups if len(groups.unique()) > 1 else torch.arange(len(truth))) % _FOLDS
    fitted = [_fit(rows, folds, loss, len(objective.targets.names)) for rows in views]
    weights, biases, held_out = zip(*fitted, strict=True)
    # A view that says nothing would pull a plain mean towards zero, and numbers would come out too small.
    mean = torch.stack(held_out).mean(0)
    scale = min(torch.linspace(1, len(views), 7).tolist(), key=lambda one: float(loss(mean * one)))
    return torch.cat(weights) * scale / len(views), torch.stack(biases).mean(0) * scale


def _fit(
    rows: Tensor, folds: Tensor, loss: Callable[..., Tensor], outputs: int
) -> tuple[Tensor, Tensor, Tensor]:
    """The weights, the bias, and each row's logits from the model that was fitted without its fold."""
    mean, spread = rows.mean(0), rows.std(0, correction=0)
    spread = spread + 0.05 * spread.mean() + 1e-6
    rows = torch.cat([(rows - mean) / spread, torch.ones(len(rows), 1)], 1)

    def solved(chosen: Tensor | slice, penalty: float, start: Tensor) -> Tensor:
        solution = start.clone().requires_grad_()
        optimizer = torch.optim.LBFGS(
            [solution], max_iter=_STEPS, history_size=8, tolerance_change=1e-6, line_search_fn="strong_wolfe"
        )

        def step() -> Tensor:
            optimizer.zero_grad()
            total = loss(rows[chosen] @ solution, chosen) + penalty / 2 * solution[:-1].square().sum()
            total.backward()
            return total

        optimizer.step(step)
        return solution.detach()

    zeros = torch.zeros(rows.shape[1], outputs)
    held_out = torch.zeros(len(_PENALTIES), len(rows), outputs)
    for fold in folds.unique() if len(rows) > 1 else ():
        solution, held = zeros, folds == fold
        for place, penalty in enumerate(_PENALTIES):
            solution = solved(~held, penalty, solution)
            held_out[place, held] = rows[held] @ solution
    best = int(torch.stack([loss(logits) for logits in held_out]).argmin())
    solution = solved(slice(None), _PENALTIES[best], zeros)
    weight = solution[:-1] / spread[:, None]
    return weight, solution[-1] - mean @ weight, held_out[best]
