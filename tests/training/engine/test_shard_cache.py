from dataclasses import replace

import pytest

from schemas import DamagedDataError, open_dataset, storage
from schemas.settings import Settings
from training.check.synthetic import striped_clip, write_dataset
from training.engine.shard_cache import ShardCache


@pytest.fixture(scope="module")
def many_shards(tmp_path_factory):
    settings = Settings("still", size=32, grey=True, lossless=True)
    clips = (replace(striped_clip(n, 1, settings), row={"fold": n // 2, "label": None}) for n in range(24))
    return open_dataset(write_dataset(str(tmp_path_factory.mktemp("shards")), settings, clips))


@pytest.fixture
def remote(many_shards, tmp_path):
    for entry in storage.list_files(many_shards.url):
        storage.write(
            f"memory://{tmp_path.name}/{entry.path}", storage.read(f"{many_shards.url}/{entry.path}")
        )
    return open_dataset(f"memory://{tmp_path.name}")


@pytest.mark.parametrize(("room", "kept"), [(0, 0), (9, 9), (20, 12)])
def test_the_cache_stays_within_its_limit(remote, many_shards, tmp_path, room, kept):
    limit = room * max(shard.size for shard in remote.manifest.shards)
    (tmp_path / "mine.txt").write_text("not a shard")
    samples = remote.read(range(len(remote)), ShardCache(tmp_path, limit))
    for sample, expected in zip(samples, many_shards, strict=True):
        assert sample.members == expected.members
        assert sum(path.stat().st_size for path in tmp_path.rglob("*.tar")) <= limit
    assert len(list(tmp_path.rglob("*.tar"))) == kept
    assert (tmp_path / "mine.txt").exists()


def test_a_cached_shard_is_not_fetched_again(remote, tmp_path):
    first = next(remote.read([0], ShardCache(tmp_path, 10**9)))
    storage.remove(storage.join(remote.url, remote.index["shard"][0].as_py()))
    assert next(remote.read([0], ShardCache(tmp_path, 10**9))).members == first.members


def test_a_damaged_shard_is_not_kept(remote, tmp_path):
    url = storage.join(remote.url, remote.index["shard"][0].as_py())
    storage.write(url, storage.read(url)[:-2000])
    with pytest.raises(DamagedDataError, match="short or damaged"):
        next(remote.read([0], ShardCache(tmp_path, 10**9)))
    assert not list(tmp_path.glob("*/*"))
