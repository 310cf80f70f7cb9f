import os

import fsspec
import numpy as np
import torch

from training.engine.loaders import Loaders


def test_a_worker_serves_pass_after_pass_with_the_users_class_and_store_options(monkeypatch):
    class Items:
        def load(self, items):
            facts = [os.getpid(), fsspec.config.conf["example"]["port"]]
            return {"items": torch.from_numpy(items), "facts": torch.tensor(facts)}

    monkeypatch.setitem(fsspec.config.conf, "example", {"port": 7})
    loaders, groups = Loaders(Items(), 1, pin_memory=False), [[np.array([n])] for n in range(6)]
    abandoned = loaders.read(groups)
    worker, port = next(abandoned)[1]["facts"].tolist()
    abandoned.close()
    again = [loaded for _, loaded in loaders.read(groups[::-1])]
    assert [int(loaded["items"]) for loaded in again] == [5, 4, 3, 2, 1, 0]
    assert int(again[0]["facts"][0]) == worker != os.getpid()
    assert port == 7
