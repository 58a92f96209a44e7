"""Kernel ridge regression on class indicators, with no intercept.

The weights are (K + λI)⁻¹ Y. With a fine vocabulary, a training image is far more like itself
than any new image is like it. An intercept that is fitted at the scale of the first would drown
the second, and the commonest class would win. Without one, only the order of the scores matters.

With G = (K + λI)⁻¹ and α = G y, leaving some rows g out of training gives them the errors
G[g, g]⁻¹ α[g]. One eigendecomposition of K gives that for every λ, so tuning trains nothing.
Training costs O(n³), and the weights take n × classes numbers.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg
from sklearn.metrics import precision_recall_curve

from bowlab.classify.kernels import Histograms, gram
from bowlab.classify.machine import KernelMachine

C_GRID = (0.1, 0.3, 1.0, 3.0, 10.0)
_MOST_TUNED_ON = 2500  # An eigendecomposition costs some ten times as much as training.
_MOST_COMPARED_ON = 1000
# A class's indicator is divided by this power of its size. With 0 the largest class takes the
# doubtful images, and with 1 the smallest does.
_SIZE_POWER = 0.75


class KernelRidge(KernelMachine):
    """A self-tuning classifier that suits fine vocabularies, uneven classes and many classes.

    It is kernel ridge regression on class indicators, with no intercept. Its score for a class is
    that class's mean lead over the others. For a table of labels each class is judged alone.

    Parameters
    ----------
    kernel : "intersection", "chi2", "rbf" or "linear"
        The last two take negative values too. χ² and RBF are exp(−distance / σ).
    C : number, or numbers to choose from
        The ridge λ is the kernel's mean diagonal divided by C. The choice, and that of σ for RBF,
        is by the squared error of leaving each group out.

    Attributes
    ----------
    C_, sigma_ : the settings chosen
    agreement_ : float
        The correlation of the held-out scores with the classes. It is biased wherever the
        vocabulary has seen these images, so it serves only to choose.

    Examples
    --------
    >>> model = KernelRidge().fit([[1, 0], [0.8, 0.2], [0, 1]], ["cat", "cat", "owl"])
    >>> model.predict([[0.9, 0.1], [0.2, 0.8]]).tolist()
    ['cat', 'owl']
    """

    def __init__(
        self, kernel: str = "intersection", *, C: float | Sequence[float] = C_GRID
    ) -> None:
        self.kernel = kernel
        self.C = C

    def agreement(self, histograms: Histograms, y: np.ndarray, groups: np.ndarray) -> float:
        """The `agreement_` that fitting would find, on up to a thousand rows, with no training."""
        rows = np.random.default_rng(0).permutation(len(y))[:_MOST_COMPARED_ON]
        tuned, _, _ = self._tuned(histograms[rows], y.take(rows), groups[rows])
        return tuned.agreement_

    def contest(self, own: int, rivals: np.ndarray) -> np.ndarray:
        mix = np.zeros(len(self.classes_))
        mix[own] = 1
        mix[rivals] = -1 / len(rivals)
        return mix * (1 - 1 / len(mix))  # Each score is already a lead over all the others.

    def _class_scores(self, values: np.ndarray) -> np.ndarray:
        return values

    def _indicators(self, y: np.ndarray) -> np.ndarray:
        """1 and 0 for each class. In a table they are less their mean, and 0 where left out."""
        if not self.multilabel_:
            return (y[:, None] == self.classes_).astype(float)
        share = (y > 0).sum(axis=0) / np.maximum((y != 0).sum(axis=0), 1)
        return np.where(y == 0, 0, (y > 0) - share)

    def _tune(self, pairwise: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        rows = np.sort(np.random.default_rng(0).permutation(len(y))[:_MOST_TUNED_ON])
        targets = self._indicators(y)[rows]
        counted = y[rows] != 0 if self.multilabel_ else True
        Cs = np.atleast_1d(self.C)
        least = np.inf
        for sigma in self._widths(pairwise):
            K = gram(self.kernel, pairwise[np.ix_(rows, rows)], sigma)
            held_out = held_out_errors(K, targets, groups[rows], _unit(K) / Cs)
            for C, errors in zip(Cs, held_out, strict=True):
                error = np.mean((errors * counted) ** 2)
                if error < least:
                    least = error
                    outputs = targets - errors
                    self.sigma_, self.C_ = np.array([sigma]), np.array([C], float)
        # Unlike the error, a correlation does not count it against a kernel that its scores shrink.
        leads = outputs - outputs.mean(axis=0 if self.multilabel_ else 1, keepdims=True)
        scale = np.sqrt(np.mean(leads**2)) * targets.std()
        self.agreement_ = float(np.mean(leads * targets) / (scale or 1))
        self.intercepts_ = np.zeros(len(self.classes_))
        if self.multilabel_:
            self.intercepts_ -= [_cut_off(*pair) for pair in zip(y[rows].T, outputs.T, strict=True)]

    def _train(self, rows: Histograms, pairwise: np.ndarray, y: np.ndarray) -> None:
        K = gram(self.kernel, pairwise, self.sigma_[0])
        K[np.diag_indices_from(K)] += _unit(K) / self.C_[0]
        # LAPACK works in place on the transpose, which is the same matrix.
        factor = linalg.cho_factor(K.T, lower=True, overwrite_a=True, check_finite=False)
        targets = self._indicators(y)
        if not self.multilabel_:
            sizes, n_classes = targets.sum(axis=0), targets.shape[1]
            targets *= (sizes.mean() / sizes) ** _SIZE_POWER
            targets -= (targets.sum(axis=1, keepdims=True) - targets) / (n_classes - 1)
        weights = linalg.cho_solve(factor, targets, check_finite=False)
        if self.multilabel_:
            _leave_out(weights, factor, y == 0)
        self.support_, self.weights_ = rows, weights.T


def held_out_errors(
    K: np.ndarray, targets: np.ndarray, groups: np.ndarray, ridges: np.ndarray
) -> Iterator[np.ndarray]:
    """For each λ, every row's errors when its group is left out of training."""
    eigenvalues, U = linalg.eigh(K, driver="evd", check_finite=False)
    projected = U.T @ targets
    squares = U**2
    shared_groups = np.flatnonzero(np.bincount(groups) > 1)
    larger = [np.flatnonzero(groups == group) for group in shared_groups]
    for ridge in ridges:
        inverse = 1 / (np.maximum(eigenvalues, 0) + ridge)
        alpha = U @ (inverse[:, None] * projected)
        errors = alpha / (squares @ inverse)[:, None]
        for rows in larger:
            errors[rows] = np.linalg.solve(U[rows] * inverse @ U[rows].T, alpha[rows])
        yield errors


def _unit(K: np.ndarray) -> float:
    return K.diagonal().mean() or 1.0


def _leave_out(weights: np.ndarray, factor: tuple, left_out: np.ndarray) -> None:
    """Change each class's weights to those of training without the rows that it leaves out."""
    rows = np.flatnonzero(left_out.any(axis=1))
    picks = np.zeros((len(weights), len(rows)), order="F")
    picks[rows, np.arange(len(rows))] = 1
    # With K + λI = L Lᵀ, G[g, g] is Hᵀ H for the columns g of H = L⁻¹.
    H = linalg.solve_triangular(factor[0], picks, lower=True, check_finite=False)
    changes = np.zeros_like(weights)
    for label, own in enumerate(left_out[rows].T):
        columns = H[:, own]
        changes[rows[own], label] = np.linalg.solve(columns.T @ columns, weights[rows[own], label])
    weights -= linalg.cho_solve(factor, changes, check_finite=False)


def _cut_off(truth: np.ndarray, outputs: np.ndarray) -> float:
    """The score above which a class is called present: that of the best held-out F1."""
    if not (truth > 0).any() or not (truth < 0).any():
        return -1.0 if (truth > 0).any() else 1.0
    precision, recall, levels = precision_recall_curve(truth[truth != 0] > 0, outputs[truth != 0])
    best = (precision * recall / np.maximum(precision + recall, 1e-12))[:-1].argmax()
    return (levels[best] + levels[max(best - 1, 0)]) / 2
