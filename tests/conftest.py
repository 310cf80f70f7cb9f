"""Real data, and real servers on loopback."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
import uuid
from pathlib import Path

import fsspec
import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("FACESHARDS_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / "video").is_dir():
        pytest.skip("set FACESHARDS_TEST_DATA to the folder of real test data")
    return folder


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [one.getsockname()[1] for one in sockets]
    for one in sockets:
        one.close()
    return ports


class Seaweed:
    def __init__(self, program, folder):
        services = [
            f"{name}.port{grpc}" for name in ("s3", "master", "volume", "filer") for grpc in ("", ".grpc")
        ]
        ports = dict(zip(services, free_ports(len(services)), strict=True))
        self.endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        self.environment = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
        }
        credentials = [{"accessKey": "test", "secretKey": "test"}]
        identity = {"name": "test", "credentials": credentials, "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self._folder = folder
        self._command = [
            *(program, "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *(
                "-master.telemetry=false",
                "-master.peers=none",
                "-master.volumeSizeLimitMB=64",
                "-volume.max=64",
            ),
            *("-s3", "-s3.port.iceberg=0", f"-s3.config={folder / 's3.json'}"),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]

    def start(self):
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(self._command, cwd=self._folder, stdout=log, stderr=log)
        store, deadline = fsspec.filesystem("s3", use_listings_cache=False), time.monotonic() + 90
        while True:
            try:
                store.makedirs("tests", exist_ok=True)
                return store.pipe_file("tests/ready", b"ready" * 1000)
            except Exception:
                if time.monotonic() > deadline or self._process.poll() is not None:
                    raise
                time.sleep(0.2)

    def stop(self):
        self._process.send_signal(signal.SIGKILL)
        self._process.wait()


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    if not (program := shutil.which("weed")):
        if os.environ.get("CI"):
            pytest.fail("SeaweedFS is not on the PATH")
        pytest.skip("needs SeaweedFS's `weed` on the PATH")
    server = Seaweed(program, tmp_path_factory.mktemp("seaweed"))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        patch.delenv("AWS_SESSION_TOKEN", raising=False)
        try:
            server.start()
            yield server
        finally:
            server.stop()


@pytest.fixture
def s3(s3_server):
    """A fresh folder in a real object store."""
    return f"s3://tests/{uuid.uuid4().hex}"


def pytest_collection_modifyitems(config, items):
    """In a run of the whole suite, a file of tests that pytest passes over is an error."""
    if (
        config.args_source != pytest.Config.ArgsSource.TESTPATHS
        or config.option.keyword
        or config.option.markexpr
    ):
        return
    with_tests = {
        path for path in ROOT.glob("tests/**/*.py") if re.search(rb"^def test", path.read_bytes(), re.M)
    }
    if missed := with_tests - {item.path for item in items}:
        raise pytest.UsageError(f"These tests were not collected: {', '.join(sorted(map(str, missed)))}")
