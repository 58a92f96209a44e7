import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn import kernel_ridge

from bowlab import KernelRidge, KernelSVM, intersection_kernel
from bowlab.classify.ridge import held_out_errors
from bowlab.datasets.labels import label_table
from tests.classify.test_svm import histograms


def oracle(K, targets, ridge):
    return kernel_ridge.KernelRidge(ridge, kernel="precomputed").fit(K, targets)


def test_scores_are_scikit_learns_leads_on_scaled_indicators():
    y = np.repeat([0, 1, 2], [30, 10, 5])
    train, test = histograms(y), histograms(y, 1)
    targets = np.eye(3)[y] * (15 / np.bincount(y)) ** 0.75
    scores = oracle(intersection_kernel(train), targets, 0.5).predict(
        intersection_kernel(test, train)
    )
    leads = scores - (scores.sum(axis=1, keepdims=True) - scores) / 2
    for form in (np.asarray, sparse.csr_matrix):
        ours = KernelRidge(C=2).fit(form(train), y).decision_function(form(test))
        np.testing.assert_allclose(ours, leads, atol=1e-9)


def test_held_out_errors_equal_training_without_each_group():
    rng = np.random.default_rng(0)
    K, targets = intersection_kernel(rng.random((25, 6))), rng.random((25, 2))
    groups = rng.integers(14, size=25)
    for ridge, errors in zip([0.1, 3], held_out_errors(K, targets, groups, [0.1, 3]), strict=True):
        for group in set(groups):
            out = groups == group
            fitted = oracle(K[~out][:, ~out], targets[~out], ridge)
            np.testing.assert_allclose(errors[out], targets[out] - fitted.predict(K[out][:, ~out]))


def test_difficult_cases_are_left_out_of_training():
    X = histograms(np.arange(60) % 3)
    table, K = np.random.default_rng(0).choice([1, -1, 0], (60, 3)), intersection_kernel(X)
    ours = KernelRidge(C=1).fit(X, label_table(table, absent=-1))
    for values, truth in zip(
        (ours.decision_function(X) - ours.intercepts_).T, table.T, strict=True
    ):
        used = truth != 0
        present = truth[used] > 0
        theirs = oracle(K[used][:, used], present - present.mean(), 1).predict(K[:, used])
        np.testing.assert_allclose(values, theirs, atol=1e-9)


def test_a_rare_class_in_a_table_is_found_and_constant_ones_are_kept():
    y = np.repeat([0, 1], [150, 10])
    rows = np.random.default_rng(0).dirichlet(np.ones(12), (2, 160)) * 0.6 + 0.4 * np.eye(12)[y]
    table = np.column_stack([2 * y - 1, np.ones(160), -np.ones(160)])
    assert (KernelRidge().fit(rows[0], table).predict(rows[1]) == table).mean() > 0.995


def test_tuning_is_not_fooled_by_near_copies_within_a_group():
    rng, person = np.random.default_rng(0), np.arange(120) // 4
    X = rng.dirichlet(np.ones(40), 30)[person] + rng.random((120, 40)) / 1000
    y = rng.integers(2, size=30)[person]
    assert KernelRidge().fit(X, y).agreement_ > 0.95
    assert KernelRidge().fit(X, y, groups=person).agreement_ < 0.4


@pytest.mark.parametrize("machine", [KernelRidge, KernelSVM])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_rows_may_be_negative_and_of_any_scale(machine, kernel):
    y = np.arange(60) % 3
    train, test = 5 * (np.random.default_rng(0).normal(size=(2, 60, 5)) - 4 * np.eye(5)[y])
    assert machine(kernel).fit(train, y).score(test, y) > 0.9
    with pytest.raises(ValueError, match="take negative"):
        machine().fit(train, y)


def test_a_prediction_among_a_thousand_classes_takes_little_memory():
    rows = sparse.eye_array(1000, format="csr")
    model = KernelRidge(C=1).fit(rows, np.arange(1000))
    model.predict(rows[[0]])
    tracemalloc.start()
    assert model.predict(rows[[7]]).tolist() == [7]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
