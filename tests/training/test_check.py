import pytest
import torch
from torch import nn

import training
from training.check.command import main
from training.methods.registry import methods


def test_models_pass_on_this_machine(tiny_model, capsys):
    main(["interaction_bayes", "interaction_lstm", tiny_model])
    lines = capsys.readouterr().out.splitlines()
    assert "fits, agrees with the CPU" in lines[1]
    assert "trains, resumes, agrees with the CPU" in lines[2]
    assert "as fast as a plain loop" in lines[3]
    assert lines[4] == "All 3 passed."


def test_a_model_that_forgets_its_state_on_resuming_fails(capsys, monkeypatch):
    class Forgetful(nn.Linear):
        calls = 0

        def forward(self, faces):
            self.calls += 1
            return super().forward(faces.flatten(1)) * torch.tensor([1, 1, self.calls])

    monkeypatch.setitem(methods(), "forgetful", None)
    training.register_model("forgetful", lambda task: Forgetful(48 * 48, task.classes))
    with pytest.raises(SystemExit, match="1"):
        main(["interaction_bayes", "forgetful", "--device", "cpu", "--precision", "fp32"])
    printed = capsys.readouterr().out
    assert "the resumed run" in printed
    assert printed.endswith("Failed: forgetful.\n")
