import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from training.results.metrics import bootstrap, confusion_matrix, scores


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=1, max_size=30))
def test_the_metrics_are_scikit_learns(pairs):
    labels, predicted = np.array(pairs).T
    ours = scores(confusion_matrix(labels, predicted, 6))
    assert ours.accuracy == pytest.approx(metrics.accuracy_score(labels, predicted))
    assert ours.uar == pytest.approx(
        metrics.recall_score(labels, predicted, labels=np.unique(labels), average="macro")
    )
    assert ours.uf1 == pytest.approx(metrics.f1_score(labels, predicted, average="macro"))


def test_the_interval_counts_subjects_not_examples():
    subjects = np.repeat(np.arange(10), 100)
    labels, predicted = np.zeros(1000, int), subjects % 2
    assert bootstrap(labels, predicted, subjects, 2)["accuracy"] == pytest.approx([0.2, 0.8], abs=0.05)
    assert bootstrap(labels, predicted, np.arange(1000), 2)["accuracy"] == pytest.approx(
        [0.469, 0.531], abs=0.005
    )
