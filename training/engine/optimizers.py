"""A recipe's update rule: the optimisers, the schedule and the penalty."""

import math

import torch
from torch import Tensor, nn

from training.config.recipe import Recipe
from training.data.corpus import Tensors

_MUON_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


class Optimizer:
    def __init__(self, network: nn.Module, recipe: Recipe, steps: int, bf16: bool) -> None:
        self._recipe, self._steps = recipe, steps
        self._precision = torch.bfloat16 if bf16 else torch.float32
        self._trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self._weights = [parameter for parameter in self._trained if parameter.ndim > 1]
        # Normalised decay is divided by the root of the number of steps. torch multiplies it by the rate.
        self._decay = recipe.weight_decay
        if recipe.normalized_decay:
            self._decay /= math.sqrt(steps) * recipe.learning_rate
        # A kernel over the image's own channels is too narrow to gain from orthogonal steps.
        kernels = [weight for weight in self._weights if weight.ndim == 4 and weight.shape[1] > 3]
        self._momenta = {kernel: torch.zeros_like(kernel) for kernel in kernels if recipe.muon_rate}
        groups = [
            {
                "params": [one for one in self._weights if one not in self._momenta],
                "weight_decay": self._decay,
            },
            {"params": [one for one in self._trained if one.ndim <= 1], "weight_decay": 0.0},
        ]
        adam = torch.optim.AdamW if recipe.optimizer == "adamw" else torch.optim.Adam
        self._adam = adam(groups, recipe.learning_rate, fused=True)

    def lr_scale(self, step: int) -> float:
        """The share of the full learning rate at a step, counted from 0."""
        rising = math.ceil(self._recipe.warmup * self._steps)
        if step < rising:
            return (step + 1) / rising
        return (self._steps - step) / (self._steps - rising) if self._recipe.schedule == "linear" else 1.0

    @torch.no_grad()
    def step(self, step: int) -> None:
        """Apply the gradients at this step's learning rate, and clear them."""
        recipe, lr_scale = self._recipe, self.lr_scale(step)
        if recipe.l2_norm:
            # The penalty's gradient, added in place: through autograd it would cost a copy of every weight.
            scale = (
                recipe.l2_norm / torch.stack([_square_sum(weight) for weight in self._weights]).sum().sqrt()
            )
            for weight in self._weights:
                if weight.grad is not None:
                    weight.grad.addcmul_(weight, scale)
        for group in self._adam.param_groups:
            group["lr"] = recipe.learning_rate * lr_scale
        self._adam.step()
        if self._momenta:
            self._muon(recipe.muon_rate * lr_scale)
        for parameter in self._trained:
            parameter.grad = None

    def _muon(self, rate: float) -> None:
        kept = 1 - rate * self._decay
        for kernel, momentum in self._momenta.items():
            if kernel.grad is not None:
                momentum.lerp_(kernel.grad, 1 - _MUON_MOMENTUM)
                ahead = kernel.grad.lerp(momentum, _MUON_MOMENTUM).flatten(1)
                direction = orthogonalize(ahead.to(self._precision)).reshape(kernel.shape)
                # Scaled so that a step is about as large as AdamW's at the same rate.
                kernel.mul_(kept).add_(direction, alpha=-0.2 * rate * math.sqrt(max(ahead.shape)))

    def state(self) -> Tensors:
        state: Tensors = {}
        for number, parameter in enumerate(self._trained):
            muon = parameter in self._momenta
            own = {"muon": self._momenta[parameter]} if muon else self._adam.state.get(parameter, {})
            state |= {f"{number}.{name}": tensor for name, tensor in own.items()}
        return state

    def restore(self, state: Tensors) -> None:
        for key, tensor in state.items():
            number, _, name = key.partition(".")
            parameter = self._trained[int(number)]
            if name == "muon":
                self._momenta[parameter].copy_(tensor)
            elif name == "step":
                self._adam.state[parameter][name] = tensor.to(parameter.device, copy=True)
            else:
                # A fused optimiser walks through memory, so its state needs the parameter's own layout.
                self._adam.state[parameter][name] = torch.empty_like(parameter).copy_(tensor)


def orthogonalize(matrix: Tensor) -> Tensor:
    """Bring the singular values near 1, by Muon's Newton-Schulz iteration (Jordan et al., 2024)."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalize(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    return matrix


def _square_sum(weight: Tensor) -> Tensor:
    flat = weight.reshape(-1)
    return flat @ flat
