"""Models with several extractors, each with its own words."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.calibration import CalibratedClassifierCV

import bowlab
from bowlab import (
    BagOfWordsClassifier,
    BagOfWordsTransformer,
    DenseColour,
    DenseSIFT,
    ImageSet,
    KMeansWords,
)
from bowlab.models.recipes import default_words


class Redness(bowlab.Extractor):
    """Its descriptors are far from zero, where a search across kinds would go wrong."""

    def describe(self, pixels):
        y, x = np.mgrid[10:100:20, 10:100:20].reshape(2, -1)
        frames = np.column_stack([x, y, np.full(len(x), 10), np.zeros(len(x))])
        return frames, pixels[y, x, :1]


EXTRACTORS = [DenseSIFT(16, 24), DenseColour(32), Redness()]
SIZES = [12, 8, 5]


@pytest.fixture(scope="module")
def sides(toys):
    return toys[::3].split()


@pytest.fixture(scope="module")
def mixed(sides):
    words = [KMeansWords(size) for size in SIZES]
    return BagOfWordsClassifier(EXTRACTORS, words, pyramid=1).fit(sides[0])


@pytest.fixture(scope="module")
def separate_counts(sides):
    """Each extractor's counts of its own words, made one extractor at a time."""
    return [
        BagOfWordsTransformer(extractor, KMeansWords(size)).fit(sides[0]).counts(sides[0])
        for extractor, size in zip(EXTRACTORS, SIZES, strict=True)
    ]


def test_each_extractor_has_the_words_that_it_would_have_alone(mixed, sides, separate_counts):
    np.testing.assert_array_equal(mixed.counts(sides[0]), np.hstack(separate_counts))
    kinds = np.repeat(["texture", "colour", "Redness"], SIZES)
    assert mixed.vocabulary_.table()["kind"].tolist() == kinds.tolist()


def test_histograms_are_weighted_roots_that_sum_to_each_kinds_share(mixed, separate_counts):
    expected = []
    for counts, share in zip(separate_counts, [0.4, 0.2, 0.4], strict=True):
        bins = np.sqrt(counts) * np.log(1 + len(counts) / (counts > 0).sum())
        expected.append(share * bins.div(bins.sum(axis=1), axis=0))
    np.testing.assert_allclose(mixed.histograms_.toarray(), np.hstack(expected))


def test_switching_words_off_leaves_the_other_kinds_as_they_were(mixed, sides):
    features = mixed.features(sides[1])
    kept = features.take(np.flatnonzero(mixed.vocabulary_.quantise(features) >= 4))
    without = mixed.without(range(4))
    np.testing.assert_allclose(
        *(h.toarray() for h in (without.histograms(features), mixed.histograms(kept)))
    )
    assert without.vocabulary_.table().query("off").index.tolist() == [0, 1, 2, 3]
    assert "off" not in mixed.vocabulary_.table()


def test_the_nearest_words_are_those_of_a_patchs_own_kind(mixed, sides):
    words = mixed.vocabulary_
    features = mixed.features(sides[1][0])
    features = features.take(np.random.default_rng(0).permutation(len(features)))
    distances = cdist(features.descriptors, words.centres)
    distances[features.kind_index[:, None] != words.kind_index] = np.inf
    for given in (features, np.asarray(features.descriptors)):
        np.testing.assert_array_equal(words.quantise(given), distances.argmin(axis=1))
        np.testing.assert_allclose(words.nearest(given, 3)[1], np.sort(distances)[:, :3], atol=1e-4)
    for row in range(0, len(features), 9):
        found = words.nearest_words(features.descriptors[row], 25)
        np.testing.assert_allclose(found, np.sort(distances[row])[: len(found)], atol=1e-4)
        assert len(found) == SIZES[features.kind_index[row]]


def test_a_patch_is_searched_for_among_its_own_kind(mixed):
    kinds = mixed.vocabulary_.features.kind_index
    for patch in np.unique(kinds, return_index=True)[1]:
        assert {*kinds[bowlab.similar_patches(mixed, patch).index]} == {kinds[patch]}


@pytest.mark.parametrize("extractor", [EXTRACTORS, Redness()], ids=["list", "alone"])
def test_a_loaded_model_with_the_users_extractor_predicts_and_maps(extractor, sides, tmp_path):
    model = BagOfWordsClassifier(extractor, KMeansWords(5)).fit(sides[0])
    model.save(tmp_path / "model.npz")
    again, test = bowlab.load(tmp_path / "model.npz"), sides[1]
    np.testing.assert_array_equal(again.decision_function(test), model.decision_function(test))
    assert bowlab.word_map(again, test[0]).html() == bowlab.word_map(model, test[0]).html()


def test_counts_are_saved_by_file_and_by_the_users_names(sides, tmp_path):
    model = BagOfWordsTransformer(EXTRACTORS[1], KMeansWords(3), pyramid=2).fit(sides[0])
    model.vocabulary_.names[1] = "sky"
    bowlab.save_table(model.counts(sides[1]), tmp_path / "counts.csv")
    saved = pd.read_csv(tmp_path / "counts.csv", index_col="file")
    assert saved.columns.tolist() == ["colour 0", "colour 1: sky", "colour 2"]
    assert saved.index[0] == sides[1].title(0)
    assert saved.to_numpy().sum() == len(model.features(sides[1]))
    names = model.get_feature_names_out()
    assert len(names) == model.transform(sides[1]).shape[1]
    assert names[7] == "colour 1: sky, cell 2 of 2×2"


def test_a_list_of_words_must_fit_the_list_of_extractors(sides):
    with pytest.raises(ValueError, match="one algorithm for each kind"):
        BagOfWordsClassifier(EXTRACTORS, [KMeansWords(3)] * 2).fit(sides[0])
    with pytest.raises(TypeError, match="an extractor, or a list"):
        BagOfWordsClassifier([DenseSIFT(), KMeansWords(3)]).fit(sides[0])


def test_the_default_tells_equally_bright_colours_and_empty_frames_apart(toys):
    greys = [toys.read(i).pixels.mean(axis=2, keepdims=True) for i in range(0, 96, 6)]
    tints = [(1, 0.45, 0.45), (0.45, 0.73, 0.45)] * 8
    pictures = [(grey * tint).astype(np.uint8) for grey, tint in zip(greys, tints, strict=True)]
    blanks = [np.full((120, 160, 3), level, np.uint8) for level in range(80, 240, 20)]
    train, test = ImageSet(pictures + blanks, ["red", "green"] * 8 + ["empty"] * 8).split()
    assert BagOfWordsClassifier().fit(train).score(test) == 1


def test_scikit_learn_calibrates_its_scores_into_probabilities(toys):
    train, test = toys[:42].split()
    model = BagOfWordsClassifier(EXTRACTORS[:2], KMeansWords(30))
    calibrated = CalibratedClassifierCV(model, cv=2, ensemble=False).fit(train.paths, train.labels)
    chances = calibrated.predict_proba(test.paths)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert chances[test.membership].mean() > 1 / 3


def test_the_number_of_words_does_not_hang_on_one_place_in_the_pictures():
    """Every second patch is alike, as on a black border, so a regular sample would see no other."""
    descriptors = np.random.default_rng(0).random((90_000, 2))
    descriptors[::2] = 0
    images = ImageSet(["a.jpg", "b.jpg"])
    features = bowlab.Features(images, descriptors, np.arange(90_000) // 45_000, descriptors)
    assert default_words(features, 0)[0].n_words == 1500
