import re

import numpy as np
import pytest

from training.config.targets import Targets
from training.predict.charts import Series, lane_paths, time_ticks
from training.predict.prediction import Prediction
from training.predict.report import MOST_PEOPLE, Report


def test_the_page_draws_each_person_and_keeps_the_users_text_as_text(predictor, video, tmp_path):
    (tmp_path / "t.csv").write_text(
        f"path,start,end,label\n{video},0,0.2,<i>a\n{video},0.4,0.8,b\n{video},5,6,b\n"
    )
    predictor.write(tmp_path / "t.csv", report=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert re.findall(r"<b>Track (\d)", page) == ["0", "1"]
    assert page.count("<svg") == 2 * len(predictor.classes)
    assert page.count("15 of 15 frames scored") == page.count(">&lt;i&gt;a<") == 2
    assert "<i>" not in page
    assert "bad_range" in page


def test_a_lane_shows_scores_gaps_and_withheld_frames_at_their_times():
    series = Series()
    for time, scores in ((0, [1.0]), (1, [0.25]), (2, []), (8, [0.5]), (9, [0.5])):
        series.add(time, scores)
    assert lane_paths(series.extents() / 10, series.means(), np.array([[0], [1]])) == {
        "scored": "M0 100V0H100V0H200V100M800 100V0H900V0H1000V100",
        "withheld": "M200 100V0H300V100",
        "outputs": ["M0 100V0H100V75H200V100M800 100V50H900V50H1000V100"],
    }


def test_a_long_recording_is_averaged_into_few_bins():
    series = Series()
    for frame in range(20_000):
        series.add(frame / 25, [float(frame >= 10_000)])
    extents, means = series.extents(), np.concatenate(series.means())
    assert 200 <= len(means) <= 400
    assert extents[1:, 0] == pytest.approx(extents[:-1, 1])
    assert extents[means > 0.5][0, 0] == pytest.approx(400, abs=4)
    assert [text for _, text in time_ticks(0, 800)][:3] == ["0:00", "2:00", "4:00"]


def test_people_past_the_limit_are_counted():
    report = Report(Targets("numbers", ("valence",)))
    faces = [Prediction(f"{n}.jpg", 0, 0.0, 0, None, None, {}, {"valence": n - 9.0}) for n in range(205)]
    assert list(report.following(faces, {})) == faces
    assert f"The first {MOST_PEOPLE} of 205 tracks" in report.page("model", []).decode()
