"""Support vector machines on histograms, tuned by cross-validation. libSVM does the training."""

import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd
import sklearn
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.svm import SVC

from bowlab.classify.kernels import Histograms, gram
from bowlab.classify.machine import KernelMachine
from bowlab.classify.metrics import average_precision, mean_class_accuracy
from bowlab.runtime.checks import check_count
from bowlab.runtime.parallel import map_jobs

C_GRID = (0.3, 1.0, 3.0, 10.0, 100.0)

Problem = tuple[np.ndarray, np.ndarray]  # The rows that take part, and the class of each.


class KernelSVM(KernelMachine):
    """The papers' classifier: one-vs-one SVMs, or one SVM a class for a table of 1, -1 and 0.

    There is a machine for each pair of classes i < j in turn, and a positive value speaks for j.

    Parameters
    ----------
    kernel : "intersection", "chi2", "rbf" or "linear"
        χ² and RBF are exp(−distance / σ). For χ², σ is the mean training distance; for RBF it
        is tuned.
    C : number, or numbers to choose from
    folds : int
        Folds of the cross-validation that chooses C and σ. Its score is not kept, because it is
        biased wherever the vocabulary has seen these images.
    random_state : int or None

    Examples
    --------
    >>> model = KernelSVM().fit([[1, 0], [0.8, 0.2], [0, 1]], ["cat", "cat", "owl"])
    >>> model.predict([[0.9, 0.1], [0.1, 0.9]]).tolist()
    ['cat', 'owl']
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
        super().check(y)
        check_count("folds", self.folds, 2)

    def contest(self, own: int, rivals: np.ndarray) -> np.ndarray:
        mix = np.zeros(len(self.intercepts_))
        mix[_machine_of(own, rivals, len(self.classes_))] = np.sign(own - rivals) / len(rivals)
        return mix

    def _class_scores(self, values: np.ndarray) -> np.ndarray:
        return _tally(values)

    def _problems(self, y: np.ndarray) -> list[Problem]:
        if self.multilabel_:
            return [(np.flatnonzero(column), column[column != 0]) for column in y.T]
        return [(np.arange(len(y)), np.searchsorted(self.classes_, y))]

    def _tune(self, pairwise: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        choose = functools.partial(self._choose, pairwise=pairwise, groups=groups)
        choices = list(map_jobs(choose, self._problems(y), "Tuning"))
        self.sigma_, self.C_ = np.transpose(choices)

    def _choose(
        self, problem: Problem, pairwise: np.ndarray, groups: np.ndarray
    ) -> tuple[float, float]:
        """The best σ and C."""
        rows, target = problem
        widths = self._widths(pairwise)
        Cs = sorted(np.atleast_1d(self.C).tolist())
        fold = _folds(target, groups[rows], self.folds, self.random_state)
        can_validate = len(np.unique(target[fold >= 0])) > 1
        if len(Cs) * len(widths) == 1 or not can_validate:
            return widths[len(widths) // 2], Cs[len(Cs) // 2]
        masks = [fold == number for number in np.unique(fold[fold >= 0])]
        truth = np.concatenate([target[mask] for mask in masks])
        score = average_precision if self.multilabel_ else mean_class_accuracy
        merits = {}
        for sigma in widths:
            K = gram(self.kernel, _among(pairwise, rows), sigma)
            job = functools.partial(self._try_fold, K=K, target=target, Cs=Cs)
            outputs = np.hstack(list(map_jobs(job, masks, "Folds")))
            for place, output in enumerate(outputs):
                # Ties go to the middle of the grid: a supervised vocabulary makes every fold easy.
                merits[sigma, Cs[place]] = score(truth, output), -abs(place - len(Cs) // 2)
        return max(merits, key=merits.__getitem__)

    def _try_fold(
        self, held_out: np.ndarray, K: np.ndarray, target: np.ndarray, Cs: list[float]
    ) -> np.ndarray:
        """The outputs for the held-out rows, with a row for each C."""
        train = np.flatnonzero(~held_out)
        seen, unseen = _among(K, train), K[np.ix_(held_out, train)]
        outputs = []
        is_bounded = True
        for C in Cs:
            if is_bounded:  # Otherwise a larger C changes nothing.
                weights, intercepts = _libsvm(seen, target[train], C)
                is_bounded = abs(weights).max() >= C
                values = unseen @ weights.T + intercepts
            outputs.append(values[:, 0] if self.multilabel_ else _tally(values).argmax(axis=1))
        return np.array(outputs)

    def _train(self, rows: Histograms, pairwise: np.ndarray, y: np.ndarray) -> None:
        solve = functools.partial(self._solve, pairwise=pairwise)
        jobs = list(zip(self._problems(y), self.sigma_, self.C_, strict=True))
        weights, intercepts = zip(*map_jobs(solve, jobs, "Training"), strict=True)
        all_weights = sparse.vstack(weights, format="csr")
        used = np.union1d(all_weights.indices, [0])  # Constant machines still need a row.
        self.support_, self.weights_ = rows[used], all_weights[:, used]
        self.intercepts_ = np.concatenate(intercepts)

    def _solve(
        self, job: tuple[Problem, float, float], pairwise: np.ndarray
    ) -> tuple[sparse.csr_array, np.ndarray]:
        (rows, target), sigma, C = job
        if len(np.unique(target)) < 2:  # Always or never present: the answer is constant.
            return sparse.csr_array((1, len(pairwise))), np.array([1.0 if 1 in target else -1.0])
        weights, intercepts = _libsvm(gram(self.kernel, _among(pairwise, rows), sigma), target, C)
        return weights @ sparse.eye_array(len(pairwise), format="csr")[rows], intercepts


def _folds(target: np.ndarray, groups: np.ndarray, n_folds: int, seed: int | None) -> np.ndarray:
    """Deal each class's groups round the folds. A fold that holds a whole class is -1: unused."""
    order = np.lexsort((np.random.default_rng(seed).random(len(target)), target))
    fold = np.empty(len(target), int)
    fold[order] = pd.factorize(groups[order])[0] % n_folds

    def holds_a_whole_class(part: np.ndarray) -> np.ndarray:
        is_confined = pd.Series(part).groupby(target).transform("nunique") == 1
        return np.isin(part, part[is_confined])

    # A class's only group is never held out, which leaves the rest of its fold in use.
    fold[holds_a_whole_class(groups)] = -1
    fold[holds_a_whole_class(fold)] = -1
    return fold


def _among(pairwise: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return pairwise.take(rows, axis=0).take(rows, axis=1)  # Faster than one two-way index.


def _libsvm(K: np.ndarray, target: np.ndarray, C: float) -> tuple[sparse.csr_array, np.ndarray]:
    """The (machines, n) weights and the intercepts of libSVM's one-vs-one machines."""
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        svc = SVC(kernel="precomputed", C=C, random_state=0).fit(K, target)
    k = len(svc.classes_)
    # libSVM's row r holds each support vector's weight against the r-th class other than its own.
    own = np.repeat(np.arange(k), svc.n_support_)
    r = np.arange(k - 1)[:, None]
    machines = _machine_of(own, r + (r >= own), k)
    columns = np.broadcast_to(svc.support_, machines.shape)
    sign = 1 if k == 2 else -1  # scikit-learn has turned the sign already for two classes.
    weights = sparse.csr_array(
        (sign * svc.dual_coef_.ravel(), (machines.ravel(), columns.ravel())),
        shape=(k * (k - 1) // 2, len(target)),
    )
    return weights, sign * svc.intercept_


def _machine_of(a: ArrayLike, b: ArrayLike, n_classes: int) -> np.ndarray:
    """The number of the machine for two classes."""
    i, j = np.minimum(a, b), np.maximum(a, b)
    return i * (2 * n_classes - i - 3) // 2 + j - 1


def _tally(values: np.ndarray) -> np.ndarray:
    """Each class's wins, plus a fraction from its margins that breaks ties."""
    k = int(np.ceil(np.sqrt(2 * values.shape[1])))  # k classes have k (k − 1) / 2 machines.
    first, second = (sparse.eye_array(k, format="csr")[side] for side in np.triu_indices(k, 1))
    wins = (values > 0) @ second + (values <= 0) @ first
    margins = values @ (second - first)
    return wins + margins / (3 * (np.abs(margins) + 1))
