"""A copy of the code with a new field in each stored type takes up what this code stored."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import training
from pipelines import build_dataset, synthetic
from schemas import open_dataset
from schemas.errors import InputError

ROOT = Path(__file__).parents[2]
ADDITIONS = {
    "schemas/settings.py": ("    size: int = 112\n", "    novelty: int = 7\n"),
    "training/config/recipe.py": ("    epochs: int = 30\n", "    novelty: int = 7\n"),
    "pipelines/extraction/sample_info.py": ("    window: int\n", "    novelty: int | None = None\n"),
    "schemas/index.py": ('        ("window", pa.int32()),\n', '        ("novelty", pa.int32()),\n'),
}
LATER = """
import training
from pipelines.run import main
from schemas import open_dataset

assert "novelty" in open_dataset("data").index.column_names
main(["--source=in/labels.csv", "--output=data", "--workers=1", "--max-rejected=1"])
main(["--source=in/labels.csv", "--output=unfinished", "--workers=1", "--max-rejected=1"])
print("scored", training.train("clip_lstm", "data", "run", recipe="debug").scored)
"""


def test_nothing_is_decoded_or_trained_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = synthetic.write_videos("in", subjects=2, classes=("happiness", "sadness"), frames=4)
    next(Path("in").rglob("*.mp4")).write_bytes(b"")
    with pytest.raises(InputError, match="the finished work is kept"):
        build_dataset(table, "unfinished", workers=1, quiet=True)
    build_dataset(table, "data", workers=1, quiet=True, max_rejected=1)
    training.train("clip_lstm", "data", "run", recipe="debug", fold=0)
    trained = Path("run/fold-0/model.safetensors").stat().st_mtime_ns

    for package in ("schemas", "pipelines", "training"):
        shutil.copytree(
            ROOT / package, tmp_path / "later" / package, ignore=shutil.ignore_patterns("weights")
        )
    for name, (line, added) in ADDITIONS.items():
        text = (path := tmp_path / "later" / name).read_text()
        assert text.count(line) == 1
        path.write_text(text.replace(line, line + added))
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "later")}
    done = subprocess.run([sys.executable, "-c", LATER], env=environment, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Decoded:  nothing") == 2 and "scored 3" in done.stdout
    assert Path("run/fold-0/model.safetensors").stat().st_mtime_ns == trained
    assert open_dataset("unfinished").manifest.counts.samples == 3
