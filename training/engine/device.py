"""The processor that this rank computes on, and its precision."""

import copy
import os
import shutil
import sysconfig
import types
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from schemas.cpus import usable_cpus
from schemas.errors import InputError
from training.config.machine import Machine
from training.engine import gpu


class Device:
    def __init__(self, machine: Machine, trains: bool = False) -> None:
        """Where a GPU is present but unusable, "auto" takes the CPU for prediction, and refuses to train."""
        self.machine = machine
        self.cuda = machine.device != "cpu" and _gpu_works(machine, trains)
        self.torch = torch.device("cuda", _local_rank()) if self.cuda else torch.device("cpu")
        if self.cuda:
            torch.cuda.set_device(self.torch)
        self.bf16 = self._has_bf16() if machine.precision == "auto" else machine.precision == "bf16"
        self.compiles = trains and machine.compile == "on"
        self._winograd = trains and not (self.cuda or self.bf16 or self.compiles)
        if self.compiles:
            _require_compiler("cc" if self.cuda else "c++")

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
        if self.cuda and self.bf16:
            keep_recurrent_layers_in_fp32(network)
        if self._winograd:
            from training.engine.winograd import use_winograd  # Numba takes a moment to import.

            use_winograd(network)

    def copy[Module: nn.Module](self, network: Module) -> Module:
        # Moving it again joins an LSTM's weights into the one block that cuDNN wants.
        return copy.deepcopy(network).to(self.torch)

    def seed(self, seed: int) -> None:
        torch.default_generator.manual_seed(seed)
        if self.cuda:
            torch.cuda.manual_seed(seed)

    def _has_bf16(self) -> bool:
        if self.cuda:
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
        return bool(torch.cpu._is_avx512_bf16_supported())


def keep_recurrent_layers_in_fp32(network: nn.Module) -> None:
    """CUDA's autocast runs them in fp16 even when asked for bf16, and small gradients would vanish."""
    for module in network.modules():
        if isinstance(module, nn.RNNBase):
            module.forward = types.MethodType(_forward_in_fp32, module)


def _forward_in_fp32(module: nn.Module, *arguments: Any, **named: Any) -> Any:
    arguments, named = tree_map_only(
        Tensor, lambda tensor: tensor.float() if tensor.is_floating_point() else tensor, (arguments, named)
    )
    with torch.autocast(next(module.parameters()).device.type, enabled=False):
        return type(module).forward(module, *arguments, **named)


def _gpu_works(machine: Machine, trains: bool) -> bool:
    available = torch.cuda.is_available()
    if available and _local_rank() >= torch.cuda.device_count():
        raise InputError("There are more ranks than GPUs. Lower --nproc-per-node, or use --device cpu.")
    if available and not gpu.cuda_failure(_local_rank()):
        return True
    if machine.device == "auto" and not trains:
        return False
    if name := torch.cuda.get_device_name(_local_rank()) if available else gpu.installed_gpu():
        cause = gpu.cuda_failure(_local_rank())
        raise InputError(f"torch {torch.__version__} can't use the GPU ({name}): {cause}.\n{gpu.REMEDY}")
    if machine.device == "cuda":
        raise InputError("torch finds no GPU here for CUDA. Check the driver, or use --device cpu.")
    return False


def _require_compiler(compiler: str) -> None:
    compiler = os.environ.get("CC" if compiler == "cc" else "CXX", compiler)
    if not shutil.which(compiler) or not Path(sysconfig.get_path("include"), "Python.h").exists():
        raise InputError(
            f"--compile on needs the compiler {compiler} and Python's headers. Install them (on Debian, "
            "g++ and python3-dev), or leave the option out."
        )


def _local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", 0))


def local_ranks() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))
