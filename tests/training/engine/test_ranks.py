import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import training
from pipelines import build_dataset, synthetic
from training.results.folder import RunFolder


@pytest.fixture(scope="module")
def two_ranks(build_stills, still_set, tmp_path_factory):
    """The output of two_ranks.py, the model that it scored, and its data sets by number of shards."""
    folder = tmp_path_factory.mktemp("ranks")
    others = synthetic.write_stills(folder / "others", subjects=2, cropped=True, seed=1)
    data = build_dataset(others, folder / "data", profile="still", cropped=True, workers=1)
    training.train("msn", data.url, folder / "fixed", recipe="debug", overrides={"size": 16}, final=True)
    datasets = {
        1: build_stills(lambda rows: [row | {"subject": "one"} for row in rows[:21]]),
        3: still_set,
        7: build_stills(lambda rows: rows[:-1], folds="loso"),
    }
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    script = [
        Path(__file__).with_name("two_ranks.py"),
        folder,
        folder / "fixed",
        *(d.url for d in datasets.values()),
    ]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": os.getcwd()}
    subprocess.run([sys.executable, *launch, *script], env=environment, check=True, timeout=400)
    return folder, datasets


@pytest.fixture
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def test_two_ranks_neither_hang_nor_miscount(two_ranks, tmp_path, weights_of, one_thread):
    folder, datasets = two_ranks
    for shards, dataset in datasets.items():
        assert len(dataset.manifest.shards) == shards
        training.evaluate(
            folder / "fixed", dataset.url, tmp_path / str(shards), machine=training.Machine("cpu")
        )
        alone = RunFolder(tmp_path / str(shards)).predictions("split")
        run = folder / Path(dataset.url).name
        first, second = (json.loads((run / f"steps-{rank}.json").read_text()) for rank in (0, 1))
        seen = [face for step in first + second for face in step]
        assert len(first) == len(second)
        assert (len(set(seen)), len(seen)) == (len(dataset), len(dataset) + len(dataset) % 2)
        together = RunFolder(run / "scored").predictions("split")
        assert together.examples == dataset.index["example"].to_pylist()
        np.testing.assert_array_equal(together.probabilities, alone.probabilities)

    assert [json.loads((folder / f"stopped-{rank}.json").read_text()) for rank in (0, 1)] == [3, 3]
    assert weights_of(folder / "resumed/fold-0") == weights_of(folder / "whole/fold-0")
