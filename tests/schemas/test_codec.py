import io
import tarfile

import cv2
import numpy as np
import pytest

from schemas import DamagedDataError, Sample, Settings
from schemas.codec import FRAME_RECORD, encode_members
from schemas.geometry import cut_patches, face_masks
from schemas.shard import END_OF_TAR, media_checksum, pack_members, unpack_members


def window(seed):
    random = np.random.default_rng(seed)
    size, count = int(random.choice([48, 112, 224])), int(random.integers(1, 6))
    settings = Settings(size=size, grey=bool(seed & 1), lossless=bool(seed & 2), store_patches=bool(seed & 4))
    coarse = random.integers(0, 256, (count * 3, 3, settings.channels), np.uint8)
    faces = cv2.resize(coarse, (size, size * count)).reshape(count, size, size, -1)
    records = np.zeros(count, FRAME_RECORD)
    for name in FRAME_RECORD.names:
        values = random.uniform(0, size, records[name].shape)
        records[name] = values < size / 2 if records[name].dtype == bool else values
    return settings, faces, records


@pytest.mark.parametrize("seed", range(16))
def test_a_window_comes_back(seed):
    settings, faces, records = window(seed)
    members = encode_members(faces, records, settings)
    unpacked = unpack_members(pack_members("key", members), media_checksum(members), "here")
    sample = Sample(settings, unpacked, "key", "example", "source")
    assert np.abs(sample.faces.astype(int) - faces).mean() <= (0 if settings.lossless else 3)
    assert np.array_equal(sample.records, records)
    points, measures = (np.load(io.BytesIO(members[name])) for name in ("points.npy", "measures.npy"))
    assert np.array_equal(points, np.hstack([sample.landmarks, sample.patch_centers]))
    documented = [
        *(sample.timestamps, sample.frame_numbers, sample.transforms.reshape(-1, 6), sample.boxes),
        *(sample.confidences, sample.detected, sample.poses, sample.sharpness, sample.trusted, sample.hidden),
    ]
    assert np.array_equal(measures, np.column_stack(documented))
    assert np.array_equal(sample.masks, face_masks(records["landmarks"], settings.size))
    exact = faces if settings.store_patches else sample.faces
    assert np.array_equal(sample.patches, cut_patches(exact, records["patch_centers"]))


def test_members_make_a_plain_tar():
    members = {"json": b"{}", "a.bin": bytes(512), "b.bin": b""}
    with tarfile.open(fileobj=io.BytesIO(pack_members("key", members) + END_OF_TAR)) as tar:
        assert {info.name: tar.extractfile(info).read() for info in tar} == {
            f"key.{name}": data for name, data in members.items()
        }


@pytest.mark.parametrize("seed", range(8))
def test_short_or_altered_bytes_are_an_error(seed):
    settings, faces, records = window(seed)
    members = encode_members(faces, records, settings)
    data, checksum = bytearray(pack_members("key", members)), media_checksum(members)
    with pytest.raises(DamagedDataError, match="here"):
        unpack_members(bytes(data[: np.random.default_rng(seed).integers(len(data) - 512)]), checksum, "here")
    data[520 + seed] ^= 1
    with pytest.raises(DamagedDataError):
        unpack_members(bytes(data), checksum, "here")
