"""The outcome of a study, and intervals for anything computed from it.

Every quantity is an array of replicates. With several splits there is one for each split, and
intervals are corrected resampled t. With one split the first is the value itself, and the rest
are paired bootstrap draws of the test images. Arithmetic on replicates keeps the pairing.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bowlab.classify.intervals import corrected_t_interval
from bowlab.datasets.image_set import ImageSet

_NAMES = ["method", "setting", "kernel"]


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def within(self, least: float, most: float = np.inf) -> "Estimate":
        """Without the part of the interval that the quantity cannot reach."""
        return Estimate(*np.clip(self, least, most).tolist())


@dataclass(repr=False)
class Results:
    """`trials` has a row for each split, method, setting and kernel."""

    trials: pd.DataFrame
    protocol: str
    test_images: ImageSet  # Those of the first split.
    test_per_train: float

    def __repr__(self) -> str:
        return f"<Results: {len(self.trials)} trials on {self.protocol}>"

    @property
    def measure(self) -> str:
        """What the scores are."""
        return "mean average precision" if self.test_images.multilabel else "mean class accuracy"

    def rows(self, method: str, **conditions: object) -> pd.DataFrame:
        """The trials of a method that have the given `kernel`, `setting` or `split`."""
        rows = self.trials[self.trials["method"] == method]
        for column, value in conditions.items():
            rows = rows[rows[column] == value]
        if rows.empty:
            raise KeyError(f"There is no trial of {method!r} with {conditions}.")
        return rows

    def class_scores(self, method: str, **conditions: object) -> np.ndarray:
        """(replicates, classes) scores of one method, setting and kernel; by default the first."""
        rows = self.rows(method, **conditions).drop_duplicates("split")["class scores"]
        return rows.iloc[0] if len(rows) == 1 else np.array([draws[0] for draws in rows])

    def values(self, method: str, column: str = "score", **conditions: object) -> np.ndarray:
        """The replicates of a score or another column. One split gives a size only one."""
        if column == "score":
            return np.nanmean(self.class_scores(method, **conditions), axis=1)
        return self.rows(method, **conditions).drop_duplicates("split")[column].to_numpy()

    def series(self, method: str, column: str = "score", **conditions: object) -> pd.DataFrame:
        """`values`, with a column for each of the method's settings."""
        settings = self.rows(method, **conditions)["setting"].unique()
        return pd.DataFrame(
            {s: self.values(method, column, setting=s, **conditions) for s in settings}
        )

    def estimate(self, replicates: np.ndarray | pd.Series) -> Estimate:
        """The value of a quantity, with its interval."""
        values = np.asarray(replicates, float)
        if self.trials["split"].max() > 0:
            return Estimate(
                float(values.mean()), *corrected_t_interval(values, self.test_per_train)
            )
        low, high = np.nanpercentile(values[1:] if len(values) > 1 else values, [2.5, 97.5])
        return Estimate(float(values[0]), float(low), float(high))

    def table(self, baseline: str | None = None) -> pd.DataFrame:
        """A row for each method, setting and kernel, with paired differences from `baseline`."""
        means = ["words", "precision", "seconds"]
        table = self.trials.groupby(_NAMES, sort=False)[means].mean().reset_index()
        scores = [self.values(m, setting=s, kernel=k) for m, s, k in table[_NAMES].to_numpy()]
        table[["score", "low", "high"]] = [self.estimate(score).within(0, 1) for score in scores]
        if baseline is not None:
            table[["difference", "difference low", "difference high"]] = [
                self.estimate(score - self.values(baseline, kernel=kernel))
                for score, kernel in zip(scores, table["kernel"], strict=True)
            ]
        return table.assign(protocol=self.protocol)

    def class_table(self, methods: list[str], **conditions: object) -> pd.DataFrame:
        """Each class's score, with a column for each method."""
        columns = {
            method: [self.estimate(x).value for x in self.class_scores(method, **conditions).T]
            for method in methods
        }
        return pd.DataFrame(columns, pd.Index(self.test_images.classes, name="class"))
