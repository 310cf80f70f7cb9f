import copy
import os

import pytest
import torch
from torch import nn

from schemas import InputError
from training import Machine
from training.engine.device import Device, keep_recurrent_layers_in_fp32


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine where torch can use no GPU")
@pytest.mark.parametrize(
    ("answer", "code", "present"),
    [
        ("Tesla T4, 535.104.05", 0, True),
        ("Failed to initialize NVML: Driver/library version mismatch", 18, True),
        ("No devices were found", 6, False),
    ],
)
def test_training_stops_beside_a_gpu_that_torch_cannot_use(tmp_path, monkeypatch, answer, code, present):
    program = tmp_path / "nvidia-smi"
    program.write_text(f"#!/bin/sh\necho '{answer}'\nexit {code}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if present:
        with pytest.raises(InputError, match=f"(?s){answer}.*whl/cu126.*--device cpu"):
            Device(Machine(), trains=True)
        assert not Device(Machine()).cuda
        assert not Device(Machine("cpu"), trains=True).cuda
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert not Device(Machine(), trains=True).cuda
    with pytest.raises(InputError, match="finds no GPU"):
        Device(Machine("cuda"))


def test_compiling_is_asked_for_and_needs_a_compiler(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert not Device(Machine("cpu", compile="auto"), trains=True).compiles
    with pytest.raises(InputError, match="needs the compiler no-such-compiler"):
        Device(Machine("cpu", compile="on"), trains=True)
    with pytest.raises(InputError, match="Choose from"):
        Machine(compile="graph")


def test_a_recurrent_layer_and_its_copies_stay_in_fp32_under_autocast():
    lstm, frames = nn.LSTM(4, 4), torch.randn(3, 2, 4).bfloat16()
    expected = lstm(frames.float())[0]
    keep_recurrent_layers_in_fp32(lstm)
    twin = copy.deepcopy(lstm)
    with torch.autocast("cpu", torch.bfloat16):
        states = twin(frames)[0]
    states.sum().backward()
    assert torch.equal(states, expected)
    assert (lstm.weight_hh_l0.grad, twin.weight_hh_l0.grad.dtype) == (None, torch.float32)
