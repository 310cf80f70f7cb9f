"""Builds through Beam's SDK harness, over S3. `test_portable.py` runs this in a private network namespace,
since Beam's own servers listen on every interface: `python -m tests.pipelines.jobs.portable FOLDER`."""

import fcntl
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

from pipelines import build_dataset, synthetic
from schemas import open_dataset, storage
from schemas.verification import find_faults
from tests.conftest import Seaweed

JOB_PORT, POOL_PORT = 8099, 50000
FLAGS = [
    *("--runner=PortableRunner", f"--job_endpoint=localhost:{JOB_PORT}", "--sdk_location=container"),
    *("--environment_type=EXTERNAL", f"--environment_config=localhost:{POOL_PORT}"),
    *("--direct_num_workers=2", "--lost_worker_seconds=12", "--workers=2"),
]


def raise_loopback():
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
    with socket.socket() as control:
        fcntl.ioctl(control, 0x8914, struct.pack("16sH14x", b"lo", 0x1))


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def serve(module, option, port, **environment):
    command = [sys.executable, "-m", f"apache_beam.runners.{module}", f"{option}={port}"]
    server = subprocess.Popen(
        command, env=os.environ | environment, stderr=subprocess.DEVNULL, process_group=0
    )
    wait_for(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
    return server


def start_workers(folder):
    """As in the worker image, torch can't be imported."""
    (folder / "image").mkdir(exist_ok=True)
    (folder / "image/torch.py").write_text("raise ImportError('The worker image has no torch.')")
    return serve("worker.worker_pool_main", "--service_port", POOL_PORT, PYTHONPATH=str(folder / "image"))


def start_build(output):
    """Returns once a worker has begun."""
    command = [
        sys.executable,
        "-m",
        "pipelines.run",
        "--source=s3://tests/in/labels.csv",
        f"--output={output}",
    ]
    driver = subprocess.Popen([*command, *FLAGS])
    wait_for(lambda: files(output, ".tick") or driver.poll() is not None)
    assert driver.poll() is None
    return driver


def files(output, suffix):
    return {entry.path for entry in storage.list_files(output) if entry.path.endswith(suffix)}


def main(folder):
    raise_loopback()
    (folder / "s3").mkdir()
    store = Seaweed(shutil.which("weed"), folder / "s3")
    os.environ.update(store.environment)
    store.start()
    table = synthetic.write_videos(folder / "in", subjects=4, frames=16)
    for path in filter(Path.is_file, table.parent.rglob("*")):
        storage.write(f"s3://tests/in/{path.relative_to(table.parent)}", path.read_bytes())
    local = build_dataset(table, folder / "local", workers=1, quiet=True)
    serve("portability.local_job_service_main", "--port", JOB_PORT)
    workers = start_workers(folder)

    driver = start_build("s3://tests/stopped")
    driver.send_signal(signal.SIGINT)
    assert driver.wait(60) == 130
    assert not files("s3://tests/stopped", (".bundle", ".lock", "dataset.json"))
    written = files("s3://tests/stopped", ".receipt")

    driver = start_build("s3://tests/whole")
    os.killpg(workers.pid, signal.SIGKILL)
    workers.wait()
    start_workers(folder)
    assert driver.wait(300) == 0
    dataset = open_dataset("s3://tests/whole")
    assert dataset.manifest.shards == local.manifest.shards and not find_faults(dataset)
    assert files("s3://tests/stopped", ".receipt") == written
    print("The portable build holds.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
