"""Timing whole commands, and the real clips that they are timed on."""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import tarfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("FACESHARDS_TEST_DATA", ROOT.parent / "shared" / "data"))


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    """Of the command and all its child processes."""
    printed: str


def timed(module, *arguments, python=sys.executable):
    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, used = time.perf_counter(), cpu()
    done = subprocess.run(
        [python, "-m", module, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"{module} failed:\n{done.stderr[-3000:]}")
    return Cost(time.perf_counter() - start, cpu() - used, done.stdout)


def build(source, output, *options):
    """A first build: the output is emptied beforehand."""
    shutil.rmtree(output, ignore_errors=True)
    return timed("pipelines.run", "--source", source, "--output", output, *options)


def medians(*measurements):
    """Of three runs of each. They take turns, so that a slow minute slows all."""
    runs = [[measure() for measure in measurements] for _ in range(3)]
    return [statistics.median(figures) for figures in zip(*runs, strict=True)]


def real_videos(*patterns):
    paths = sorted(path for pattern in patterns for path in (DATA / "video").glob(pattern))
    if not paths:
        raise SystemExit("This benchmark needs real clips: set FACESHARDS_TEST_DATA.")
    return paths


def unpacked_fer2013(work):
    with tarfile.open(DATA / "fer2013.tar.gz") as archive:
        archive.extractall(work, filter="data")
    return work / "fer2013"


def repeated(paths, times, folder):
    """A folder of copies. Links would be one file to a build, and be decoded once."""
    folder.mkdir(parents=True)
    for number in range(times):
        for path in paths:
            (shutil.copytree if path.is_dir() else shutil.copy)(path, folder / f"{number}-{path.name}")
    return folder


def cpu_seconds_a_copy(paths, times, work, *options):
    cost = build(repeated(paths, times, work / "in"), work / "out", "--max-rejected", 1, *options)
    return cost.cpu_seconds / times
