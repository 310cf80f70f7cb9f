import http.server
import threading
from contextlib import suppress

import pytest
import timm
import torch
from huggingface_hub import constants
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from safetensors.torch import save_file

from schemas import InputError
from training import Recipe
from training.engine.trained import build_network
from training.methods.backbone import download_backbone, load_backbone
from training.methods.registry import find_method


def test_a_weights_file_is_used_without_pretrained(tmp_path):
    state, file = timm.create_model("test_resnet").state_dict(), str(tmp_path / "own.safetensors")
    save_file(state, file)
    recipe = Recipe(backbone="test_resnet", pretrained=False, weights=file, size=32, channels=3)
    assert all(
        torch.equal(tensor, state[name]) for name, tensor in load_backbone(recipe).state_dict().items()
    )
    msn = find_method("msn")
    with pytest.raises(InputError, match="has no backbone"):
        build_network(msn, 3, msn.default_recipe.updated({"weights": file}))


def test_a_backbone_gets_a_size_that_it_can_take(run_training, still_set, refusal, tmp_path):
    assert find_method("test_vit").default_recipe.size == 112
    assert find_method("maxvit_tiny_tf_224").default_recipe.size == 224
    assert "--set size=224" in refusal(
        run_training, still_set, "--set", "size=112", model="maxvit_tiny_tf_224"
    )
    small = ("--recipe", "debug", "--set", "size=16")
    assert "can't take faces of 16" in refusal(run_training, still_set, *small, model="densenet121")
    assert not (tmp_path / "run").exists()


def test_a_download_says_nothing_of_this_machines_software(tmp_path, monkeypatch):
    requests = []

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append((self.path, self.headers["User-Agent"]))
            self.send_error(404)

        do_GET = do_HEAD

    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        for name, value in {
            "ENDPOINT": endpoint,
            "HUGGINGFACE_CO_URL_TEMPLATE": endpoint + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_ETAG_TIMEOUT": 1_500_000_000,  # as some mirrors advise
            "HF_HUB_DISABLE_TELEMETRY": False,
        }.items():
            monkeypatch.setattr(constants, name, value)
        with suppress(EntryNotFoundError, HfHubHTTPError):
            download_backbone("resnet18.tv_in1k")
        server.shutdown()
    assert {path for path, _ in requests} == {"/timm/resnet18.tv_in1k/resolve/main/model.safetensors"}
    assert not any(word in agent for _, agent in requests for word in ("torch", "agent"))
