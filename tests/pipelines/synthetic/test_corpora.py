import csv

import av
import numpy as np
import pytest

from pipelines import synthetic


def rows_of(table):
    with table.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def frames_of(path):
    with av.open(str(path)) as container:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


def test_a_seed_fixes_every_byte_and_another_gives_other_people(tmp_path):
    def contents(name, seed):
        table = synthetic.write_videos(tmp_path / name, subjects=2, frames=3, seed=seed)
        return {
            row["subject"] + row["label"]: (table.parent / row["path"]).read_bytes() for row in rows_of(table)
        }

    first, again, other = contents("a", 0), contents("b", 0), contents("c", 1)
    assert first == again
    assert len({*first.values(), *other.values()}) == len({*first, *other}) == 12


def test_order_classes_hold_the_same_frames(tmp_path):
    rows = rows_of(synthetic.write_orders(tmp_path, subjects=1, frames=8))
    rising, falling = (frames_of(tmp_path / row["path"]).astype(float) for row in rows)
    assert np.abs(rising - falling[::-1]).mean() < np.abs(rising - falling).mean() / 2


def test_a_micro_expression_peaks_at_its_apex(tmp_path):
    for row in rows_of(synthetic.write_micro(tmp_path, subjects=1, frames=8)):
        frames = {n: frames_of(tmp_path / row["path"] / f"img{n}.jpg").astype(float) for n in range(1, 9)}
        change = {n: np.abs(frame - frames[int(row["onset"])]).sum() for n, frame in frames.items()}
        assert max(change, key=change.get) == int(row["apex"])
        assert change[int(row["offset"])] == 0


@pytest.mark.parametrize("close_ups", [False, True])
def test_a_pairs_class_follows_from_its_sequences(tmp_path, close_ups):
    rows = rows_of(synthetic.write_pairs(tmp_path, couples=1, slices=2, fps=2, close_ups=close_ups))
    assert [row["label"] for row in rows if row["expressions_a"] == row["expressions_b"]] == ["sharing"]
    assert len(frames_of(tmp_path / rows[0]["path"])) == 12


def test_a_classroom_has_a_row_a_track(tmp_path):
    rows = rows_of(synthetic.write_classrooms(tmp_path, rooms=2, students=3, frames=2))
    assert [row["track"] for row in rows] == ["0", "1", "2"] * 2
    assert len({row["subject"] for row in rows}) == 6
