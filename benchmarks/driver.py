"""The driver's own time and memory for millions of samples, and grouping by face.

No face is extracted: a stand-in process answers each bundle with made-up receipts and empty, sparse shards.
`python -m benchmarks.driver TABLE OUTPUT` runs one such build, and prints its seconds and its peak bytes.
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.commands import ROOT, timed
from benchmarks.table import Row
from schemas.descriptors import AVERAGE_FACE, LENGTH, decode_descriptors, encode_descriptor
from schemas.index import INDEX

FEW, MANY = 200_000, 2_000_000
_SAMPLES_A_CLIP, _CLIPS_A_PERSON = 2, 150


def measure(work):
    (few, _), (many, peak) = (_build(work / str(count), count) for count in (FEW, MANY))
    small, large = map(_grouping, (10_000, 100_000))
    return [
        Row(f"Plan and commit of {MANY:,} samples", many, "s", f"{FEW:,}", few, 12, None, True),
        Row("The driver's peak memory", peak / MANY, "bytes a sample", must=1500, lower_is_better=True),
        Row("Grouping 100,000 unnamed examples by face", large, "s", "10,000", small, lower_is_better=True),
    ]


def _build(work, samples):
    rows = ["path,label,subject"]
    for person in range(samples // _SAMPLES_A_CLIP // _CLIPS_A_PERSON + 1):
        (work / f"id{person:05}").mkdir(parents=True)
        for clip in range(min(_CLIPS_A_PERSON, samples // _SAMPLES_A_CLIP - len(rows) + 1)):
            rows.append(f"id{person:05}/{clip:05}.mp4,class{clip % 7},id{person:05}")
            (work / rows[-1].partition(",")[0]).touch()
    (work / "labels.csv").write_text("\n".join(rows))
    return map(float, timed("benchmarks.driver", work / "labels.csv", work / "out").printed.split())


def _descriptors(people, random):
    """About as far apart as real faces are, within a person and between two."""
    centres = np.array([np.random.default_rng(person).normal(0, 0.05, LENGTH) for person in people])
    return list(map(encode_descriptor, _AVERAGE + centres + random.normal(0, 0.02, centres.shape)))


def _grouping(count):
    from pipelines.people.grouping import FaceGroups

    random, rows = np.random.default_rng(0), np.arange(count)
    descriptors = pa.array(_descriptors(random.integers(count // 10, size=count).tolist(), random))
    start = time.perf_counter()
    faces = FaceGroups(pa.nulls(count, pa.string()), rows, 0 * rows, descriptors.take)
    groups = faces.regroup(rows, np.full(count, -1), 5)
    assert 0.95 < (groups.max() + 1) / (count // 10) < 1.05
    return time.perf_counter() - start


def _answer(bundles):
    random = np.random.default_rng(0)
    for path in map(Path, bundles):
        bundle = json.loads(path.read_bytes())
        if isinstance(bundle, list):
            output, shard, samples = bundle
            _sparse(Path(output, shard), len(samples))
            file = {"path": shard, "size": len(samples), "sha256": "0" * 64}
            path.with_suffix(".packed").write_text(json.dumps({"file": file, "sizes": [1] * len(samples)}))
            continue
        _sparse(path.with_suffix(".part"), 1)
        people = [int(Path(file["media"]["url"]).parent.name[2:]) for file in bundle["files"]]
        receipt = {}
        for file, descriptor in zip(bundle["files"], _descriptors(people, random), strict=True):
            (key,) = file["spans"]
            shared = _INFO | {"descriptor": descriptor, "content_hash": key}
            infos = [
                shared | {"window": n, "checksum": random.bytes(8).hex()} for n in range(_SAMPLES_A_CLIP)
            ]
            receipt[key] = {"infos": infos, "places": [[f"work/{path.stem}.part", 0, 1]] * len(infos)}
        path.with_name(f"{path.stem}-0.receipt").write_text(json.dumps(receipt))


def _sparse(path, size):
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size)


def _drive(table, output):
    from pipelines import build_dataset, jobs

    waited = []

    def run(name, step, bundles, flags, workers):
        start = time.perf_counter()
        command = [sys.executable, "-m", "benchmarks.driver"]
        subprocess.run(command, input="\n".join(bundles), text=True, cwd=ROOT, check=True)
        waited.append(time.perf_counter() - start)

    jobs.run, start = run, time.perf_counter()
    build_dataset(table, output, workers=1, quiet=True)
    print(
        time.perf_counter() - start - sum(waited), 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    )


_AVERAGE = decode_descriptors([AVERAGE_FACE])[0]
_INFO = {field.name: 1.0 for field in INDEX if pa.types.is_floating(field.type)}
_INFO |= dict.fromkeys(("bridged", "track", "frames_lost"), 0)
_INFO |= {"frames": 128, "frames_decoded": 256, "rival": False, "tracks_found": 1, "track_set": "1"}

if __name__ == "__main__":
    _drive(*sys.argv[1:]) if sys.argv[1:] else _answer(sys.stdin.read().splitlines())
