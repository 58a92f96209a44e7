import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from bowlab import (
    BottleneckWords,
    CPMWords,
    ImageSet,
    KMeansWords,
    PrunedWords,
    RefinedWords,
    RefinementSweep,
    Vocabulary,
)
from bowlab.algorithms.refinement import correlation
from bowlab.algorithms.refinement.correlation import Graph, attraction_graph, correlation_clusters
from bowlab.algorithms.refinement.validation import _merged_quantiser, smallest_of_the_best
from bowlab.algorithms.refinement.words import default_passes
from bowlab.vocabulary.clusters import renumber
from tests.helpers import features_of, same_partition


def graph_of(attracts):
    stops = np.cumsum(attracts.sum(axis=1))
    return Graph(stops - attracts.sum(axis=1), stops[:, None], attracts.nonzero()[1].astype("i4"))


def cost(attracts, groups):
    return np.triu(np.equal.outer(groups, groups) != attracts, 1).sum()


def partitions(n):
    if n == 1:
        return [[0]]
    return [[*first, group] for first in partitions(n - 1) for group in range(max(first) + 2)]


def test_figure_6_a_singleton_joins_its_class_and_not_the_nearer_word():
    features = features_of([[0], [0], [0.9], [0.9], [0.6]], labels=[*"aabba"])
    words = Vocabulary.from_clusters(features, np.array([0, 0, 1, 1, 2]))
    assert same_partition(RefinementSweep(words, 1, 0.7).clusters(0.7), [0, 0, 1, 1, 0])


@pytest.mark.parametrize("seed", range(5))
def test_figure_7_one_attracting_edge_is_cut(seed):
    attracts = np.zeros((5, 5), bool)
    for u, v in [(0, 1), (1, 2), (0, 3), (0, 4), (3, 4)]:
        attracts[u, v] = attracts[v, u] = True
    assert same_partition(correlation_clusters(graph_of(attracts), seed)[0], [0, 1, 1, 0, 0])


@given(st.integers(0, 10**6), st.integers(2, 25), st.floats(0.1, 0.9))
def test_the_search_ends_in_a_local_optimum(seed, n, density):
    upper = np.triu(np.random.default_rng(seed).random((n, n)) < density, 1)
    attracts = upper | upper.T
    (groups,) = correlation_clusters(graph_of(attracts), seed)
    for word, group in itertools.product(range(n), [*set(groups), -1]):
        assert cost(attracts, np.where(np.arange(n) == word, group, groups)) >= cost(
            attracts, groups
        )


def test_the_search_against_brute_force():
    rng, excess = np.random.default_rng(0), []
    for _ in range(60):
        upper = np.triu(rng.random((6, 6)) < 0.45, 1)
        attracts = upper | upper.T
        best = min(cost(attracts, groups) for groups in partitions(6))
        excess.append(cost(attracts, correlation_clusters(graph_of(attracts))[0]) - best)
    assert np.mean(excess) < 0.5
    assert np.mean(np.equal(excess, 0)) > 0.75


@pytest.mark.parametrize("more_classes", [0.05, 0.001])
def test_the_graph_equals_its_definition(more_classes):
    rng, n = np.random.default_rng(0), 2000
    centres, small = rng.random((n, 3)), rng.random(n) < 0.5
    classes = np.eye(71, 70, dtype=bool)[rng.integers(71, size=n)]
    classes |= rng.random((n, 70)) < more_classes
    graph = attraction_graph(centres, small, classes, [0.1, 0.3])
    allowed = (classes @ classes.T) & (small | small[:, None]) & ~np.eye(n, dtype=bool)
    for level, threshold in enumerate([0.1, 0.3]):
        found = np.zeros((n, n), bool)
        for u in range(n):
            found[u, graph.neighbours[graph.starts[u] : graph.stops[u, level]]] = True
        gaps = cdist(centres, centres)
        clear = np.abs(gaps - threshold) > 1e-5
        np.testing.assert_array_equal(found[clear], (allowed & (gaps <= threshold))[clear])


def test_too_many_edges_are_refused(monkeypatch):
    monkeypatch.setattr(correlation, "MAX_EDGES", 10**6)
    with pytest.raises(ValueError, match="lower thresholds"):
        attraction_graph(np.zeros((5000, 2)), np.ones(5000, bool), np.ones((5000, 1), bool), [1])


def test_merged_centres_are_weighted_by_size():
    features = features_of([[0], [0], [0], [0.4]], labels=[*"aaaa"])
    words = Vocabulary.from_clusters(features, np.array([0, 0, 0, 1]))
    assert RefinementSweep(words, 1, 0.5).at(0.5).centres.item() == pytest.approx(0.1)


def test_each_threshold_of_a_sweep_starts_afresh(cpm):
    swept, alone = (RefinementSweep(cpm.vocabulary_, 1, t) for t in ([0.5, 0.7, 0.8], 0.8))
    assert len(swept.at(0.5)) > len(swept.at(0.7)) > len(swept.at(0.8))
    np.testing.assert_array_equal(swept.clusters(0.8), alone.clusters(0.8))


def test_the_smallest_of_the_tied_vocabularies_is_chosen():
    truth, image = np.arange(100) % 2, np.arange(100)
    mistakes = [image < 30, image < 20, (image >= 10) & (image < 33), image < 45]
    held = ImageSet([f"{i}.png" for i in image], truth)
    table = smallest_of_the_best([900, 500, 200, 50], held, [truth ^ wrong for wrong in mistakes])
    assert table["score"].tolist() == pytest.approx([0.7, 0.8, 0.77, 0.55], abs=1e-9)
    assert table["tied"].tolist() == [False, True, True, False]
    assert table["chosen"].tolist() == [False, False, True, False]


def test_with_shuffled_labels_validation_stays_at_chance(halves):
    train, passes = halves[0], [(1, [0.7, 0.9])]

    def score(labels):
        words = RefinedWords(CPMWords(0.3), passes=passes).fit(train, labels)
        return words.selection_["score"].mean()

    shuffled = [score(np.random.default_rng(s).permutation(train.images.labels)) for s in range(4)]
    assert np.mean(shuffled) < 0.22  # Chance is 0.125.
    assert score(train.images.labels) > 0.35


def test_any_vocabulary_and_schedule_can_be_refined(halves):
    words = RefinedWords(KMeansWords(2000), passes=[(1, 0.8), (2, 0.8), (4, 0.9)]).fit(halves[0])
    sizes = [len(stage) for stage in words.stages_]
    assert sizes[0] == 2000
    assert sizes[0] > sizes[1] > sizes[2] > sizes[3] == len(words.vocabulary_)


def test_default_thresholds_follow_the_descriptors(halves):
    (_, first), (_, second) = default_passes(halves[0])
    assert (len(first), first[0], first[-1], second) == (14, 0.25, 0.9, [0.5, 0.6, 0.7, 0.8, 0.9])
    assert 400 < default_passes(features_of(512 * halves[0].descriptors[:300]))[0][1][-1] < 520


def test_pruning_sends_small_clusters_to_the_nearest_word():
    vocabulary = (
        PrunedWords(CPMWords(0.1)).fit(features_of([[0], [0.1], [9], [9.1], [7]])).vocabulary_
    )
    assert same_partition(vocabulary.assignments, [0, 0, 1, 1, 1])
    assert sorted(vocabulary.centres.ravel()) == pytest.approx([0.05, 9.05])


def test_pruning_and_refining_keep_words_of_several_centres_whole(halves):
    base = BottleneckWords(10)
    words = base.fit(halves[0]).vocabulary_.quantise(halves[1])
    for unchanged in (PrunedWords(base), RefinedWords(base, passes=[(1, 0.9)])):
        np.testing.assert_array_equal(
            unchanged.fit(halves[0]).vocabulary_.quantise(halves[1]), words
        )
    sizes = base.vocabulary_.occurrences.sizes
    pruned = PrunedWords(base, small=sizes.min()).fit(halves[0]).vocabulary_
    stays = words != sizes.argmin()
    assert same_partition(pruned.quantise(halves[1])[stays], words[stays])
    merged = base.vocabulary_.merged(np.arange(10) // 2)
    np.testing.assert_array_equal(merged.quantise(halves[1]), words // 2)


@pytest.mark.parametrize("offset", [0, 100])
@pytest.mark.parametrize("centres_per_word", [1, 3])
def test_searching_only_the_moved_centres_finds_the_nearest(centres_per_word, offset):
    rng = np.random.default_rng(0)
    features = features_of(offset + rng.random((900, 6)))
    word_of_centre = rng.permutation(600) // centres_per_word
    words = Vocabulary(features.descriptors[:600], word_of_centre, features=features)
    groupings = [rng.integers(size, size=len(words)) for size in (5000, 1, 40, 150, 600)]
    quantise = _merged_quantiser(words, features)
    for groups in map(renumber, [*groupings, rng.permutation(len(words))]):
        merged = words.merged(groups)
        found = quantise(groups, merged)
        gaps = cdist(features.descriptors, merged.centres)
        to_found = np.where(merged.word_of_centre == found[:, None], gaps, np.inf)
        np.testing.assert_allclose(to_found.min(axis=1), gaps.min(axis=1), atol=1e-5)


def test_one_pass_without_its_list_is_told_what_to_write(halves):
    with pytest.raises(ValueError, match=r"such as \[\(1, 0.9\)\]"):
        RefinedWords(passes=(1, 0.9)).fit(halves[0])
