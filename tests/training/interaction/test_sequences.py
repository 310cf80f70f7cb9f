import numpy as np
import pytest
from scipy.sparse.csgraph import csgraph_from_dense, dijkstra
from scipy.spatial.distance import cdist

from training.interaction.sequences import UNSEEN, empathy, encode


def cheapest_path(first, second):
    """Time warping as a shortest path through the grid of costs, by SciPy."""
    costs = cdist(first, second)
    cells = np.arange(costs.size).reshape(costs.shape)
    graph = np.full((costs.size, costs.size), np.inf)
    for start, end in (
        (cells[:-1], cells[1:]),
        (cells[:, :-1], cells[:, 1:]),
        (cells[:-1, :-1], cells[1:, 1:]),
    ):
        graph[start, end] = costs.ravel()[end]
    return costs[0, 0] + dijkstra(csgraph_from_dense(graph, null_value=np.inf), indices=0)[-1]


@pytest.mark.parametrize("seed", range(25))
def test_empathy_is_the_time_warping_distance(seed):
    random = np.random.default_rng(seed)
    lengths = random.integers(1, 11, 2)
    for pair in (
        [np.eye(7)[random.integers(3, size=n)] for n in lengths],
        [random.random((n, 7)) for n in lengths],
    ):
        assert empathy(*pair) == pytest.approx(cheapest_path(*pair))


def test_a_late_echo_costs_nothing_and_each_other_difference_root_two():
    found = encode([np.array([[6, 3, 3, 4], [6, 6, 3, 4]]), np.array([[3, 3], [4, 4]])], 9)["empathy"]
    assert found.ravel() == pytest.approx([0, 2 * 2**0.5])


def test_clips_are_cut_or_padded_and_gaps_hold_the_last_expression():
    long, short = np.array([[UNSEEN, 3, UNSEEN, 0], [1, 2, 4, 5]]), np.array([[5], [6]])
    expressions = encode([long, short], 3)["expressions"]
    assert expressions[0].argmax(2).tolist() == [[3, 3, 3], [1, 2, 4]]
    assert expressions[1].sum(2).tolist() == [[1, 0, 0], [1, 0, 0]]
