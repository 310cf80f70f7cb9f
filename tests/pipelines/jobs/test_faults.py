"""Builds on a real Dask cluster over a real S3 server, while things die.

FACESHARDS_FAULT_ROUNDS repeats each kind of fault at that many seeded moments.
"""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil
import pytest
from distributed import Client, LocalCluster

from pipelines import build_dataset, synthetic
from pipelines.environment import child_environment
from pipelines.jobs.files import parse_receipt
from schemas import open_dataset, storage
from schemas.verification import find_faults

ROUNDS = int(os.environ.get("FACESHARDS_FAULT_ROUNDS", "1"))
CLIPS = 24


@pytest.fixture(scope="module")
def cluster(s3_server):
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def on_dask(cluster):
    return ["--runner", "DaskRunner", "--dask_client_address", cluster.scheduler.address]


@pytest.fixture(scope="module")
def corpus(s3_server, tmp_path_factory):
    """The URL of a table on S3, one of its first rows alone, and what a clean local build gives."""
    folder = tmp_path_factory.mktemp("corpus")
    table = synthetic.write_videos(folder / "in", subjects=CLIPS // 3, frames=24)
    table.with_name("few.csv").write_text("\n".join(table.read_text().splitlines()[:4]))
    for path in filter(os.path.isfile, table.parent.rglob("*")):
        storage.write(f"s3://tests/corpus/{path.relative_to(table.parent)}", path.read_bytes())
    clean = build_dataset(table, folder / "clean", workers=1, quiet=True)
    return "s3://tests/corpus/labels.csv", "s3://tests/corpus/few.csv", clean


def test_every_runner_gives_the_same_shards(corpus, on_dask, s3, tmp_path):
    table, _, clean = corpus
    two_workers = build_dataset(table, tmp_path, workers=2, quiet=True)
    distributed = build_dataset(table, s3, beam_options=on_dask, quiet=True)
    assert two_workers.manifest.shards == distributed.manifest.shards == clean.manifest.shards
    assert not find_faults(distributed)


def finished_works(output):
    names = [entry.path for entry in storage.list_files(output) if entry.path.endswith(".receipt")]
    return {work for name in names for work in parse_receipt(storage.read(storage.join(output, name)))}


def children(process):
    with suppress(psutil.Error):
        return [
            p for p in process.children(recursive=True) if "pipelines.workers.child" in " ".join(p.cmdline())
        ]
    return []


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("fault", ["driver", "worker", "store"])
def test_a_fault_loses_nothing(fault, seed, corpus, cluster, on_dask, s3, s3_server, capsys):
    table, few, clean = corpus
    chance = random.Random(f"{fault} {seed}")
    flags = on_dask if fault == "worker" or seed % 2 else []
    old = build_dataset(few, s3, beam_options=flags, quiet=True)
    driver = psutil.Popen(
        [sys.executable, "-m", "pipelines.run", "--source", table, "--output", s3, "--workers", "2", *flags],
        env=child_environment(),
        stdout=subprocess.DEVNULL,
    )
    # The moment is counted in files written, so that it falls within the build on any machine.
    # At the latest it comes with the new index, just before the commit.
    moment, seen = chance.randrange(20, 100 if flags else 75), set()
    while len(seen) < moment and sum("index-" in path for path in seen) < 2 and driver.poll() is None:
        seen |= {entry.path for entry in storage.list_files(s3) if not entry.path.endswith(".tick")}
        time.sleep(0.02)
    assert driver.poll() is None

    if fault == "driver":
        driver.kill()
    elif fault == "worker":
        os.kill(chance.choice(sorted(cluster.run(os.getpid).values())), signal.SIGKILL)
    else:
        s3_server.stop()
        s3_server.start()
    assert driver.wait() == (-signal.SIGKILL if fault == "driver" else 0)

    dataset = open_dataset(s3)
    assert dataset.manifest.identity == old.manifest.identity or len(dataset) == len(clean)
    assert not find_faults(dataset)
    assert dataset.rejected.num_rows == 0

    finished = finished_works(s3) | set(dataset.index["work"].to_pylist())
    cluster.wait_for_workers(2)
    again = build_dataset(table, s3, beam_options=flags)
    redone = re.search(r"of (\d+) files", capsys.readouterr().out)
    assert int(redone[1] if redone else 0) <= CLIPS - len(finished)
    assert again.manifest.shards == clean.manifest.shards
    assert not find_faults(again)


@pytest.mark.parametrize("runner", ["local", "dask"])
@pytest.mark.parametrize(("crashes", "expected"), [(0, ["stalled"]), (2, ["crashed"]), (1, [])])
def test_a_crash_or_a_hang_costs_that_source_alone(runner, crashes, expected, clips, tmp_path, request):
    """Reading a pipe that never speaks is a real hang. Whoever is caught in it can be crashed."""
    folder = shutil.copytree(clips.parent / "s00" / "sadness", tmp_path / "in")
    os.mkfifo(trap := folder / "trap.mp4")

    def crash():
        for left in reversed(range(crashes)):
            with trap.open("wb"):
                victim = None
                while victim is None:
                    victim = next((p for p in children(psutil.Process()) if holds(p, trap)), None)
                if crashes == 1 and not left:
                    shutil.copy(folder / "0.mp4", tmp_path / "whole.mp4").replace(trap)
                victim.send_signal(signal.SIGSEGV)
                while holds(victim, trap):
                    time.sleep(0.01)

    threading.Thread(target=crash, daemon=True).start()
    flags = request.getfixturevalue("on_dask") if runner == "dask" else []
    options = {"max_rejected": 1, "stall_seconds": 60 if crashes else 3, "workers": 1, "quiet": True}
    dataset = build_dataset(folder, tmp_path / "out", beam_options=flags, **options)
    assert dataset.rejected["reason"].to_pylist() == expected
    assert len(dataset) == 2 - len(expected)


def holds(process, path):
    with suppress(OSError):
        folder = f"/proc/{process.pid}/fd"
        return any(os.readlink(f"{folder}/{name}").startswith(str(path)) for name in os.listdir(folder))
    return False
