import json

import pytest
import torch
from safetensors.torch import save_file

import training
from schemas import InputError


def test_other_files_are_refused_and_never_unpickled(tmp_path):
    torch.save({"weight": torch.zeros(1)}, tmp_path / "pickled.pt")
    save_file({"weight": torch.zeros(1)}, tmp_path / "foreign.safetensors")
    save_file({}, tmp_path / "later.safetensors", {"faceshards": json.dumps({"format_version": 99})})
    for name, cause in {
        "pickled.pt": "didn't write it",
        "foreign.safetensors": "didn't write it",
        "later.safetensors": "Upgrade faceshards",
        "absent": "There is no model",
        ".": "has no run.json",
    }.items():
        with pytest.raises(InputError, match=cause):
            training.load_model(tmp_path / name)


def test_weights_follow_the_umask_and_any_flipped_bit_is_noticed(run_training, still_set, tmp_path):
    run_training(still_set, "--fold", 0)
    file = tmp_path / "run/fold-0/model.safetensors"
    assert file.stat().st_mode == (tmp_path / "run/results.json").stat().st_mode
    whole = file.read_bytes()
    for place in (whole.index(b"sadness"), len(whole) // 2, len(whole) - 1):
        file.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(InputError, match="damaged"):
            training.load_model(file)
