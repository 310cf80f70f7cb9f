import copy
import math

import pytest
import torch
from torch import nn

from training import Recipe
from training.engine.optimizers import Optimizer, orthogonalize


def test_the_l2_norm_steps_as_it_would_through_the_loss():
    torch.manual_seed(0)
    ours = nn.Sequential(nn.Linear(4, 5), nn.Linear(5, 2))
    theirs, inputs = copy.deepcopy(ours), torch.randn(6, 4)
    optimizer = Optimizer(ours, Recipe(optimizer="adam", l2_norm=0.5, learning_rate=0.05), 5, bf16=False)
    adam = torch.optim.Adam(theirs.parameters(), 0.05)
    for step in range(5):
        ours(inputs).square().mean().backward()
        optimizer.step(step)
        adam.zero_grad()
        (
            theirs(inputs).square().mean() + 0.5 * torch.cat([one.weight.flatten() for one in theirs]).norm()
        ).backward()
        adam.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_normalised_decay_is_independent_of_the_rate():
    layer = nn.Linear(2, 2)
    before = layer.weight.detach().clone()
    layer.weight.grad = torch.zeros(2, 2)
    Optimizer(layer, Recipe(weight_decay=0.05, normalized_decay=True), 100, bf16=False).step(0)
    torch.testing.assert_close(layer.weight.detach(), before * (1 - 0.05 * math.sqrt(1 / 100)))


def test_the_linear_schedule_rises_then_falls():
    optimizer = Optimizer(nn.Linear(1, 1), Recipe(schedule="linear", warmup=0.2), 10, bf16=False)
    assert [optimizer.lr_scale(step) for step in (0, 1, 2, 9)] == pytest.approx([0.5, 1, 1, 1 / 8])


@pytest.mark.parametrize("shape", [(16, 200), (200, 16)])
def test_orthogonalising_approaches_the_polar_factor(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalize(matrix) - left @ right, 2) < 0.35
