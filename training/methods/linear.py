"""A linear model for any objective, with its penalty chosen among the training subjects."""

import torch
from torch import Tensor

from training.config.recipe import Recipe
from training.methods.objectives import Objective

_PENALTIES = (10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.003)
"""Strongest first, so that each fit starts from the one before."""
_FOLDS, _STEPS = 5, 40


def fit_linear(
    rows: Tensor, truth: Tensor, groups: Tensor, objective: Objective, recipe: Recipe, outputs: int
) -> tuple[Tensor, Tensor]:
    """The (columns, outputs) weights and the bias. No group is divided while the penalty is chosen."""
    mean, spread = rows.mean(0), rows.std(0, correction=0)
    spread = spread + 0.05 * spread.mean() + 1e-6
    rows = torch.cat([(rows - mean) / spread, torch.ones(len(rows), 1)], 1)
    weights = torch.from_numpy(objective.weights(truth.numpy(), recipe.balance))

    def loss(chosen: Tensor | slice, solution: Tensor) -> Tensor:
        return objective.loss(rows[chosen] @ solution, truth[chosen], weights, recipe)

    def solved(chosen: Tensor | slice, penalty: float, start: Tensor) -> Tensor:
        solution = start.clone().requires_grad_()
        optimizer = torch.optim.LBFGS(
            [solution], max_iter=_STEPS, history_size=8, tolerance_change=1e-6, line_search_fn="strong_wolfe"
        )

        def step() -> Tensor:
            optimizer.zero_grad()
            total = loss(chosen, solution) + penalty / 2 * solution[:-1].square().sum()
            total.backward()
            return total

        optimizer.step(step)
        return solution.detach()

    zeros = torch.zeros(rows.shape[1], outputs)
    folds = (groups if len(groups.unique()) > 1 else torch.arange(len(rows))) % _FOLDS
    losses = torch.zeros(len(_PENALTIES))
    for fold in folds.unique() if len(rows) > 1 else ():
        solution, held = zeros, folds == fold
        for place, penalty in enumerate(_PENALTIES):
            solution = solved(~held, penalty, solution)
            losses[place] += (loss(held, solution) * held.sum()).nan_to_num()
    solution = solved(slice(None), _PENALTIES[int(losses.argmin())], zeros)
    weight = solution[:-1] / spread[:, None]
    return weight, solution[-1] - mean @ weight
