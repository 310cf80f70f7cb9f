import copy

import numpy as np
import pytest
import torch
from torch import nn

from training import Machine
from training.engine.device import Device
from training.engine.winograd import use_winograd


def answers(layer, maps, gradient):
    result = layer(maps)
    wanted = [tensor for tensor in (maps, *layer.parameters()) if tensor.requires_grad]
    return [result, *torch.autograd.grad(result, wanted, gradient)]


def assert_same_answers(layer, maps):
    """Beside torch's own layer in float64."""
    exact = copy.deepcopy(layer).double()
    use_winograd(layer)
    gradient = torch.randn_like(copy.deepcopy(layer)(maps))
    found = answers(layer, maps, gradient)
    nodes = [found[0].grad_fn]
    for node in nodes:
        nodes.extend(earlier for earlier, _ in node.next_functions if earlier)
    assert "_ConvolutionBackward" in [node.name() for node in nodes]
    for ours, theirs in zip(found, answers(exact, maps.double(), gradient.double()), strict=True):
        assert ours.shape == theirs.shape
        assert (ours - theirs).abs().max() <= 5e-5 * theirs.abs().max()


@pytest.fixture(params=[1, 2])
def threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield
    assert torch.get_num_threads() == request.param
    torch.set_num_threads(before)


@pytest.mark.parametrize("seed", range(12))
def test_a_convolution_and_its_gradients_are_torchs_for_any_shape(seed, threads):
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    side, channels, filters = (3, 5)[seed % 2], 8 * int(random.integers(4, 9)), 8 * int(random.integers(1, 6))
    height, width = map(int, random.integers(1, 20, 2))
    layer = nn.Conv2d(channels, filters, side, padding=side // 2, bias=seed % 3 == 0)
    layer.weight.requires_grad_(seed != 4)
    maps = torch.randn(int(random.integers(600, 6000)) // (height * width) + 1, channels, height, width)
    maps = maps.contiguous(memory_format=torch.channels_last if seed < 8 else torch.contiguous_format)
    assert_same_answers(layer, maps.requires_grad_(seed != 5))


def test_layers_that_compute_something_else_are_left_alone():
    class Own(nn.Conv2d):
        pass

    others = [{"stride": 2}, {"dilation": 2}, {"groups": 2}, {"padding": 0}, {"padding_mode": "reflect"}]
    layers = [nn.Conv2d(64, 64, 3, **{"padding": 1} | other) for other in others]
    layers += [nn.Conv2d(64, 60, 3, padding=1), Own(64, 64, 3, padding=1)]
    kinds = list(map(type, layers))
    use_winograd(nn.Sequential(*layers))
    assert list(map(type, layers)) == kinds


@pytest.mark.parametrize(
    ("precision", "trains", "swapped"), [("fp32", True, True), ("bf16", True, False), ("fp32", False, False)]
)
def test_only_training_in_fp32_swaps_them(precision, trains, swapped):
    layer = nn.Conv2d(64, 64, 3, padding=1)
    Device(Machine("cpu", precision), trains).place(layer)
    assert (type(layer) is not nn.Conv2d) == swapped
