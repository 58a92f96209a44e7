import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import bowlab
from bowlab import BagOfWordsClassifier, KMeansWords, compare
from bowlab.classify.intervals import corrected_t_interval
from bowlab.experiments.claims import Claim
from bowlab.experiments.cpm_claims import _rank_correlation
from bowlab.experiments.cpm_trials import largest_rise
from bowlab.experiments.examples import chain_steps, letter_clusterings
from bowlab.experiments.meaning import black_corner_words, part_words
from bowlab.experiments.results import Estimate
from tests.helpers import same_partition

WORDS = {"few": KMeansWords(4), "many": KMeansWords(150)}


def test_compare_equals_fitting_each_model_on_each_split(halves):
    features = halves[0]
    table = compare(WORDS, features, splits=3).set_index("method")
    splits = [features.split(seed=seed) for seed in range(3)]
    few, many = (
        np.array(
            [BagOfWordsClassifier(words=words).fit(train).score(test) for train, test in splits]
        )
        for words in WORDS.values()
    )
    assert table["score"].tolist() == pytest.approx([few.mean(), many.mean()])
    interval = table.loc["many", ["difference low", "difference high"]]
    assert tuple(interval) == pytest.approx(corrected_t_interval(many - few, 1))
    assert table["words"].tolist() == [4, 150]


def test_one_split_gets_a_paired_bootstrap(scenes):
    table = compare({"a": KMeansWords(30), "b": KMeansWords(30)}, *scenes)
    assert (table["low"] < table["score"]).all()
    assert (table["score"] < table["high"]).all()
    assert not table.filter(like="difference").to_numpy().any()
    assert table["protocol"][0] == "toy scenes (30 images) → toy scenes (30)"


def test_an_interrupted_comparison_resumes(halves, empty_cache, monkeypatch):
    built, build = [], KMeansWords.build

    def counted(self, features):
        built.append(self.n_words)
        if len(built) == 4:
            raise KeyboardInterrupt
        return build(self, features)

    monkeypatch.setattr(KMeansWords, "build", counted)
    with pytest.raises(KeyboardInterrupt):
        compare(WORDS, halves[0], splits=2)
    first = compare(WORDS, halves[0], splits=2)
    pd.testing.assert_frame_equal(compare(WORDS, halves[0], splits=2), first)
    assert built == [4, 150, 4, 150, 150]
    compare(WORDS, halves[0].with_labels(halves[0].images.labels[::-1]), splits=1)
    assert len(built) == 7


def test_your_own_algorithms_are_never_cached(halves):
    class Mine(bowlab.Words):
        def build(self, features):
            return bowlab.Vocabulary(features.descriptors[:size], features=features)

    for size in (3, 5):
        assert compare([Mine()], halves[0], splits=1)["words"][0] == size


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [((1, 3), "holds"), ((-3, -1), "does not hold"), ((-1, 9), "cannot tell")],
)
def test_verdicts_follow_the_whole_interval(interval, verdict):
    assert Claim("", "", "", Estimate(np.mean(interval), *interval), "", above=0).verdict == verdict


def test_the_statistics_behind_the_claims():
    a, b = np.random.default_rng(0).integers(5, size=(2, 1, 9))
    assert _rank_correlation(a, b).item() == pytest.approx(spearmanr(a[0], b[0]).statistic)
    assert largest_rise(np.array([[10, 8, 5, 7, 1], [4, 3, 2, 1, 0]])).tolist() == [0.2, 0]


def test_the_stepped_chain_makes_the_merges_of_rnn_linkage():
    points = np.random.default_rng(0).random((15, 2))
    events = [step.event for step in chain_steps(points) if "merge" in step.event]
    heights = sorted(float(event.split()[-1][:-1]) for event in events)
    np.testing.assert_allclose(heights, bowlab.rnn_linkage(points)[:, 2], atol=5e-4)


@pytest.mark.parametrize("method", ["balls", "agglomerative"])
def test_the_aggregate_finds_the_six_letters(method):
    points, labelings = letter_clusterings()
    assert same_partition(bowlab.aggregate(labelings, method), points[:, 0] // 120)
    assert not any(same_partition(labels, points[:, 0] // 120) for labels in labelings.T)


def test_part_words_by_hand():
    images = bowlab.ImageSet([np.eye(9)], parts=[[("eye", 1, 1, 1), ("eye", 7, 7, 1)]])
    features = bowlab.Features(images, np.eye(4), 0, [(1, 1), (1, 2), (4, 4), (5, 4)])
    vocabulary = bowlab.Vocabulary.from_clusters(features, np.array([1, 1, 1, 0]))
    assert part_words(vocabulary).loc["eye"].tolist() == pytest.approx([1, 2 / 3, 1 / 2, 4 / 7])


def test_black_corners_are_told_from_other_black():
    y, x = np.mgrid[:90, :90]
    picture = np.where((x + y < 30) | (np.hypot(x - 60, y - 60) < 8), 0, 0.8)
    features = bowlab.Features(bowlab.ImageSet([picture]), np.eye(2), 0, [(60, 60), (15, 15)], 8)
    assert black_corner_words(bowlab.Vocabulary(np.eye(2), features=features)).tolist() == [1]
