"""The processor that this rank computes on, and its precision."""

import copy
import importlib.util
import os
import shutil
from contextlib import AbstractContextManager
from typing import TypeVar

import torch
from torch import Tensor, nn

from schemas.cpus import usable_cpus
from schemas.errors import InputError
from training.config.machine import Machine

_STEPS_WORTH_COMPILING = 5000
_Module = TypeVar("_Module", bound=nn.Module)


class Device:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.cuda = machine.device != "cpu" and torch.cuda.is_available()
        if machine.device == "cuda" and not self.cuda:
            raise InputError("torch finds no GPU here. Check the driver, or use --device cpu.")
        if machine.compile == "graph" and (not self.cuda or int(os.environ.get("WORLD_SIZE", 1)) > 1):
            raise InputError("--compile graph is for one process on one GPU. Leave it out here.")
        self.torch = torch.device("cpu")
        if self.cuda:
            number = int(os.environ.get("LOCAL_RANK", 0))
            if number >= torch.cuda.device_count():
                raise InputError(
                    "There are more ranks than GPUs. Lower --nproc-per-node, or use --device cpu."
                )
            self.torch = torch.device("cuda", number)
            torch.cuda.set_device(self.torch)
        self.bf16 = self._has_bf16() if machine.precision == "auto" else machine.precision == "bf16"

    def __str__(self) -> str:
        name = torch.cuda.get_device_name(self.torch) if self.cuda else "CPU"
        return f"{name}, {'bf16' if self.bf16 else 'fp32'}"

    @property
    def workers(self) -> int:
        if self.machine.workers is not None:
            return self.machine.workers
        return min(max(usable_cpus() // local_ranks() - 1, 0), 8) if self.cuda else 0

    def autocast(self) -> AbstractContextManager[object]:
        return torch.autocast(self.torch.type, torch.bfloat16, enabled=self.bf16)

    def put(self, tensor: Tensor) -> Tensor:
        """Copy to the device without waiting for it."""
        if not self.cuda or tensor.is_cuda:
            return tensor
        return tensor.pin_memory().to(self.torch, non_blocking=True)

    def place(self, network: nn.Module) -> None:
        network.to(self.torch)
        nn.utils.convert_conv2d_weight_memory_format(network, torch.channels_last)
        nn.utils.convert_conv3d_weight_memory_format(network, torch.channels_last_3d)

    def copy(self, network: _Module) -> _Module:
        # Moving it again joins an LSTM's weights into the one block that cuDNN wants.
        return copy.deepcopy(network).to(self.torch)

    def seed(self, seed: int) -> None:
        torch.default_generator.manual_seed(seed)
        if self.cuda:
            torch.cuda.manual_seed(seed)

    def compiles(self, steps: int) -> bool:
        if self.machine.compile != "auto":
            return self.machine.compile == "on"
        if not self.cuda or steps < _STEPS_WORTH_COMPILING:
            return False
        tools = importlib.util.find_spec("triton") and shutil.which("cc")
        return bool(tools) and torch.cuda.get_device_capability(self.torch)[0] >= 8

    def _has_bf16(self) -> bool:
        if self.cuda:
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
        return bool(torch.cpu._is_avx512_bf16_supported())


def local_ranks() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))
