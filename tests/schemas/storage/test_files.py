import random

import pytest

from schemas import InputError, storage


@pytest.fixture(params=["local", "s3"])
def root(request, tmp_path):
    return str(tmp_path / "a [b]") if request.param == "local" else request.getfixturevalue("s3")


def test_files_are_written_read_listed_and_removed(root):
    url = storage.join(root, "deep", "名 *.bin")
    storage.write(url, b"0123456789")
    assert storage.read(url, 2, 5) == b"234"
    (before,) = storage.list_files(root)
    assert (before.path, before.size) == ("deep/名 *.bin", 10)
    assert storage.stat(url).fingerprint == before.fingerprint
    storage.write(url, b"another")
    assert storage.list_files(root)[0].fingerprint != before.fingerprint
    storage.remove(url)
    assert storage.list_files(root) == []


def test_a_failed_write_publishes_nothing(root):
    with pytest.raises(ZeroDivisionError), storage.writing(storage.join(root, "file")) as path:
        path.write_bytes(b"half")
        raise ZeroDivisionError
    assert storage.list_files(root) == []


def test_only_one_creator_wins(root):
    storage.create(storage.join(root, "lock"), b"first")
    with pytest.raises(FileExistsError):
        storage.create(storage.join(root, "lock"), b"second")
    assert storage.read(storage.join(root, "lock")) == b"first"


def test_linked_folders_are_listed_once(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "real" / "clip.mp4").touch()
    (tmp_path / "source").mkdir()
    (tmp_path / "source" / "happy").symlink_to(tmp_path / "real")
    (tmp_path / "real" / "loop").symlink_to(tmp_path / "source")
    assert [entry.path for entry in storage.list_files(str(tmp_path / "source"))] == ["happy/clip.mp4"]


def test_an_unknown_scheme_is_named():
    with pytest.raises(InputError, match="s4"):
        storage.read("s4://bucket/file")


def test_many_files_keep_their_order(root):
    files = {storage.join(root, f"{number}.bin"): bytes([number]) for number in range(80)}
    storage.write_many(files.items())
    assert list(storage.read_many(files)) == list(files.values())
    storage.remove_many(files)
    assert storage.list_files(root) == []


def test_a_reader_seeks(root):
    data = random.Random(0).randbytes(2_500_000)
    storage.write(url := storage.join(root, "file"), data)
    with storage.open_reader(url, len(data)) as file:
        for start, count in ((2_000_000, 200_000), (5, 10), (2_499_990, 100), (1 << 20, 1 << 20)):
            file.seek(start)
            assert file.read(count) == data[start : start + count]
        assert (file.seek(0, 2), file.read()) == (len(data), b"")
