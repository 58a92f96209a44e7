"""95% intervals for scores and their differences, and verdicts on claims."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from bowlab.classify.metrics import class_scores, mean_score
from bowlab.datasets.image_set import ImageSet
from bowlab.datasets.labels import signs

_DRAWS = 1000
_Z = 1.96


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. A format, such as `f"{estimate:+.1%}"`, applies to all three.

    Parameters
    ----------
    value, low, high : float
        One observation has no interval, and its bounds are NaN.
    evidence : str
        What the interval rests on, such as "9 problems".
    is_decisive : bool
        False for one random split, which may have been lucky. Its verdict is "cannot tell".

    Examples
    --------
    >>> lead = Estimate(0.031, 0.004, 0.058, "9 problems")
    >>> f"{lead:+.1%}", lead.verdict()
    ('+3.1% (+0.4% to +5.8%)', 'holds')
    """

    value: float
    low: float
    high: float
    evidence: str = ""
    is_decisive: bool = field(default=True, repr=False)

    def __format__(self, style: str) -> str:
        numbers = (self.value, self.low, self.high)
        value, low, high = (format(x, style or ".3g").replace("-", "−") for x in numbers)
        return f"{value} (one observation)" if np.isnan(self.low) else f"{value} ({low} to {high})"

    def __str__(self) -> str:
        return format(self)

    def __mul__(self, factor: float) -> "Estimate":
        low, high = sorted([self.low * factor, self.high * factor])
        return replace(self, value=self.value * factor, low=low, high=high)

    __rmul__ = __mul__

    def within(self, least: float, most: float = np.inf) -> "Estimate":
        """Without the part of the interval that the quantity cannot reach."""
        low, high = np.clip([self.low, self.high], least, most).tolist()
        return replace(self, low=low, high=high)

    def verdict(self, above: float = 0, margin: float = 0.02, *, below: float | None = None) -> str:
        """Judge the claim that the quantity lies `above` some level, or else `below` one.

        It "holds" if the whole interval is past that level, and "does not hold" if none of it is
        past by as much as `margin`. If both, it "holds, but slight"; if neither, we "cannot tell".
        """
        if below is not None:
            return (-1 * self).verdict(-below, margin)
        is_small = self.is_decisive and self.high < above + margin
        if self.is_decisive and self.low > above:
            return "holds, but slight" if is_small else "holds"
        return "does not hold" if is_small else "cannot tell"


def interval(values: Iterable[float], *, overlap: float = 0, unit: str = "value") -> Estimate:
    """The mean of some values, such as one for each problem, with Student's t interval.

    Parameters
    ----------
    values : numbers
        For a paired comparison, give the differences.
    overlap : float
        For random splits of one set, the test size over the training size. Splits share images,
        so the variance of their mean is s² (1/n + overlap), not s²/n (Nadeau and Bengio).
    unit : str
        What one value comes from.

    Returns
    -------
    Estimate

    Examples
    --------
    >>> print(interval([1, 2, 3, 4, 5]), "and", interval([3]))
    3 (1.04 to 4.96) and 3 (one observation)
    """
    sample = np.fromiter(values, float)
    n, mean = len(sample), float(sample.mean())
    if n == 1:
        return Estimate(mean, np.nan, np.nan, f"one {unit}")
    return _student(mean, np.sqrt(sample.var(ddof=1) * (1 / n + overlap)), n, unit)


def _student(value: float, error: float, n: int, unit: str) -> Estimate:
    """A value's interval, given its standard error from n units."""
    reach = float(stats.t.ppf(0.975, n - 1) * error)
    return Estimate(value, value - reach, value + reach, f"{n:,} {unit}s")


def score_estimate(images: ImageSet, truth: ArrayLike, output: np.ndarray) -> Estimate:
    """The `mean_score` of an output on some test images, with its interval."""
    draws = bootstrap_scores(truth, output, images.units())
    return bootstrap_estimate(mean_score(truth, output), draws, images).within(0, 1)


def bootstrap_estimate(value: float, draws: np.ndarray, images: ImageSet) -> Estimate:
    """A score, or a paired difference, given its `bootstrap_scores` on some test images."""
    n = int(images.units().max()) + 1
    noun = "test image" if images.groups is None else "test group"
    if n == 1:
        return Estimate(value, np.nan, np.nan, f"one {noun}")
    error = np.nanstd(draws) * np.sqrt(n / (n - 1))
    return widened(_student(value, error, n, noun), [images])


def widened(estimate: Estimate, tests: list[ImageSet]) -> Estimate:
    """An interval of scores, made as wide as the number of test images demands.

    Results that all agree have no spread. Yet n of them cannot rule out that a share z²/(n + z²)
    would differ (Wilson). A small class counts as much as a large one, which lowers n.
    """
    n = 0.0
    for images in tests:
        units = pd.Series(images.units())
        sizes = units.groupby(images.main_class).nunique()
        n += min(len(sizes) ** 2 / (1 / sizes).sum(), units.nunique())
    reach = float(np.maximum(estimate.high - estimate.value, _Z**2 / (n + _Z**2)))
    return replace(estimate, low=estimate.value - reach, high=estimate.value + reach)


def bootstrap_scores(truth: ArrayLike, output: np.ndarray, units: np.ndarray) -> np.ndarray:
    """`mean_score` on test sets that are drawn again with replacement, a whole unit at a time.

    The draws depend only on the units, so those of two outputs are paired.
    """
    truth = signs(truth)
    n = units.max() + 1
    counts = np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), _DRAWS)[:, units]
    if truth.ndim == 2:
        return np.ma.masked_invalid(class_scores(truth, output, counts)).mean(axis=1).filled(np.nan)
    # An image keeps its weight from draw to draw, so that a class of one image still varies.
    _, label, sizes = np.unique(truth, return_inverse=True, return_counts=True)
    weights = counts / sizes[label]
    return weights @ (truth == output) / weights.sum(axis=1)
