import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipelines.build import lease
from schemas import InputError, storage


def test_of_many_builds_that_find_an_abandoned_lock_one_wins(s3, monkeypatch):
    monkeypatch.setattr(lease, "_ABANDONED_SECONDS", 0.5)
    silent = lease.Lease(s3)
    silent.acquire()
    url = storage.join(s3, "locks/1.lock")
    storage.write(url, json.dumps(json.loads(storage.read(url)) | {"host": "another"}).encode())

    with ThreadPoolExecutor(3) as pool:
        attempts = [pool.submit(lease.Lease(s3).acquire) for _ in range(3)]
    assert sorted(type(attempt.exception()).__name__ for attempt in attempts) == ["InputError"] * 2 + [
        "NoneType"
    ]
    with pytest.raises(InputError, match="took over"):
        silent.check()


def test_a_lock_that_another_machine_renews_is_respected(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "_RENEW_SECONDS", 0.1)
    with lease.hold(str(tmp_path)):
        monkeypatch.setattr(lease.socket, "gethostname", lambda: "another")
        with pytest.raises(InputError, match="Another build"):
            lease.Lease(str(tmp_path)).acquire()
