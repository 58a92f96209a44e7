import numpy as np
import pytest
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.svm import SVC

from bowlab import KernelSVM, mean_class_accuracy
from bowlab.classify.svm import _folds
from bowlab.datasets.labels import label_table


def histograms(labels, seed=0):
    rng = np.random.default_rng(seed)
    return np.array([rng.dirichlet(1 + 1.5 * (np.arange(12) % 6 == label)) for label in labels])


def intersection(A, B):
    return np.minimum(A[:, None], B).sum(axis=2)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("kernel", ["intersection", "chi2", "rbf", "linear"])
def test_decision_values_equal_scikit_learns(kernel, n_classes):
    y = np.arange(60) % n_classes
    train, test = histograms(y), histograms(y, 1)
    ours = KernelSVM(kernel, C=2).fit(train, y)
    sigma = -additive_chi2_kernel(train).sum() / 2 / (60 * 59)
    oracle = {
        "intersection": {"kernel": intersection},
        "chi2": {"kernel": lambda A, B: np.exp(additive_chi2_kernel(A, B) / 2 / sigma)},
        "rbf": {"gamma": 1 / ours.sigma_[0]},
        "linear": {"kernel": "linear"},
    }
    theirs = SVC(C=2, break_ties=True, **oracle[kernel]).fit(train, y)
    np.testing.assert_allclose(
        ours.decision_function(test), theirs.decision_function(test), atol=0.01
    )
    np.testing.assert_array_equal(ours.predict(test), theirs.predict(test))


def test_difficult_cases_are_left_out_of_training():
    X = histograms(np.arange(60) % 3)
    table = np.random.default_rng(0).choice([1, -1, 0], (60, 2))
    values = KernelSVM(C=1).fit(X, label_table(table, absent=-1)).decision_function(X)
    for column, truth in zip(values.T, table.T, strict=True):
        theirs = SVC(kernel=intersection).fit(X[truth != 0], truth[truth != 0])
        np.testing.assert_allclose(column, theirs.decision_function(X), atol=0.005)


def test_tuning_rejects_a_bad_c():
    y = np.repeat([0, 1, 2], [60, 20, 20])
    tuned = KernelSVM(C=[1e-4, 1e-3, 10]).fit(histograms(y), y)
    assert tuned.C_ == 10
    assert mean_class_accuracy(y, tuned.predict(histograms(y, 1))) > 0.6


def test_classes_smaller_than_the_folds():
    assert KernelSVM().fit(np.eye(3)[[0, 0, 1, 1, 2]], [*"aabbc"]).predict(np.eye(3)).tolist() == [
        *"abc"
    ]
    assert KernelSVM("rbf").fit(np.eye(2), [*"ab"]).predict(np.eye(2)).tolist() == [*"ab"]
    with pytest.raises(ValueError, match="two classes"):
        KernelSVM().fit(np.eye(2), [*"aa"])


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_groups_whole_and_every_class_in_training(seed):
    rng = np.random.default_rng(seed)
    groups, target = rng.integers(12, size=40), rng.choice(4, 40, p=[0.6, 0.3, 0.05, 0.05])
    fold = _folds(target, groups, 5, seed)
    assert len(set(zip(groups, fold, strict=True))) == len(set(groups))
    assert fold.max() > 0
    assert all({*target[fold != number]} == {*target} for number in range(5))
