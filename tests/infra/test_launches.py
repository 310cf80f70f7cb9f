"""The cluster files' commands are ones that the programs accept. infra/check lints the files themselves."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pipelines import synthetic

INFRA = Path(__file__).parents[2] / "infra"
SETTINGS = {
    "dataflow": {"PROJECT": "faces", "REGION": "here", "TEMP_LOCATION": "gs://faces/tmp", "IMAGE": "worker"},
    "flink": {"FLINK_MASTER": "localhost:8081", "FLINK_VERSION": "1.20", "SLOTS": "2"},
}


@pytest.mark.parametrize("engine", SETTINGS)
def test_a_launch_has_options_that_the_build_accepts(engine, tmp_path):
    table = synthetic.write_videos(tmp_path / "my videos", subjects=2, frames=1)
    command = [INFRA / engine, "--source", table, "--output", tmp_path / "data", "--dry-run"]
    environment = os.environ | SETTINGS[engine] | {"PYTHON": sys.executable}
    done = subprocess.run(command, env=environment, cwd=INFRA.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "happiness" in done.stdout

    other = subprocess.run(
        command, env=environment | {"WORKER_SDK": "3.9:2.50.0"}, capture_output=True, text=True
    )
    assert other.returncode == 2 and "The workers have Python and Beam 3.9:2.50.0" in other.stderr


def test_the_launches_name_the_images_python_and_beam():
    python, beam = re.search(
        r"beam_python(\S+)_sdk:(\S+)", (INFRA.parent / "Dockerfile").read_text()
    ).groups()
    assert all(f"WORKER_SDK:-{python}:{beam}" in (INFRA / engine).read_text() for engine in SETTINGS)


@pytest.mark.parametrize("manifest", ["compose.yaml", "kubernetes/train/job.yaml"])
def test_a_manifest_that_holds_a_gpu_demands_cuda(manifest):
    assert "--device=cuda" in (INFRA / manifest).read_text()
