import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.cluster.hierarchy import fcluster, is_valid_linkage, linkage
from scipy.spatial.distance import cdist, pdist

from bowlab import rnn_linkage
from bowlab.vocabulary.dendrogram import Dendrogram
from bowlab.vocabulary.neighbours import Distances
from bowlab.vocabulary.quantisation import k_nearest_centres, nearest_centres
from tests.helpers import same_partition

rng = np.random.default_rng(0)
INPUTS = {
    "two points": rng.random((2, 3)),
    "several tiles": rng.random((1700, 16)),
    "384 dimensions": rng.normal(size=(300, 384)),
    "a long chain": np.cumsum(1.01 ** np.arange(900))[:, None],
    "far from zero": 1e6 + rng.random((400, 8)),
    "tiny": 1e-20 * rng.random((200, 4)),
    "near copies": np.repeat(rng.random((20, 32)), 30, axis=0) + 1e-6 * rng.random((600, 32)),
}


@pytest.mark.parametrize("name", INPUTS)
def test_tree_equals_scipys(name):
    ours, theirs = rnn_linkage(INPUTS[name]), linkage(pdist(INPUTS[name], "sqeuclidean"), "average")
    np.testing.assert_allclose(ours[:, 2], theirs[:, 2], rtol=1e-6)
    np.testing.assert_array_equal(ours[:, [0, 1, 3]], theirs[:, [0, 1, 3]])


def test_sift_with_copies_cuts_as_scipy_does(halves):
    points = np.tile(halves[0].descriptors[:1200], (2, 1))[:1500]
    tree, theirs = Dendrogram(rnn_linkage(points)), linkage(pdist(points, "sqeuclidean"), "average")
    for threshold in (0, 0.1, 0.3, 0.7):
        assert same_partition(tree.cut(threshold), fcluster(theirs, threshold, "distance"))


@given(arrays(int, st.tuples(st.integers(2, 40), st.integers(1, 3)), elements=st.integers(0, 3)))
def test_with_ties_every_merge_is_a_closest_pair(points):
    tree = rnn_linkage(points)
    assert is_valid_linkage(tree)
    gaps, clusters = cdist(points, points, "sqeuclidean"), {i: [i] for i in range(len(points))}
    for number, (a, b, height, _) in enumerate(tree, len(points)):
        means = {
            (i, j): gaps[np.ix_(clusters[i], clusters[j])].mean()
            for i in clusters
            for j in clusters
            if i < j
        }
        assert height == pytest.approx(means[a, b]) == pytest.approx(min(means.values()))
        clusters[number] = clusters.pop(a) + clusters.pop(b)


def test_equal_and_equidistant_points_do_not_stall():
    assert not rnn_linkage(np.ones((500, 4)))[:, 2].any()
    np.testing.assert_allclose(rnn_linkage(np.eye(200))[:, 2], 2)
    assert rnn_linkage([[1.0]]).shape == (0, 4)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([[0, np.nan], [1, 1]], "NaN"),
        (np.zeros(4), "shape"),
        (np.broadcast_to(0.0, (3_000_000, 128)), "fewer images"),
    ],
)
def test_bad_points_are_refused(points, message):
    with pytest.raises(ValueError, match=message):
        rnn_linkage(points)


def test_ancestors_nest_up_to_the_root():
    tree = Dendrogram(rnn_linkage([[0], [1], [4], [20]]))
    assert [tree.points(node).tolist() for node in tree.ancestors(0)] == [
        [0],
        [0, 1],
        [0, 1, 2],
        [0, 1, 2, 3],
    ]


def test_a_threshold_for_a_number_of_words_gives_the_finest_cut_that_fits():
    tree = Dendrogram(rnn_linkage([[0], [1], [10], [11], [30]]))  # Two merges tie.
    sizes = [tree.cut(tree.threshold_for(n)).max() + 1 for n in range(1, 7)]
    assert sizes == [1, 2, 3, 3, 5, 5]


@pytest.mark.parametrize("offset", [0, 1000])
def test_nearest_centres_are_the_nearest(offset):
    points, centres = (offset + rng.random((n, 24), np.float32) for n in (2000, 1700))
    gaps = cdist(points, centres)
    found = gaps[np.arange(2000), nearest_centres(points, centres)]
    np.testing.assert_allclose(found, gaps.min(axis=1), rtol=1e-5)


@pytest.mark.parametrize(("n_centres", "k"), [(1, 1), (7, 7), (1700, 5), (1700, 900)])
def test_the_k_nearest_centres_equal_sorting(n_centres, k):
    centres = rng.random((n_centres, 6), np.float32)
    points = np.vstack([centres[:1], rng.random((99, 6), np.float32)])
    found, distances = k_nearest_centres(points, centres, k)
    gaps = cdist(points, centres)
    np.testing.assert_allclose(distances, np.take_along_axis(gaps, found, axis=1), rtol=1e-5)
    np.testing.assert_allclose(distances, np.sort(gaps)[:, :k], rtol=1e-5)
    assert all(len(set(row)) == k for row in found)


@pytest.mark.parametrize("n_rows", [10, 1000])
def test_k_nearest_equals_sorting(n_rows):
    points = rng.random((1000, 6))
    found, _ = Distances(points, 0.0, np.float64).k_nearest(np.arange(n_rows), 5)
    np.testing.assert_array_equal(found, cdist(points[:n_rows], points).argsort(axis=1)[:, :5])
