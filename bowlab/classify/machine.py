"""What the kernel classifiers share.

Each keeps plain arrays. A machine's value is `kernel(x, support_) @ weights_ + intercepts_`.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from bowlab.classify.kernels import KERNELS, Histograms, gram
from bowlab.classify.metrics import check_trained_on, mean_score
from bowlab.datasets.labels import absent_mark, read_column, read_labels, signs
from bowlab.runtime.archive import Saveable
from bowlab.runtime.checks import check_choice, check_count, check_range
from bowlab.runtime.parallel import blas_for, blocks

_RBF_WIDTHS = (0.5, 1.0, 2.0, 4.0)  # In units of the mean training distance.


class TableClassifierMixin(ClassifierMixin):
    """A scikit-learn classifier that can also be trained on a table with a column a class."""

    classes_: np.ndarray

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Scorers take a classifier with under three classes to be binary, and negate its scores
        # if the first class is 1 or is the only one. For a table that would reverse the ranking.
        is_table = getattr(getattr(self, "classifier_", self), "multilabel_", False)
        if is_table and len(self.classes_) < 3 and self.classes_[0] in (1, self.classes_[-1]):
            tags.estimator_type = None
        return tags


class KernelMachine(TableClassifierMixin, BaseEstimator, Saveable, ABC):
    """A classifier of histograms, for a list of classes or for a table with a column a class."""

    kernel: str
    C: float | Sequence[float]
    # A row of weights and an intercept for each machine; one σ and C for all, or one for each.
    multilabel_: bool
    support_: Histograms
    weights_: Histograms
    intercepts_: np.ndarray
    sigma_: np.ndarray
    C_: np.ndarray
    absent_ = -1  # The mark that `predict` gives a class that is not there.

    @abstractmethod
    def _tune(self, pairwise: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        """Set `sigma_` and `C_`."""

    @abstractmethod
    def _train(self, rows: Histograms, pairwise: np.ndarray, y: np.ndarray) -> None:
        """Set `support_`, `weights_` and `intercepts_`. This may overwrite `pairwise`."""

    @abstractmethod
    def _class_scores(self, values: np.ndarray) -> np.ndarray:
        """(n, classes) scores of exclusive classes, from the machines' values."""

    @abstractmethod
    def contest(self, own: int, rivals: np.ndarray) -> np.ndarray:
        """The mix of machines that is one class's mean margin over some others."""

    def check(self, y: ArrayLike) -> None:
        """Raise now whatever error these settings and labels would raise in `fit`."""
        check_choice("kernel", self.kernel, KERNELS)
        check_count("The number of values of C", np.size(self.C))
        for C in np.atleast_1d(self.C).tolist():
            check_range("C", C, 1e-12)
        if np.ndim(y) == 1 and len(np.unique(y)) < 2:
            raise ValueError("A classifier needs at least two classes. Add images of another.")

    def fit(self, histograms: Histograms, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Tune and train on (n, bins) rows. Tuning holds the rows of a group out together."""
        rows = check_array(histograms, "csr", dtype=float, copy=True)
        rows = sparse.csr_array(rows) if sparse.issparse(rows) else rows
        y = read_labels(y, rows.shape[0])
        self.check(y)
        fitted, pairwise, labels = self._tuned(rows, y, groups)
        with blas_for(len(labels)):
            fitted._train(rows, pairwise, labels)
        self.__dict__.update(vars(fitted), absent_=absent_mark(y))
        return self

    def _tuned(
        self, rows: Histograms, y: ArrayLike, groups: ArrayLike | None
    ) -> tuple[Self, np.ndarray, np.ndarray]:
        """A copy that has its settings, the kernel function of the rows, and their labels."""
        n = rows.shape[0]
        labels = signs(y)
        units = np.arange(n) if groups is None else read_column(groups, n, "group")
        pairwise = KERNELS[self.kernel](rows)
        tuned = copy.copy(self)
        tuned.multilabel_ = labels.ndim == 2
        tuned.classes_ = np.arange(labels.shape[1]) if tuned.multilabel_ else np.unique(labels)
        _, groups = np.unique(units, return_inverse=True)
        with blas_for(n):
            tuned._tune(pairwise, labels, groups)
        return tuned, pairwise, labels

    def refit(self, histograms: Histograms, y: ArrayLike) -> Self:
        """A copy, trained on other histograms of the same images with the settings chosen."""
        other = copy.copy(self)
        pairwise = KERNELS[self.kernel](histograms)
        with blas_for(len(pairwise)):
            other._train(histograms, pairwise, signs(y))
        return other

    def machine_values(self, histograms: Histograms) -> np.ndarray:
        """(n, machines) decision values."""
        check_is_fitted(self, "weights_")
        rows = histograms.tocsr() if sparse.issparse(histograms) else np.asarray(histograms)
        values = np.empty((rows.shape[0], len(self.intercepts_)))
        sigmas = np.broadcast_to(self.sigma_, len(self.intercepts_))
        for block in blocks(len(values), 4096):
            pairwise = KERNELS[self.kernel](rows[block], self.support_)
            for sigma in np.unique(sigmas):
                machines = np.flatnonzero(sigmas == sigma)
                similarity = gram(self.kernel, pairwise, sigma)
                values[block, machines] = similarity @ self.weights_[machines].T
        return values + self.intercepts_

    def decision_function(self, histograms: Histograms) -> np.ndarray:
        """(n, classes) scores, highest for the class predicted; (n,) for two exclusive classes."""
        values = self.machine_values(histograms)
        if self.multilabel_:
            return values
        return values[:, -1] if len(self.classes_) == 2 else self._class_scores(values)

    def predict(self, histograms: Histograms) -> np.ndarray:
        """The class of each row, or a table in the coding that `fit` was given."""
        values = self.machine_values(histograms)
        if self.multilabel_:
            return np.where(values > 0, 1, self.absent_)
        return self.classes_[self._class_scores(values).argmax(axis=1)]

    def output(self, histograms: Histograms) -> np.ndarray:
        """What `mean_score` judges: predicted classes, or scores where images have several."""
        return self.decision_function(histograms) if self.multilabel_ else self.predict(histograms)

    def score(self, histograms: Histograms, y: ArrayLike) -> float:
        """Mean class accuracy; or, after training on a table, mean average precision."""
        output = self.output(histograms)
        truth = read_labels(y, len(output))
        if not self.multilabel_:
            check_trained_on(self.classes_, np.unique(truth))
        return mean_score(truth, output)

    def _widths(self, pairwise: np.ndarray) -> list[float]:
        """The σ to choose from. Only χ² and RBF use it."""
        n_pairs = max(pairwise.size - len(pairwise), 1)
        mean = pairwise.sum() / n_pairs or 1.0  # If all rows are equal, any width will do.
        return [width * mean for width in _RBF_WIDTHS] if self.kernel == "rbf" else [mean]
