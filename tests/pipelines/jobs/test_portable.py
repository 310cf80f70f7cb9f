import logging
import os
import shutil
import subprocess
import sys

import pytest

from pipelines import build_dataset
from pipelines.jobs import pipeline, sealing
from pipelines.jobs.extract import extract_bundle
from pipelines.sources.source import Media, Span
from pipelines.workers.errors import WorkerBug
from pipelines.workers.file_spans import FileSpans
from pipelines.workers.pool import WorkerPool
from pipelines.workers.retry import attempt
from schemas.settings import Settings

# With a process namespace too, everything that the build started ends with it.
ALONE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


def test_a_build_in_the_sdk_harness_stops_on_ctrl_c_and_survives_a_killed_worker(tmp_path):
    able = (
        shutil.which("weed") and shutil.which("unshare") and not subprocess.run([*ALONE, "true"]).returncode
    )
    if not able:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs `weed` and unprivileged namespaces")
    command = [*ALONE, sys.executable, "-m", "tests.pipelines.jobs.portable", tmp_path]
    # Beam's worker pool starts the `python` that is first on the PATH.
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=550, env=os.environ | {"PATH": path}
    )
    assert "The portable build holds." in done.stdout, done.stderr[-4000:]


def test_bundles_are_spread_by_a_shuffle_before_they_are_run():
    built = pipeline._pipeline("Extract", extract_bundle, ["a", "b"], pipeline.FnApiRunner(), None)
    kinds = {step.spec.urn for step in built.to_runner_api().components.transforms.values()}
    assert "beam:transform:group_by_key:v1" in kinds


def test_a_build_leaves_the_hosts_logging_as_it_is(clips, tmp_path, caplog):
    root = logging.getLogger()
    before = root.level, list(root.handlers), list(root.filters), root.manager.disable
    build_dataset(clips, tmp_path, workers=1, quiet=True)
    assert (root.level, root.handlers, root.filters, root.manager.disable) == before
    logging.getLogger("host").warning("heard")
    assert "heard" in caplog.text


def test_a_bug_in_a_child_keeps_its_traceback_and_blames_no_file():
    file = FileSpans(Media("pixels", "table", 5, "", pixels=b"12345"), True, {"key": Span()})
    with pytest.raises(WorkerBug, match=r"(?s)reading\.py.*ValueError"):
        attempt(file, Settings(), 60, WorkerPool(1), print, print)


def test_a_bundle_with_a_signed_url_is_stored_unreadable():
    data = b'{"url": "https://store.example/a.mp4?X-Amz-Signature=secret"}'
    assert b"secret" not in sealing.seal(data)
    assert sealing.unseal(sealing.seal(data), sealing.KEY) == data
