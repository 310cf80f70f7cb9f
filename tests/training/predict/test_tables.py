import numpy as np
import pytest

from training.config.targets import Targets
from training.predict.tables import FaceTable, Summary
from training.predict.timeline import Reading


def test_a_tables_columns_come_through_to_the_rows_and_the_summary(predict, video, rows_of, tmp_path):
    (tmp_path / "t.csv").write_text(
        "path,start,end,subject,label,condition,confidence\n"
        f"{video},0,0.2,ann,happy,=calm,high\n{video},0.4,0.8,bob,sad,,low\n{video},0.85,1,ann,sad,late,low\n"
    )
    rows = predict(tmp_path / "t.csv", "--summary", tmp_path / "s.csv")
    theirs = ("subject", "label", "start", "end", "condition", "table_confidence")
    first, second = ("ann", "happy", "0.0", "0.2", "'=calm", "high"), ("bob", "sad", "0.4", "0.8", "", "low")
    assert [tuple(map(row.get, theirs)) for row in rows] == [first] * 10 + [second] * 20

    *people, nobody = rows_of(tmp_path / "s.csv")
    assert [(row["subject"], row["track"], row["frames_seen"]) for row in people] == [
        (subject, track, frames) for subject, frames in (("ann", "5"), ("bob", "10")) for track in "01"
    ]
    assert (nobody["condition"], nobody["frames_seen"], nobody["failure"]) == ("late", "0", "no_face")
    for person in people:
        own = [row for row in rows if (row["start"], row["track"]) == (person["start"], person["track"])]
        assert (person["first_time"], person["last_time"]) == (own[0]["time"], own[-1]["time"])
        for name in ("happiness", "sadness", "surprise"):
            mean = np.mean([float(row[f"p_{name}"]) for row in own])
            assert float(person[f"mean_{name}"]) == pytest.approx(mean, abs=1e-4)
            assert float(person[f"share_{name}"]) == np.mean([row["prediction"] == name for row in own])


def written(kind, frames):
    """Both tables for one person. A frame is its face size, whether it is hidden, and two scores."""
    outputs = Targets(kind, ("a", "b"))
    reading, table, summary = Reading("x", {}, outputs, 16), FaceTable(outputs, []), Summary(outputs, [])
    faces = (reading.prediction(0, [n, n / 25, *[0] * 8, *frame]) for n, frame in enumerate(frames))
    rows = [
        dict(zip(table.header, table.row(face), strict=True))
        for face in summary.following("x", {}, faces, None)
    ]
    return rows, dict(zip(summary.header, summary.rows[0], strict=True))


def test_hidden_and_small_faces_are_seen_but_not_scored():
    rows, summary = written("classes", [(50, 0, 0.9, 0.1), (50, 1, 0, 1), (15, 0, 0, 1), (50, 0, 0.3, 0.7)])
    assert [(row["prediction"], row["p_a"], row["withheld"]) for row in rows] == [
        ("a", 0.9, None),
        (None, None, "hidden"),
        (None, None, "too_small"),
        ("b", 0.3, None),
    ]
    expected = {"frames_seen": 4, "frames_scored": 2, "mean_a": 0.6, "share_a": 0.5, "prediction": "a"}
    assert expected.items() <= summary.items()


def test_yes_or_no_targets_are_judged_each_alone():
    rows, summary = written("binary", [(50, 0, 0.9, 0.8), (50, 0, 0.4, 0.1)])
    assert [row["prediction"] for row in rows] == ["a+b", ""]
    assert {"share_a": 0.5, "share_b": 0.5, "prediction": "a"}.items() <= summary.items()


def test_numbers_never_become_classes():
    rows, summary = written("numbers", [(50, 0, -0.5, 3), (50, 0, 0.1, 5)])
    assert [(row["prediction"], row["predicted_a"]) for row in rows] == [(None, -0.5), (None, 0.1)]
    assert (summary["mean_a"], summary["mean_b"], "share_a" in summary) == (-0.2, 4, False)
