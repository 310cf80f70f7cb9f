from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from training.results.difference import paired
from training.results.metrics import bootstrap, measured, metric_of


def of_classes(labels, predicted):
    return partial(measured, metric_of("classes", labels, np.eye(6)[predicted]))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=1, max_size=30))
def test_the_metrics_are_scikit_learns(pairs):
    labels, predicted = np.array(pairs).T
    ours = of_classes(labels, predicted)(np.ones(len(labels)))
    assert ours["accuracy"] == pytest.approx(metrics.accuracy_score(labels, predicted))
    assert ours["uar"] == pytest.approx(
        metrics.recall_score(labels, predicted, labels=np.unique(labels), average="macro")
    )
    assert ours["uf1"] == pytest.approx(metrics.f1_score(labels, predicted, average="macro"))


def test_columns_are_measured_on_their_known_values():
    random = np.random.default_rng(0)
    truth = random.normal(1000, 2, (50, 2))
    outputs = truth * 0.5 + random.normal(501, 1, (50, 2))
    truth[:20, 1] = np.nan
    numbers = metric_of("numbers", truth, outputs)(np.ones(50))
    yes = np.where(np.isnan(truth), np.nan, truth > 1000)
    binary = metric_of("binary", yes, (outputs > 1001) * 0.9)(np.ones(50))
    for column, first in enumerate((0, 20)):
        x, y = truth[first:, column], outputs[first:, column]
        lin = 2 * np.cov(x, y, bias=True)[0, 1] / (x.var() + y.var() + (x.mean() - y.mean()) ** 2)
        assert numbers["ccc"][column] == pytest.approx(lin)
        assert numbers["rmse"][column] == pytest.approx(metrics.root_mean_squared_error(x, y))
        assert binary["f1"][column] == pytest.approx(metrics.f1_score(x > 1000, y > 1001))
        assert binary["accuracy"][column] == pytest.approx(metrics.accuracy_score(x > 1000, y > 1001))


def test_the_interval_counts_subjects_not_examples():
    subjects = np.repeat(np.arange(10), 100)
    labels, predicted = np.zeros(1000, int), subjects % 2
    assert bootstrap(of_classes(labels, predicted), subjects)["accuracy"] == pytest.approx(
        [0.2, 0.8], abs=0.05
    )
    assert bootstrap(of_classes(labels, predicted), np.arange(1000))["accuracy"] == pytest.approx(
        [0.469, 0.531], abs=0.005
    )


def test_a_paired_interval_finds_a_small_steady_gain_among_unlike_subjects():
    """Each subject has 20 examples, of which the baseline gets 1 to 18 right, and the run one or two more."""
    subjects, turns = np.divmod(np.arange(18 * 20), 20)
    labels = np.zeros(len(subjects), int)
    run, baseline = (
        metric_of("classes", labels, np.eye(2)[(turns > subjects + gain).astype(int)])
        for gain in (1 + subjects % 2, 0)
    )
    scores, interval = paired(run, baseline, subjects)
    low, high = interval["accuracy"]
    assert scores["accuracy"] == pytest.approx(0.075)
    assert (high - low) / 2 == pytest.approx(1.96 * 0.025 / 18**0.5, rel=0.15)
    assert low < 0.075 < high
    assert paired(run, baseline, subjects * 0)[1] == {}
