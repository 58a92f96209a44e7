from collections import Counter

import numpy as np
import pytest
from scipy import stats

from bowlab import Estimate, ImageSet, interval
from bowlab.classify.intervals import bootstrap_scores, score_estimate


def images_of(truth, groups=None):
    return ImageSet([f"{i}.png" for i in range(len(truth))], truth, groups=groups)


def test_the_interval_is_scipys_and_the_corrected_one_by_hand():
    values = [1, 2, 3, 4, 5]
    plain, corrected = interval(values), interval(values, overlap=1)
    assert (plain.low, plain.high) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )
    assert corrected.high - 3 == pytest.approx(2.7764 * np.sqrt(2.5 * (1 / 5 + 1)), 1e-4)


def test_one_observation_is_labelled_as_one_and_decides_nothing():
    assert f"{interval([0.3]):.0%}" == "30% (one observation)"
    assert interval([0.3]).verdict() == "cannot tell"
    assert np.isnan(score_estimate(images_of([0]), [0], np.array([0])).low)


def test_the_bootstrap_has_the_binomial_spread():
    truth, image = np.repeat([0, 1], 200), np.arange(400)
    draws = bootstrap_scores(truth, np.where(image % 5, truth, 1 - truth), image)
    assert draws.mean() == pytest.approx(0.8, abs=0.003)
    assert draws.std() == pytest.approx(np.sqrt(0.8 * 0.2 / 400), rel=0.1)


def test_the_bootstrap_is_paired():
    """Two outputs differ on 8 of 400 images. Unpaired draws would spread four times as far."""
    truth, image = np.arange(400) % 2, np.arange(400)
    a, b = (bootstrap_scores(truth, truth ^ (image < wrong), image) for wrong in (120, 128))
    assert (a - b).std() == pytest.approx(np.sqrt(0.02 * 0.98 / 400), rel=0.1)
    assert (a - b).min() >= 0


def test_a_few_images_that_are_all_right_give_wilsons_interval():
    truth = np.arange(4) % 2
    estimate = score_estimate(images_of(truth), truth, truth)
    wilson = stats.binomtest(4, 4).proportion_ci(method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(wilson, abs=1e-3)


@pytest.mark.parametrize(("n_classes", "n_groups", "size"), [(2, 6, 1), (30, 30, 1), (2, 16, 10)])
def test_intervals_cover_the_true_score(n_classes, n_groups, size):
    """The images of a group are all right or all wrong together."""
    rng, group = np.random.default_rng(0), np.arange(n_groups).repeat(size)
    truth, covered = group % n_classes, []
    for _ in range(60):
        output = np.where(rng.random(n_groups)[group] < 0.8, truth, -1)
        estimate = score_estimate(images_of(truth, group), truth, output)
        covered.append(estimate.low <= 0.8 <= estimate.high)
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (0.01, 0.03, "holds"),
        (0.001, 0.015, "holds, but slight"),
        (-0.03, 0.019, "does not hold"),
        (-0.01, 0.09, "cannot tell"),
    ],
)
def test_verdicts_follow_the_whole_interval(low, high, verdict):
    assert Estimate(0, low, high).verdict() == verdict
    assert Estimate(1, 1 - high, 1 - low).verdict(below=1) == verdict


@pytest.mark.parametrize(
    ("effect", "verdict", "least", "most"),
    [
        (0, "holds", 0, 0.045),
        (0, "does not hold", 0.68, 0.82),  # The power of nine problems, with 2 points of noise.
        (0.02, "holds", 0.68, 0.82),
        (0.02, "does not hold", 0, 0.045),
        (0.05, "holds", 0.99, 1),
    ],
)
def test_verdicts_on_simulated_problems_with_known_effects(effect, verdict, least, most):
    leads = np.random.default_rng(0).normal(effect, 0.02, (600, 9))
    found = Counter(interval(each).verdict().partition(",")[0] for each in leads)
    assert least <= found[verdict] / 600 <= most
