import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipelines.driver import lock
from schemas import InputError, storage


def test_of_many_builds_that_find_an_abandoned_lock_one_wins(s3, monkeypatch):
    monkeypatch.setattr(lock, "_ABANDONED_SECONDS", 0.5)
    silent = lock.OutputLock(s3)
    silent.acquire()
    url = storage.join(s3, "locks/1.lock")
    storage.write(url, json.dumps(json.loads(storage.read(url)) | {"host": "another"}).encode())

    with ThreadPoolExecutor(3) as pool:
        attempts = [pool.submit(lock.OutputLock(s3).acquire) for _ in range(3)]
    assert sorted(type(attempt.exception()).__name__ for attempt in attempts) == ["InputError"] * 2 + [
        "NoneType"
    ]
    with pytest.raises(InputError, match="took over"):
        silent.check()


def test_a_lock_that_another_machine_renews_is_respected(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "_RENEW_SECONDS", 0.1)
    with lock.hold(str(tmp_path)):
        monkeypatch.setattr(lock.socket, "gethostname", lambda: "another")
        with pytest.raises(InputError, match="Another build"):
            lock.OutputLock(str(tmp_path)).acquire()


@pytest.mark.parametrize("content", ["not JSON", "[]", '{"host": 1}'])
def test_a_lock_that_cannot_be_read_is_watched_and_then_taken(tmp_path, monkeypatch, content):
    monkeypatch.setattr(lock, "_ABANDONED_SECONDS", 0.1)
    (tmp_path / "locks").mkdir()
    (tmp_path / "locks/1.lock").write_text(content)
    with lock.hold(str(tmp_path)):
        assert (tmp_path / "locks/2.lock").exists()
