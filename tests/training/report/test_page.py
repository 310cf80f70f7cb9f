import math
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from training import Recipe
from training.config.targets import Targets
from training.report.command import main
from training.report.curves import draw_curves
from training.report.faces import overlay_attention
from training.report.outcomes import by_subject, mistakes, outcomes_of
from training.results.records import Epoch


@pytest.mark.parametrize(
    ("model", "data", "marks"),
    [
        ("msfsn", "still_set", ['class="map"', "71.25%"]),
        ("clip_transformer", "clip_set", ['class="moment"']),
        ("acnn_bilstm", "micro_set", ['class="patch heavy"']),
        ("classroom_attention", "classroom_set", ['class="map"', 'class="moment"']),
    ],
)
def test_a_run_leaves_a_page_with_its_attention(model, data, marks, run_training, request, tmp_path):
    options = ("--recipe", "debug", "--fold", 0, "--set", "max_steps=1")
    results = run_training(request.getfixturevalue(data), *options, model=model)
    page = (tmp_path / "run" / "report.html").read_text()
    assert [mark for mark in (*marks, "Partial", f"{results['accuracy']:.1%}") if mark not in page] == []


def test_frame_weights_lie_on_the_frames_that_the_model_was_given(clip_set):
    sample = next(sample for sample in clip_set if len(sample.records) == 33)
    attention = overlay_attention(
        clip_set, sample.example, {"frames": np.arange(16, dtype=np.float32)}, Recipe()
    )
    _, times, weights = zip(*attention.frames, strict=True)
    assert times == pytest.approx(sample.timestamps[:32:2])
    assert weights == pytest.approx(np.arange(16) / 15)


def test_a_page_outlives_its_data_set(build_stills, run_training, tmp_path):
    dataset = build_stills(folds=2)
    run_training(dataset)
    shutil.rmtree(dataset.url)
    main([str(tmp_path / "run")])
    page = (tmp_path / "run" / "report.html").read_text()
    assert "Confusion matrix" in page
    assert "data:image" not in page


def test_a_comparison_names_what_differs_and_warns_of_other_tests(still_set, run_training, tmp_path):
    for name, options in (("a", []), ("b", ["--set", "seed=7"]), ("c", ["--fold", 0])):
        run_training(still_set, *options, output=tmp_path / name)

    def compare(*names):
        main([*(str(tmp_path / name) for name in names), "--output", str(tmp_path / "all.html")])
        return (tmp_path / "all.html").read_text()

    fair = compare("a", "b")
    assert "seed=7" in fair
    assert 'id="differences"' in fair
    assert 'id="differences"' not in compare("a", "c")
    assert "not all tested on the same" not in fair
    assert "not all tested on the same" in compare("a", "c")


def test_a_folder_that_is_no_run_is_refused(tmp_path, refusal):
    assert "run.json" in refusal(main, [str(tmp_path)])


def test_mistakes_and_subjects_come_worst_first():
    targets = Targets("classes", ("x", "y"))
    table = SimpleNamespace(
        examples=list("abcd"),
        subjects=["1", "1", "2", None],
        labels=np.zeros(4, int),
        probabilities=np.array([[0.99, 0.01], [0.4, 0.6], [0.1, 0.9], [0.5, 0.5]]),
    )
    assert [outcome.confidence for outcome in mistakes(outcomes_of(targets, table))] == [0.9, 0.6]
    assert [(one.name, one.score) for one in by_subject(targets, table)] == [("2", 0), ("1", 0.5)]


def test_curves_are_thinned_and_skip_a_diverged_epoch():
    history = [Epoch(n, math.nan if n == 1000 else 3 / n, 0.5, 0, 0) for n in range(1, 1001)]
    loss, accuracy = draw_curves([history])
    assert accuracy.lines[0][-1] == (1, 0.5)
    assert len(loss.lines[0]) == len(accuracy.lines[0]) - 1 < 200
    assert all(0 <= value <= 1 for point in loss.lines[0] for value in point)
