"""Support vector machines on histograms, tuned by cross-validation.

libSVM does the training, on precomputed kernels. What it finds is kept as plain arrays: each
machine's decision value is `kernel(x, support) @ weights + intercept`.
"""

import copy
import functools
import itertools
from collections.abc import Sequence
from typing import Self

import numpy as np
import sklearn
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC

from bowlab.classify.kernels import (
    Histograms,
    chi2_distances,
    intersection_kernel,
    squared_distances,
)
from bowlab.classify.metrics import average_precision, mean_class_accuracy, mean_score
from bowlab.datasets.image_set import checked_labels
from bowlab.runtime.archive import Saveable
from bowlab.runtime.checks import check_choice, check_count, check_range
from bowlab.runtime.parallel import blocks, map_jobs

KERNELS = {"intersection": intersection_kernel, "chi2": chi2_distances, "rbf": squared_distances}
C_GRID = (0.3, 1.0, 3.0, 10.0, 100.0)
_RBF_WIDTHS = (0.5, 1.0, 2.0, 4.0)  # In units of the mean training distance.


class KernelSVM(ClassifierMixin, BaseEstimator, Saveable):
    """One-vs-one SVMs for a list of classes, or one SVM a class for a table of 1, -1 and 0.

    Parameters
    ----------
    kernel : "intersection", "chi2" or "rbf"
        The last two are exp(−distance / σ). For χ², σ is the mean training distance; for RBF it
        is tuned.
    C : number, or numbers to choose from
    folds : int
        Folds of the cross-validation that chooses C and σ. Its score is not kept, because it is
        biased wherever the vocabulary has seen these images.
    """

    def __init__(
        self,
        kernel: str = "intersection",
        *,
        C: float | Sequence[float] = C_GRID,
        folds: int = 10,
        random_state: int | None = 0,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.folds = folds
        self.random_state = random_state

    def check(self, y: ArrayLike) -> None:
        """Raise now whatever error these settings and labels would raise in `fit`."""
        check_choice("kernel", self.kernel, KERNELS)
        check_count("folds", self.folds, 2)
        for C in np.atleast_1d(self.C).tolist() or [self.C]:
            check_range("C", C, 1e-12)
        if np.ndim(y) == 1 and len(np.unique(y)) < 2:
            raise ValueError("A classifier needs at least two classes. Add images of another.")

    def fit(self, histograms: Histograms, y: ArrayLike) -> Self:
        """Tune and train on (n, bins) histograms."""
        self.check(y)
        pairwise = KERNELS[self.kernel](histograms)
        targets = self._targets(checked_labels(y, len(pairwise)))
        mean = pairwise.sum() / max(pairwise.size - len(pairwise), 1) or 1.0
        widths = {"intersection": [0.0], "chi2": [mean], "rbf": [w * mean for w in _RBF_WIDTHS]}
        tune = functools.partial(self._tune, pairwise=pairwise, widths=widths[self.kernel])
        self.sigma_, self.C_ = np.array(list(map_jobs(tune, targets, "Tuning"))).T
        return self._train_all(histograms, pairwise, targets)

    def refit(self, histograms: Histograms, y: ArrayLike) -> Self:
        """A copy, trained on other histograms with the C and σ already chosen."""
        other = copy.copy(self)
        return other._train_all(histograms, KERNELS[self.kernel](histograms), other._targets(y))

    def _targets(self, y: ArrayLike) -> list[np.ndarray]:
        """The problems to solve. In each, as in a table of truth, 0 marks images to leave out."""
        y = np.asarray(y)
        self.multilabel_ = y.ndim == 2
        self.classes_ = np.arange(y.shape[1]) if self.multilabel_ else np.unique(y)
        return list(y.T) if self.multilabel_ else [np.searchsorted(self.classes_, y) + 1]

    def _train_all(
        self, histograms: Histograms, pairwise: np.ndarray, targets: list[np.ndarray]
    ) -> Self:
        problems = list(zip(targets, self.sigma_, self.C_, strict=True))
        solve = functools.partial(_solve, pairwise=pairwise)
        weights, intercepts = zip(*map_jobs(solve, problems, "Training"), strict=True)
        all_weights = sparse.vstack(weights, format="csr")
        used = np.union1d(all_weights.indices, [0])
        self.support_ = sparse.csr_array(histograms)[used]
        self.weights_ = all_weights[:, used]
        self.intercepts_ = np.concatenate(intercepts)
        return self

    def _tune(
        self, target: np.ndarray, pairwise: np.ndarray, widths: Sequence[float]
    ) -> tuple[float, float]:
        """The best σ and C."""
        rows, Cs = np.flatnonzero(target), sorted(np.atleast_1d(self.C).tolist())
        folds = _folds(target[rows], self.folds, self.random_state)
        if len(Cs) * len(widths) == 1 or len(np.unique(target[rows][folds >= 0])) < 2:
            return widths[len(widths) // 2], Cs[len(Cs) // 2]
        splits = [(rows[folds != k], rows[folds == k]) for k in np.unique(folds[folds >= 0])]
        job = functools.partial(self._try_fold, pairwise=pairwise, target=target, Cs=Cs)
        tried = list(map_jobs(job, list(itertools.product(widths, splits)), "Folds"))
        outputs = np.block([tried[own] for own in blocks(len(tried), len(splits))])
        truth = target[np.concatenate([test for _, test in splits])]
        score = average_precision if self.multilabel_ else mean_class_accuracy
        # Ties go to the middle of the grid: a supervised vocabulary makes every fold easy.
        oddness = [abs(i % len(Cs) - len(Cs) // 2) for i in range(len(outputs))]
        best = max(range(len(outputs)), key=lambda i: (score(truth, outputs[i]), -oddness[i]))
        return list(itertools.product(widths, Cs))[best]

    def _try_fold(
        self, trial: tuple[float, tuple], pairwise: np.ndarray, target: np.ndarray, Cs: list[float]
    ) -> np.ndarray:
        """The held-out outputs of one σ on one fold, with a row for each C."""
        sigma, (train, test) = trial
        gram = _gram(_among(pairwise, train), sigma)
        held_out = _gram(pairwise[np.ix_(test, train)], sigma)
        outputs, free = [], False
        for C in Cs:
            if not free:
                weights, intercepts = _train(gram, target[train], C)
                free = abs(weights).max() < C  # Unconstrained, so a larger C changes nothing.
                values = held_out @ weights.T + intercepts
            outputs.append(values[:, 0] if self.multilabel_ else 1 + _vote(values))
        return np.array(outputs)

    def machine_values(self, histograms: Histograms) -> np.ndarray:
        """(n, machines) decision values: for each class, or for each pair of classes in turn.

        In a pair (i, j) with i < j, a positive value speaks for j.
        """
        rows = sparse.csr_array(histograms)
        values = np.empty((rows.shape[0], len(self.intercepts_)))
        sigmas = np.broadcast_to(self.sigma_, len(self.intercepts_))
        for block in blocks(len(values), 4096):
            pairwise = KERNELS[self.kernel](rows[block], self.support_)
            for sigma in np.unique(sigmas):
                weights = self.weights_[np.flatnonzero(sigmas == sigma)]
                values[block, sigmas == sigma] = _gram(pairwise, sigma) @ weights.T
        return values + self.intercepts_

    def decision_function(self, histograms: Histograms) -> np.ndarray:
        """(n, classes) scores, highest for the class predicted; (n,) for two exclusive classes."""
        values = self.machine_values(histograms)
        if self.multilabel_:
            return values
        return values[:, 0] if len(self.classes_) == 2 else _tally(values)

    def predict(self, histograms: Histograms) -> np.ndarray:
        """The class of each row, or a table of 1 and -1 where images have several."""
        values = self.machine_values(histograms)
        return np.where(values > 0, 1, -1) if self.multilabel_ else self.classes_[_vote(values)]

    def output(self, histograms: Histograms) -> np.ndarray:
        """What `mean_score` judges: predicted classes, or scores where images have several."""
        return (self.decision_function if self.multilabel_ else self.predict)(histograms)

    def score(self, histograms: Histograms, y: ArrayLike) -> float:
        """Mean class accuracy; or, after training on a table, mean average precision."""
        output = self.output(histograms)
        return mean_score(checked_labels(y, len(output)), output)


def _gram(pairwise: np.ndarray, sigma: float) -> np.ndarray:
    return np.exp(pairwise / -sigma) if sigma else pairwise


def _folds(target: np.ndarray, n_folds: int, seed: int | None) -> np.ndarray:
    """Deal each class's images round the folds. A class's only image is never held out (-1)."""
    order = np.lexsort((np.random.default_rng(seed).random(len(target)), target))
    _, classes, sizes = np.unique(target, return_inverse=True, return_counts=True)
    return np.where(sizes[classes] > 1, np.argsort(order) % n_folds, -1)


def _solve(
    problem: tuple[np.ndarray, float, float], pairwise: np.ndarray
) -> tuple[sparse.csr_array, np.ndarray]:
    target, sigma, C = problem
    rows = np.flatnonzero(target)
    if len(np.unique(target[rows])) < 2:  # Always or never present: the answer is constant.
        return sparse.csr_array((1, len(target))), np.array([1.0 if target.max() > 0 else -1.0])
    weights, intercepts = _train(_gram(_among(pairwise, rows), sigma), target[rows], C)
    return weights @ sparse.eye_array(len(target), format="csr")[rows], intercepts


def _among(pairwise: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return pairwise.take(rows, axis=0).take(rows, axis=1)  # Faster than one two-way index.


def _train(gram: np.ndarray, target: np.ndarray, C: float) -> tuple[sparse.csr_array, np.ndarray]:
    """The (machines, n) weights and the intercepts of libSVM's one-vs-one machines."""
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        svc = SVC(kernel="precomputed", C=C, random_state=0).fit(gram, target)
    k = len(svc.classes_)
    # libSVM's row r holds each support vector's weight against the r-th class other than its own.
    own = np.repeat(np.arange(k), svc.n_support_)
    other = np.arange(k - 1)[:, None] + (np.arange(k - 1)[:, None] >= own)
    machines = machine_of(np.minimum(own, other), np.maximum(own, other), k)
    columns = np.broadcast_to(svc.support_, machines.shape)
    sign = 1 if k == 2 else -1  # scikit-learn has turned the sign already for two classes.
    weights = sparse.csr_array(
        (sign * svc.dual_coef_.ravel(), (machines.ravel(), columns.ravel())),
        shape=(k * (k - 1) // 2, len(target)),
    )
    return weights, sign * svc.intercept_


def machine_of(i: np.ndarray, j: np.ndarray, n_classes: int) -> np.ndarray:
    """The number of the machine for classes i < j."""
    return i * (2 * n_classes - i - 3) // 2 + j - 1


def _tally(values: np.ndarray) -> np.ndarray:
    """Each class's wins, plus a fraction from its margins that breaks ties."""
    k = int(np.ceil(np.sqrt(2 * values.shape[1])))
    first, second = (np.eye(k)[side] for side in np.triu_indices(k, 1))
    margins = values @ (second - first)
    return (values > 0) @ second + (values <= 0) @ first + margins / (3 * (np.abs(margins) + 1))


def _vote(values: np.ndarray) -> np.ndarray:
    return _tally(values).argmax(axis=1)
