import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bowlab import CPMWords, HessianLaplace, cluster_precision, make_toy_objects, rnn_linkage
from bowlab.vocabulary.dendrogram import Dendrogram
from bowlab.vocabulary.precision import MEASURES, precision_curve
from tests.helpers import features_of


def naive_measures(words, classes, images):
    names, clusters = set(classes), {}
    for word, label, image in zip(words, classes, images, strict=True):
        clusters.setdefault(word, []).append((label, image))
    total, led = 0, {name: {m: [] for m in names} for name in MEASURES[1:]}
    for members in clusters.values():
        s, n = (Counter(label for label, _ in each) for each in (members, set(members)))
        total += sum(s[m] * n[m] for m in names)
        for name, counts, weight in (("mikolajczyk", s, 1), ("stark", n, len(members))):
            (leader, most), *rest = counts.most_common()
            if not rest or rest[0][1] < most:
                led[name][leader].append((most / counts.total(), weight))

    def mean(pairs):
        return sum(p * w for p, w in pairs) / sum(w for _, w in pairs) if pairs else 0

    older = {name: np.mean([mean(pairs) for pairs in led[name].values()]) for name in led}
    return {"precision": len(clusters) * total / len(names), **older}


def test_a_case_worked_by_hand():
    # Word 0 has 3 patches in 2 images of a, and 1 of b. Word 1 has 2 patches in 1 image of b.
    case = [0, 0, 0, 0, 1, 1], list("aaabbb"), [1, 1, 2, 3, 4, 4]
    assert cluster_precision(*case) == 2 * (3 * 2 + 1 * 1 + 2 * 1) / 2
    assert cluster_precision(*case, measure="mikolajczyk") == pytest.approx((3 / 4 + 1) / 2)
    assert cluster_precision(*case, measure="stark") == pytest.approx((2 / 3 + 1) / 2)


@given(st.integers(0, 10**6), st.integers(2, 30))
def test_curve_and_function_equal_the_definitions_at_every_cut(seed, n):
    rng = np.random.default_rng(seed)
    images = rng.integers(8, size=n)
    classes, tree = images % 3, Dendrogram(rnn_linkage(rng.integers(6, size=(n, 2))))
    for _, row in precision_curve(tree, classes, images).iterrows():
        words = tree.cut(row["threshold"])
        assert row["words"] == len(set(words))
        for name, value in naive_measures(words, classes, images).items():
            assert row[name] == pytest.approx(value)
            assert cluster_precision(words, classes, images, measure=name) == pytest.approx(value)


def test_the_curve_ends_as_the_paper_says():
    images = np.repeat(np.arange(6), 5)
    words = CPMWords(0).fit(
        features_of(np.random.default_rng(0).random((30, 4)), images, [*"aabbbb"])
    )
    assert words.curve["precision"].iloc[0] == 30**2 / 2
    assert words.curve["precision"].iloc[-1] == (10 * 2 + 20 * 4) / 2


def test_chance_is_the_mean_over_every_shuffle():
    rng, labels = np.random.default_rng(0), np.array([*"aabbb"])
    images = np.arange(30) % 5
    tree = CPMWords(0).fit(features_of(rng.random((30, 2)), images, labels)).vocabulary_.tree
    curves = [
        precision_curve(tree, np.array(shuffled)[images], images)["precision"]
        for shuffled in itertools.permutations(labels)
    ]
    np.testing.assert_allclose(tree.curve["shuffled"], np.mean(curves, axis=0))


def test_few_images_get_the_peak_above_chance():
    words = CPMWords().fit(HessianLaplace().extract(make_toy_objects(5)))
    lead = words.curve["precision"] - words.curve["shuffled"]
    assert words.peak_ == "above chance"
    assert 0.12 < words.threshold_ < 0.55
    assert len(words.vocabulary_) == words.curve["words"][lead.idxmax()]


@pytest.mark.parametrize("seed", range(8))
def test_shuffled_labels_have_no_peak(seed, halves):
    labels = np.random.default_rng(seed).permutation(halves[0].images.labels)
    with pytest.warns(UserWarning, match="no peak"):
        words = CPMWords().fit(halves[0], labels)
    assert words.peak_ == "none"
    assert 0.12 < words.threshold_ < 0.9


def test_the_search_keeps_to_its_range(halves):
    words = CPMWords(search_range=(0.6, 0.9)).fit(halves[0])
    inside = words.curve.query("0.6 <= threshold <= 0.9")["precision"]
    assert 0.6 <= words.threshold_ <= 0.9
    assert words.vocabulary_.occurrences.precision >= inside.max()


def test_the_toy_objects_have_an_interior_peak():
    words = CPMWords().fit(HessianLaplace().extract(make_toy_objects().split()[0]))
    precision = words.curve["precision"]
    assert words.peak_ == "global"
    assert 0.15 < words.threshold_ < 0.45
    assert precision.max() > 1.05 * precision.iloc[0]
    assert len(words.vocabulary_) == words.curve["words"][precision.idxmax()]


def test_no_peak_is_reported():
    with pytest.warns(UserWarning, match="no peak"):
        CPMWords().fit(features_of(np.arange(12)[:, None] ** 2, labels=np.arange(12)))


def test_a_sample_is_balanced_and_announced():
    images = np.repeat([0, 1, 2], [5, 100, 300])
    features = features_of(np.random.default_rng(0).random((405, 3)), images)
    with pytest.warns(UserWarning, match="sample of 105"):
        vocabulary = CPMWords(0.1, max_descriptors=105).fit(features).vocabulary_
    assert np.bincount(vocabulary.features.image_index).tolist() == [5, 50, 50]
    for cut in (vocabulary, vocabulary.cut(0), vocabulary.cut(0.3)):
        assert cut.occurrences.by_image.sum(axis=0).tolist() == [5, 100, 300]
        assert (cut.occurrences.sizes >= np.bincount(cut.assignments)).all()
    np.testing.assert_allclose(vocabulary.histograms(features).sum(axis=1), 1)


def test_errors_say_what_to_change():
    features = features_of(np.eye(4))
    with pytest.raises(ValueError, match="needs classes"):
        CPMWords().fit(features)
    with pytest.raises(ValueError, match="from 0 up"):
        CPMWords(-0.1).fit(features)
    with pytest.raises(TypeError, match="Features"):
        CPMWords().fit(np.eye(4))
