"""What `compare` returns: a summary, the trials behind it, and intervals for any lead."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from bowlab.classify.intervals import (
    Estimate,
    bootstrap_estimate,
    bootstrap_scores,
    interval,
    widened,
)
from bowlab.classify.metrics import class_scores
from bowlab.runtime.checks import check_choice

Methods = str | Sequence[str]

_NAMES = ["problem", "split", "method", "kernel"]
_FACTS = ["score", "words", "threshold", "peak", "precision", "seconds"]


class Comparison(pd.DataFrame):
    """A row for each method and kernel. Anything computed from it is a plain DataFrame."""

    _metadata: ClassVar[list[str]] = ["_trials"]

    @classmethod
    def of(cls, rows: list[dict[str, Any]], baseline: str, protocol: str) -> Self:
        """The summary of some trials."""
        for row in rows:
            test = row["design"].test
            row |= {"images": test.images, "truth": test.truth, "score": test.score(row["output"])}
            row["overlap"] = len(test.images) / row["design"].first.sum()
        trials = pd.DataFrame({name: pd.Series([row[name] for row in rows]) for name in rows[0]})
        if len(trials.drop_duplicates(["problem", "split"])) == 1:
            units = test.images.units()
            trials["draws"] = [bootstrap_scores(test.truth, row["output"], units) for row in rows]
        means = trials.groupby(["method", "kernel"], sort=False)[["words", "precision", "seconds"]]
        table = cls(means.mean().reset_index())
        table._trials = trials
        pairs = list(zip(table["method"], table["kernel"], strict=True))
        scores = [table.estimate(method, kernel=kernel) for method, kernel in pairs]
        leads = [table.estimate(method, baseline, kernel=kernel) for method, kernel in pairs]
        table[["score", "low", "high"]] = [(e.value, e.low, e.high) for e in scores]
        columns = ["difference", "difference low", "difference high"]
        table[columns] = [(e.value, e.low, e.high) for e in leads]
        table["protocol"] = protocol
        return table

    @property
    def measure(self) -> str:
        """What the scores are."""
        return self._trials["design"].iloc[0].test.measure

    @property
    def trials(self) -> pd.DataFrame:
        """A row for each problem, split, method and kernel, with its score and its words' facts."""
        return self._trials[_NAMES + _FACTS].copy()

    @property
    def predictions(self) -> pd.DataFrame:
        """A row for each trial and test image: its `truth`, and the class `predicted`.

        For a table of labels there is a row for each `class` too, with the model's `output`.
        """

        def columns(trial: Any) -> dict[str, Any]:
            names = [trial.images.title(i) for i in range(len(trial.images))]
            if not trial.images.multilabel:
                return {"image": names, "truth": trial.truth, "predicted": trial.output}
            return {
                "image": np.repeat(names, trial.truth.shape[1]),
                "class": np.tile(trial.truth.columns, len(names)),
                "truth": trial.truth.to_numpy().ravel(),
                "output": trial.output.ravel(),
            }

        return self._tidy(columns)

    @property
    def class_scores(self) -> pd.DataFrame:
        """A row for each trial and `class`: its rate, or its average precision."""

        def columns(trial: Any) -> dict[str, Any]:
            once = np.ones((1, len(trial.images)), int)
            classes = trial.truth.columns if trial.images.multilabel else trial.images.classes
            return {"class": classes, "score": class_scores(trial.truth, trial.output, once)[0]}

        return self._tidy(columns)

    def estimate(
        self,
        method: Methods,
        versus: Methods = (),
        kernel: str | None = None,
        problem: str | None = None,
    ) -> Estimate:
        """A method's score, or its paired lead over another, with a 95% interval.

        The evidence is the problems if there are several, else the splits, else the test images
        or their groups. One random split gives an interval, but its verdict is "cannot tell".

        Parameters
        ----------
        method, versus : a name, or a list of names that stands for their mean
        kernel : str, optional
            For methods that were tried with several; by default the first.
        problem : str, optional
            Use only this one.
        """
        trials = self._trials
        if problem is not None:
            trials = trials[trials["problem"] == _checked(problem, trials["problem"])]
        kernel = None if kernel is None else _checked(kernel, trials["kernel"])
        ours = _select(trials, method, kernel)
        theirs = _select(trials, () if versus is None else versus, kernel)
        if [rows.index[0] for rows in ours] == [rows.index[0] for rows in theirs]:
            return Estimate(0, 0, 0, "the same trials")

        def lead(column: str) -> Any:
            return _mean_over(ours, column) - _mean_over(theirs, column)

        first = ours[0]
        values = pd.Series(lead("score"), first["problem"])
        tests = first.drop_duplicates("problem")["images"].tolist()
        if len(tests) > 1:
            estimate = widened(interval(values.groupby(level=0).mean(), unit="problem"), tests)
        elif len(values) > 1:
            overlap = first["overlap"].mean()
            estimate = widened(interval(values, overlap=overlap, unit="split"), tests)
        else:
            # Another training set would give another result. Each of its images is taken to add as
            # much luck as a test image does, as in Nadeau and Bengio's correction.
            draws = lead("draws")[0] * np.sqrt(1 + first["overlap"].iloc[0])
            estimate = bootstrap_estimate(float(values.iloc[0]), draws, tests[0])
            estimate = replace(estimate, is_decisive=first["design"].iloc[0].first.all())
        return estimate.within(-1 if theirs else 0, 1)

    def _tidy(self, columns: Any) -> pd.DataFrame:
        tables = [
            pd.DataFrame({name: getattr(trial, name) for name in _NAMES} | columns(trial))
            for trial in self._trials.itertuples()
        ]
        return pd.concat(tables, ignore_index=True)


def _select(trials: pd.DataFrame, methods: Methods, kernel: str | None) -> list[pd.DataFrame]:
    """Each method's trials with this kernel, or else with its first."""
    chosen = []
    for method in methods if isinstance(methods, list | tuple) else [methods]:
        rows = trials[trials["method"] == _checked(method, trials["method"])]
        kernels = rows["kernel"].tolist()
        chosen.append(rows[rows["kernel"] == (kernel if kernel in kernels else kernels[0])])
    return chosen


def _mean_over(methods: list[pd.DataFrame], column: str) -> Any:
    """A column's mean over some methods, trial by trial; 0 for no methods."""
    return np.mean([trials[column].tolist() for trials in methods], axis=0) if methods else 0


def _checked(name: Any, column: pd.Series) -> Any:
    return check_choice(str(column.name), name, column.unique().tolist())
