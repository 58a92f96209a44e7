import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, pdist
from scipy.stats import entropy
from sklearn.cluster import KMeans

import bowlab
from bowlab import BottleneckWords, KMeansWords, RadiusWords, Vocabulary
from bowlab.algorithms.bottleneck import bottleneck_groups
from bowlab.algorithms.kmeans import lloyd
from tests.helpers import features_of, python, same_partition

ALGORITHMS = [
    bowlab.CPMWords(0.3),
    KMeansWords(1),
    RadiusWords(),
    bowlab.PrunedWords(bowlab.CPMWords(0.3)),
    bowlab.RefinedWords(bowlab.CPMWords(0.3), passes=[(1, 0.9)]),
    bowlab.AggregatedWords([KMeansWords(1), RadiusWords()]),
    BottleneckWords(1, KMeansWords(1)),
]


def test_histograms_by_hand():
    vocabulary = Vocabulary([[0], [5], [10]], [0, 1, 0])
    histograms = vocabulary.histograms(features_of([[1], [9], [4], [6]], [0, 0, 0, 2]))
    np.testing.assert_allclose(histograms.toarray(), [[2 / 3, 1 / 3], [0, 0], [0, 1]])


def test_pyramid_by_hand():
    features = features_of([[0], [1]], [0, 0])
    features.positions[:] = [(7, 0), (0, 5)]
    expected = np.zeros(2 * 21)
    expected[[0, 1, 2 + 2 * 1, 2 + 2 * 2 + 1]] = 1 / 8
    expected[[10 + 2 * 3, 10 + 2 * 8 + 1]] = 1 / 4
    histograms = Vocabulary([[0], [1]]).histograms(features, pyramid=3)
    np.testing.assert_allclose(histograms.toarray()[0], expected)


def test_kmeans_ends_with_each_centre_at_its_points_mean():
    points = np.random.default_rng(0).random((500, 2))
    vocabulary = (
        KMeansWords(7, max_iter=200).fit(features_of(points, np.arange(500) % 5)).vocabulary_
    )
    nearest = cdist(points, vocabulary.centres).argmin(axis=1)
    means = [points[nearest == word].mean(axis=0) for word in range(7)]
    np.testing.assert_allclose(vocabulary.centres, means, atol=0.01)


def test_radius_words_start_at_the_densest_mode_and_cover_the_rest():
    rng = np.random.default_rng(0)
    points = np.vstack([rng.normal(3, 0.1, (1500, 2)), rng.uniform(0, 10, (500, 2))])
    centres = RadiusWords(1, 300).fit(features_of(points, np.arange(2000) % 4)).vocabulary_.centres
    np.testing.assert_allclose(centres[0], 3, atol=0.03)
    assert (cdist(points, centres).min(axis=1) > 1.0001).sum() <= 20
    assert pdist(centres).min() > 0.5  # K-means would crowd the dense blob.


@pytest.mark.parametrize("seed", range(5))
def test_bottleneck_equals_merging_by_mutual_information(seed):
    evidence = np.random.default_rng(seed).gamma(1, 5, (14, 3))

    def information(groups):
        joint = np.array([evidence[group].sum(axis=0) for group in groups])
        return entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1)) - entropy(joint.ravel())

    groups = [[i] for i in range(14)]
    while len(groups) > 4:
        merged = [
            [a + b] + [g for g in groups if g not in (a, b)]
            for a, b in itertools.combinations(groups, 2)
        ]
        groups = max(merged, key=information)
    expected = [next(n for n, group in enumerate(groups) if i in group) for i in range(14)]
    assert same_partition(bottleneck_groups(evidence, 4), expected)


def test_a_bottleneck_word_joins_different_looks_of_one_class():
    looks = np.arange(400) % 4
    features = features_of(np.c_[looks], labels=looks % 2)
    vocabulary = BottleneckWords(2, KMeansWords(4)).fit(features).vocabulary_
    assert same_partition(vocabulary.quantise([[0], [1], [2], [3]]), [0, 1, 0, 1])


@pytest.mark.parametrize("words", ALGORITHMS, ids=lambda words: type(words).__name__)
def test_equal_descriptors_make_one_word(words):
    features = features_of(np.ones((40, 5)), np.arange(40) % 4, [*"aabb"])
    assert words.fit(features).vocabulary_.histograms(features).toarray().tolist() == [[1]] * 4


def test_errors_say_what_to_change():
    with pytest.raises(ValueError, match="fewer words"):
        KMeansWords(5).fit(features_of(np.eye(3)))
    with pytest.raises(ValueError, match="length 2 and the words 3"):
        Vocabulary(np.eye(3)).quantise(np.eye(2))
    with pytest.raises(ValueError, match="NaN"):
        Vocabulary(np.eye(2)).quantise([[0, np.nan]])


def test_results_do_not_depend_on_the_number_of_workers(tmp_path):
    code = """
import joblib, bowlab as b
features = b.HessianLaplace().extract(b.make_toy_objects(4))
algorithms = [b.RefinedWords(b.CPMWords(0.3), passes=[(1, 0.8)]), b.BottleneckWords(20),
              b.AggregatedWords([b.KMeansWords(30), b.RadiusWords(n_draws=300)])]
models = [b.BagOfWordsClassifier(words=words).fit(features) for words in algorithms]
print([joblib.hash((m.vocabulary_.centres, m.predict(features))) for m in models])
"""
    limits = "LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"
    one, all_ = dict.fromkeys(limits, "1"), {}
    assert python(code, BOWLAB_CACHE=str(tmp_path / "a"), **one) == python(
        code, BOWLAB_CACHE=str(tmp_path / "b"), **all_
    )


@pytest.mark.parametrize("root", [False, True])
def test_the_default_radius_suits_the_descriptor(root, toys):
    features = bowlab.DoGSIFT(root=root).extract(toys[::4])
    assert 30 < len(RadiusWords(n_draws=300).fit(features).vocabulary_) < len(features) / 3


def test_lloyds_iteration_equals_scikit_learns():
    points = np.random.default_rng(0).random((20_000, 5), np.float32)
    centres, words = lloyd(points, points[:30], 6)
    theirs = KMeans(30, init=points[:30], max_iter=6, tol=0).fit(points)
    np.testing.assert_allclose(centres, theirs.cluster_centers_, atol=2e-3)
    assert np.mean(words == theirs.labels_) > 0.995


def test_kmeans_can_match_another_algorithms_size(halves):
    rival = bowlab.CPMWords(0.9).fit(halves[0])
    assert len(KMeansWords(rival, max_iter=1).fit(halves[0]).vocabulary_) == len(rival.vocabulary_)


SAMPLED = KMeansWords(20, max_descriptors=300)


@pytest.mark.parametrize(
    "words",
    [
        SAMPLED,
        RadiusWords(n_draws=100, max_descriptors=300),
        bowlab.PrunedWords(SAMPLED, small=250),
        bowlab.RefinedWords(SAMPLED, passes=[(1, 0.9)]),
        bowlab.AggregatedWords([SAMPLED] * 2),
        BottleneckWords(5, SAMPLED),
    ],
    ids=lambda words: type(words).__name__,
)
def test_statistics_count_every_descriptor_and_not_a_sample(words, halves):
    vocabulary = words.fit(halves[0]).vocabulary_
    found = pd.DataFrame({"word": vocabulary.quantise(halves[0]), "image": halves[0].image_index})
    expected = found.groupby("word")["image"].agg(["size", "nunique"])
    table = vocabulary.table().loc[expected.index, ["patches", "images"]]
    np.testing.assert_array_equal(table, expected)


def test_a_name_belongs_to_a_set_of_patches(tmp_path):
    words = bowlab.CPMWords(5).fit(features_of([[0], [1], [3], [20], [21]]))
    fine, fitted, coarse = words.cut(0), words.vocabulary_, words.cut(10)
    fine.names[fine.assignments[2]] = "alone"
    coarse.names[coarse.assignments[0]] = "three"
    coarse.names[coarse.assignments[4]] = "pair"
    words.save(tmp_path / "words.npz")
    for each in (words, bowlab.load(tmp_path / "words.npz")):
        names = [
            cut.table()["name"][cut.assignments].tolist()
            for cut in (each.cut(0), each.vocabulary_, each.cut(10))
        ]
        assert names[0] == ["", "", "alone", "", ""]
        assert names[1] == ["", "", "alone", "pair", "pair"]
        assert names[2] == ["three", "three", "three", "pair", "pair"]
    del fitted.names[fitted.assignments[4]]
    assert list(coarse.names.values()) == ["three"]


def test_a_linkage_of_your_own_can_be_cut():
    class Ward(bowlab.Words):
        def build(self, features):
            self.linkage_ = linkage(features.descriptors, "ward")
            return Vocabulary.from_clusters(features, fcluster(self.linkage_, 6, "maxclust"))

    words = Ward().fit(features_of(np.random.default_rng(0).random((40, 2))))
    vocabulary = words.vocabulary_
    assert same_partition(vocabulary.cut(vocabulary.threshold).assignments, vocabulary.assignments)
    assert same_partition(
        vocabulary.cut(0.2).assignments, fcluster(words.linkage_, 0.2, "distance")
    )


def test_a_word_is_as_near_as_its_nearest_centre():
    vocabulary = Vocabulary([[3, 4], [0, 1], [6, 8], [0, -2]], [0, 1, 2, 1])
    assert [*vocabulary.nearest_words([0, 0], 2).items()] == [(1, 1), (0, 5)]
    with pytest.raises(ValueError, match="length"):
        vocabulary.nearest_words([0, 0, 0], 2)


def test_the_nearest_words_by_hand():
    words, distances = Vocabulary([[0], [5], [10]], [2, 0, 1]).nearest([[4], [11]], 2)
    assert (words.tolist(), distances.tolist()) == ([[0, 2], [1, 0]], [[1, 4], [1, 6]])
