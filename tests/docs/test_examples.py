"""The manual's ```sh and ```python blocks run here. Of ```bash blocks, only the options are checked."""

import importlib
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from markdown_it import MarkdownIt

from pipelines import synthetic

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
QUICK = ["--recipe", "debug", "--epochs", "1"]


def blocks(page, *languages):
    tokens = MarkdownIt().parse(page.read_text())
    return [token for token in tokens if token.type == "fence" and token.info in languages]


def pages_with(*languages):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, *languages)]


def commands(block):
    lines = (shlex.split(line, comments=True) for line in block.content.replace("\\\n", " ").splitlines())
    return [words for words in lines if words]


def run_module(name, options):
    module = importlib.import_module(name)
    if hasattr(module, "__path__"):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "argv", [name, *options])
            runpy.run_module(name, run_name="__main__")
    else:
        module.main(options)


def run_command(words):
    if words[:2] != ["python", "-m"]:
        subprocess.run(words, check=True)
        return
    trains = words[2] == "training.run" and "--model" in words  # The default models are quick as they are.
    run_module(words[2], words[3:] + QUICK * trains)


@pytest.fixture(scope="session")
def inputs(tmp_path_factory, worker_id):
    """What the manual's examples take for granted, made once for all of xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "manual"
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            synthetic.write_videos(folder / "videos", subjects=3, frames=6)
            synthetic.write_stills(folder / "photos", subjects=3)
            synthetic.write_stills(folder / "crops", subjects=3, cropped=True)
            synthetic.write_micro(folder / "micro", subjects=2, frames=8)
            synthetic.write_pairs(folder / "pairs", couples=2, slices=2, fps=2)
            synthetic.write_classrooms(folder / "classrooms", rooms=2, frames=6)
            synthetic.write_video(folder / "clip.mp4", synthetic.render_clip(frames=8))
            for source, name in (("videos", "clips"), ("photos", "stills")):
                table, output = folder / source / "labels.csv", folder / "data" / name
                run_module("pipelines.run", [f"--source={table}", f"--output={output}", "--workers=1"])
            paths = [f"--data={folder}/data/stills", f"--output={folder}/runs/msfsn"]
            run_module("training.run", ["--model=msfsn", *paths, *QUICK])
    return folder


@pytest.mark.parametrize("page", pages_with("sh", "python"))
def test_the_examples_run(page, inputs, tmp_path, monkeypatch, capsys):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for block in blocks(page, "sh", "python"):
        if block.info == "python":
            exec(compile("\n" * (block.map[0] + 1) + block.content, page, "exec"), names)
        else:
            for words in commands(block):
                run_command(words)
    assert "Traceback" not in capsys.readouterr().err


@pytest.mark.parametrize("page", pages_with("bash"))
def test_commands_that_cannot_run_here_have_real_options(page, capsys):
    from apache_beam.options.pipeline_options import PipelineOptions
    from apache_beam.runners.dask import dask_runner  # noqa: F401 (importing it adds its options)

    beam = {f"--{name}" for name in PipelineOptions([]).get_all_options()}
    for block in blocks(page, "bash"):
        for line in map(" ".join, commands(block)):
            if match := re.search(r"-m ((?:pipelines|training)\.\w+) (.*)", line):
                with pytest.raises(SystemExit, match="0"):
                    run_module(match[1], ["--help"])
                known = set(re.findall(r"--[\w-]+", capsys.readouterr().out))
                known |= beam if match[1] == "pipelines.run" else set()
                assert set(re.findall(r"(?<!\S)--[\w-]+", match[2])) <= known, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
