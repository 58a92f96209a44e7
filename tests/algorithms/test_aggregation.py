import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import adjusted_rand_score

from bowlab import AggregatedWords, KMeansWords, RadiusWords, aggregate, disagreement_cost
from tests.helpers import features_of, same_partition


def labelings(most):
    shapes = st.tuples(st.integers(1, most), st.integers(1, 7))
    return arrays(int, shapes, elements=st.integers(0, 2), fill=st.nothing())


def disagreements(labels):
    return (labels[:, None] != labels).sum(axis=2)


def naive_balls(labels, alpha):
    """Item by item on the full matrix. An item that stands alone takes its twins with it."""
    apart, m = disagreements(labels), labels.shape[1]
    clusters = np.full(len(labels), -1)
    for u in np.argsort(apart.sum(axis=1), kind="stable"):
        if clusters[u] < 0:
            ball = (clusters < 0) & (2 * apart[u] <= m)
            mean = Fraction(int(apart[u, ball].sum()), m * max(int(ball.sum()) - 1, 1))
            clusters[ball if mean <= Fraction(str(alpha)) else apart[u] == 0] = u
    return clusters


def naive_agglomerations(labels):
    """Every result that some way of breaking ties can give."""
    apart, m, results = disagreements(labels), labels.shape[1], set()
    pending = {frozenset(frozenset([i]) for i in range(len(labels)))}
    while pending:
        clusters = pending.pop()
        means = {
            (a, b): Fraction(int(apart[np.ix_([*a], [*b])].sum()), m * len(a) * len(b))
            for a, b in itertools.combinations(clusters, 2)
        }
        least = min(means.values(), default=1)
        if least >= Fraction(1, 2):
            results.add(clusters)
        else:
            pending |= {clusters - {a, b} | {a | b} for (a, b), d in means.items() if d == least}
    return results


@given(labelings(60), st.sampled_from([0, 0.15, 0.25, 0.4, 0.5]))
def test_balls_equals_the_naive_version(labels, alpha):
    assert same_partition(aggregate(labels, "balls", alpha), naive_balls(labels, alpha))


@pytest.mark.parametrize("seed", range(150))
def test_agglomerative_equals_the_naive_version(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(rng.integers(2, 4), size=(rng.integers(2, 11), rng.integers(1, 8)))
    clusters = aggregate(labels, "agglomerative")
    found = frozenset(frozenset(np.flatnonzero(clusters == c).tolist()) for c in set(clusters))
    assert found in naive_agglomerations(labels)


def test_agglomerative_leaves_no_pair_within_a_half():
    labels = np.random.default_rng(0).integers(9, size=(3000, 5))
    members = np.eye(3000, dtype=np.float32)[aggregate(labels, "agglomerative")]
    members = members[:, members.any(axis=0)] / members.sum(axis=0)[members.any(axis=0)]
    means = members.T @ disagreements(labels).astype(np.float32) @ members / 5
    assert means[~np.eye(len(means), dtype=bool)].min() > 0.4999
    assert means.diagonal().max() < 0.5


@given(labelings(30), st.integers(0, 99))
def test_the_cost_equals_its_definition(labels, seed):
    clusters = np.random.default_rng(seed).integers(4, size=len(labels))
    d = disagreements(labels) / labels.shape[1]
    expected = np.triu(np.where(clusters == clusters[:, None], d, 1 - d), 1).sum()
    assert disagreement_cost(labels, clusters) == pytest.approx(expected)


@pytest.mark.parametrize("sample_size", [None, 500])
@pytest.mark.parametrize("method", ["balls", "agglomerative"])
def test_planted_clusters_are_recovered(method, sample_size):
    rng = np.random.default_rng(0)
    truth = rng.integers(10, size=5000)
    noisy = np.where(rng.random((5000, 5)) < 0.1, rng.integers(10, size=(5000, 5)), truth[:, None])
    clusters = aggregate(noisy, method, sample_size=sample_size)
    assert adjusted_rand_score(truth, clusters) > 0.9
    assert disagreement_cost(noisy, clusters) < min(disagreement_cost(noisy, c) for c in noisy.T)


def test_labels_can_be_names_or_negative():
    assert aggregate([["a", "x"], ["b", "y"], ["a", "x"]]).tolist() == [0, 1, 0]
    assert aggregate([[-1, 10**12], [5, -3], [-1, 10**12]]).tolist() == [0, 1, 0]
    with pytest.raises(ValueError, match="NaN"):
        aggregate([[0, np.nan]])


def test_aggregated_words_find_the_blobs_that_no_base_has():
    rng = np.random.default_rng(0)
    truth = rng.integers(6, size=3000)
    features = features_of(
        3 * np.eye(6)[truth] + rng.normal(0, 0.2, (3000, 6)), np.arange(3000) % 9
    )
    words = AggregatedWords(
        [RadiusWords(1.5, 200)] * 2 + [KMeansWords(9)], alpha=0.4, min_share=0.01
    )
    assert same_partition(words.fit(features).vocabulary_.quantise(features), truth)


def test_repeated_bases_differ_and_the_floor_sets_the_size(scenes):
    loose, tight = (
        AggregatedWords([KMeansWords(20)] * 3, min_share=share).fit(scenes[0])
        for share in (1e-3, 1e-2)
    )
    assert not np.allclose(loose.bases_[0].centres, loose.bases_[1].centres)
    assert loose.n_clusters_ > len(loose.vocabulary_) > len(tight.vocabulary_)
    assert tight.vocabulary_.occurrences.sizes.min() >= 0.01 * len(scenes[0]) / 2
