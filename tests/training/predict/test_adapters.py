"""Each kind of model and of target."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import training
from pipelines import synthetic
from schemas.errors import InputError
from training.predict import Predictor


def chances(faces):
    return np.array([list(face.probabilities.values()) for face in faces])


@pytest.fixture(scope="module")
def rated_set(build_stills):
    def rated(row):
        happy, sad = (int(row["label"] == name) for name in ("happiness", "sadness"))
        return row | {
            "valence": 40.5 * (happy - sad),
            "au12": happy,
            "au15": sad,
            "joy": 9 * happy,
            "other": 10 - 9 * happy,
        }

    return build_stills(lambda rows: list(map(rated, rows)), folds=3)


@pytest.mark.parametrize(
    ("target", "settings"),
    [
        ((), {"test_flip": True, "test_zoom": 0.1, "standardize": True, "size": 24}),
        (("valence",), {"size": 16}),
        (("au12", "au15"), {"size": 16}),
        (("joy", "other"), {"size": 16}),
    ],
    ids=["classes", "numbers", "binary", "votes"],
)
def test_crops_get_the_outputs_that_training_gave_them(
    target, settings, debug_run, rated_set, crops_table, own_exports, rows_of, predict, tmp_path
):
    run = debug_run("test_resnet", rated_set, target, **settings)
    exports = len(list(own_exports.glob("exports-*/*")))
    files = ("--summary", tmp_path / "s.csv", "--report", tmp_path / "r.html")
    rows = {row["source"]: row for row in predict(crops_table, "--cropped", "--checkpoint", run, *files)}
    assert len(list(own_exports.glob("exports-*/*"))) == exports + 1
    scored = rows_of(run / "predictions.csv")
    columns = [name for name in scored[0] if name.startswith(("p_", "predicted_"))]
    assert len(columns) == len(target or rated_set.classes)
    for row in scored:
        found, expected = ([float(one[name]) for name in columns] for one in (rows[row["source"]], row))
        assert found == pytest.approx(expected, abs=1e-3)
    assert len(rows_of(tmp_path / "s.csv")) == len(rows)


def test_each_frame_of_a_video_gets_the_networks_own_answer(predictor, still_run, tmp_path):
    clip = synthetic.write_video(tmp_path / "clip.mp4", synthetic.render_clip(frames=9))
    in_torch = chances(Predictor(still_run, exact=True).predict(clip))
    assert chances(predictor.predict(clip)) == pytest.approx(in_torch, abs=1e-5)


def test_a_damaged_export_is_made_again(predictor, still_run, own_exports, photo):
    for file in own_exports.glob("exports-*/*"):
        data = file.read_bytes()
        file.write_bytes(data[:-9000] + bytes(4000) + data[-5000:])
    assert list(Predictor(still_run).predict(photo)) == list(predictor.predict(photo))


@pytest.mark.parametrize("exact", [False, True])
def test_a_model_that_gives_nan_is_an_error(exact, still_run, photo, tmp_path):
    model = replace(training.load_model(still_run), url=str(tmp_path / "model.safetensors"))
    with torch.no_grad():
        for weights in model.scorer.network.parameters():
            weights.mul_(1e30)
    model.save()
    with pytest.raises(InputError, match="not finite"):
        Predictor(model.url, exact=exact).write(photo, tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_a_face_too_small_for_the_model_gets_no_expression(predict, crops_table, tmp_path):
    face = Image.open(crops_table.parent / "s00/happiness/0.jpg")
    for side in (12, 16):
        face.resize((side, side)).save(tmp_path / f"{side}.png")
    small, large = predict(tmp_path, "--cropped")
    assert (small["withheld"], small["prediction"], small["p_happiness"]) == ("too_small", "", "")
    assert (small["face_size"], large["withheld"]) == ("12.0", "")
    assert all(row["prediction"] for row in predict(tmp_path, "--cropped", "--min-face-size", 0))


def test_a_clip_model_scores_windows_and_the_ranges_of_a_table(
    debug_run, clip_set, video, tmp_path, own_exports
):
    run = debug_run("clip_transformer", clip_set)
    predictor = Predictor(run)
    faces = list(predictor.predict(video))
    assert list(own_exports.glob("exports-*/*.clip"))
    assert chances(faces) == pytest.approx(chances(Predictor(run, exact=True).predict(video)), abs=1e-3)
    assert len(faces) == 40
    assert len({(face.track, *face.probabilities.values()) for face in faces}) == 2
    (tmp_path / "t.csv").write_text(f"path,onset,offset\n{video},2,5\n{video},90,99\n{video},10,11\n")
    assert [face.frame for face in predictor.predict(tmp_path / "t.csv")] == [2, 3, 4, 5, 10, 11]
    assert [failure.reason for failure in predictor.failures] == ["bad_range"]


def test_a_micro_model_takes_folders_of_frames(debug_run, micro_set, predict, tmp_path):
    run = debug_run("acnn_bilstm", micro_set, max_steps=1, batch_size=1)
    synthetic.write_micro(tmp_path / "frames", subjects=1, frames=6)
    clip = tmp_path / "frames/s00/positive"
    rows = predict(clip, "--checkpoint", run, "--video", tmp_path / "out.mp4")
    assert [(row["source"], int(row["frame"])) for row in rows] == [
        (f"{clip}/0", frame) for frame in range(6)
    ]


def test_a_classroom_model_scores_each_student(debug_run, classroom_set, video):
    faces = list(Predictor(debug_run("classroom_attention", classroom_set)).predict(video))
    assert {(face.track, tuple(face.probabilities)) for face in faces} == {
        (n, classroom_set.classes) for n in (0, 1)
    }
