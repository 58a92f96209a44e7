"""Radius-based clustering, after Jurie and Triggs.

K-means crowds its centres into dense regions. Here each centre claims everything within a fixed
radius, so later centres must go elsewhere: draw some unclaimed descriptors, climb to their
densest mode by mean shift, claim all that lie within the radius, and repeat.
"""

import warnings

import numpy as np
from scipy.spatial.distance import pdist

from bowlab.algorithms.words import Words
from bowlab.features.features import Features
from bowlab.runtime.checks import check_count, check_range
from bowlab.runtime.progress import progress_bar
from bowlab.vocabulary.neighbours import Distances
from bowlab.vocabulary.vocabulary import Vocabulary

_LEFT_OVER = 50  # Outliers that get no word of their own; at most 1% of the descriptors.
_MAX_SHIFTS = 50


class RadiusWords(Words):
    """Words that each cover a ball of one radius. Their number follows from it.

    This is the method of Jurie and Triggs, as the VWA paper describes it.

    Parameters
    ----------
    radius : float, optional
        The paper's r, a Euclidean distance. By default the distance within which 1% of the
        pairs of descriptors lie, which is about 0.8 for Hessian-Laplace SIFT.
    n_draws : int
        The paper's N: how many descriptors are drawn to find each mode.
    max_words : int
        Stop, with a warning, at this many words.
    max_descriptors : int or None
        Beyond this many, fit on a sample that is balanced over images.
    random_state : int or None

    Examples
    --------
    >>> from bowlab import HessianLaplace, make_toy_objects
    >>> features = HessianLaplace().extract(make_toy_objects(2))
    >>> wide, narrow = (RadiusWords(r, 200).fit(features).vocabulary_ for r in (1.0, 0.8))
    >>> len(wide) < len(narrow)
    True
    """

    def __init__(
        self,
        radius: float | None = None,
        n_draws: int = 3000,
        *,
        max_words: int = 5000,
        max_descriptors: int | None = 150_000,
        random_state: int | None = 0,
    ) -> None:
        self.radius = radius
        self.n_draws = n_draws
        self.max_words = max_words
        self.max_descriptors = max_descriptors
        self.random_state = random_state

    def build(self, features: Features) -> Vocabulary:
        sample = features.sample(self.max_descriptors, self.random_state)
        centres = radius_centres(
            np.asarray(sample.descriptors),
            _near_distance(sample) if self.radius is None else check_range("radius", self.radius),
            check_count("n_draws", self.n_draws, most=20_000),
            check_count("max_words", self.max_words),
            np.random.default_rng(self.random_state),
        )
        return Vocabulary(centres, features=sample)


def _near_distance(features: Features) -> float:
    distances = pdist(features.descriptors[features.sample_rows(1500)])
    return float(np.quantile(distances[distances > 0], 0.01)) if distances.any() else 0.0


def radius_centres(
    points: np.ndarray, radius: float, n_draws: int, max_words: int, rng: np.random.Generator
) -> np.ndarray:
    """Centres, in the order found, whose balls cover all but a few of `points`."""
    reach = radius**2
    origin = points.mean(axis=0)
    points = points - origin
    norms = np.einsum("ij,ij->i", points, points)
    left_over = min(_LEFT_OVER, len(points) // 100)
    free = np.ones(len(points), bool)
    centres: list[np.ndarray] = []
    with progress_bar("Covering", len(points)) as bar:
        while (n_free := int(free.sum())) > left_over:
            if len(centres) == max_words:
                warnings.warn(
                    f"Stopped at {max_words:,} words with {n_free:,} descriptors uncovered. "
                    "Raise the radius or max_words.",
                    stacklevel=1,
                )
                break
            if 2 * n_free < len(free):  # Dropping the claimed points now pays for the copy.
                points, norms, free = points[free], norms[free], free[free]
            drawn = rng.choice(np.flatnonzero(free), min(n_draws, n_free), replace=False)
            mode = _densest_mode(points[drawn], norms[drawn], reach)
            centres.append(mode)
            gaps = np.where(free, norms - 2 * (points @ mode) + mode @ mode, np.inf)
            free &= gaps > max(reach, gaps.min())  # The nearest always goes, whatever the rounding.
            bar.update(n_free - int(free.sum()))
    return np.array(centres) + origin


def _densest_mode(points: np.ndarray, norms: np.ndarray, reach: float) -> np.ndarray:
    """Mean shift with a flat kernel, from the point with most neighbours."""
    distances = Distances(points)
    crowds = np.count_nonzero(distances.left(slice(None)) @ distances.right.T <= reach, axis=1)
    mode = points[crowds.argmax()]
    for _ in range(_MAX_SHIFTS):
        inside = points[norms - 2 * (points @ mode) + mode @ mode <= reach]
        if not len(inside) or np.array_equal(mode, inside.mean(axis=0)):
            break
        mode = inside.mean(axis=0)
    return mode
