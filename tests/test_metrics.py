"""Generators, labels and metrics, against SciPy and networkx."""

import math

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import distance_matrix

import course
from course import metrics
from course.algorithms.trees import prim, sorted_edges
from course.data.generators import distinct_integers, random_points, seeded

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def test_distinct_integers_are_distinct_and_cover_their_range():
    values = distinct_integers(500, 32, seeded(0))
    assert (values.sort().values.diff() > 0).all() and values.unique().tolist() == list(range(250))
    assert torch.equal(values, distinct_integers(500, 32, seeded(0)))


@pytest.mark.parametrize(("n", "dim"), [(2, 2), (10, 2), (40, 3)])
def test_prim_agrees_with_scipy(n, dim):
    points = random_points(30, n, seeded(n), dim).double()
    for row, edges in zip(points.numpy(), sorted_edges(prim(points))):
        expected = zip(*minimum_spanning_tree(distance_matrix(row, row)).nonzero())
        assert edges.tolist() == sorted(sorted(map(int, edge)) for edge in expected)


@quick
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=9))
def test_prim_agrees_with_networkx_on_ties_and_duplicates(places):
    points = torch.tensor([places], dtype=torch.float64)
    graph = nx.complete_graph(len(places))
    for a, b in graph.edges:
        graph[a][b]["weight"] = (points[0, a] - points[0, b]).norm().item()
    edges = prim(points)
    assert metrics.is_tree(edges).item()
    assert metrics.tree_length(points, edges).item() == pytest.approx(nx.minimum_spanning_tree(graph).size("weight"))


@quick
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=3, max_size=3))
def test_is_tree_agrees_with_networkx(edges):
    graph = nx.MultiGraph(edges)
    graph.add_nodes_from(range(4))
    assert metrics.is_tree(torch.tensor([edges])).item() == nx.is_tree(graph)


def test_any_shortest_tree_is_right_and_a_non_tree_has_no_ratio():
    square = torch.tensor([[0.0, 0], [1, 0], [1, 1], [0, 1]]).expand(3, 4, 2)
    edges = torch.tensor([[[1, 2], [2, 3], [3, 0]], [[0, 1], [0, 2], [0, 3]], [[0, 1], [0, 1], [0, 1]]])
    assert metrics.trees_right(square, edges, prim(square)).tolist() == [True, False, False]
    ratio = metrics.length_ratio(square, edges, prim(square))
    assert ratio[1].item() == pytest.approx((2 + 2**0.5) / 3) and ratio[2].isnan()
    assert metrics.edge_recall(edges, edges[:1].flip(1, 2).expand(3, 3, 2)).tolist() == [1, 1 / 3, 0]


def test_msee_is_a_mean_over_elements_and_never_broadcasts():
    assert course.msee([[1, 2], [3, 4]], [[1, 4], [3, 0]]).item() == 5
    with pytest.raises(ValueError, match="shape"):
        course.msee([[1, 2]], [1, 2])


def test_snap_uses_each_rows_own_values():
    assert course.snap([[2.4, 9.0, 3.0], [2.4, 9.0, -5]], [[5, 1, 2], [7, 8, 3]]).tolist() == [[2, 5, 2], [3, 8, 3]]
    with pytest.raises(ValueError, match="NaN"):
        course.snap([[float("nan")]], [[1]])


@pytest.mark.parametrize("right", [0, 7, 50])
def test_shares_get_wilsons_interval(right):
    expected = stats.binomtest(right, 50).proportion_ci(method="wilson")
    assert metrics.interval(torch.arange(50) < right)[1:] == pytest.approx(tuple(expected), abs=1e-4)


@pytest.mark.parametrize("right", [0, 1, 9, 24])
def test_shares_that_are_all_or_nothing_get_the_exact_interval(right):
    expected = stats.binomtest(right, 24).proportion_ci(method="exact")
    found = metrics.interval((torch.arange(24) < right).float(), share=True)
    assert found == pytest.approx((right / 24, *expected), abs=1e-6)


@pytest.mark.parametrize("rows", [10, 100, 1000])
def test_the_interval_of_a_count_covers_every_true_share(rows):
    """Exactly, by the binomial distribution. No interval for counts holds at 95% for every share."""
    counts = np.arange(rows + 1) if rows < 1000 else np.arange(60)
    shares = np.linspace(0, 0.5 if rows < 1000 else 0.03, 1000)[1:, None]
    _, lows, highs = np.array([metrics.interval(torch.arange(rows) < count) for count in counts]).T
    coverage = (stats.binom.pmf(counts, rows, shares) * ((lows <= shares) & (shares <= highs))).sum(axis=1)
    assert coverage.min() > 0.92 and 0.945 < coverage.mean() < 0.99


def rare(often):
    return lambda random, size: 1 + 1e-3 * (random.random(size) < often) * random.exponential(size=size)


POPULATIONS = {  # how to draw the scores, their true mean, and whether they are shares
    "tour length": (lambda random, size: random.normal(3, 0.3, size), 3, False),
    "squared error": (lambda random, size: random.lognormal(size=size), math.exp(0.5), False),
    "length ratio, often right": (rare(0.12), 1 + 0.12e-3, False),
    "length ratio, nearly always right": (rare(0.015), 1 + 0.015e-3, False),
    "length ratio, now and then far out": (
        lambda random, size: 1 + 1e-3 * (random.random(size) < 0.015) * random.lognormal(0, 1.5, size),
        1 + 0.015e-3 * math.exp(1.5**2 / 2),
        False,
    ),
    "elements right": (lambda random, size: random.binomial(10, 0.7, size) / 10, 0.7, True),
    "elements right, seldom wrong": (lambda random, size: 1 - (random.random(size) < 0.01) / 2, 0.995, True),
}


@pytest.mark.parametrize("rows", [20, 1000])
@pytest.mark.parametrize("kind", POPULATIONS)
def test_the_interval_of_a_mean_covers_the_truth_or_is_not_given(kind, rows):
    draw, truth, share = POPULATIONS[kind]
    samples = torch.from_numpy(draw(np.random.default_rng(0), (400, rows)))
    _, lows, highs = np.array([metrics.interval(sample, share) for sample in samples]).T
    given = ~np.isnan(lows)
    if kind.startswith("length ratio") and rows == 20:
        assert not given.any()
    else:
        assert given.mean() > 0.9 and ((lows <= truth) & (truth <= highs))[given].mean() > 0.94
        assert not share or (lows.min() >= 0 and highs.max() <= 1)
    if rows == 1000 and kind in ("tour length", "elements right"):  # any interval covers, if it is wide enough
        assert (highs - lows).mean() < 1.25 * 2 * 1.96 * samples.std() / math.sqrt(rows)


@pytest.mark.parametrize("scores", [[1.0] * 500, [1.0] * 500 + [1.5], [1.0, 2.0, 4.0], [0.5] * 20 + [math.inf]])
def test_rows_that_cannot_support_an_interval_get_none(scores):
    value, low, high = metrics.interval(torch.tensor(scores))
    assert value == pytest.approx(sum(scores) / len(scores)) and math.isnan(low) and math.isnan(high)
